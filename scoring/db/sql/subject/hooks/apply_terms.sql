CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_apply_terms(
    job scoring_private.publications, chunk scoring_private.tasks, is_late boolean
) RETURNS void LANGUAGE sql BEGIN ATOMIC END;
