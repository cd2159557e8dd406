-- How wrong the scores are: by learner, by group of firms, and in hindsight.

CREATE OR REPLACE VIEW scoring_private.enterprise_details AS
SELECT c.enterprise_id, c.score, c.model_id, c.job_id, r.base_scores, r.family_residuals,
    r.operating, r.city_tier, r.size_class, r.ownership_class
FROM scoring_private.enterprise_shown c
JOIN scoring_private.enterprise_results r USING (enterprise_id, job_id);

CREATE OR REPLACE VIEW scoring.enterprise_residuals AS
SELECT d.enterprise_id, l.learner,
    d.base_scores[l.position]::float8 AS base_score,
    d.family_residuals[1 + (l.position - 1) * cardinality(d.family_residuals) / cardinality(d.base_scores)]::float8
        AS predicted_residual,
    e.assessed_score - d.base_scores[l.position] AS actual_residual,
    known.key IS NOT NULL AS in_training,
    d.model_id, d.job_id
FROM scoring_private.enterprise_details d
JOIN (
    SELECT model_id, position, learner
    FROM scoring_private.model_reports, jsonb_to_recordset(rows) AS (position integer, learner text)
    WHERE name = 'learners'
) l USING (model_id)
LEFT JOIN scoring.enterprises e USING (enterprise_id)
LEFT JOIN scoring_private.model_labels known ON (known.model_id, known.key) = (d.model_id, d.enterprise_id)
WHERE d.score IS NOT NULL;

{{ describe("enterprise_residuals", "A row for each base learner of each rated firm. The score is the mean of base_score + predicted_residual, clipped to 0-100.", {
    "learner": "The base learner.",
    "base_score": "Its own prediction.",
    "predicted_residual": "The correction that the residual network gave it.",
    "actual_residual": "The firm's present assessed_score minus base_score. NULL without a label.",
    "in_training": "Whether the model was given a label of this firm, which flatters actual_residual.",
}) }}

CREATE OR REPLACE VIEW scoring.enterprise_disagreement AS
SELECT d.enterprise_id, d.score, s.disagreement, s.lowest, s.highest, d.model_id, d.job_id
FROM scoring_private.enterprise_details d,
LATERAL (
    SELECT stddev_pop(base) AS disagreement, min(base)::float8 AS lowest, max(base)::float8 AS highest
    FROM unnest(d.base_scores) AS base
) s
WHERE d.score IS NOT NULL;

{{ describe("enterprise_disagreement", "How far the base learners are from each other on each rated firm.", {
    "score": "The firm's score.",
    "disagreement": "The standard deviation of the base scores.",
    "lowest": "The lowest base score.",
    "highest": "The highest.",
}) }}

CREATE OR REPLACE VIEW scoring_private.enterprise_groups AS
SELECT d.enterprise_id, d.score, d.model_id, g.dimension, coalesce(g.category, 'unknown') AS category
FROM scoring_private.enterprise_details d,
LATERAL (VALUES
    ('city tier', d.city_tier),
    ('size', (ARRAY['1: under 20', '2: 20-99', '3: 100-499', '4: 500-999', '5: 1000 and more'])[d.size_class]),
    ('ownership', d.ownership_class)
) AS g (dimension, category);

{% set grouped = {"dimension": "city tier, size or ownership.", "category": "The group of firms."} %}

CREATE OR REPLACE VIEW scoring.enterprise_grades_by_group AS
SELECT dimension, category, grade, count(*) AS firms,
    count(*)::float8 / sum(count(*)) OVER (PARTITION BY dimension, category) AS share
FROM (
    SELECT g.dimension, g.category, {{ own.outcome("g") }} AS grade
    FROM scoring_private.enterprise_groups g {{ own.outcome_joins("g") }}
) graded
GROUP BY dimension, category, grade;

{{ describe("enterprise_grades_by_group", "How the current grades are spread in each group of firms.", dict(grouped,
    grade="The effective grade. NULL if not rated.",
    firms="How many.",
    share="Their share of the group.",
)) }}

CREATE OR REPLACE VIEW scoring.enterprise_errors_by_group AS
SELECT g.model_id, g.dimension, g.category, count(*) AS labels,
    sqrt(avg((l.twin_prediction - l.label) ^ 2)) AS rmse,
    avg(l.twin_prediction - l.label) AS mean_error,
    stddev_samp(l.twin_prediction - l.label) / sqrt(count(*)) AS standard_error
FROM scoring_private.enterprise_groups g
JOIN scoring_private.model_labels l ON (l.model_id, l.key) = (g.model_id, g.enterprise_id)
WHERE l.twin_prediction IS NOT NULL
GROUP BY g.model_id, g.dimension, g.category;

{{ describe("enterprise_errors_by_group", "The error in each group of firms, on held-out labels that the model's twin never saw.", dict(grouped,
    labels="Held-out labels in the group.",
    rmse="Root mean squared error.",
    mean_error="Mean of prediction minus label. Below 0, the group is scored too low.",
    standard_error="The standard error of that mean.",
)) }}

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

{{ describe("enterprise_track_record", "How published scores compare with the assessments that arrived after them.", {
    "month": "The month in which the labels were written.",
    "labels": "How many.",
    "rmse": "Root mean squared error.",
    "mean_error": "Mean of score minus label.",
    "grade_accuracy": "The share whose grade was right, on the scale of the time.",
    "coverage": "The share inside the 90% interval.",
}) }}
