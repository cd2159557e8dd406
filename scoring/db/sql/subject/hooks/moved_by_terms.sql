CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_moved_by_terms(job scoring_private.publications)
RETURNS TABLE (key text, job_id bigint, from_outcome text, to_outcome text) LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT '', 0, '', '' WHERE false;
END;
