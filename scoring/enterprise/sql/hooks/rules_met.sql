CREATE OR REPLACE FUNCTION scoring_private.rule_tests(rule bigint) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT tests FROM scoring_private.grade_rules WHERE rule_id = rule);
END $$;

-- Follows a firm's new key in the rules that name it, or with NULL, strikes the firm from them.
CREATE OR REPLACE FUNCTION scoring_private.rename_in_rules(former text, present text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    named record;
BEGIN
    FOR named IN
        SELECT rule_id, (place - 1)::text AS place, ((test -> 'in') - former) || to_jsonb(array_remove(ARRAY[present], NULL)) AS keys
        FROM scoring_private.grade_rules, jsonb_array_elements(tests) WITH ORDINALITY AS t (test, place)
        WHERE test ->> 'key' = 'enterprise_id' AND test -> 'in' ? former
    LOOP
        UPDATE scoring_private.grade_rules
        SET condition = jsonb_set(condition, '{enterprise_id,in}', named.keys), tests = jsonb_set(tests, ARRAY[named.place, 'in'], named.keys)
        WHERE rule_id = named.rule_id;
    END LOOP;
END $$;

-- By key, how many events of a kind the firms of a chunk have in force.
CREATE OR REPLACE FUNCTION scoring_private.events_in_chunk(task bigint, counted text) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp {{ plan_each_call }} AS $$
DECLARE
    day constant date := (SELECT day FROM scoring_private.scoring_day);
    chunk scoring_private.tasks;
BEGIN
    IF NOT EXISTS (SELECT FROM scoring.enterprise_events WHERE kind = counted) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO chunk FROM scoring_private.tasks WHERE task_id = task;
    RETURN (
        SELECT jsonb_object_agg(enterprise_id, count) FROM (
            SELECT enterprise_id, count(*) FROM scoring_private.events_in_force(day)
            WHERE kind = counted AND scoring_private.in_chunk(enterprise_id, chunk) GROUP BY enterprise_id
        ) firms
    );
END $$;

-- The rules are tested in the statement that reads the firms, so they see what the model sees.
CREATE OR REPLACE FUNCTION scoring_private.enterprise_rules_met(task bigint) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    planned constant jsonb := (
        SELECT terms_after -> 'planned_rule_ids' FROM scoring_private.tasks JOIN scoring_private.publications USING (job_id)
        WHERE task_id = task
    );
    counted constant text := scoring_private.count_or_zero_sql(
        '((SELECT scoring_private.events_in_chunk(' || task || ', %1$s ->> ''kind'')) -> f.enterprise_id)::integer'
    );
BEGIN
    RETURN 'concat(' || string_agg(format(
        'CASE WHEN %s THEN ''%s,''::text END',
        scoring_private.tests_as_sql(
            tests, format('scoring_private.rule_tests(%s)', rule_id), '(SELECT day FROM scoring_private.scoring_day)', counted
        ),
        rule_id
    ), ', ' ORDER BY rule_id) || ')'
    FROM scoring_private.grade_rules WHERE planned @> to_jsonb(rule_id);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.rule_set_of(rules bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    known integer := (SELECT min(set_id) FROM scoring_private.rule_sets WHERE rule_ids = rules);
BEGIN
    IF known IS NULL AND rules <> '{}' THEN
        INSERT INTO scoring_private.rule_sets (rule_ids) VALUES (rules) RETURNING set_id INTO known;
    END IF;
    RETURN known;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.enterprise_rule_sets(rules_met text[]) RETURNS integer[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN array_agg(scoring_private.rule_set_of(string_to_array(rtrim(listed, ','), ',')::bigint[]) ORDER BY place)
    FROM unnest(rules_met) WITH ORDINALITY AS given (listed, place);
END $$;

CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.enterprise_rules_met, scoring_private.enterprise_rule_sets');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.rule_tests, scoring_private.events_in_chunk');
