-- The predictions of an edition.

-- Plain SQL, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.patent_edition(name text)
RETURNS SETOF scoring.patent_prediction_history LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM scoring.patent_predictions_at(scoring.edition_moment(name));
END;

COMMENT ON FUNCTION scoring.patent_edition IS 'The predictions of an edition, as patent_predictions_at gives them.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.patent_edition');
