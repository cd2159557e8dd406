CREATE OR REPLACE VIEW scoring_private.{{ subject }}_due AS SELECT NULL::text[] AS keys WHERE false;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_note_due() RETURNS void
LANGUAGE sql BEGIN ATOMIC END;
