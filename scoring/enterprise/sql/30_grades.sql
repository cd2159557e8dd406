-- Grades: now, in the past, and as they changed.

{% from "db/sql/subject/macros.sql" import applied_at with context %}
{% set graded = {
    "score": "The self-discipline score, 0 to 100. NULL if the firm is not rated.",
    "score_low": "The lower end of a 90% interval for the assessed score.",
    "score_high": "The upper end of that interval.",
    "grade": "The effective grade: an override's, else the model's.",
    "grade_rank": "The effective grade's place on the scale. 1 is best.",
    "model_grade": "The score's own grade.",
    "override_id": "The override that applies, if any.",
    "name": "The firm's name.",
} %}

CREATE OR REPLACE VIEW scoring.enterprise_grades AS
SELECT c.enterprise_id,
    (SELECT name FROM scoring.enterprises e WHERE e.enterprise_id = c.enterprise_id) AS name,
    c.score, c.score_low, c.score_high,
    {{ own.outcome("c") }} AS grade,
    {{ own.scale("cardinality(grades) + 1") }} - {{ own.step("c") }} AS grade_rank,
    {{ own.scale("grades") }}[{{ own.model_step("c") }}] AS model_grade,
    o.override_id, c.warnings, c.is_stale, c.revision, c.model_id, c.job_id, c.scored_at
FROM scoring_private.enterprise_shown c
{{ own.outcome_joins("c") }};

{{ describe("enterprise_grades", "Each scored firm's current grade.", graded) }}

{# An aggregate has exactly one row, so the planner drops this join when nothing of it is read. #}
{% macro graded_at(result, moment) %}
LEFT JOIN LATERAL (
    SELECT min(s.grades[steps.effective]) AS grade,
        min(cardinality(s.grades) + 1 - steps.effective) AS grade_rank,
        min(s.grades[steps.model]) AS model_grade, min(o.override_id) AS override_id, min(s.scale_id) AS scale_id
    FROM scoring.grade_scales s
    LEFT JOIN scoring.overrides o ON o.enterprise_id = {{ result }}.enterprise_id
        AND o.valid_from <= {{ moment }} AND {{ moment }} < o.valid_until
    CROSS JOIN width_bucket({{ result }}.score, s.min_scores) AS model
    CROSS JOIN LATERAL (SELECT model, coalesce({{ own.override_step("o", "s") }}, model) AS effective) steps
    WHERE s.valid_from <= {{ moment }} AND {{ moment }} < s.valid_until
) g ON true
{% endmacro %}

CREATE OR REPLACE VIEW scoring.enterprise_grade_history AS
SELECT p.enterprise_id, p.inputs ->> 'name' AS name, p.score, p.score_low, p.score_high,
    g.grade, g.grade_rank, g.model_grade, g.override_id, g.scale_id,
    p.warnings, p.inputs, p.revision, p.model_id, p.job_id, p.as_of, p.scored_at, p.deleted_at
FROM scoring_private.enterprise_published p
{{ graded_at("p", "p.scored_at") }};

{{ describe("enterprise_grade_history", "Every published result, graded as it was at its publication.",
    dict(graded, scale_id="The scale, in scoring.grade_scales.")) }}

-- Plain SQL over public views, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.enterprise_grades_at(moment timestamptz)
RETURNS SETOF scoring.enterprise_grade_history LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT h.enterprise_id, h.name, h.score, h.score_low, h.score_high,
        g.grade, g.grade_rank, g.model_grade, g.override_id, g.scale_id,
        h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.deleted_at
    FROM scoring.enterprise_grade_history h
    {{ graded_at("h", "least(moment, '9999-01-01')") }}
    WHERE {{ applied_at("scoring.enterprise_grade_history") }};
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
    before.model_id AS from_model_id, after.model_id AS to_model_id, c.from_job_id, c.job_id
FROM scoring_private.changes c
LEFT JOIN LATERAL (
    SELECT * FROM scoring_private.enterprise_published p WHERE (p.enterprise_id, p.job_id) = (c.key, c.from_job_id)
) before ON true
LEFT JOIN LATERAL (
    SELECT * FROM scoring_private.enterprise_published p WHERE (p.enterprise_id, p.job_id) = (c.key, c.job_id)
) after ON true
WHERE c.subject = 'enterprise' AND c.cause NOT IN ('new', 'erased');

{{ describe("enterprise_grade_changes", "Every change of a firm's effective grade after its first result, and what moved it.", {
    "change_id": "The change, in scoring.changes.",
    "changed_at": "When.",
    "from_grade": "The grade before. NULL if not rated.",
    "to_grade": "The grade after. NULL if not rated or deleted.",
    "from_score": "The score before.",
    "to_score": "The score after.",
    "cause": "data, model, data and model, time, policy or deleted.",
    "detail": "Which policy: scale or override.",
    "changed_inputs": "Each input that differs, with its from and to values.",
    "from_model_id": "The model before.",
    "to_model_id": "The model after.",
    "from_job_id": "The job whose result applied before.",
    "job_id": "The job whose result applies after.",
}) }}

{{ allow("reader", "EXECUTE ON FUNCTION scoring.enterprise_grades_at") }}
