-- How often a model gives the right grade, on the user's own scales.

CREATE OR REPLACE VIEW scoring.enterprise_grade_accuracy AS
SELECT model_id, scale_id, grades[assessed] AS grade, count(*) AS labels,
    count(*) FILTER (WHERE predicted = assessed) AS same_grade,
    count(*) FILTER (WHERE predicted > assessed) AS graded_higher,
    count(*) FILTER (WHERE predicted < assessed) AS graded_lower
FROM scoring_private.models m
JOIN scoring_private.model_labels l USING (model_id),
scoring_private.grade_scales s,
width_bucket(l.label, s.min_scores) assessed, width_bucket(l.twin_prediction, s.min_scores) predicted
WHERE m.subject = 'enterprise' AND l.twin_prediction IS NOT NULL
GROUP BY model_id, scale_id, grades[assessed];

CALL scoring_private.describe('enterprise_grade_accuracy', 'How each model''s twin grades the held-out labels on each scale, before overrides and rules.', $${
    "scale_id": "The scale, in scoring.grade_scales.",
    "grade": "The grade of the assessed score.",
    "labels": "Held-out labels of that grade.",
    "same_grade": "Those that the twin gave the same grade.",
    "graded_higher": "Those that it gave a better one.",
    "graded_lower": "Those that it gave a worse one."
}$$);
