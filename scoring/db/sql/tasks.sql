-- How workers take, keep and finish tasks. A job's row is always locked before its tasks.

{% set MOST_TRIES = 5 %}

CREATE OR REPLACE FUNCTION scoring_private.add_task(job_id bigint, step text) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    INSERT INTO scoring_private.tasks (job_id, step) VALUES (job_id, step);
    SELECT pg_notify('scoring_work', '');
END;

-- Deleting the open tasks fences their workers out.
CREATE OR REPLACE FUNCTION scoring_private.end_job(ended bigint, outcome text, why text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    job scoring_private.jobs;
BEGIN
    UPDATE scoring_private.jobs SET state = outcome, error = why, finished_at = clock_timestamp()
    WHERE job_id = ended RETURNING * INTO job;
    DELETE FROM scoring_private.tasks WHERE job_id = ended AND state <> 'done';
    IF job.kind = 'score' AND job.rows_done > 0 AND outcome <> 'succeeded' THEN
        PERFORM scoring_private.add_task(ended, 'discard');
    END IF;
END $$;

CREATE OR REPLACE VIEW scoring_private.capacity AS
SELECT coalesce(sum(processes), 0) AS processes,
    (SELECT count(*) FROM scoring_private.tasks WHERE state = 'running') AS busy,
    (SELECT count(*) FROM scoring_private.tasks WHERE state = 'running' AND step IN ('train', 'study')) AS fitting
FROM scoring_private.processes
WHERE role = 'worker' AND alive_until > statement_timestamp();

CREATE OR REPLACE VIEW scoring_private.claimable_tasks AS
SELECT t.task_id, t.job_id, t.position, t.step IN ('train', 'study') AS is_fit
FROM scoring_private.tasks t
JOIN scoring_private.jobs j USING (job_id)
WHERE t.state = 'ready' AND t.not_before <= statement_timestamp()
    -- One process is kept for scoring, where there are two or more.
    AND (t.step NOT IN ('train', 'study')
        OR (SELECT fitting < greatest(processes - 1, 1) FROM scoring_private.capacity))
    -- A score job may train too.
    AND (t.step <> 'train' OR NOT EXISTS (
        SELECT FROM scoring_private.tasks other JOIN scoring_private.jobs its USING (job_id)
        WHERE other.state = 'running' AND other.step = 'train' AND its.subject = j.subject
    ))
    AND (j.state <> 'queued' OR NOT EXISTS (
        SELECT FROM scoring_private.jobs ahead JOIN scoring.policies p USING (subject)
        WHERE ahead.finished_at IS NULL AND ahead.subject = j.subject AND CASE
            WHEN ahead.kind = j.kind THEN ahead.state = 'running' OR ahead.job_id < j.job_id
            -- No score waits for a retrain that will only be a candidate.
            WHEN (ahead.kind, j.kind) = ('train', 'score')
                THEN ahead.job_id < j.job_id AND (p.auto_promote OR NOT ahead.is_automatic)
        END
    ));

CREATE OR REPLACE FUNCTION scoring_private.lock_scheduler() RETURNS void
LANGUAGE sql RETURN pg_advisory_xact_lock(hashtextextended('scoring scheduler', 0));

CREATE OR REPLACE FUNCTION scoring_private.claim(claimant text, known_schema text, lease interval)
RETURNS TABLE (
    task_id bigint, attempt integer, step text, job_id bigint, kind text, subject text, options jsonb,
    as_of date, model_id bigint
) LANGUAGE plpgsql {{ DEFINER }} SET jit = off AS $$
#variable_conflict use_column
DECLARE
    task scoring_private.tasks;
BEGIN
    IF NOT EXISTS (
        SELECT FROM scoring_private.processes WHERE name = claimant AND alive_until > clock_timestamp()
    ) OR known_schema <> (SELECT max(version_num) FROM scoring_private.alembic_version) THEN
        RETURN;
    END IF;
    PERFORM scoring_private.lock_scheduler();
    -- By position, so that a small job's first chunk does not wait for a large job's last.
    FOR task.task_id, task.job_id IN
        SELECT task_id, job_id FROM scoring_private.claimable_tasks ORDER BY is_fit, position, task_id
    LOOP
        -- A queued job's row is locked only by a cancel that is yet to commit.
        UPDATE scoring_private.jobs SET state = 'running', started_at = clock_timestamp(), as_of = {{ TODAY }}
        WHERE job_id = (
            SELECT job_id FROM scoring_private.jobs WHERE job_id = task.job_id AND state = 'queued'
            FOR NO KEY UPDATE SKIP LOCKED
        );
        RETURN QUERY
        UPDATE scoring_private.tasks t
        SET state = 'running', attempt = attempt + 1, worker = claimant, progress = 0,
            leased_until = clock_timestamp() + lease
        FROM scoring_private.jobs j
        WHERE j.job_id = t.job_id AND j.state <> 'queued' AND t.task_id = (
            SELECT task_id FROM scoring_private.tasks WHERE task_id = task.task_id AND state = 'ready'
            FOR UPDATE SKIP LOCKED
        )
        RETURNING t.task_id, t.attempt, t.step, j.job_id, j.kind, j.subject, j.options, j.as_of, j.model_id;
        EXIT WHEN FOUND;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.renew(task bigint, try integer, lease interval, share real)
RETURNS boolean LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
    UPDATE scoring_private.tasks SET leased_until = clock_timestamp() + lease, progress = share
    WHERE (task_id, attempt, state) = (task, try, 'running');
    RETURN FOUND;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.job_of(task bigint) RETURNS scoring_private.jobs
LANGUAGE plpgsql AS $$
DECLARE
    job scoring_private.jobs;
BEGIN
    SELECT j.* INTO job FROM scoring_private.tasks JOIN scoring_private.jobs j USING (job_id) WHERE task_id = task;
    IF NOT FOUND THEN
        RAISE 'Task % is gone: its job has ended.', task USING ERRCODE = 'SC001';
    END IF;
    RETURN job;
END $$;

-- The fence. Every transaction that writes for a task calls it last, and rolls back unless this
-- attempt still holds the task.
CREATE OR REPLACE FUNCTION scoring_private.finish_task(task bigint, try integer) RETURNS scoring_private.jobs
LANGUAGE plpgsql AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.locked_job((scoring_private.job_of(task)).job_id);
BEGIN
    UPDATE scoring_private.tasks
    SET state = 'done', leased_until = NULL, keys = NULL, first_key = NULL, last_key = NULL
    WHERE (task_id, attempt, state) = (task, try, 'running');
    IF NOT FOUND THEN
        RAISE 'Attempt % no longer holds task %.', try, task USING ERRCODE = 'SC001';
    END IF;
    RETURN job;
END $$;

-- Names a transaction after its attempt, so that it can be ended if it outlives the lease.
CREATE OR REPLACE FUNCTION scoring_private.begin_work(task bigint, try integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('application_name', format('scoring task %s.%s', task, try), true),
        set_config('jit', 'off', true);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.finish_chunk(task bigint, try integer, scored bigint, counts jsonb)
RETURNS void LANGUAGE plpgsql {{ DEFINER }} AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.finish_task(task, try);
BEGIN
    UPDATE scoring_private.tasks SET bin_counts = counts WHERE task_id = task;
    UPDATE scoring_private.jobs SET rows_done = rows_done + scored WHERE job_id = job.job_id;
    IF NOT EXISTS (SELECT FROM scoring_private.tasks WHERE job_id = job.job_id AND state <> 'done') THEN
        PERFORM scoring_private.add_task(job.job_id, 'publish');
    END IF;
END $$;

-- Ends a study or a training. A score job that had to train first goes on to plan.
CREATE OR REPLACE FUNCTION scoring_private.finish_fit(task bigint, try integer, labels bigint, remarks text)
RETURNS void LANGUAGE plpgsql {{ DEFINER }} AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.finish_task(task, try);
    model constant bigint := (SELECT max(model_id) FROM scoring_private.models WHERE job_id = job.job_id);
BEGIN
    IF model IS NOT NULL THEN
        remarks := concat_ws(' ', scoring_private.admit(model, job), remarks);
    END IF;
    UPDATE scoring_private.jobs SET model_id = model, notes = remarks WHERE job_id = job.job_id;
    IF job.kind = 'score' THEN
        PERFORM scoring_private.add_task(job.job_id, 'plan');
    ELSE
        UPDATE scoring_private.jobs SET rows_done = labels, rows_total = labels WHERE job_id = job.job_id;
        PERFORM scoring_private.end_job(job.job_id, 'succeeded');
    END IF;
END $$;

-- The steps that run wholly in the database: plan, publish and discard.
CREATE OR REPLACE FUNCTION scoring_private.run_step(task bigint, try integer, chunk_rows integer)
RETURNS void LANGUAGE plpgsql {{ DEFINER }} AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.job_of(task);
BEGIN
    PERFORM scoring_private.begin_work(task, try);
    CASE (SELECT step FROM scoring_private.tasks WHERE task_id = task)
        WHEN 'plan' THEN
            EXECUTE format('SELECT scoring_private.%I($1, $2, $3)', job.subject || '_plan')
            USING task, try, chunk_rows;
        WHEN 'publish' THEN
            EXECUTE format('SELECT scoring_private.%I($1, $2)', job.subject || '_publish') USING task, try;
        ELSE
            EXECUTE format('DELETE FROM scoring_private.%I WHERE job_id = $1', job.subject || '_results')
            USING job.job_id;
            PERFORM scoring_private.finish_task(task, try);
    END CASE;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.fail_attempt(task bigint, try integer, why text, is_final boolean)
RETURNS void LANGUAGE plpgsql {{ DEFINER }} AS $$
DECLARE
    job scoring_private.jobs;
    tries integer;
BEGIN
    SELECT j.* INTO job FROM scoring_private.jobs j JOIN scoring_private.tasks USING (job_id)
    WHERE task_id = task FOR NO KEY UPDATE OF j;
    UPDATE scoring_private.tasks
    SET state = 'ready', leased_until = NULL, failures = failures + 1,
        not_before = clock_timestamp() + interval '0.5 seconds' * 2 ^ failures
    WHERE (task_id, attempt, state) = (task, try, 'running')
    RETURNING failures INTO tries;
    IF NOT FOUND OR (NOT is_final AND tries < {{ MOST_TRIES }}) THEN
        RETURN;
    ELSIF job.finished_at IS NOT NULL THEN
        -- Rows that could not be discarded stay unseen until they are pruned.
        DELETE FROM scoring_private.tasks WHERE task_id = task;
    ELSE
        PERFORM scoring_private.end_job(
            job.job_id, 'failed',
            left(CASE WHEN is_final THEN why ELSE format('Gave up after %s tries. %s', tries, why) END, 4000)
        );
    END IF;
END $$;

-- Frees the tasks whose lease ran out, and returns their jobs.
CREATE OR REPLACE FUNCTION scoring_private.reclaim() RETURNS SETOF bigint
LANGUAGE plpgsql {{ DEFINER }} AS $$
DECLARE
    task scoring_private.tasks;
BEGIN
    FOR task IN
        SELECT t.* FROM scoring_private.jobs j JOIN scoring_private.tasks t USING (job_id)
        WHERE t.state = 'running' AND t.leased_until < statement_timestamp()
        FOR NO KEY UPDATE OF j, t SKIP LOCKED
    LOOP
        PERFORM scoring_private.fail_attempt(task.task_id, task.attempt, format(
            'Worker %s stopped answering during the %s step: it was killed, ran out of memory, '
            'or lost the database.', task.worker, task.step
        ), false);
        RETURN NEXT task.job_id;
    END LOOP;
END $$;

-- A paused worker keeps its locks, and a cancelled statement runs on. This runs with the caller's
-- rights, which reach the connections of its own role.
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
            WHERE t.task_id = substring(a.application_name FROM '^scoring task (\d{1,18})\.')::bigint
                AND a.application_name = format('scoring task %s.%s', t.task_id, t.attempt)
                AND (t.state = 'done' OR t.leased_until >= statement_timestamp())
        );
END $$;

CREATE OR REPLACE FUNCTION scoring_private.report_presence(
    process text, its_role text, its_processes integer, alive_for interval, its_problem text
) RETURNS void LANGUAGE sql {{ DEFINER }} BEGIN ATOMIC
    INSERT INTO scoring_private.processes (name, role, processes, last_seen_at, alive_until, problem)
    VALUES (process, its_role, its_processes, now(), now() + alive_for, its_problem)
    ON CONFLICT (name) DO UPDATE
    SET last_seen_at = excluded.last_seen_at, alive_until = excluded.alive_until, problem = excluded.problem;
    DELETE FROM scoring_private.processes WHERE alive_until < now() - interval '1 day';
END;

{% for name in ("claim", "renew", "begin_work", "finish_chunk", "finish_fit", "run_step",
    "fail_attempt", "reclaim", "end_abandoned_work", "report_presence") %}
{{ allow("worker", "EXECUTE ON FUNCTION scoring_private." ~ name) }}
{%- endfor %}
{{ allow("worker",
    "INSERT ON scoring_private.study_findings, scoring_private.study_curves",
    "INSERT, UPDATE, DELETE ON scoring_private.broker_messages",
) }}
