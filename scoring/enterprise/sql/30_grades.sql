-- Grades: now, in the past, and as they changed.
{% from "enterprise/sql/macros/grading.sql" import applied_rule, capped, for_rules_at, for_rules_of, graded_score, kept_grade %}
{% set grades_now = "(SELECT grades FROM scoring_private.current_scale)" %}
{% set min_scores_now = "(SELECT min_scores FROM scoring_private.current_scale)" %}
{% set rules_now = "SELECT %s[:] FROM scoring_private.rule_periods WHERE valid_until = 'infinity'" %}

-- Each current result with its place on the scale. A step counts from the worst grade, which is 1.
-- Overrides are few, so they are looked up in one value: a join would make every scan slower.
CREATE OR REPLACE VIEW scoring_private.enterprise_graded AS
SELECT *, {{ grades_now }}[step] AS grade, (cap = 0) IS TRUE AS is_excluded,
    {{ applied_rule("step", "cap", for_rules_of("stepped", rules_now % "rule_names")) }} AS rule
FROM (
    SELECT *, {{ capped("uncapped_step", "cap") }} AS step
    FROM (
        SELECT *, {{ for_rules_of("c", rules_now % "caps") }} AS cap,
            width_bucket(score, {{ min_scores_now }}) AS model_step,
            coalesce(
                CASE WHEN (SELECT EXISTS (SELECT FROM scoring_private.active_overrides)) THEN ((
                    SELECT jsonb_object_agg(e.first_revision, o.step)
                    FROM scoring_private.active_overrides o JOIN scoring_private.enterprise_current e USING (enterprise_id)
                ) -> c.first_revision::text)::integer END,
                width_bucket({{ graded_score("c") }}, {{ min_scores_now }})
            ) AS uncapped_step
        FROM scoring_private.enterprise_shown c
    ) scored
) stepped;

-- The planner expects as many grades as there are scores and records, and would not count them in
-- parallel. This is what it assumes of a table that has no statistics. The key keeps its true
-- statistics, which users' joins need: that is why overrides are found by first_revision.
ALTER TABLE scoring_private.enterprise_results
    ALTER score SET (n_distinct_inherited = 200), ALTER first_revision SET (n_distinct_inherited = 200);

CREATE OR REPLACE VIEW scoring.enterprise_grades AS
SELECT c.enterprise_id,
    (SELECT name FROM scoring.enterprises e WHERE e.enterprise_id = c.enterprise_id) AS name,
    c.score, c.score_low, c.score_high, c.grade,
    (SELECT cardinality(grades) + 1 FROM scoring_private.current_scale) - c.step AS grade_rank,
    (SELECT grades FROM scoring_private.current_scale)[c.model_step] AS model_grade,
    (SELECT override_id FROM scoring_private.active_overrides o WHERE o.enterprise_id = c.enterprise_id) AS override_id,
    c.warnings, c.is_stale, c.revision, c.model_id, c.job_id, c.scored_at,
    c.rule, c.is_excluded, {{ kept_grade("c", grades_now, min_scores_now) }} AS kept_grade
FROM scoring_private.enterprise_graded c;

{% set meanings %}
    "score": "The self-discipline score, 0 to 100. NULL if the firm is not rated.",
    "score_low": "The lower end of a 90% interval for the assessed score.",
    "score_high": "The upper end of that interval.",
    "grade": "The effective grade: an override's, else the kept one, else the model's, and never above a rule's cap.",
    "grade_rank": "The effective grade's place on the scale. 1 is best.",
    "model_grade": "The score's own grade.",
    "override_id": "The override that applies, if any.",
    "rule": "The standing rule at whose cap the grade stands, if any.",
    "is_excluded": "Whether that rule gives the firm no grade. Leave such firms out of totals.",
    "kept_grade": "The former grade, where policies.grade_margin keeps it in place of model_grade.",
    "name": "The firm's name."
{%- endset %}
CALL scoring_private.describe('enterprise_grades', 'Each scored firm''s current grade.', $${
{{ meanings }}
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_grade_history AS
SELECT h.enterprise_id, h.name, h.score, h.score_low, h.score_high,
    s.grades[effective.step] AS grade, cardinality(s.grades) + 1 - effective.step AS grade_rank,
    s.grades[width_bucket(h.score, s.min_scores)] AS model_grade,
    o.override_id, s.scale_id,
    h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.record_deleted_at AS deleted_at,
    {{ applied_rule("effective.step", "ruled.cap", for_rules_at("h", "rule_names", "h.scored_at")) }} AS rule,
    (ruled.cap = 0) IS TRUE AS is_excluded, {{ kept_grade("h", "s.grades", "s.min_scores") }} AS kept_grade
FROM scoring_private.enterprise_published h
JOIN scoring_private.grade_scales s ON s.valid_from <= h.scored_at AND h.scored_at < s.valid_until
LEFT JOIN scoring_private.override_steps o ON (o.enterprise_id, o.scale_id) = (h.enterprise_id, s.scale_id)
    AND o.valid_from <= h.scored_at AND h.scored_at < o.valid_until,
LATERAL (SELECT {{ for_rules_at("h", "caps", "h.scored_at") }} AS cap) ruled,
LATERAL (SELECT {{ capped("coalesce(o.step, width_bucket(%s, s.min_scores))" % graded_score("h"), "ruled.cap") }} AS step) effective;

CALL scoring_private.describe('enterprise_grade_history', 'Every published result, graded as it was at its publication.', $${
    "scale_id": "The scale, in scoring.grade_scales.",
{{ meanings }}
}$$);

CREATE OR REPLACE FUNCTION scoring_private.scale_at(moment timestamptz) RETURNS SETOF scoring.grade_scales
LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM scoring.grade_scales WHERE valid_from <= moment AND least(moment, '9999-01-01') < valid_until;
END;

{% set grades_then = "(SELECT grades[:] FROM scoring_private.scale_at(moment))" %}
{% set min_scores_then = "(SELECT min_scores[:] FROM scoring_private.scale_at(moment))" %}
{% set rules_then = "SELECT %s[:] FROM scoring_private.rule_periods WHERE valid_from <= moment AND least(moment, '9999-01-01') < valid_until" %}
-- Plain SQL, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.enterprise_grades_at(moment timestamptz)
RETURNS SETOF scoring.enterprise_grade_history LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT h.enterprise_id, h.name, h.score, h.score_low, h.score_high,
        {{ grades_then }}[effective.step],
        (SELECT cardinality(grades) + 1 FROM scoring_private.scale_at(moment)) - effective.step,
        {{ grades_then }}[width_bucket(h.score, {{ min_scores_then }})],
        o.override_id, (SELECT scale_id FROM scoring_private.scale_at(moment)),
        h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.record_deleted_at,
        {{ applied_rule("effective.step", "ruled.cap", for_rules_of("h", rules_then % "rule_names")) }},
        (ruled.cap = 0) IS TRUE, {{ kept_grade("h", grades_then, min_scores_then) }}
    FROM scoring_private.enterprise_shown_at(moment) h
    LEFT JOIN scoring_private.override_steps o ON o.enterprise_id = h.enterprise_id
        AND o.scale_id = (SELECT scale_id FROM scoring_private.scale_at(moment))
        AND o.valid_from <= moment AND least(moment, '9999-01-01') < o.valid_until,
    LATERAL (SELECT {{ for_rules_of("h", rules_then % "caps") }} AS cap) ruled,
    LATERAL (
        SELECT {{ capped("coalesce(o.step, width_bucket(%s, %s))" % (graded_score("h"), min_scores_then), "ruled.cap") }} AS step
    ) effective;
END;

COMMENT ON FUNCTION scoring.enterprise_grades_at IS
'The grades as they stood at a moment, under the scale, overrides and rules of that moment, with their inputs.';

-- The feed's changes, under the key that each firm has now.
CREATE OR REPLACE VIEW scoring_private.firms_changes AS
{% set columns = "change_id, changed_at, from_outcome, to_outcome, cause, detail, from_job_id, job_id" %}
{% set was_held = "k.former_key = c.key AND k.held_after < c.changed_at AND c.changed_at <= k.held_until" %}
SELECT key, {{ columns }} FROM scoring_private.written_changes c
WHERE subject = 'enterprise' AND NOT EXISTS (SELECT FROM scoring_private.former_keys k WHERE {{ was_held }})
UNION ALL
SELECT k.enterprise_id, {{ columns }} FROM scoring_private.written_changes c JOIN scoring_private.former_keys k ON {{ was_held }}
WHERE subject = 'enterprise';

{# The rule at whose cap one side of a change stood, in the last period for which `is_passed` holds. #}
{% macro rule_of(result, grade, is_passed) -%}
(
    SELECT {{ applied_rule("array_position(s.grades, %s)" % grade, "p.caps[%s.rule_set]" % result, "p.rule_names[%s.rule_set]" % result) }}
    FROM scoring_private.rule_periods p JOIN scoring_private.grade_scales s USING (scale_id)
    WHERE {{ result }}.rule_set IS NOT NULL AND {{ is_passed }} ORDER BY p.valid_until DESC LIMIT 1
)
{%- endmacro %}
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
    ) END AS changed_events,
    CASE WHEN before.rule_set IS NOT NULL OR after.rule_set IS NOT NULL THEN coalesce(
        {{ rule_of("after", "c.to_outcome", "p.valid_from <= c.changed_at") }},
        {{ rule_of("before", "c.from_outcome", "c.changed_at >= CASE WHEN c.job_id = c.from_job_id AND c.detail <> 'override' THEN p.valid_until ELSE p.valid_from END") }}
    ) END AS rule
FROM scoring_private.firms_changes c
LEFT JOIN LATERAL (
    SELECT * FROM scoring_private.enterprise_published p WHERE (p.enterprise_id, p.job_id) = (c.key, c.from_job_id)
    OFFSET 0
) before ON true
LEFT JOIN LATERAL (
    SELECT * FROM scoring_private.enterprise_published p WHERE (p.enterprise_id, p.job_id) = (c.key, c.job_id)
    OFFSET 0
) after ON true
WHERE c.cause NOT IN ('new', 'erased');

CALL scoring_private.describe('enterprise_grade_changes', 'Every change of a firm''s effective grade after its first result, and what moved it.', $${
    "change_id": "The change, in scoring.changes.",
    "changed_at": "When.",
    "from_grade": "The grade before. NULL if not rated.",
    "to_grade": "The grade after. NULL if not rated or deleted.",
    "from_score": "The score before.",
    "to_score": "The score after.",
    "cause": "data, model, data and model, time, policy or deleted.",
    "detail": "The policy that took part, if any: scale, override, rule or margin.",
    "rule": "The standing rule that applied after the change, or else before it.",
    "changed_inputs": "Each input that differs, with its from and to values.",
    "changed_events": "Each event that was added to those in force, removed from them, or edited.",
    "from_model_id": "The model before.",
    "to_model_id": "The model after.",
    "from_job_id": "The job whose result applied before.",
    "job_id": "The job whose result applies after."
}$$);

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.enterprise_grades_at, scoring_private.scale_at');
CALL scoring_private.allow('reader', 'SELECT ON scoring_private.override_steps, scoring_private.rule_periods');
