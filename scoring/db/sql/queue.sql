-- What users do with jobs.

CREATE OR REPLACE PROCEDURE scoring_private.declare_option(
    subject text, kind text, name text, rule text, expects text, description text, is_one_off boolean
) LANGUAGE sql BEGIN ATOMIC
    INSERT INTO scoring_private.job_options
    VALUES (subject, kind, name, ('strict ' || rule)::jsonpath::text, expects, description, is_one_off);
END;

DELETE FROM scoring_private.job_options;

CREATE OR REPLACE FUNCTION scoring_private.check_options(job_kind text, job_subject text, options jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    given record;
BEGIN
    PERFORM scoring_private.require(
        jsonb_typeof(options) = 'object', 'Options must be a JSON object, such as {"all": true}.'
    );
    PERFORM scoring_private.require(octet_length(options::text) <= 4096, 'Options may take at most 4096 bytes.');
    FOR given IN
        SELECT key, value, rule, expects
        FROM jsonb_each(options)
        LEFT JOIN scoring_private.job_options o ON (o.subject, o.kind, o.name) = (job_subject, job_kind, key)
    LOOP
        PERFORM scoring_private.require(
            given.rule IS NOT NULL, 'A %s job for %s has no option "%s". It takes: %s.',
            job_kind, job_subject, given.key,
            (SELECT string_agg(name, ', ' ORDER BY name) FROM scoring_private.job_options
             WHERE (subject, kind) = (job_subject, job_kind))
        );
        PERFORM scoring_private.require(
            jsonb_path_match(given.value, given.rule::jsonpath, silent => true),
            'Option "%s" must be %s, not %s.', given.key, given.expects, given.value::text
        );
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.add_job(
    job_kind text, job_subject text, job_options jsonb, automatic boolean, once_for text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    job scoring_private.jobs;
BEGIN
    INSERT INTO scoring_private.jobs (kind, subject, options, is_automatic, idempotency_key, enqueued_by)
    VALUES (job_kind, job_subject, job_options, automatic, once_for, scoring_private.acting_user())
    ON CONFLICT (idempotency_key) DO NOTHING
    RETURNING * INTO job;
    IF NOT FOUND THEN
        SELECT * INTO STRICT job FROM scoring_private.jobs WHERE idempotency_key = once_for;
        PERFORM scoring_private.require(
            (job.kind, job.subject, job.options) = (job_kind, job_subject, job_options),
            'Idempotency key %L belongs to job %s, which has another kind, subject or options.',
            once_for, job.job_id::text
        );
        RETURN job.job_id;
    END IF;
    PERFORM scoring_private.add_task(job.job_id, CASE
        WHEN job_kind = 'score' THEN 'plan' WHEN job_kind IN ('train', 'study') THEN job_kind
        WHEN job_kind IN ({{ question_kinds | literals }}) THEN 'answer' ELSE 'analyse'
    END);
    PERFORM scoring_private.audit('enqueue', job_subject, jsonb_build_object(
        'job_id', job.job_id, 'kind', job_kind, 'options', job_options, 'is_automatic', automatic
    ));
    RETURN job.job_id;
END $$;

CREATE OR REPLACE FUNCTION scoring.enqueue(
    kind text, subject text, options jsonb DEFAULT '{}', idempotency_key text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kinds constant text[] := CASE subject
{% for name, kinds in job_kinds.items() %}
        WHEN '{{ name }}' THEN ARRAY[{{ kinds | literals }}]
{% endfor %}
    END;
BEGIN
    PERFORM scoring_private.require_subject(subject);
    PERFORM scoring_private.require(
        kind = ANY (kinds), 'There is no job kind %L for %s. Use %s.', left(kind, 100), subject, array_to_string(kinds, ', ')
    );
    PERFORM scoring_private.require(
        coalesce(length(idempotency_key), 1) BETWEEN 1 AND 200, 'An idempotency key has 1 to 200 characters.'
    );
    options := coalesce(options, '{}');
    PERFORM scoring_private.check_options(kind, subject, options);
    -- Drops the zeros of 3.0, which a worker would read as a float.
    options := (
        SELECT coalesce(jsonb_object_agg(key, CASE jsonb_typeof(value)
            WHEN 'number' THEN to_jsonb(trim_scale(value::numeric)) ELSE value
        END), '{}')
        FROM jsonb_each(options)
    );
    IF options ? 'preview' THEN
        PERFORM scoring_private.require(NOT options @> '{"hold": true}', 'A preview can never be published, so it cannot be held.');
        PERFORM scoring_private.require(
            scoring_private.subject_of_model((options -> 'preview')::bigint) = subject,
            'Model %s is not a model for %s.', options ->> 'preview', subject
        );
    END IF;
    RETURN scoring_private.add_job(kind, subject, options, false, idempotency_key);
END $$;

COMMENT ON FUNCTION scoring.enqueue IS
'Adds a job of a kind such as train or score, which runs once this transaction commits, and returns its job_id. A repeated idempotency_key returns the first job.';

CREATE OR REPLACE FUNCTION scoring_private.locked_job(wanted bigint) RETURNS scoring_private.jobs
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    job scoring_private.jobs;
BEGIN
    SELECT * INTO job FROM scoring_private.jobs WHERE job_id = wanted FOR NO KEY UPDATE;
    PERFORM scoring_private.require(FOUND, 'There is no job %s.', wanted::text);
    RETURN job;
END $$;

CREATE OR REPLACE FUNCTION scoring.cancel(job_id bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.locked_job(job_id);
BEGIN
    IF job.finished_at IS NOT NULL AND job.review IS DISTINCT FROM 'held' THEN
        RETURN false;
    END IF;
    -- Its tasks are left to the service, so that a cancel which is yet to commit holds up no worker.
    UPDATE scoring_private.jobs j
    SET state = 'cancelled', finished_at = clock_timestamp(), has_leftovers = true,
        review = CASE WHEN review = 'held' THEN 'cancelled' END
    WHERE j.job_id = job.job_id;
    PERFORM scoring_private.audit('cancel', job.subject, jsonb_build_object('job_id', job.job_id));
    RETURN true;
END $$;

COMMENT ON FUNCTION scoring.cancel IS
'Stops a job, or drops a held one. Nothing of it is then published. Returns false if it is too late.';

CREATE OR REPLACE FUNCTION scoring.retry(job_id bigint) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.locked_job(job_id);
BEGIN
    PERFORM scoring_private.require(
        job.state IN ('failed', 'cancelled'), 'Job %s is %s. Only a failed or cancelled job can be retried.',
        job.job_id::text, job.state
    );
    -- An automatic retrain stays one, so that retrying it does not promote it.
    RETURN scoring_private.add_job(
        job.kind, job.subject, job.options, job.is_automatic, 'retry of job ' || job.job_id
    );
END $$;

COMMENT ON FUNCTION scoring.retry IS
'Enqueues a failed or cancelled job again and returns the new job_id, the same one on every call.';

CREATE OR REPLACE VIEW scoring.jobs AS
SELECT j.job_id, j.kind, j.subject, j.state,
    CASE t.step WHEN 'admit' THEN 'train' WHEN 'compare' THEN 'publish' ELSE t.step END AS step,
    CASE
        WHEN j.state = 'succeeded' THEN 1
        WHEN j.kind = 'score' AND j.rows_total > 0 THEN least(j.rows_done::float8 / j.rows_total, 1)
        WHEN t.step = 'chunk' THEN (
            SELECT avg((state = 'done')::integer) FROM scoring_private.tasks WHERE job_id = j.job_id AND step = 'chunk'
        )
        ELSE coalesce(t.progress, 0)
    END AS progress,
    j.rows_done, j.rows_total, j.error, j.notes, j.model_id, j.as_of, j.options, j.is_automatic,
    j.idempotency_key, j.enqueued_by, j.enqueued_at, j.started_at, j.finished_at,
    b.blocking_pid,
    (SELECT usename::text FROM pg_stat_activity WHERE pid = b.blocking_pid) AS blocking_user,
    -- PostgreSQL shows the start of another user's transaction only to a privileged reader.
    statement_timestamp() - least(
        (SELECT xact_start FROM pg_stat_activity WHERE pid = b.blocking_pid), b.blocked_since
    ) AS blocking_age,
    (
        SELECT max(last_error) FROM scoring_private.tasks
        WHERE job_id = j.job_id AND state IS DISTINCT FROM 'done' AND j.finished_at IS NULL
    ) AS last_error,
    j.review, j.published_at
FROM scoring_private.jobs j
LEFT JOIN LATERAL (
    SELECT step, progress FROM scoring_private.tasks
    WHERE job_id = j.job_id AND state IS DISTINCT FROM 'done' AND j.state = 'running'
    ORDER BY position LIMIT 1
) t ON true
LEFT JOIN LATERAL (
    SELECT blocking_pid, blocked_since FROM scoring_private.tasks
    WHERE job_id = j.job_id AND blocking_pid IS NOT NULL AND j.finished_at IS NULL
    LIMIT 1
) b ON true;

CALL scoring_private.describe('jobs', 'Every job, with its progress and how it ended.', $${
    "job_id": "What scoring.enqueue returned.",
    "kind": "train, score, study, or a kind that only its subject has.",
    "state": "queued, running, succeeded, failed or cancelled.",
    "step": "What a running job is doing: train, study, analyse, answer, plan, chunk or publish.",
    "progress": "The finished share of that work, 0 to 1.",
    "rows_done": "Records scored, or labels used.",
    "rows_total": "Records or labels that the job takes, once known.",
    "error": "Why the job failed.",
    "notes": "What else a person should know, such as why a model did not go live.",
    "model_id": "The model that the job made or used.",
    "options": "As given to scoring.enqueue.",
    "is_automatic": "Whether a policy enqueued it.",
    "idempotency_key": "As given to scoring.enqueue.",
    "enqueued_by": "The database user.",
    "enqueued_at": "When it was enqueued.",
    "started_at": "When a worker first took it.",
    "finished_at": "When it ended.",
    "blocking_pid": "The session whose open transaction it is waiting for, if any.",
    "blocking_user": "That session's user.",
    "blocking_age": "How long that transaction has been open or, if you may not see that, how long the job has waited.",
    "last_error": "Why the last try failed, while the job is being tried again.",
    "review": "held, and later published, cancelled or overtaken. NULL if its results never waited for review.",
    "published_at": "When its results began to show. NULL if they have not."
}$$);

-- It runs with the caller's rights. A SET clause would keep it from ending a transaction.
CREATE OR REPLACE PROCEDURE scoring.wait(job_id bigint, timeout interval DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    began constant timestamptz := clock_timestamp();
    job record;
    is_isolated constant boolean := current_setting('transaction_isolation') IN ('repeatable read', 'serializable');
    callers text;
    may_commit boolean;
BEGIN
    -- No COMMIT is allowed in this block, but its error tells whether one is allowed outside it.
    BEGIN
        COMMIT;
    EXCEPTION WHEN invalid_transaction_termination THEN
        may_commit := SQLERRM LIKE '%subtransaction%';
    END;
    -- A calling block would lose its locks and local settings, so it is spared where it can be.
    GET DIAGNOSTICS callers = PG_CONTEXT;
    may_commit := may_commit AND (is_isolated OR strpos(callers, chr(10)) = 0);
    LOOP
        SELECT j.state, j.error INTO job FROM scoring.jobs j WHERE j.job_id = wait.job_id;
        IF NOT FOUND THEN
            RAISE invalid_parameter_value USING MESSAGE = format('There is no job %s.', job_id);
        ELSIF job.state = 'succeeded' THEN
            RETURN;
        ELSIF job.state = 'failed' THEN
            RAISE 'Job % failed: %', job_id, job.error;
        ELSIF job.state = 'cancelled' THEN
            RAISE 'Job % was cancelled.', job_id;
        ELSIF pg_current_xact_id_if_assigned() IS NOT NULL THEN
            RAISE active_sql_transaction USING MESSAGE = format(
                'Cannot wait for job %s in a transaction that has enqueued or written something: '
                'workers see none of it until it commits. COMMIT first, then call wait.', job_id
            );
        ELSIF is_isolated AND NOT may_commit THEN
            RAISE active_sql_transaction USING MESSAGE = format(
                'Cannot wait for job %s in a %s transaction, which would never see it end. Use READ COMMITTED.',
                job_id, upper(current_setting('transaction_isolation'))
            );
        ELSIF clock_timestamp() > began + timeout THEN
            RAISE 'Job % is still % after %. It goes on.', job_id, job.state, timeout;
        END IF;
        PERFORM pg_sleep(least(0.25, 0.01 + extract(epoch FROM clock_timestamp() - began) / 100));
        -- A procedure keeps a snapshot until it commits, even under READ COMMITTED. That would keep
        -- every finished task in the queue's indexes, and each claim would be slower than the last.
        IF may_commit THEN
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        END IF;
    END LOOP;
END $$;

COMMENT ON PROCEDURE scoring.wait IS
'Returns when a job has succeeded. Raises if it fails, is cancelled, or outlasts the timeout.';

CREATE OR REPLACE VIEW scoring.job_options AS
SELECT subject, kind, name, expects, description, is_one_off FROM scoring_private.job_options;

CALL scoring_private.describe('job_options', 'The options that scoring.enqueue accepts.', $${
    "kind": "The kind of job.",
    "name": "The option's key.",
    "expects": "The values that it takes.",
    "description": "What it does.",
    "is_one_off": "For a train job: whether the next retrain drops it. It keeps the others."
}$$);

CREATE OR REPLACE VIEW scoring.study_results AS
SELECT f.job_id, j.subject, f.experiment, f.variant, f.metric, f.value, f.low, f.high
FROM scoring_private.study_findings f JOIN scoring_private.jobs j USING (job_id);

CALL scoring_private.describe('study_results', 'The comparisons of each study job.', $${
    "experiment": "The comparison.",
    "variant": "What was compared.",
    "metric": "What was measured.",
    "value": "Its value.",
    "low": "The lower end of a 95% bootstrap interval.",
    "high": "The upper end of that interval."
}$$);

CREATE OR REPLACE VIEW scoring.study_curves AS
SELECT c.job_id, j.subject, c.experiment, c.variant, c.curve, p.point, p.x, p.y
FROM scoring_private.study_curves c JOIN scoring_private.jobs j USING (job_id),
    unnest(c.x, c.y) WITH ORDINALITY AS p (x, y, point);

CALL scoring_private.describe('study_curves', 'The curves of each study job, point by point.', $${
    "experiment": "The comparison.",
    "variant": "What was compared.",
    "curve": "Which curve.",
    "point": "The order of the points.",
    "x": "The horizontal coordinate.",
    "y": "The vertical coordinate."
}$$);

CALL scoring_private.allow('reader', 'EXECUTE ON PROCEDURE scoring.wait');
CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.enqueue, scoring.cancel, scoring.retry');
