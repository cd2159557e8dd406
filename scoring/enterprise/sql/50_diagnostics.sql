-- What training found out about each enterprise model and its learners.
{% from "db/sql/model_reports.sql" import report_rows %}

CREATE OR REPLACE VIEW scoring.learner_diagnostics AS
SELECT r.model_id, d.*
FROM {{ report_rows('enterprise', 'learners', '
    learner text, family text, firms integer, rmse float8, bias float8, corrected_rmse float8,
    corrected_bias float8, is_weak boolean
') }};

CALL scoring_private.describe('learner_diagnostics', 'Each base learner''s error before and after correction, measured by the model''s twin on the held-out labels.', $${
    "learner": "A base learner: its family and the number of its subset.",
    "family": "The kind of learner.",
    "firms": "The held-out firms on which the errors were measured.",
    "rmse": "Root mean squared error of the learner alone.",
    "bias": "The learner's mean prediction less the mean label.",
    "corrected_rmse": "Root mean squared error with the predicted residual added.",
    "corrected_bias": "The bias with the predicted residual added.",
    "is_weak": "Its uncorrected RMSE is over 5% above the median learner's, and not by chance."
}$$);

CREATE OR REPLACE VIEW scoring.learner_grade_diagnostics AS
SELECT r.model_id, d.*
FROM {{ report_rows('enterprise', 'learner_grades', '
    learner text, family text, grade text, firms integer, rmse float8, bias float8,
    corrected_rmse float8, corrected_bias float8
') }};

CALL scoring_private.describe('learner_grade_diagnostics', 'The errors of learner_diagnostics, by the grade of the label.', $${
    "learner": "A base learner: its family and the number of its subset.",
    "family": "The kind of learner.",
    "firms": "The held-out firms on which the errors were measured.",
    "rmse": "Root mean squared error of the learner alone.",
    "bias": "The learner's mean prediction less the mean label.",
    "corrected_rmse": "Root mean squared error with the predicted residual added.",
    "corrected_bias": "The bias with the predicted residual added.",
    "grade": "The label's grade: A from 80, B from 60, C from 40, D from 20, else E."
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_leaderboard AS
WITH ranked AS (
    SELECT r.model_id, d.*, rank() OVER (PARTITION BY r.model_id ORDER BY d.rmse)::integer AS rank
    FROM {{ report_rows('enterprise', 'leaderboard', 'family text, rmse float8') }}
), chosen AS (
    SELECT r.model_id, d.*
    FROM {{ report_rows('enterprise', 'families', 'family text, parameters jsonb, weight float8') }}
)
SELECT model_id, family, rank, rmse, parameters IS NOT NULL AS is_chosen, parameters, weight
FROM ranked FULL JOIN chosen USING (model_id, family);

CALL scoring_private.describe('enterprise_leaderboard', 'The candidate families of each model, and the parameters of those chosen.', $${
    "family": "The kind of learner.",
    "rank": "Its place by rmse. NULL if the families were given and not ranked.",
    "rmse": "Out-of-fold error with default parameters, in the search that the model made or reused.",
    "is_chosen": "The model has learners of this family.",
    "parameters": "What the two-level grid chose.",
    "weight": "How far the score moves, on average, with the family's prediction."
}$$);

CREATE OR REPLACE VIEW scoring.enterprise_directions AS
SELECT r.model_id, d.*
FROM {{ report_rows('enterprise', 'directions', '
    feature text, expected_direction integer, is_monotone boolean, low_value float8,
    high_value float8, effect float8, is_unexpected boolean
') }};

CALL scoring_private.describe('enterprise_directions', 'Which way each model moves with the columns that have an expected direction.', $${
    "feature": "The column.",
    "expected_direction": "1 if more should raise a score, and -1 if it should lower it.",
    "is_monotone": "The model is held to one direction in this column.",
    "low_value": "The lowest value in training.",
    "high_value": "The upper quartile of the other values.",
    "effect": "The change in the mean score when every firm goes from low_value to high_value.",
    "is_unexpected": "The effect goes against the expected direction by more than a quarter of a point."
}$$);
