-- How a task is run and finished. A job's row is always locked before its tasks.

CREATE OR REPLACE FUNCTION scoring_private.add_task(job_id bigint, step text) RETURNS void
LANGUAGE sql {{ use_indexes }} BEGIN ATOMIC
    INSERT INTO scoring_private.tasks (job_id, step) VALUES (job_id, step);
    SELECT pg_notify('scoring_work', '');
END;

-- Drops an ended job's open tasks. If it wrote results that will never be published, each of its
-- finished chunks becomes a task that discards them.
CREATE OR REPLACE FUNCTION scoring_private.clear_leftovers(ended bigint) RETURNS void
LANGUAGE plpgsql {{ use_indexes }} AS $$
BEGIN
    DELETE FROM scoring_private.tasks WHERE job_id = ended AND state IS DISTINCT FROM 'done' AND step <> 'compare';
    IF EXISTS (SELECT FROM scoring_private.publications WHERE job_id = ended AND published_at IS NULL) THEN
        UPDATE scoring_private.tasks
        SET step = 'discard', state = 'ready', leased_until = NULL, failures = 0, not_before = now()
        WHERE job_id = ended AND step IN ('chunk', 'compare');
        IF NOT FOUND THEN
            PERFORM scoring_private.drop_publication(ended);
        END IF;
        PERFORM pg_notify('scoring_work', '');
    ELSE
        -- No task may keep a record's key, since the record may be erased.
        UPDATE scoring_private.tasks SET after_key = NULL, last_key = NULL, keys = NULL
        WHERE job_id = ended AND last_key IS NOT NULL;
        DELETE FROM scoring_private.tasks WHERE job_id = ended AND state IS DISTINCT FROM 'done';
    END IF;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.end_job(ended bigint, outcome text, why text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql {{ use_indexes }} AS $$
BEGIN
    UPDATE scoring_private.jobs SET state = outcome, error = why, finished_at = clock_timestamp()
    WHERE job_id = ended;
    PERFORM scoring_private.clear_leftovers(ended);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.add_note(job bigint, note text) RETURNS void
LANGUAGE sql {{ use_indexes }} BEGIN ATOMIC
    UPDATE scoring_private.jobs SET notes = concat_ws(' ', notes, note) WHERE job_id = job;
END;

CREATE OR REPLACE FUNCTION scoring_private.held_task(task bigint, try integer) RETURNS scoring_private.tasks
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    held scoring_private.tasks;
BEGIN
    SELECT * INTO held FROM scoring_private.tasks t
    WHERE (task_id, attempt, state) = (task, try, 'running')
        AND (step = 'discard' OR (SELECT finished_at IS NULL FROM scoring_private.jobs WHERE job_id = t.job_id));
    IF NOT FOUND THEN
        RAISE 'Attempt % no longer holds task %.', try, task USING ERRCODE = 'SC001';
    END IF;
    RETURN held;
END $$;

-- The fence. Every transaction that writes for a task calls it last, and rolls back unless this
-- attempt still holds the task. Nobody can take the task away while the job's row is locked.
CREATE OR REPLACE FUNCTION scoring_private.fence(task scoring_private.tasks) RETURNS scoring_private.jobs
LANGUAGE plpgsql AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.locked_job(task.job_id);
BEGIN
    PERFORM scoring_private.held_task(task.task_id, task.attempt);
    RETURN job;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.finish_task(task scoring_private.tasks) RETURNS scoring_private.jobs
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.fence(task);
BEGIN
    UPDATE scoring_private.tasks SET state = 'done', leased_until = NULL, blocking_pid = NULL
    WHERE task_id = task.task_id;
    RETURN job;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.has_open_task(job bigint) RETURNS boolean
LANGUAGE plpgsql STABLE {{ use_indexes }} AS $$
BEGIN
    RETURN EXISTS (SELECT FROM scoring_private.tasks WHERE job_id = job AND state IS DISTINCT FROM 'done');
END $$;

-- Whichever of a score job's tasks finishes last adds the one that publishes.
CREATE OR REPLACE FUNCTION scoring_private.finish_task_before_publication(task scoring_private.tasks)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scoring_private.finish_task(task);
    IF NOT scoring_private.has_open_task(task.job_id) THEN
        PERFORM scoring_private.add_task(task.job_id, 'publish');
    END IF;
END $$;

-- Starts each transaction of a task. The name lets the dispatcher end it if it outlives the lease.
-- A task does not wait long for a lock: it is put aside until the lock's holder has finished.
CREATE OR REPLACE FUNCTION scoring_private.begin_work(task bigint, try integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('application_name', format('scoring task %s.%s', task, try), true),
        set_config('lock_timeout', '500ms', true),
        set_config('jit', 'off', true),
        set_config('work_mem', '64MB', true),
        set_config('max_parallel_workers_per_gather', '0', true);
END $$;

-- Waits for an erasure that is under way. One that begins later sees the job running, and is refused.
CREATE OR REPLACE FUNCTION scoring_private.pass_erasures(subject text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN scoring_private.take_lock(subject || ' erasure');

-- Ends a study, an analysis or a training. A score job that had to train first goes on to plan.
CREATE OR REPLACE FUNCTION scoring_private.finish_fit(task bigint, try integer, labels bigint, remarks text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.finish_task(scoring_private.held_task(task, try));
BEGIN
    UPDATE scoring_private.jobs SET notes = remarks WHERE job_id = job.job_id;
    UPDATE scoring_private.jobs SET rows_done = labels, rows_total = labels WHERE job_id = job.job_id AND kind <> 'score';
    BEGIN
        PERFORM scoring_private.conclude_fit(job.job_id);
    EXCEPTION WHEN lock_not_available THEN
        -- Someone is promoting a model. The fit is kept, and only the decision waits.
        PERFORM scoring_private.add_task(job.job_id, 'admit');
    END;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.conclude_fit(fitted bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    job scoring_private.jobs := scoring_private.locked_job(fitted);
    model constant bigint := (SELECT max(model_id) FROM scoring_private.models WHERE job_id = fitted);
BEGIN
    IF model IS NOT NULL THEN
        job.notes := concat_ws(' ', scoring_private.admit(model, job), job.notes);
    END IF;
    UPDATE scoring_private.jobs SET model_id = model, notes = job.notes WHERE job_id = fitted;
    IF job.kind = 'score' THEN
        PERFORM scoring_private.add_task(fitted, 'plan');
    ELSE
        PERFORM scoring_private.end_job(fitted, 'succeeded');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.finish_answer(task bigint, try integer, model bigint, remarks text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.finish_task(scoring_private.held_task(task, try));
BEGIN
    UPDATE scoring_private.jobs SET model_id = model, notes = remarks, rows_done = 1, rows_total = 1 WHERE job_id = job.job_id;
    PERFORM scoring_private.end_job(job.job_id, 'succeeded');
END $$;

-- Does a short piece of a step that runs wholly in the database, and returns whether the step is
-- finished.
CREATE OR REPLACE FUNCTION scoring_private.run_step(task bigint, try integer, chunk_rows integer)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    held constant scoring_private.tasks := scoring_private.held_task(task, try);
    subject constant text := (SELECT subject FROM scoring_private.jobs WHERE job_id = held.job_id);
BEGIN
    IF held.step = 'admit' THEN
        PERFORM scoring_private.finish_task(held);
        PERFORM scoring_private.conclude_fit(held.job_id);
    ELSIF held.step = 'plan' THEN
        EXECUTE format('SELECT scoring_private.%I($1, $2)', subject || '_plan') USING held, chunk_rows;
    ELSE
        -- compare, publish or discard
        EXECUTE format('SELECT scoring_private.%I($1)', subject || '_' || held.step) USING held;
    END IF;
    RETURN NOT EXISTS (SELECT FROM scoring_private.tasks WHERE task_id = task AND state = 'running');
END $$;

CREATE OR REPLACE FUNCTION scoring_private.finish_chunk(task bigint, try integer, scored bigint, counts jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    chunk constant scoring_private.tasks := scoring_private.held_task(task, try);
    subject constant text := (SELECT subject FROM scoring_private.jobs WHERE job_id = chunk.job_id);
    copied bigint;
BEGIN
    EXECUTE format('SELECT scoring_private.%I($1, $2)', subject || '_close_chunk') INTO copied USING chunk, scored;
    PERFORM scoring_private.finish_task_before_publication(chunk);
    UPDATE scoring_private.jobs SET rows_done = rows_done + scored WHERE job_id = chunk.job_id;
    UPDATE scoring_private.publications
    SET bin_counts = scoring_private.add_counts(bin_counts, counts), copied_rows = copied_rows + copied
    WHERE job_id = chunk.job_id;
END $$;

-- A worker may add to what a job has made only until that job ends.
CREATE OR REPLACE FUNCTION scoring_private.require_open_job() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_ids bigint[];
BEGIN
    IF TG_ARGV[0] = 'job_id' THEN
        job_ids := ARRAY(SELECT DISTINCT job_id FROM new_rows);
    ELSE
        job_ids := ARRAY(
            SELECT job_id FROM (SELECT DISTINCT model_id FROM new_rows) n LEFT JOIN scoring_private.models USING (model_id)
        );
    END IF;
    IF cardinality(job_ids) > (SELECT count(*) FROM scoring_private.jobs WHERE job_id = ANY (job_ids) AND finished_at IS NULL) THEN
        RAISE 'Rows of % can be added only for a job that has not ended.', TG_TABLE_NAME USING ERRCODE = 'SC001';
    END IF;
    RETURN NULL;
END $$;

-- Lets workers add rows to a private table, in which `owner_column` is job_id or model_id.
CREATE OR REPLACE PROCEDURE scoring_private.let_workers_add(table_name text, owner_column text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER require_open_job AFTER INSERT ON scoring_private.%I '
        'REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.require_open_job(%L)',
        table_name, owner_column
    );
    CALL scoring_private.allow('worker', format('INSERT ON scoring_private.%I', table_name));
END $$;

CALL scoring_private.let_workers_add('study_findings', 'job_id');
CALL scoring_private.let_workers_add('study_curves', 'job_id');
CALL scoring_private.allow('worker', 'INSERT, UPDATE, DELETE ON scoring_private.broker_messages');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.begin_work, scoring_private.pass_erasures');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.finish_chunk, scoring_private.finish_fit');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.run_step, scoring_private.finish_answer');
