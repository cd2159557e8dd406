-- Which task runs next, and what happens to one that fails, stalls or meets a lock.

CREATE OR REPLACE VIEW scoring_private.capacity AS
SELECT coalesce(sum(processes), 0) AS processes,
    (SELECT count(*) FROM scoring_private.tasks WHERE state = 'running') AS busy,
    (SELECT count(*) FROM scoring_private.tasks WHERE state = 'running' AND step IN ('train', 'study', 'analyse')) AS fitting
FROM scoring_private.processes
WHERE role = 'worker' AND alive_until > statement_timestamp();

-- The first queued job of each subject and kind, unless it must wait for another. It is found by
-- hopping along the index of queued jobs, so a long queue costs no more than a short one.
CREATE OR REPLACE VIEW scoring_private.startable_jobs AS
WITH RECURSIVE heads AS (
    (
        SELECT subject, kind, job_id FROM scoring_private.jobs WHERE state = 'queued'
        ORDER BY subject, kind, job_id LIMIT 1
    )
    UNION ALL
    SELECT next.* FROM heads, LATERAL (
        SELECT subject, kind, job_id FROM scoring_private.jobs
        WHERE state = 'queued' AND (subject, kind) > (heads.subject, heads.kind)
        ORDER BY subject, kind, job_id LIMIT 1
    ) next
), open_jobs AS (
    SELECT subject, kind, job_id, state, is_automatic FROM scoring_private.jobs WHERE state = 'running'
    UNION ALL
    -- The policy adds a retrain only to an empty queue, so a user's is among the first few.
    SELECT trains.* FROM heads, LATERAL (
        SELECT subject, kind, job_id, state, is_automatic FROM scoring_private.jobs
        WHERE state = 'queued' AND (subject, kind) >= (heads.subject, 'train')
        ORDER BY subject, kind, job_id LIMIT 10
    ) trains
    WHERE heads.kind = 'train'
)
SELECT subject, job_id FROM heads j
WHERE NOT EXISTS (
    SELECT FROM open_jobs ahead JOIN scoring.policies p USING (subject)
    WHERE ahead.subject = j.subject AND CASE
        WHEN ahead.kind = j.kind THEN ahead.state = 'running'
        -- No score waits for a retrain that will only be a candidate.
        WHEN (ahead.kind, j.kind) = ('train', 'score')
            THEN ahead.job_id < j.job_id AND (p.auto_promote OR NOT ahead.is_automatic)
    END
);

-- The tasks that could start now, in the order in which they should. That order is by position, so
-- that a small job's first chunk does not wait for a large job's last. Someone is waiting for an
-- answer, so that goes first.
CREATE OR REPLACE FUNCTION scoring_private.claimable_tasks(at_most bigint)
RETURNS TABLE (task_id bigint, attempt integer, job_id bigint) LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
{{ use_indexes }} SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT task_id, attempt, job_id FROM (
        SELECT t.*, j.subject
        FROM (
            SELECT subject, job_id FROM scoring_private.jobs WHERE state = 'running'
            UNION ALL
            TABLE scoring_private.startable_jobs
        ) j, LATERAL (
            SELECT task_id, attempt, job_id, step, position FROM scoring_private.tasks
            WHERE job_id = j.job_id AND state IS DISTINCT FROM 'done' AND state = 'ready' AND not_before <= statement_timestamp()
            ORDER BY position LIMIT at_most
        ) t
        UNION ALL
        (
            SELECT task_id, attempt, job_id, step, position, NULL FROM scoring_private.tasks
            WHERE step = 'discard' AND state = 'ready' AND not_before <= statement_timestamp()
            ORDER BY task_id LIMIT at_most
        )
    ) ready
    -- One process is kept for scoring, where there are two or more.
    WHERE (step NOT IN ('train', 'study', 'analyse') OR (SELECT fitting < greatest(processes - 1, 1) FROM scoring_private.capacity))
        -- A score job may train too.
        AND (step <> 'train' OR subject <> ALL (ARRAY(
            SELECT (SELECT subject FROM scoring_private.jobs WHERE job_id = other.job_id)
            FROM scoring_private.tasks other WHERE state = 'running' AND step = 'train'
        )))
    ORDER BY step IN ('train', 'study', 'analyse'), step <> 'answer', position, task_id
    LIMIT at_most;
END $$;

-- Puts a job's waiting tasks aside until a session's transaction ends. If the session is not known,
-- they are tried again in a second.
CREATE OR REPLACE FUNCTION scoring_private.put_aside(blocked bigint, blocker integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    its_transaction constant text := (SELECT min(virtualtransaction) FROM pg_locks WHERE pid = blocker);
BEGIN
    UPDATE scoring_private.tasks
    SET not_before = clock_timestamp() + CASE WHEN its_transaction IS NULL THEN interval '1 second' ELSE '1 minute' END,
        blocked_since = CASE WHEN blocking_transaction = its_transaction THEN blocked_since ELSE now() END,
        blocking_pid = CASE WHEN its_transaction IS NOT NULL THEN blocker END,
        blocking_transaction = its_transaction
    WHERE task_id IN (
        SELECT task_id FROM scoring_private.tasks WHERE job_id = blocked AND state = 'ready' FOR UPDATE SKIP LOCKED
    );
END $$;

-- Gives back a task that met a lock. That is no failure, and uses up no try.
CREATE OR REPLACE FUNCTION scoring_private.postpone(task bigint, try integer, blocker integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job bigint;
BEGIN
    UPDATE scoring_private.tasks SET state = 'ready', leased_until = NULL
    WHERE (task_id, attempt, state) = (task, try, 'running')
    RETURNING job_id INTO job;
    PERFORM scoring_private.put_aside(job, blocker);
END $$;

-- Clears up after cancelled jobs, and frees the tasks whose blocker has finished.
CREATE OR REPLACE FUNCTION scoring_private.tidy_queue() RETURNS void
LANGUAGE plpgsql SET lock_timeout = '100ms' {{ use_indexes }} AS $$
DECLARE
    ended bigint;
BEGIN
    FOR ended IN SELECT job_id FROM scoring_private.jobs WHERE has_leftovers FOR NO KEY UPDATE SKIP LOCKED LOOP
        BEGIN
            PERFORM scoring_private.clear_leftovers(ended);
            UPDATE scoring_private.jobs SET has_leftovers = false WHERE job_id = ended;
        EXCEPTION WHEN lock_not_available THEN
            -- A stalled worker still holds something. It is ended soon.
            NULL;
        END;
    END LOOP;
    UPDATE scoring_private.tasks SET not_before = now(), blocking_pid = NULL
    WHERE task_id = ANY (ARRAY(
        SELECT task_id FROM scoring_private.tasks t
        WHERE blocking_pid IS NOT NULL
            AND (blocking_pid, blocking_transaction) NOT IN (SELECT pid, virtualtransaction FROM pg_locks WHERE pid > 0)
        FOR UPDATE SKIP LOCKED
    ));
END $$;

CREATE OR REPLACE FUNCTION scoring_private.claim(claimant text, known_schema text, lease interval)
RETURNS TABLE (
    task_id bigint, attempt integer, step text, job_id bigint, kind text, subject text, options jsonb,
    as_of date, model_id bigint
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
{{ use_indexes }} SET lock_timeout = '10s' AS $$
#variable_conflict use_column
DECLARE
    task record;
BEGIN
    IF NOT EXISTS (
        SELECT FROM scoring_private.processes WHERE name = claimant AND alive_until > clock_timestamp()
    ) OR known_schema <> (SELECT revision || '.' || definitions FROM scoring.schema_version) THEN
        RETURN;
    END IF;
    -- One claim at a time. No user's transaction ever holds this lock.
    PERFORM pg_advisory_xact_lock(hashtextextended('scoring scheduler', 0));
    PERFORM scoring_private.tidy_queue();
    FOR task IN SELECT * FROM scoring_private.claimable_tasks(8) LOOP
        UPDATE scoring_private.jobs
        SET state = 'running', started_at = clock_timestamp(), as_of = (SELECT day FROM scoring_private.today)
        WHERE job_id = (
            SELECT job_id FROM scoring_private.jobs WHERE job_id = task.job_id AND state = 'queued'
            FOR NO KEY UPDATE SKIP LOCKED
        );
        RETURN QUERY
        UPDATE scoring_private.tasks t
        SET state = 'running', attempt = attempt + 1, worker = claimant, progress = 0,
            leased_until = clock_timestamp() + lease
        FROM scoring_private.jobs j
        WHERE j.job_id = task.job_id AND j.state <> 'queued' AND t.task_id = (
            SELECT task_id FROM scoring_private.tasks WHERE task_id = task.task_id AND state = 'ready'
            FOR UPDATE SKIP LOCKED
        )
        RETURNING t.task_id, t.attempt, t.step, j.job_id, j.kind, j.subject, j.options, j.as_of, j.model_id;
        EXIT WHEN FOUND;
        -- A cancel that is yet to commit holds the job's row.
        PERFORM scoring_private.put_aside(job_id, (SELECT min(pid) FROM pg_locks WHERE transactionid = j.xmax AND granted))
        FROM scoring_private.jobs j WHERE job_id = task.job_id AND state = 'queued';
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.renew(task bigint, try integer, lease interval, share real)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE scoring_private.tasks t SET leased_until = clock_timestamp() + lease, progress = share
    WHERE (task_id, attempt, state) = (task, try, 'running')
        AND (step = 'discard' OR (SELECT finished_at IS NULL FROM scoring_private.jobs WHERE job_id = t.job_id));
    RETURN FOUND;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.fail_attempt(task bigint, try integer, why text, is_final boolean)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_tries constant integer := 5;
    job scoring_private.jobs;
    tries integer;
BEGIN
    SELECT j.* INTO job FROM scoring_private.jobs j JOIN scoring_private.tasks USING (job_id)
    WHERE task_id = task FOR NO KEY UPDATE OF j;
    UPDATE scoring_private.tasks
    SET state = 'ready', leased_until = NULL, failures = failures + 1, last_error = left(why, 4000),
        not_before = clock_timestamp() + interval '0.5 seconds' * 2 ^ least(failures, 13)
    WHERE (task_id, attempt, state) = (task, try, 'running')
    RETURNING failures INTO tries;
    -- The discarding of an ended job's results is tried for ever, at last about once an hour.
    IF FOUND AND job.finished_at IS NULL AND (is_final OR tries >= most_tries) THEN
        PERFORM scoring_private.end_job(
            job.job_id, 'failed',
            left(CASE WHEN is_final THEN why ELSE format('Gave up after %s tries. %s', tries, why) END, 4000)
        );
    END IF;
END $$;

-- Frees the tasks whose lease ran out, and returns their jobs.
CREATE OR REPLACE FUNCTION scoring_private.reclaim() RETURNS SETOF bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' {{ use_indexes }} AS $$
DECLARE
    task scoring_private.tasks;
BEGIN
    PERFORM scoring_private.tidy_queue();
    FOR task IN
        SELECT t.* FROM scoring_private.tasks t,
            LATERAL (SELECT FROM scoring_private.jobs WHERE job_id = t.job_id FOR NO KEY UPDATE SKIP LOCKED) its_job
        WHERE t.state = 'running' AND t.leased_until < statement_timestamp()
        FOR NO KEY UPDATE OF t SKIP LOCKED
    LOOP
        PERFORM scoring_private.fail_attempt(task.task_id, task.attempt, format(
            'Worker %s stopped answering during the %s step: it was killed, ran out of memory, '
            'or lost the database.', task.worker, task.step
        ), false);
        RETURN NEXT task.job_id;
    END LOOP;
END $$;

-- A paused worker keeps its locks, and a cancelled job's statement runs on. This runs with the
-- caller's rights, which reach the connections of its own role.
CREATE OR REPLACE FUNCTION scoring_private.end_abandoned_work() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_terminate_backend(a.pid)
    FROM pg_stat_activity a
    WHERE a.datname = current_database() AND a.usename = session_user AND a.state <> 'idle'
        AND a.application_name LIKE 'scoring task %'
        -- Not work that began after the snapshot below was taken, nor work that is committing.
        AND a.xact_start < statement_timestamp() - interval '1 second'
        AND NOT EXISTS (
            SELECT FROM scoring_private.tasks t
            WHERE t.task_id = substring(a.application_name FROM '^scoring task ([0-9]{1,18})[.]')::bigint
                AND a.application_name = format('scoring task %s.%s', t.task_id, t.attempt)
                AND (t.state = 'done' OR t.leased_until >= statement_timestamp())
        );
END $$;

CREATE OR REPLACE FUNCTION scoring_private.report_presence(
    process text, its_role text, its_processes integer, alive_for interval, its_problem text
) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp BEGIN ATOMIC
    INSERT INTO scoring_private.processes (name, role, processes, last_seen_at, alive_until, problem)
    VALUES (process, its_role, its_processes, now(), now() + alive_for, its_problem)
    ON CONFLICT (name) DO UPDATE
    SET last_seen_at = excluded.last_seen_at, alive_until = excluded.alive_until, problem = excluded.problem;
    DELETE FROM scoring_private.processes WHERE alive_until < now() - interval '1 day';
END;

CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.claimable_tasks, scoring_private.claim');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.renew, scoring_private.postpone');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.fail_attempt, scoring_private.reclaim');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.end_abandoned_work');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.report_presence');
