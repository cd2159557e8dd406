CREATE OR REPLACE FUNCTION scoring_private.enterprise_outcomes_at(moment timestamptz)
RETURNS TABLE (key text, outcome text, score float8) LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT enterprise_id, grade, score FROM scoring.enterprise_grades_at(moment);
END;
