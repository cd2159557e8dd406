{% from "enterprise/sql/macros/grading.sql" import step_on %}
-- A slice of an array is unpacked once, and the stored array would be for every row that it grades.
CREATE OR REPLACE VIEW scoring_private.current_scale AS
SELECT scale_id, grades[:] AS grades, min_scores[:] AS min_scores
FROM scoring_private.grade_scales WHERE valid_until = 'infinity';

-- The scale, the standing rules and the margin. A job's new results also have:
--
--   ends_overrides    true, since only a new result ends an override that lifts a grade
--   planned_rule_ids  the rules that its chunks test as they read the firms
CREATE OR REPLACE FUNCTION scoring_private.enterprise_terms(job scoring_private.publications) RETURNS jsonb
LANGUAGE sql STABLE
RETURN (
    SELECT jsonb_build_object(
        'policy', 'scale', 'scale_id', scale_id, 'rule_ids', rule_ids,
        'margin', (SELECT grade_margin::numeric FROM scoring.policies WHERE subject = 'enterprise')
    ) || CASE
        WHEN (job).job_id IS NULL THEN '{}'
        ELSE jsonb_build_object(
            'ends_overrides', true, 'planned_rule_ids', coalesce((job).terms_after -> 'planned_rule_ids', to_jsonb(rule_ids))
        )
    END
    FROM scoring_private.rule_periods WHERE valid_until = 'infinity'
);

-- Each rule's cap on each scale. 0 stands for no grade.
CREATE OR REPLACE VIEW scoring_private.rule_steps AS
SELECT r.rule_id, r.name, s.scale_id, coalesce({{ step_on("s", "r") }}, 0) AS step
FROM scoring_private.grade_rules r, scoring_private.grade_scales s;

-- By set_id: the cap of the set's strictest rule among those of some terms, and that rule's name.
CREATE OR REPLACE FUNCTION scoring_private.caps_under(terms jsonb, OUT caps integer[], OUT rule_names text[])
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    -- An array that has no NULL is quicker to look into.
    above_every_step constant integer := 99;
BEGIN
    SELECT array_agg(coalesce(step, above_every_step) ORDER BY set_id), array_agg(name ORDER BY set_id) INTO caps, rule_names
    FROM generate_series(1, (SELECT max(set_id) FROM scoring_private.rule_sets)) set_id
    LEFT JOIN (
        SELECT DISTINCT ON (set_id) set_id, step, name
        FROM scoring_private.rule_sets, unnest(rule_ids) rule_id JOIN scoring_private.rule_steps USING (rule_id)
        WHERE scale_id = (terms -> 'scale_id')::bigint AND terms -> 'rule_ids' @> to_jsonb(rule_id)
        ORDER BY set_id, step, rule_id
    ) strictest USING (set_id);
END $$;

-- Brings the caps of the periods from a moment on up to date with the sets of rules.
CREATE OR REPLACE FUNCTION scoring_private.refresh_caps(since timestamptz) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    UPDATE scoring_private.rule_periods p SET caps = fresh.caps, rule_names = fresh.rule_names
    FROM scoring_private.rule_periods stored,
        scoring_private.caps_under(jsonb_build_object('scale_id', stored.scale_id, 'rule_ids', stored.rule_ids)) fresh
    WHERE stored.valid_until > since AND p.valid_until = stored.valid_until AND p.caps IS DISTINCT FROM fresh.caps;
END;
