CREATE OR REPLACE FUNCTION scoring_private.patent_outcomes_at(moment timestamptz)
RETURNS TABLE (key text, outcome text, score float8) LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT patent_id, CASE WHEN is_emerging THEN 'emerging' ELSE 'not emerging' END, probability
    FROM scoring.patent_predictions_at(moment);
END;
