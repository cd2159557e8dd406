-- Grades: now, in the past, and as they changed.

-- Each current result with its place on the scale. A step counts from the worst grade, which is 1.
-- Overrides are few, so they are looked up in one value: a join would make every scan slower.
CREATE OR REPLACE VIEW scoring_private.enterprise_graded AS
SELECT *, (SELECT grades FROM scoring_private.current_scale)[step] AS grade
FROM (
    SELECT *, coalesce(
        ((SELECT jsonb_object_agg(enterprise_id, step) FROM scoring_private.active_overrides) -> enterprise_id)::integer,
        model_step
    ) AS step
    FROM (
        SELECT *, width_bucket(score, (SELECT min_scores FROM scoring_private.current_scale)) AS model_step
        FROM scoring_private.enterprise_shown
    ) scored
) stepped;

-- The planner expects as many grades as there are scores and keys, and would not count them in
-- parallel. This is what it assumes of a table that has no statistics.
ALTER TABLE scoring_private.enterprise_results
    ALTER score SET (n_distinct_inherited = 200), ALTER enterprise_id SET (n_distinct_inherited = 200);

CREATE OR REPLACE VIEW scoring.enterprise_grades AS
SELECT c.enterprise_id,
    (SELECT name FROM scoring.enterprises e WHERE e.enterprise_id = c.enterprise_id) AS name,
    c.score, c.score_low, c.score_high, c.grade,
    (SELECT cardinality(grades) + 1 FROM scoring_private.current_scale) - c.step AS grade_rank,
    (SELECT grades FROM scoring_private.current_scale)[c.model_step] AS model_grade,
    (SELECT override_id FROM scoring_private.active_overrides o WHERE o.enterprise_id = c.enterprise_id) AS override_id,
    c.warnings, c.is_stale, c.revision, c.model_id, c.job_id, c.scored_at
FROM scoring_private.enterprise_graded c;

CALL scoring_private.describe('enterprise_grades', 'Each scored firm''s current grade.', $${
    "score": "The self-discipline score, 0 to 100. NULL if the firm is not rated.",
    "score_low": "The lower end of a 90% interval for the assessed score.",
    "score_high": "The upper end of that interval.",
    "grade": "The effective grade: an override's, else the model's.",
    "grade_rank": "The effective grade's place on the scale. 1 is best.",
    "model_grade": "The score's own grade.",
    "override_id": "The override that applies, if any.",
    "name": "The firm's name."
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_grade_history AS
SELECT h.enterprise_id, h.inputs ->> 'name' AS name, h.score, h.score_low, h.score_high,
    s.grades[coalesce(o.step, width_bucket(h.score, s.min_scores))] AS grade,
    cardinality(s.grades) + 1 - coalesce(o.step, width_bucket(h.score, s.min_scores)) AS grade_rank,
    s.grades[width_bucket(h.score, s.min_scores)] AS model_grade,
    o.override_id, s.scale_id,
    h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.record_deleted_at AS deleted_at
FROM scoring_private.enterprise_published h
JOIN scoring_private.grade_scales s ON s.valid_from <= h.scored_at AND h.scored_at < s.valid_until
LEFT JOIN scoring_private.override_steps o ON (o.enterprise_id, o.scale_id) = (h.enterprise_id, s.scale_id)
    AND o.valid_from <= h.scored_at AND h.scored_at < o.valid_until;

CALL scoring_private.describe('enterprise_grade_history', 'Every published result, graded as it was at its publication.', $${
    "score": "The self-discipline score, 0 to 100. NULL if the firm is not rated.",
    "score_low": "The lower end of a 90% interval for the assessed score.",
    "score_high": "The upper end of that interval.",
    "grade": "The effective grade: an override's, else the model's.",
    "grade_rank": "The effective grade's place on the scale. 1 is best.",
    "model_grade": "The score's own grade.",
    "override_id": "The override that applies, if any.",
    "name": "The firm's name.",
    "scale_id": "The scale, in scoring.grade_scales."
}$$);

CREATE OR REPLACE FUNCTION scoring_private.scale_at(moment timestamptz) RETURNS SETOF scoring.grade_scales
LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM scoring.grade_scales WHERE valid_from <= moment AND least(moment, '9999-01-01') < valid_until;
END;

-- Plain SQL, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.enterprise_grades_at(moment timestamptz)
RETURNS SETOF scoring.enterprise_grade_history LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT h.enterprise_id, h.inputs ->> 'name', h.score, h.score_low, h.score_high,
        (SELECT grades[:] FROM scoring_private.scale_at(moment))[coalesce(o.step, h.model_step)],
        (SELECT cardinality(grades) + 1 FROM scoring_private.scale_at(moment)) - coalesce(o.step, h.model_step),
        (SELECT grades[:] FROM scoring_private.scale_at(moment))[h.model_step],
        o.override_id, (SELECT scale_id FROM scoring_private.scale_at(moment)),
        h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.record_deleted_at
    FROM (
        SELECT *, width_bucket(score, (SELECT min_scores[:] FROM scoring_private.scale_at(moment))) AS model_step
        FROM scoring_private.enterprise_shown_at(moment)
    ) h
    LEFT JOIN scoring_private.override_steps o ON o.enterprise_id = h.enterprise_id
        AND o.scale_id = (SELECT scale_id FROM scoring_private.scale_at(moment))
        AND o.valid_from <= moment AND least(moment, '9999-01-01') < o.valid_until;
END;

COMMENT ON FUNCTION scoring.enterprise_grades_at IS
'The grades as they stood at a moment, under the scale and overrides of that moment, with their inputs.';

CREATE OR REPLACE VIEW scoring.enterprise_grade_changes AS
SELECT c.change_id, c.key AS enterprise_id, c.changed_at, c.from_outcome AS from_grade, c.to_outcome AS to_grade,
    before.score AS from_score, after.score AS to_score, c.cause, c.detail,
    (
        WITH flat AS (
            SELECT side, f.name, nullif(f.value, 'null') AS value
            FROM (VALUES ('from', before.inputs), ('to', after.inputs)) AS sides (side, inputs),
            LATERAL (
                SELECT * FROM jsonb_each(inputs - 'extra')
                UNION ALL
                SELECT 'extra.' || key, value FROM jsonb_each(nullif(inputs -> 'extra', 'null'))
            ) AS f (name, value)
        )
        SELECT jsonb_object_agg(name, jsonb_build_object('from', old.value, 'to', new.value))
        FROM (SELECT * FROM flat WHERE side = 'from') old
        FULL JOIN (SELECT * FROM flat WHERE side = 'to') new USING (name)
        WHERE old.value IS DISTINCT FROM new.value AND c.job_id <> c.from_job_id
    ) AS changed_inputs,
    before.model_id AS from_model_id, after.model_id AS to_model_id, c.from_job_id, c.job_id,
    CASE WHEN c.job_id <> c.from_job_id AND before.counted_events IS DISTINCT FROM after.counted_events THEN (
        SELECT jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
            'change', change, 'event_id', event_id, 'kind', kind, 'occurred_on', occurred_on,
            'reference', reference, 'amount', amount
        )) ORDER BY occurred_on, event_id)
        FROM (
            SELECT DISTINCT ON (event_id) *, CASE
                WHEN count(*) OVER (PARTITION BY event_id) > 1 THEN 'edited'
                WHEN job_id = c.job_id THEN 'added'
                ELSE 'removed'
            END AS change
            FROM (
                SELECT *, count(*) OVER (PARTITION BY event_id, fingerprint) AS sides FROM scoring_private.counted_events
                WHERE enterprise_id = c.key AND job_id IN (c.from_job_id, c.job_id)
            ) both_sides
            WHERE sides = 1 ORDER BY event_id, job_id DESC
        ) differing
    ) END AS changed_events
FROM scoring_private.written_changes c
LEFT JOIN LATERAL (
    SELECT * FROM scoring_private.enterprise_published p WHERE (p.enterprise_id, p.job_id) = (c.key, c.from_job_id)
    OFFSET 0
) before ON true
LEFT JOIN LATERAL (
    SELECT * FROM scoring_private.enterprise_published p WHERE (p.enterprise_id, p.job_id) = (c.key, c.job_id)
    OFFSET 0
) after ON true
WHERE c.subject = 'enterprise' AND c.cause NOT IN ('new', 'erased');

CALL scoring_private.describe('enterprise_grade_changes', 'Every change of a firm''s effective grade after its first result, and what moved it.', $${
    "change_id": "The change, in scoring.changes.",
    "changed_at": "When.",
    "from_grade": "The grade before. NULL if not rated.",
    "to_grade": "The grade after. NULL if not rated or deleted.",
    "from_score": "The score before.",
    "to_score": "The score after.",
    "cause": "data, model, data and model, time, policy or deleted.",
    "detail": "Which policy: scale or override.",
    "changed_inputs": "Each input that differs, with its from and to values.",
    "changed_events": "Each event that was added to those in force, removed from them, or edited.",
    "from_model_id": "The model before.",
    "to_model_id": "The model after.",
    "from_job_id": "The job whose result applied before.",
    "job_id": "The job whose result applies after."
}$$);

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.enterprise_grades_at, scoring_private.scale_at');
CALL scoring_private.allow('reader', 'SELECT ON scoring_private.override_steps');
