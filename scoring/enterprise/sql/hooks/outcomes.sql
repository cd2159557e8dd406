{% from "enterprise/sql/macros/grading.sql" import cap_under, capped, context_of_facts, graded_score, is_lowered, scale_of, step_on %}
-- Each override's grade on each scale. A step counts from the worst grade, which is 1.
CREATE OR REPLACE VIEW scoring_private.override_steps AS
SELECT o.override_id, o.enterprise_id, o.valid_from, o.valid_until, s.scale_id, given.step,
    -- Below this score it would lift a grade that is worse than when it was granted.
    s.min_scores[least(given.step, coalesce(width_bucket(o.granted_score, s.min_scores), 1))] AS ends_below,
    -- The feed has heard of its start, and not yet of its end.
    o.announce_at = o.valid_until AS is_announced,
    -- A start or end that has been announced counts even for a statement that began before it, and
    -- then waited for the subject's lock.
    (o.valid_from <= statement_timestamp() OR o.announce_at = o.valid_until)
        AND statement_timestamp() < o.valid_until AND o.announce_at IS NOT NULL AS is_active
FROM scoring_private.overrides o, scoring_private.grade_scales s, LATERAL (SELECT {{ step_on("s", "o") }} AS step) given;

CREATE OR REPLACE FUNCTION scoring_private.enterprise_outcomes(terms jsonb)
RETURNS TABLE (
    enterprise_id text, generation integer, job_id bigint, revision bigint, first_revision bigint, context bigint,
    feed_position integer, deleted_at timestamptz, is_announced boolean, score float8, outcome text, decided_by text
) LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.enterprise_id, r.generation, r.job_id, r.revision, r.first_revision, {{ context_of_facts("r.context") }},
        r.feed_position, r.deleted_at, r.is_announced, r.score,
        {{ scale_of("terms", "grades") }}[{{ capped("uncapped.step", "uncapped.cap") }}],
        CASE
            WHEN r.rule_set IS NOT NULL AND {{ is_lowered("uncapped.step", "uncapped.cap") }} THEN 'rule'
            WHEN overridden.has_one AND overridden.step IS NULL THEN 'override'
            WHEN r.kept_score IS NOT NULL THEN 'margin'
        END
    FROM scoring_private.enterprise_rows r,
    -- Subqueries and not a join, for which the planner would hash a job's new rows, taking them for few.
    LATERAL (SELECT r.enterprise_id IN (SELECT enterprise_id FROM scoring_private.overrides WHERE announce_at = valid_until) AS has_one) announced,
    LATERAL (
        SELECT has_one, CASE WHEN has_one THEN (
            SELECT min(step) FROM scoring_private.override_steps o
            WHERE (o.enterprise_id, o.scale_id) = (r.enterprise_id, (terms -> 'scale_id')::bigint) AND o.is_announced
                AND (terms ? 'ends_overrides' AND {{ graded_score("r") }} < o.ends_below) IS NOT TRUE
        ) END AS step
    ) overridden,
    LATERAL (
        SELECT {{ cap_under("terms", "r") }} AS cap,
            coalesce(overridden.step, width_bucket({{ graded_score("r") }}, {{ scale_of("terms", "min_scores") }})) AS step
    ) uncapped;
END;
