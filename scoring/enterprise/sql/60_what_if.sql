-- What a firm's grade would be under changes that are only supposed. Workers answer, in appeals/.
{% from "enterprise/sql/macros/events.sql" import is_in_force, kept_registers, packed_events %}
{% from "enterprise/sql/macros/inputs.sql" import model_inputs %}

CREATE OR REPLACE FUNCTION scoring_private.supposed_day(changes jsonb) RETURNS date
LANGUAGE sql STABLE
RETURN greatest((changes ->> 'on')::date, (SELECT day FROM scoring_private.scoring_day));

CREATE OR REPLACE FUNCTION scoring_private.supposed_record(firm text, changes jsonb)
RETURNS SETOF scoring_private.enterprise_versions LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT changed.*
    FROM scoring_private.enterprise_versions v,
    LATERAL (
        SELECT jsonb_object_agg(substr(key, 7), value) AS members FROM jsonb_each(changes) WHERE starts_with(key, 'extra.')
    ) given,
    jsonb_populate_record(v, CASE WHEN members IS NULL THEN changes ELSE changes || jsonb_build_object(
        'extra', coalesce(nullif(coalesce(changes -> 'extra', v.extra), 'null'), '{}') || members
    ) END) changed
    WHERE v.is_current AND v.enterprise_id = firm;
END;

-- The row that scoring_private.enterprise_inputs would have. An event is named by its id or reference.
CREATE OR REPLACE FUNCTION scoring_private.supposed_inputs(firm text, changes jsonb)
RETURNS SETOF scoring_private.enterprise_inputs LANGUAGE sql STABLE BEGIN ATOMIC
    WITH asked AS MATERIALIZED (
        SELECT scoring_private.supposed_day(changes) AS day,
            ARRAY(SELECT name::bigint FROM jsonb_array_elements(changes -> 'repair') name WHERE jsonb_typeof(name) = 'number') AS ids,
            ARRAY(SELECT name #>> '{}' FROM jsonb_array_elements(changes -> 'repair') name WHERE jsonb_typeof(name) = 'string') AS refs
    ), added AS MATERIALIZED (
        SELECT kind, began AS occurred_on, amount, 0 AS fingerprint, (began + counts_for)::date AS counts_until
        FROM jsonb_to_recordset(changes -> 'add') AS given (kind text, occurred_on date, amount numeric)
        JOIN scoring.event_kinds USING (kind), asked, coalesce(occurred_on, day) AS began
    ), facts AS (
        SELECT *, 0::bigint AS context, (
            SELECT {{ packed_events(kept_registers ~ " | (
                SELECT coalesce(bit_or(bit), 0) FROM scoring_private.registers WHERE kind IN (SELECT kind FROM added)
            )") }}
            FROM (
                SELECT kind, occurred_on, amount, fingerprint, counts_until FROM scoring_private.event_spans, asked
                WHERE enterprise_id = firm AND event_id <> ALL (ids) AND (reference = ANY (refs)) IS NOT TRUE
                UNION ALL
                TABLE added
            ) events
            WHERE {{ is_in_force("(SELECT day FROM asked)") }}
        ) AS events
        FROM scoring_private.supposed_record(firm, changes)
    )
{{ model_inputs("facts", tables) }};
END;

CREATE OR REPLACE FUNCTION scoring_private.supposed_grade(firm text, changes jsonb, score float8, derived jsonb)
RETURNS TABLE (grade text, grade_rank integer, model_grade text, rule text, override_id bigint)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT g.grade, g.grade_rank, g.model_grade, g.rule, g.override_id
    FROM scoring_private.supposed_record(firm, changes) r, scoring_private.grade_if(
        firm, score,
        to_jsonb(r) - '{is_current,enterprise_id,revision,first_revision,label_revision,written_at}'::text[] || coalesce(derived, '{}'),
        scoring_private.supposed_day(changes)
    ) g;
END;

-- Refuses a value that is not of its column's type, or that a real row could not hold.
CREATE OR REPLACE FUNCTION scoring_private.check_supposed_value(its_table regclass, name text, value jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    target constant record := a FROM pg_attribute a WHERE attrelid = its_table AND attname = name;
    expected constant text := CASE (SELECT typname FROM pg_type WHERE oid = target.atttypid)
        WHEN 'text' THEN 'text' WHEN 'date' THEN 'a date such as "2024-01-31"' WHEN 'jsonb' THEN 'a JSON object'
        WHEN 'int4' THEN 'a whole number' ELSE 'a number'
    END;
    is_such boolean := CASE expected
        WHEN 'text' THEN jsonb_typeof(value) = 'string'
        WHEN 'a JSON object' THEN jsonb_typeof(value) = 'object'
        WHEN 'a number' THEN jsonb_typeof(value) = 'number'
        WHEN 'a whole number' THEN value::text ~ '^-?[0-9]+$'
        ELSE value::text ~ '^"[0-9]{4}-[0-9]{2}-[0-9]{2}"$'
    END OR value = 'null';
    limits record;
    holds boolean;
BEGIN
    BEGIN
        EXECUTE format('SELECT jsonb_populate_record(NULL::%s, $1)', its_table) USING jsonb_build_object(name, value);
    EXCEPTION WHEN data_exception THEN
        is_such := false;
    END;
    PERFORM scoring_private.require(is_such, '%s must be %s, not %s.', name, expected, left(value::text, 100));
    FOR limits IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS condition FROM pg_constraint
        WHERE conrelid = its_table AND contype = 'c' AND conkey = ARRAY[target.attnum] AND starts_with(conname, name || '_is_')
    LOOP
        EXECUTE format('SELECT %s FROM jsonb_populate_record(NULL::%s, $1)', limits.condition, its_table)
        INTO holds USING jsonb_build_object(name, value);
        PERFORM scoring_private.require(
            holds IS NOT FALSE, '%s cannot be %s: that breaks the rule %s.', name, left(value::text, 100), limits.conname
        );
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.check_supposed_events(firm text, changes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    day constant date := scoring_private.supposed_day(changes);
    added jsonb;
BEGIN
    PERFORM scoring_private.require(
        jsonb_typeof(coalesce(changes -> 'repair', '[]')) = 'array', '"repair" takes a list of event ids or references, such as [12, 15].'
    );
    PERFORM scoring_private.require(
        false, 'Firm %L has no event with the id or reference %s that counts on %s.', firm, left(name::text, 220), to_char(day, 'YYYY-MM-DD')
    ) FROM (
        SELECT jsonb_array_elements(changes -> 'repair')
        EXCEPT
        SELECT unnest(array_remove(ARRAY[to_jsonb(event_id), to_jsonb(reference)], NULL))
        FROM scoring_private.events_in_force(day) WHERE enterprise_id = firm
    ) AS unknown (name);

    PERFORM scoring_private.require(
        jsonb_typeof(coalesce(changes -> 'add', '[]')) = 'array', '"add" takes a list of events, such as [{"kind": "commendation"}].'
    );
    FOR added IN SELECT DISTINCT jsonb_array_elements(changes -> 'add') LOOP
        PERFORM scoring_private.require(
            jsonb_typeof(added -> 'kind') = 'string', 'An added event needs its kind, as in {"kind": "commendation"}.'
        );
        PERFORM scoring_private.require(
            key IN ('kind', 'occurred_on', 'amount'), 'An added event has kind, occurred_on and amount, and no %L.', left(key, 100)
        ) FROM jsonb_object_keys(added) key;
        PERFORM scoring_private.check_supposed_value('scoring.enterprise_events', key, value) FROM jsonb_each(added);
        PERFORM scoring_private.require_event_kinds(ARRAY[added ->> 'kind']);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.check_supposed(firm text, changes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    inputs constant text[] := ARRAY[{{ tables.features | literals }}];
    change record;
BEGIN
    PERFORM scoring_private.require(jsonb_typeof(changes) = 'object', 'The changes must be a JSON object, such as {"penalties": 1}.');
    PERFORM scoring_private.require(octet_length(changes::text) <= 65536, 'The changes may take at most 65536 bytes.');
    FOR change IN SELECT * FROM jsonb_each(changes - '{repair,add,on}'::text[]) WHERE key NOT LIKE 'extra._%' LOOP
        PERFORM scoring_private.require(
            change.key = ANY (inputs), 'A firm has no input %L. Change any of %s or extra.KEY, or give repair, add or on.',
            left(change.key, 100), array_to_string(inputs, ', ')
        );
        PERFORM scoring_private.check_supposed_value('scoring.enterprises', change.key, change.value);
    END LOOP;
    PERFORM scoring_private.check_supposed_value('scoring.enterprises', 'extra', coalesce(extra, 'null'))
    FROM scoring_private.supposed_record(firm, changes);
    IF changes ? 'on' THEN
        BEGIN
            PERFORM scoring_private.check_supposed_value('scoring.enterprise_events', 'ended_on', changes -> 'on');
            PERFORM scoring_private.require((changes ->> 'on')::date >= day, '') FROM scoring_private.today;
        EXCEPTION WHEN invalid_parameter_value THEN
            PERFORM scoring_private.require(
                false, '"on" must be a date from today to 2199, written as "2031-01-31", not %s.', left(changes ->> 'on', 100)
            );
        END;
    END IF;
    PERFORM scoring_private.check_supposed_events(firm, changes);
END $$;

CREATE OR REPLACE FUNCTION scoring.what_if(enterprise_id text, changes jsonb DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    firm constant text := coalesce(
        (SELECT e.enterprise_id FROM scoring.enterprises e WHERE e.enterprise_id = enterprise_id),
        (SELECT e.enterprise_id FROM scoring.enterprises e WHERE e.enterprise_id = (SELECT scoring_private.enterprise_stored_key(enterprise_id)))
    );
    question bigint;
    job bigint;
BEGIN
    PERFORM scoring_private.require(firm IS NOT NULL, 'There is no firm %L.', left(enterprise_id, 200));
    PERFORM scoring_private.require(live_model_id IS NOT NULL, 'There is no live model for enterprise. Train one first.')
    FROM scoring_private.subjects WHERE subject = 'enterprise';
    changes := nullif(changes, 'null');
    IF changes IS NOT NULL THEN
        PERFORM scoring_private.check_supposed(firm, changes);
    END IF;
    -- An erasure waits for this, and then finds the question.
    PERFORM FROM scoring.enterprises e WHERE e.enterprise_id = firm FOR KEY SHARE;
    PERFORM scoring_private.require(FOUND, 'There is no firm %L.', firm);
    INSERT INTO scoring_private.what_if_questions AS q (enterprise_id, changes) VALUES (firm, changes)
    RETURNING q.question_id INTO question;
    job := scoring_private.add_job('what_if', 'enterprise', jsonb_build_object('question_id', question), false);
    -- Without the firm's key or values, since nothing can be erased from the log.
    PERFORM scoring_private.audit('what if', 'enterprise', jsonb_build_object(
        'job_id', job, 'changed', (SELECT jsonb_agg(key) FROM jsonb_object_keys(changes) key)
    ));
    RETURN job;
END $$;

COMMENT ON FUNCTION scoring.what_if IS
'Asks what a firm''s grade would be under some changes or, with none, for its least ways to the next grade. Publishes nothing. Returns a job_id, whose answer is in what_ifs.';

CREATE OR REPLACE VIEW scoring.what_ifs AS
SELECT a.job_id, q.enterprise_id, a.changes, a.score, a.grade, a.position, a.steps, a.as_of, a.score_low, a.score_high,
    a.grade_rank, a.model_grade, a.rule, a.override_id, a.warnings, unchanged.score AS from_score, unchanged.grade AS from_grade
FROM scoring_private.what_if_answers a
JOIN scoring_private.what_if_questions q USING (question_id)
JOIN scoring_private.what_if_answers unchanged ON (unchanged.job_id, unchanged.position) = (a.job_id, 0)
WHERE a.position > 0;

CALL scoring_private.describe('what_ifs', 'The answers of scoring.what_if: a row for the changes that were given, or one for each way to the next grade.', $${
    "changes": "The changes, as scoring.what_if takes them.",
    "score": "The score that they would give. NULL if the firm would not be rated.",
    "grade": "The effective grade that they would give.",
    "position": "From 1. The way of least effort is first, and waiting is last.",
    "steps": "A way as a list of actions: repair, reply, earn or wait.",
    "as_of": "The day for which it was scored.",
    "score_low": "The lower end of a 90% interval for the assessed score.",
    "score_high": "The upper end of that interval.",
    "grade_rank": "The effective grade's place on the scale. 1 is best.",
    "model_grade": "The score's own grade.",
    "rule": "The rule that would cap the grade, if any.",
    "override_id": "The override that would apply, if any.",
    "from_score": "The score with no changes, by the same model.",
    "from_grade": "The effective grade with no changes."
}$$);

CREATE OR REPLACE VIEW scoring.what_if_questions AS
SELECT a.job_id, q.enterprise_id, q.changes, q.asked_at, a.score, a.grade, a.obstacle, a.blocking_rule, j.model_id
FROM scoring_private.what_if_answers a
JOIN scoring_private.what_if_questions q USING (question_id)
JOIN scoring_private.jobs j USING (job_id)
WHERE a.position = 0;

CALL scoring_private.describe('what_if_questions', 'Each answered call of scoring.what_if, with the firm as it then was.', $${
    "changes": "As given. NULL asked for the ways to the next grade.",
    "asked_at": "When.",
    "score": "The score with no changes.",
    "grade": "The effective grade with no changes.",
    "obstacle": "Why there is no way up: best, unrated, override, rule or none. It is also rule where the ways lift one.",
    "blocking_rule": "That rule."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.what_if');
CALL scoring_private.let_workers_add('what_if_answers', 'job_id');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.supposed_day, scoring_private.supposed_record');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.supposed_inputs, scoring_private.supposed_grade');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.events_in_force');
