-- Conditions: JSON that picks firms, such as {"events.penalty": {"min": 2}, "city": {"in": ["重庆"]}}.
--
-- `condition_tests` checks one and turns it into a list of tests. `tests_as_sql` writes the expression
-- that applies them. That text has only our own words: it reads each key and value from the list.

-- The columns that a condition may name. `kind` is the kind of event that a count column counts.
CREATE OR REPLACE VIEW scoring_private.condition_columns AS
SELECT attname::text AS name, counted.kind,
    CASE typname WHEN 'int4' THEN 'float8' ELSE typname::text END AS type
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
LEFT JOIN scoring_private.count_columns counted ON counted.name = attname
WHERE attrelid = 'scoring.enterprises'::regclass AND attname IN ({{ tables.values | reject("eq", "extra") | literals }});

-- A condition that names one of these statuses means every spelling of it. 吊销，未注销 is revoked and
-- not deregistered, 吊销，已注销 is both, and 简易注销公告 is neither yet.
CREATE OR REPLACE VIEW scoring_private.status_spellings (status, pattern) AS
VALUES
    ('吊销', '(?<![未非拟待擬]|[未非拟待擬]被)吊[[:space:]]*[销銷]|(?<!not |un)revoked'),
    (
        '注销',
        '(?<![未非拟待擬在]|[未非拟待擬]被|申请|办理|撤销|撤回)[注註][[:space:]]*[销銷](?![(（]?(中|公告|公示|备案|申请|预))'
        '|(?<!not |not yet |un)(de-?registered|cancell?ed|struck off|dissolved)'
    );

-- Refuses a value that a key cannot be compared with. `type` is the key's SQL type.
CREATE OR REPLACE FUNCTION scoring_private.require_comparable(key text, type text, operator text, value jsonb)
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    plain constant text := value #>> '{}';
    wanted text := 'a number';
    is_right boolean := jsonb_typeof(value) = 'number';
BEGIN
    IF type = 'text' THEN
        wanted := 'text';
        is_right := jsonb_typeof(value) = 'string';
    ELSIF type = 'date' THEN
        wanted := 'a date such as "2024-01-31"';
        is_right := jsonb_typeof(value) = 'string' AND plain ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$';
    ELSIF type = 'jsonb' AND operator = 'in' THEN
        wanted := 'text, a number, true or false';
        is_right := jsonb_typeof(value) IN ('string', 'number', 'boolean');
    END IF;
    IF is_right AND type NOT IN ('text', 'jsonb') THEN
        BEGIN
            PERFORM CASE WHEN type = 'date' THEN plain::date END, CASE WHEN type <> 'date' THEN plain::float8 END;
        EXCEPTION WHEN data_exception THEN
            is_right := false;
        END;
    END IF;
    PERFORM scoring_private.require(
        is_right, 'In the condition, "%s" of "%s" takes %s, not %s.', operator, key, wanted, left(value::text, 100)
    );
END $$;

-- What a key stands for: its `source` (column, extra, events or age), the `name` that it has there, its
-- SQL `type`, and the `kind` of event that it counts, if any.
CREATE OR REPLACE FUNCTION scoring_private.condition_key(key text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ending constant text := substr(key, strpos(key, '.') + 1);
    meaning jsonb;
BEGIN
    IF key = 'age_days' THEN
        RETURN '{"source": "age", "type": "float8"}';
    ELSIF key LIKE 'extra._%' THEN
        RETURN jsonb_build_object('source', 'extra', 'type', 'jsonb', 'name', ending);
    ELSIF key LIKE 'events._%' THEN
        PERFORM scoring_private.require(
            bool_or(kind = ending), 'The condition has the key "%s", and there is no such kind of event. There are: %s.',
            left(key, 100), string_agg(kind, ', ' ORDER BY kind)
        ) FROM scoring.event_kinds;
        RETURN jsonb_build_object('source', 'events', 'type', 'float8', 'kind', ending);
    END IF;
    SELECT jsonb_strip_nulls(to_jsonb(c)) INTO meaning FROM scoring_private.condition_columns c WHERE name = key;
    IF NOT FOUND THEN
        PERFORM scoring_private.require(
            false, 'A condition has no key "%s". Use extra.KEY, events.KIND, age_days, or one of %s.',
            left(key, 100), string_agg(name, ', ' ORDER BY name)
        ) FROM scoring_private.condition_columns;
    END IF;
    RETURN meaning || '{"source": "column"}';
END $$;

-- One test for each key: the key, what it stands for, and its min, max and in.
CREATE OR REPLACE FUNCTION scoring_private.condition_tests(condition jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    key text;
    limits jsonb;
    operator text;
    operand jsonb;
    test jsonb;
    tests jsonb := '[]';
BEGIN
    PERFORM scoring_private.require(
        jsonb_typeof(condition) = 'object', 'A condition is a JSON object, such as {"penalties": {"min": 3}}.'
    );
    PERFORM scoring_private.require(
        count(*) <= 30 AND octet_length(condition::text) <= 1000000, 'A condition has at most 30 keys and 1,000,000 bytes.'
    ) FROM jsonb_object_keys(condition);
    FOR key, limits IN SELECT * FROM jsonb_each(condition) LOOP
        test := scoring_private.condition_key(key);
        PERFORM scoring_private.require(
            jsonb_typeof(limits) = 'object' AND limits <> '{}',
            'In the condition, "%s" takes an object with min, max or in, such as {"in": [...]}, not %s.',
            key, left(limits::text, 100)
        );
        FOR operator, operand IN SELECT * FROM jsonb_each(limits) LOOP
            PERFORM scoring_private.require(
                operator = 'in' OR operator IN ('min', 'max') AND test ->> 'type' <> 'text',
                'In the condition, "%s" has no operator "%s". Use %s.',
                key, left(operator, 100), CASE test ->> 'type' WHEN 'text' THEN 'in' ELSE 'min, max or in' END
            );
            PERFORM scoring_private.require(
                operator <> 'in' OR jsonb_typeof(operand) = 'array' AND operand <> '[]',
                'In the condition, "in" of "%s" takes a list of at least one value, not %s.', key, left(operand::text, 100)
            );
            PERFORM scoring_private.require_comparable(key, test ->> 'type', operator, value)
            FROM jsonb_array_elements(CASE operator WHEN 'in' THEN operand ELSE jsonb_build_array(operand) END);
        END LOOP;
        PERFORM scoring_private.require(
            (limits -> 'min' > limits -> 'max') IS NOT TRUE, 'In the condition, min of "%s" is above its max.', key
        );
        IF key = 'enterprise_id' THEN
            limits := jsonb_build_object('in', ARRAY(
                SELECT scoring_private.enterprise_stored_key(typed) FROM jsonb_array_elements_text(limits -> 'in') typed
            ));
        END IF;
        tests := tests || (test || limits || jsonb_build_object('key', key));
    END LOOP;
    RETURN tests;
END $$;

-- The comparisons of one test. `test_sql` gives the test, and `value_sql` the value that is tested.
CREATE OR REPLACE FUNCTION scoring_private.comparisons_as_sql(test jsonb, test_sql text, value_sql text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    type constant regtype := test ->> 'type';
    -- Each subquery runs once for all rows.
    bound constant text := CASE type
        WHEN 'jsonb'::regtype THEN '(SELECT %s -> %L)' ELSE '(SELECT (%s ->> %L)::' || type || ')'
    END;
    listed constant text := format(
        'SELECT value::%s FROM jsonb_array_elements%s(%s -> ''in'')',
        type, CASE WHEN type <> 'jsonb'::regtype THEN '_text' END, test_sql
    );
    -- Nearly every firm has one of these, so the pattern is tried on them once and not for each firm.
    usual_statuses constant text[] := ARRAY[
        '存续', '在业', '开业', '在营', '正常', '在营（开业）企业', '存续（在营、开业、在册）', '存续(在营、开业、在册)', 'Active', 'active',
        '注销', '注销企业', '吊销', '吊销企业', '吊销，未注销', '吊销，已注销', '迁出', '停业', '歇业', '清算', '撤销'
    ];
    is_listed text;
    pattern text;
BEGIN
    IF test ? 'in' THEN
        -- A short list is quicker to run through than to hash.
        is_listed := value_sql || format(
            CASE WHEN jsonb_array_length(test -> 'in') <= 8 THEN ' = ANY (ARRAY(%s))' ELSE ' IN (%s)' END, listed
        );
        SELECT string_agg(s.pattern, '|') INTO pattern
        FROM scoring_private.status_spellings s WHERE test ->> 'key' = 'status' AND test -> 'in' ? s.status;
        IF pattern IS NOT NULL THEN
            is_listed := format(
                '(%s OR CASE WHEN %2$s = ANY (%3$L) THEN %2$s = ANY (%4$L) ELSE %2$s COLLATE "C" ~* %5$L END)', is_listed, value_sql,
                usual_statuses, ARRAY(SELECT usual FROM unnest(usual_statuses) usual WHERE usual COLLATE "C" ~* pattern), pattern
            );
        END IF;
    END IF;
    RETURN concat_ws(' AND ',
        -- JSON has an order across its types, in which true is above every number.
        CASE WHEN type = 'jsonb'::regtype AND test ?| '{min,max}' THEN format('jsonb_typeof(%s) = ''number''', value_sql) END,
        CASE WHEN test ? 'min' THEN value_sql || ' >= ' || format(bound, test_sql, 'min') END,
        CASE WHEN test ? 'max' THEN value_sql || ' <= ' || format(bound, test_sql, 'max') END,
        is_listed
    );
END $$;

-- An expression that is true where the firm `f` passes every test. The other arguments are SQL, and give:
--
--   tests_sql   the tests, when the expression runs
--   day_sql     the day on which ages are measured
--   count_sql   for a test that counts events, the firm's count; NULL where its own column holds.
--               %1$s stands for the test, and %2$s for its place in the list.
CREATE OR REPLACE FUNCTION scoring_private.tests_as_sql(tests jsonb, tests_sql text, day_sql text, count_sql text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(string_agg(scoring_private.comparisons_as_sql(test, test_sql, CASE
        WHEN test ->> 'source' = 'age' THEN format('(%s - f.founded_on)', day_sql)
        WHEN test ->> 'source' = 'extra' THEN format('(f.extra -> (SELECT %s ->> ''name''))', test_sql)
        WHEN test ->> 'source' = 'events' THEN format('coalesce(%s, 0)', format(count_sql, test_sql, place))
        WHEN c.name = 'capital_currency' THEN 'CASE WHEN f.capital IS NOT NULL THEN coalesce(f.capital_currency, ''CNY'') END'
        WHEN c.kind IS NOT NULL THEN format('greatest(f.%I, %s)', c.name, format(count_sql, test_sql, place))
        ELSE format('f.%I', c.name)
    END), ' AND ' ORDER BY test ->> 'key' = 'status', test ? 'kind', place), 'true')
    FROM generate_series(0, jsonb_array_length(tests) - 1) place
    CROSS JOIN LATERAL (SELECT tests -> place AS test, format('%s -> %s', tests_sql, place) AS test_sql) each_test
    LEFT JOIN scoring_private.condition_columns c ON c.name = test ->> 'key';
END $$;

-- The count of a firm that has no event of a kind: 0 once the kind has any, and unknown until then.
CREATE OR REPLACE FUNCTION scoring_private.count_without_events(its_kind text) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT 0 FROM scoring_private.registers WHERE kind = its_kind AND is_kept);
END $$;

-- A `count_sql` from a count that is NULL for none.
CREATE OR REPLACE FUNCTION scoring_private.count_or_zero_sql(count_sql text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'coalesce(' || count_sql || ', (SELECT scoring_private.count_without_events(%1$s ->> ''kind'')))';

CREATE OR REPLACE FUNCTION scoring.firms_meeting(condition jsonb) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '128MB' AS $$
DECLARE
    tests constant jsonb := scoring_private.condition_tests(condition);
    -- A join for each test that counts events.
    counts constant text := (
        SELECT string_agg(format(
            'LEFT JOIN (SELECT enterprise_id, count(*) FROM scoring_private.events_in_force($2) '
            'WHERE kind = $1 -> %1$s ->> ''kind'' GROUP BY 1) counted_%1$s USING (enterprise_id)', place
        ), ' ')
        FROM generate_series(0, jsonb_array_length(tests) - 1) place WHERE tests -> place ? 'kind'
    );
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT f.enterprise_id::text COLLATE "default" FROM scoring.enterprises f %s WHERE %s', counts,
        scoring_private.tests_as_sql(tests, '$1', '$2', scoring_private.count_or_zero_sql('counted_%2$s.count'))
    ) USING tests, (SELECT day FROM scoring_private.today);
END $$;

COMMENT ON FUNCTION scoring.firms_meeting IS
'The keys of the firms that meet a condition today, such as {"events.penalty": {"min": 2}, "district": {"in": ["江北区"]}}.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.firms_meeting');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring.firms_meeting, scoring_private.count_without_events');
