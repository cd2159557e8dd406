{% from "enterprise/sql/macros/grading.sql" import capped, for_rules_at, graded_score %}
CREATE OR REPLACE VIEW scoring_private.enterprise_published_outcomes AS
SELECT j.job_id, r.generation, r.enterprise_id, r.feed_position, s.grades[effective.step] AS outcome,
    r.score IS NOT NULL AND r.rule_set IS NULL OR effective.step IS NOT NULL AS has_outcome
FROM scoring_private.jobs j
JOIN scoring_private.grade_scales s ON s.valid_from <= j.published_at AND j.published_at < s.valid_until
JOIN scoring_private.enterprise_results r USING (job_id),
LATERAL (
    SELECT {{ for_rules_at("r", "caps", "j.published_at") }} AS cap,
        coalesce((
            SELECT step FROM scoring_private.override_steps o
            WHERE (o.enterprise_id, o.scale_id) = (r.enterprise_id, s.scale_id)
                AND o.valid_from <= j.published_at AND j.published_at < o.valid_until
        ), width_bucket({{ graded_score("r") }}, s.min_scores)) AS step
) uncapped,
LATERAL (SELECT {{ capped("uncapped.step", "uncapped.cap") }} AS step) effective;
