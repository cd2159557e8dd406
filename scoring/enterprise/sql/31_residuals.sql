-- How wrong the scores are: by learner, by group of firms, and in hindsight.
{% from "db/sql/packed_reals.sql" import real_at %}

CREATE OR REPLACE VIEW scoring.enterprise_residuals AS
SELECT c.enterprise_id, l.learner, p.base_score,
    {{ real_at("c.family_residuals", "p.family") }} AS predicted_residual,
    (
        SELECT assessed_score FROM scoring_private.enterprise_assessed a WHERE a.enterprise_id = c.enterprise_id
        ORDER BY day DESC, label_revision DESC LIMIT 1
    ) - p.base_score AS actual_residual,
    EXISTS (SELECT FROM scoring_private.model_labels known WHERE (known.model_id, known.key) = (j.model_id, c.enterprise_id)) AS in_training,
    j.model_id, c.job_id
FROM scoring_private.enterprise_current c
JOIN scoring_private.jobs j USING (job_id)
JOIN (
    SELECT model_id, position, learner
    FROM scoring_private.model_reports, jsonb_to_recordset(rows) AS (position integer, learner text)
    WHERE name = 'learners'
) l USING (model_id)
CROSS JOIN LATERAL (
    SELECT {{ real_at("c.base_scores", "l.position") }} AS base_score,
        -- A family's learners are next to each other, and share one residual.
        1 + (l.position - 1) * length(c.family_residuals) / length(c.base_scores) AS family
) p
WHERE c.score IS NOT NULL;

CALL scoring_private.describe('enterprise_residuals', 'A row for each base learner of each rated firm. The score is the mean of base_score + predicted_residual, clipped to 0-100.', $${
    "learner": "The base learner.",
    "base_score": "Its own prediction.",
    "predicted_residual": "The correction that the residual network gave it.",
    "actual_residual": "The score of the firm's latest assessment minus base_score. NULL without a label.",
    "in_training": "Whether the model was given a label of this firm, which flatters actual_residual."
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_disagreement AS
SELECT d.enterprise_id, d.score, s.disagreement, s.lowest, s.highest, d.model_id, d.job_id
FROM scoring_private.enterprise_shown d,
LATERAL (
    SELECT stddev_pop(base) AS disagreement, min(base) AS lowest, max(base) AS highest
    FROM generate_series(1, length(d.base_scores) / 4) learner, LATERAL (
        SELECT {{ real_at("d.base_scores", "learner") }} AS base OFFSET 0
    ) unpacked
) s
WHERE d.score IS NOT NULL;

CALL scoring_private.describe('enterprise_disagreement', 'How far the base learners are from each other on each rated firm.', $${
    "score": "The firm's score.",
    "disagreement": "The standard deviation of the base scores.",
    "lowest": "The lowest base score.",
    "highest": "The highest."
}$$);

{# The groups of a row that has the three columns of classes. #}
{% macro groups_of(row) -%}
LATERAL (VALUES
    ('city tier', coalesce({{ row }}.city_tier, 'unknown')),
    ('size', coalesce((ARRAY['1: under 20', '2: 20-99', '3: 100-499', '4: 500-999', '5: 1000 and more'])[{{ row }}.size_class], 'unknown')),
    ('ownership', coalesce({{ row }}.ownership_class, 'unknown'))
)
{%- endmacro %}
{# These groups come from the firm's record as it is now, and are left out while no firm has one. #}
{% set recorded = ["industry", "district"] %}
{% macro group_by(column) -%}
coalesce(nullif(btrim({{ column }}), ''), 'unknown')
{%- endmacro %}
CREATE OR REPLACE VIEW scoring.enterprise_grades_by_group AS
WITH by_record AS MATERIALIZED (
    SELECT {{ recorded | of("e") }}, grade, count(*) AS firms
    FROM scoring_private.enterprise_graded JOIN scoring.enterprises e USING (enterprise_id)
    -- A count, unlike EXISTS, is run in parallel.
    WHERE NOT is_excluded AND (SELECT count(coalesce({{ recorded | join(", ") }})) > 0 FROM scoring.enterprises)
    GROUP BY {{ recorded | of("e") }}, grade
)
SELECT dimension, category, grade, sum(firms)::bigint AS firms,
    sum(firms)::float8 / sum(sum(firms)) OVER (PARTITION BY dimension, category) AS share
FROM (
    SELECT dimension, category, grade, firms
    FROM (
        SELECT city_tier, size_class, ownership_class, grade, count(*) AS firms
        FROM scoring_private.enterprise_graded WHERE NOT is_excluded GROUP BY city_tier, size_class, ownership_class, grade
    ) counted, {{ groups_of("counted") }} AS g (dimension, category)
{% for column in recorded %}
    UNION ALL
    SELECT '{{ column }}', {{ group_by(column) }}, grade, firms FROM by_record
    WHERE EXISTS (SELECT FROM by_record WHERE {{ column }} IS NOT NULL)
{% endfor %}
) groups
GROUP BY dimension, category, grade;

CALL scoring_private.describe('enterprise_grades_by_group', 'How the current grades are spread in each group of firms. Those to which a rule gives no grade are left out.', $${
    "dimension": "city tier, size or ownership; also industry and district, once any firm has one.",
    "category": "The group of firms.",
    "grade": "The effective grade. NULL if not rated.",
    "firms": "How many.",
    "share": "Their share of the group."
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_errors_by_group AS
SELECT c.model_id, g.dimension, g.category, count(*) AS labels,
    sqrt(avg((l.twin_prediction - l.label) ^ 2)) AS rmse,
    avg(l.twin_prediction - l.label) AS mean_error,
    stddev_samp(l.twin_prediction - l.label) / sqrt(count(*)) AS standard_error
FROM scoring_private.enterprise_shown c
JOIN scoring_private.model_labels l ON (l.model_id, l.key) = (c.model_id, c.enterprise_id),
LATERAL (
    SELECT * FROM {{ groups_of("c") }} AS scored
{% for column in recorded %}
    UNION ALL
    SELECT '{{ column }}', {{ group_by(column) }} FROM scoring.enterprises e
    WHERE e.enterprise_id = c.enterprise_id AND EXISTS (SELECT FROM scoring.enterprises WHERE {{ column }} IS NOT NULL)
{% endfor %}
) AS g (dimension, category)
WHERE l.twin_prediction IS NOT NULL
GROUP BY c.model_id, g.dimension, g.category;

CALL scoring_private.describe('enterprise_errors_by_group', 'The error in each group of firms, on held-out labels that the model''s twin never saw.', $${
    "dimension": "city tier, size or ownership; also industry and district, once any firm has one.",
    "category": "The group of firms.",
    "labels": "Held-out labels in the group.",
    "rmse": "Root mean squared error.",
    "mean_error": "Mean of prediction minus label. Below 0, the group is scored too low.",
    "standard_error": "The standard error of that mean."
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_track_record AS
SELECT h.month, h.model_id, count(*) AS labels,
    sqrt(avg((h.score - h.label) ^ 2)) AS rmse,
    avg(h.score - h.label) AS mean_error,
    avg((width_bucket(h.score, s.min_scores) = width_bucket(h.label, s.min_scores))::integer)::float8 AS grade_accuracy,
    avg((h.label BETWEEN h.score_low AND h.score_high)::integer)::float8 AS coverage
FROM scoring_private.enterprise_hindsight h
JOIN scoring_private.grade_scales s ON s.valid_from <= h.scored_at AND h.scored_at < s.valid_until
WHERE h.score IS NOT NULL
GROUP BY h.month, h.model_id;

CALL scoring_private.describe('enterprise_track_record', 'How published scores compare with the assessments that arrived after them.', $${
    "month": "The month in which the labels were written.",
    "labels": "How many.",
    "rmse": "Root mean squared error.",
    "mean_error": "Mean of score minus label.",
    "grade_accuracy": "The share whose grade was right, on the scale of the time.",
    "coverage": "The share inside the 90% interval."
}$$);
