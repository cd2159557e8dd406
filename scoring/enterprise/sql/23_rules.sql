-- Standing rules: no firm that meets a rule's condition is graded above its cap.
--
-- Each result names the set of rules that its facts met. A chunk finds that as it reads its firms
-- (hooks/rules_met.sql), and a new rule is added to the results that exist. Which of a set's rules
-- count at a moment is in `rule_periods`, so neither step rewrites history.
{% from "db/sql/contexts.sql" import owed %}

-- Each firm's last result in each generation. Where that is not published yet, also the one that is.
CREATE OR REPLACE VIEW scoring_private.last_results AS
SELECT * FROM scoring_private.enterprise_rows WHERE is_announced OR replaced_by IS NULL AND deleted_at IS NULL;

-- Adds a rule to the results of some generations whose facts met it: all that are shown or yet to be,
-- or those of one chunk.
CREATE OR REPLACE FUNCTION scoring_private.mark_results(rule bigint, generations integer[], chunk scoring_private.tasks)
RETURNS void LANGUAGE plpgsql SET jit = off SET enable_mergejoin = off SET work_mem = '128MB' AS $$
DECLARE
    tests constant jsonb := scoring_private.rule_tests(rule);
BEGIN
    EXECUTE format($marking$
        WITH met AS MATERIALIZED (
            SELECT r.generation, r.enterprise_id, r.job_id, coalesce(r.rule_set, 0) AS set_id
            FROM scoring_private.last_results r JOIN scoring_private.enterprise_versions f USING (enterprise_id, revision)
            WHERE r.generation = ANY ($4)
                AND (($5).task_id IS NULL OR scoring_private.in_chunk(r.enterprise_id, $5) AND scoring_private.in_chunk(f.enterprise_id, $5))
                AND %s
        ), grown AS MATERIALIZED (
            SELECT set_id, scoring_private.rule_set_of(rule_ids || $3) AS grown_id
            FROM (SELECT DISTINCT set_id FROM met) sets LEFT JOIN scoring_private.rule_sets USING (set_id)
            WHERE ($3 = ANY (rule_ids)) IS NOT TRUE
        )
        UPDATE scoring_private.enterprise_results r SET rule_set = grown_id
        FROM met JOIN grown USING (set_id)
        WHERE r.generation = ANY ($4) AND (r.generation, r.enterprise_id, r.job_id) = (met.generation, met.enterprise_id, met.job_id)
            AND (($5).task_id IS NULL OR scoring_private.in_chunk(r.enterprise_id, $5))
    $marking$, scoring_private.tests_as_sql(tests, '$1', '$2', '(r.derived::jsonb -> (SELECT %1$s ->> ''key''))::integer'))
    USING tests, (SELECT day FROM scoring_private.today), rule, generations, chunk;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.add_rule(name text, condition jsonb, at_most text, author text, moment timestamptz)
RETURNS bigint LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    tests constant jsonb := scoring_private.condition_tests(condition);
    age constant jsonb := condition -> 'age_days';
    added bigint;
BEGIN
    INSERT INTO scoring_private.grade_rules AS r
        (name, condition, tests, turning_ages, grade, scale_grades, anchor_score, set_by, valid_from, set_on)
    SELECT name, condition, tests,
        ARRAY(
            SELECT DISTINCT days::integer FROM (
                VALUES (ceil((age -> 'min')::numeric)), (floor((age -> 'max')::numeric) + 1)
                UNION ALL
                SELECT listed::numeric + later FROM jsonb_array_elements(age -> 'in') listed, generate_series(0, 1) later
            ) AS turning (days)
            -- No two founding dates are further apart.
            WHERE abs(days) < 200000
        ),
        at_most, s.grades, CASE WHEN at_most IS NOT NULL THEN scoring_private.anchor_score(at_most) END, author, moment, today.day
    FROM scoring_private.current_scale s, scoring_private.today
    RETURNING r.rule_id INTO added;
    RETURN added;
END $$;

-- Returns the rule_id, or NULL if no rule of that name is in force.
CREATE OR REPLACE FUNCTION scoring_private.end_rule(its_name text, moment timestamptz) RETURNS bigint
LANGUAGE sql BEGIN ATOMIC
    UPDATE scoring_private.grade_rules
    SET valid_until = moment, ended_by = scoring_private.acting_user(), ended_on = (SELECT day FROM scoring_private.today)
    WHERE name = its_name AND valid_until = 'infinity'
    RETURNING rule_id;
END;

CREATE OR REPLACE FUNCTION scoring.set_grade_rule(name text, condition jsonb, at_most text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    moment timestamptz;
    replaced bigint;
    added bigint;
BEGIN
    name := btrim(name);
    PERFORM scoring_private.require(length(name) BETWEEN 1 AND 200, 'A rule needs a name of 1 to 200 characters.');
    PERFORM scoring_private.require(
        scoring_private.condition_tests(condition) <> '[]', 'The condition is empty, and every firm would meet it.'
    );
    PERFORM scoring_private.enterprise_settle();
    SELECT r.rule_id INTO added FROM scoring.grade_rules r
    WHERE (r.name, r.condition, r.at_most) IS NOT DISTINCT FROM (name, condition, at_most);
    IF FOUND THEN
        RETURN added;
    END IF;

    moment := clock_timestamp();
    replaced := scoring_private.end_rule(name, moment);
    PERFORM scoring_private.require(count(*) < 100, 'At most 100 rules can be in force. End one first.') FROM scoring.grade_rules;
    added := scoring_private.add_rule(name, condition, at_most, scoring_private.acting_user(), moment);
    PERFORM scoring_private.mark_results(added, ARRAY(
        SELECT generation FROM scoring_private.generations
        WHERE subject = 'enterprise' AND coalesce(live_until, 'infinity') = 'infinity'
    ), NULL);
    PERFORM scoring_private.change_terms('rule', moment);
    -- Without any firm's key, since nothing can be erased from the log.
    PERFORM scoring_private.audit('set grade rule', 'enterprise', jsonb_build_object(
        'rule_id', added, 'name', name, 'condition', condition - 'enterprise_id', 'at_most', at_most, 'replaces', replaced
    ));
    RETURN added;
END $$;

COMMENT ON FUNCTION scoring.set_grade_rule IS
'From now on, no firm that meets a condition is graded above at_most. NULL means no grade. Replaces any rule of that name, and returns the rule_id.';

CREATE OR REPLACE FUNCTION scoring.end_grade_rule(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moment timestamptz;
    ended bigint;
BEGIN
    PERFORM scoring_private.enterprise_settle();
    moment := clock_timestamp();
    ended := scoring_private.end_rule(btrim(name), moment);
    PERFORM scoring_private.require(ended IS NOT NULL, 'No rule named %L is in force. See scoring.grade_rules.', left(name, 200));
    PERFORM scoring_private.change_terms('rule', moment);
    PERFORM scoring_private.audit('end grade rule', 'enterprise', jsonb_build_object('rule_id', ended, 'name', btrim(name)));
END $$;

COMMENT ON FUNCTION scoring.end_grade_rule IS 'Ends a standing rule now, and regrades the firms that it capped.';

CREATE OR REPLACE VIEW scoring.grade_rules AS
SELECT rule_id, r.name, r.condition, s.grades[on_scale.step] AS at_most, r.set_by, r.valid_from
FROM scoring_private.grade_rules r
JOIN scoring_private.rule_steps on_scale USING (rule_id)
JOIN scoring_private.current_scale s USING (scale_id)
WHERE r.valid_until = 'infinity';

CALL scoring_private.describe('grade_rules', 'The standing rules that are in force.', $${
    "rule_id": "What scoring.set_grade_rule returned.",
    "name": "What the grade views call it.",
    "condition": "The firms that it covers.",
    "at_most": "Their best grade, on today's scale. NULL if they have none.",
    "set_by": "The database user, or default.",
    "valid_from": "When it was set."
}$$);

CREATE OR REPLACE VIEW scoring.grade_rule_history AS
SELECT rule_id, name, condition, grade AS at_most, set_by, valid_from, valid_until, ended_by
FROM scoring_private.grade_rules;

CALL scoring_private.describe('grade_rule_history', 'Every standing rule, and when it was in force.', $${
    "rule_id": "What scoring.set_grade_rule returned.",
    "name": "What the grade views call it.",
    "condition": "The firms that it covers.",
    "at_most": "Their best grade, on the scale of the time. NULL if they have none.",
    "set_by": "The database user, or default.",
    "valid_from": "When it was set.",
    "valid_until": "When it was ended or replaced, or infinity.",
    "ended_by": "Who did that."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.set_grade_rule, scoring.end_grade_rule');

-- The default rules. An upgrade moves no grade, so the results that they would cap are left to the
-- next job, and so are those that would end an override.
DO $$
DECLARE
    moment constant timestamptz := clock_timestamp();
    worst constant text := (SELECT grades[1] FROM scoring_private.current_scale);
BEGIN
    IF EXISTS (SELECT FROM scoring_private.grade_rules) THEN
        RETURN;
    END IF;
    PERFORM scoring_private.add_rule(name, condition::jsonb, at_most, 'default', moment)
    FROM (VALUES
        ('revoked licence', '{"status": {"in": ["吊销"]}}', worst),
        ('serious violation', '{"events.serious_violation": {"min": 1}}', worst),
        ('deregistered', '{"status": {"in": ["注销"]}}', NULL)
    ) AS defaults (name, condition, at_most);
    PERFORM scoring_private.begin_period(moment);

    UPDATE scoring_private.enterprise_rows SET context = context - {{ owed }}
    WHERE is_announced AND enterprise_id IN (
        SELECT scoring.firms_meeting(condition) FROM scoring_private.grade_rules
        UNION
        SELECT enterprise_id FROM scoring_private.override_steps o
        JOIN scoring_private.current_scale USING (scale_id) JOIN scoring_private.enterprise_rows r USING (enterprise_id)
        WHERE r.is_announced AND o.valid_until > moment AND r.score < o.ends_below
    );
    IF FOUND THEN
        PERFORM scoring_private.note_changed('enterprise', NULL);
    END IF;
END $$;
