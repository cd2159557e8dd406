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

-- The announced grade is the effective one, except where an override has just started or expired.
-- Nearly always no such firm exists, and a scan of this view is then a scan of one table.
CREATE OR REPLACE VIEW scoring.enterprise_grades AS
SELECT c.enterprise_id,
    (SELECT name FROM scoring.enterprises e WHERE e.enterprise_id = c.enterprise_id) AS name,
    c.score, c.score_low, c.score_high, c.grade,
    {{ own.scale("cardinality(grades) + 1") }} - array_position({{ own.scale("grades") }}, c.grade) AS grade_rank,
    {{ own.scale("grades") }}[{{ own.model_step("c") }}] AS model_grade,
    (SELECT override_id FROM scoring_private.active_overrides o WHERE o.enterprise_id = c.enterprise_id) AS override_id,
    c.warnings, c.is_stale, c.revision, c.model_id, c.job_id, c.scored_at
FROM (
    SELECT *, nullif(coalesce((
        SELECT jsonb_object_agg(due.enterprise_id, coalesce({{ own.outcome("due") }}, ''))
        FROM scoring_private.enterprise_current due {{ own.outcome_joins("due") }}
        WHERE due.enterprise_id = ANY (ARRAY(
            SELECT enterprise_id FROM scoring_private.overrides WHERE announce_at <= statement_timestamp()
        ))
    ) ->> enterprise_id COLLATE "default", announced), '') AS grade
    FROM scoring_private.enterprise_shown
) c;

{{ describe("enterprise_grades", "Each scored firm's current grade.", graded) }}

{# The grade of a result h at a moment, from the scale s and the override o of that moment. #}
{% set step = "coalesce(" ~ own.override_step("o", "s") ~ ", width_bucket(h.score, s.min_scores))" %}
{% set grade_columns = {
    "grade": "s.grades[" ~ step ~ "]",
    "grade_rank": "cardinality(s.grades) + 1 - " ~ step,
    "model_grade": "s.grades[width_bucket(h.score, s.min_scores)]",
    "override_id": "o.override_id",
    "scale_id": "s.scale_id",
} %}
{% macro policy_at(moment) -%}
    scoring.grade_scales s
    LEFT JOIN scoring.overrides o ON o.enterprise_id = h.enterprise_id
        AND o.valid_from <= {{ moment }} AND {{ moment }} < o.valid_until
    WHERE s.valid_from <= {{ moment }} AND {{ moment }} < s.valid_until
{%- endmacro %}

CREATE OR REPLACE VIEW scoring.enterprise_grade_history AS
SELECT h.enterprise_id, h.inputs ->> 'name' AS name, h.score, h.score_low, h.score_high,
{% for name, value in grade_columns.items() %}
    (SELECT {{ value }} FROM {{ policy_at("h.scored_at") }}) AS {{ name }},
{% endfor %}
    h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.deleted_at
FROM scoring_private.enterprise_published h;

{{ describe("enterprise_grade_history", "Every published result, graded as it was at its publication.",
    dict(graded, scale_id="The scale, in scoring.grade_scales.")) }}

-- Plain SQL over public views, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.enterprise_grades_at(moment timestamptz)
RETURNS SETOF scoring.enterprise_grade_history LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT latest.enterprise_id, h.name, h.score, h.score_low, h.score_high,
        {{ grade_columns.values() | join(", ") }},
        h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.deleted_at
    FROM {{ applied_at("scoring.enterprise_grade_history") }}
    CROSS JOIN {{ policy_at("least(moment, '9999-01-01')") }};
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
