CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_rules_met(task bigint) RETURNS text
LANGUAGE sql RETURN NULL;

CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.{{ subject }}_rules_met');
