-- The grades of an edition.

-- Plain SQL, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.enterprise_edition(name text)
RETURNS SETOF scoring.enterprise_grade_history LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM scoring.enterprise_grades_at(scoring.edition_moment(enterprise_edition.name));
END;

COMMENT ON FUNCTION scoring.enterprise_edition IS 'The grades of an edition, as enterprise_grades_at gives them.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.enterprise_edition');
