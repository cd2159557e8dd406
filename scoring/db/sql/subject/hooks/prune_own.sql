CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_prune_own(cutoff timestamptz) RETURNS bigint
LANGUAGE sql RETURN 0;
