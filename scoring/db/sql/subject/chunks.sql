-- What a chunk does in the database once its results are written. All of it stays unseen until the
-- job is published, and is undone if the job never is.

-- The changes that publishing a chunk's results would make. An announced result that has no new one
-- is listed too, without a job_id. Plain SQL, so that it is planned with its caller.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_moves(job scoring_private.publications, chunk scoring_private.tasks)
RETURNS TABLE (
    key text, first_revision bigint, from_job_id bigint, job_id bigint, from_outcome text, to_outcome text, cause text, detail text
) LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT key, first_revision, from_job_id, job_id, from_outcome, outcome,
        CASE
            WHEN job_id IS NULL THEN NULL
            WHEN from_job_id IS NULL THEN 'new'
            WHEN is_same_model AND is_same_value AND policy IS NULL THEN 'policy'
            -- A new label or name moves the revision, but not the result.
            WHEN is_same_context AND (from_revision = revision OR (
                SELECT count(DISTINCT ({{ tables.features | join(", ") }})) = 1
                FROM scoring_private.{{ subject }}_versions v
                WHERE v.{{ key }} = moved.key AND v.revision IN (moved.from_revision, moved.revision)
            )) THEN CASE WHEN NOT is_same_model THEN 'model' WHEN policy IS NULL THEN 'time' ELSE 'policy' END
            ELSE CASE WHEN is_same_model THEN 'data' ELSE 'data and model' END
        END,
        coalesce(policy, CASE WHEN is_same_model AND is_same_value THEN (job).terms_after ->> 'policy' END)
    FROM (
        SELECT {{ key }} AS key, new.first_revision, old.job_id AS from_job_id, new.job_id, old.outcome AS from_outcome, new.outcome,
            old.revision AS from_revision, new.revision, old.context = new.context AS is_same_context,
            old.{{ tables.summary[0] }} = new.{{ tables.summary[0] }} AS is_same_value, coalesce(new.decided_by, old.decided_by) AS policy,
            (SELECT shown_model_id = (job).model_id FROM scoring_private.freshness WHERE subject = '{{ subject }}') AS is_same_model
        FROM (
            SELECT * FROM scoring_private.{{ subject }}_outcomes((job).terms_before)
            WHERE is_announced AND scoring_private.in_chunk({{ key }}, chunk)
        ) old
        FULL JOIN (
            SELECT * FROM scoring_private.{{ subject }}_outcomes((job).terms_after)
            WHERE (generation, job_id) = ((job).generation, (job).job_id) AND scoring_private.in_chunk({{ key }}, chunk)
                AND deleted_at IS NULL AND feed_position IS NULL
        ) new USING ({{ key }})
        WHERE old.outcome IS DISTINCT FROM new.outcome OR new.job_id IS NULL
    ) moved;
END;

-- Writes them as a batch of the feed. Returns the keys that have an announced result and no new one.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_stage_changes(job scoring_private.publications, chunk scoring_private.tasks)
RETURNS text[] LANGUAGE plpgsql {{ plan_each_call }} SET enable_nestloop = off AS $$
DECLARE
    batch constant bigint := scoring_private.open_batch(job.subject, job.job_id);
    left_out text[];
BEGIN
    WITH moved AS MATERIALIZED (
        SELECT * FROM scoring_private.{{ subject }}_moves(job, chunk)
    ), staged AS (
        INSERT INTO scoring_private.changes (batch_id, position, key, from_job_id, job_id, from_outcome, to_outcome, cause, detail)
        SELECT batch, row_number() OVER () - 1, key, from_job_id, job_id, from_outcome, to_outcome, cause, detail
        FROM moved WHERE job_id IS NOT NULL
    )
    SELECT array_agg(key) INTO left_out FROM moved WHERE job_id IS NULL;
    PERFORM scoring_private.close_batch(batch);
    RETURN left_out;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_unstage_changes(job scoring_private.publications, chunk scoring_private.tasks)
RETURNS void LANGUAGE plpgsql {{ plan_each_call }} AS $$
BEGIN
    DELETE FROM scoring_private.changes
    WHERE scoring_private.in_chunk(key, chunk) AND job_id = job.job_id AND batch_id + 0 = ANY (ARRAY(
        SELECT batch_id FROM scoring_private.change_batches WHERE job_id = job.job_id AND changed_at IS NULL
    ));
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_restage_changes(job scoring_private.publications, chunk scoring_private.tasks)
RETURNS void LANGUAGE sql BEGIN ATOMIC
    SELECT scoring_private.{{ subject }}_unstage_changes(job, chunk);
    SELECT scoring_private.{{ subject }}_stage_changes(job, chunk);
END;

-- Gives a new generation the announced results of the records that were not scored, and returns
-- their number. A result whose record has gone without a trace, as when triggers were disabled, is
-- withdrawn.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_carry_over(job scoring_private.publications, keys text[])
RETURNS bigint LANGUAGE plpgsql {{ plan_each_call }} AS $$
{% set kept = tables.results.columns.keys() | reject("in", ["generation", "feed_position", "replaced_by", "copied_from"]) | join(", ") %}
DECLARE
    copied bigint;
BEGIN
    WITH left_out AS MATERIALIZED (
        SELECT r.*, (SELECT true FROM {{ records }} WHERE {{ key }} = r.{{ key }}) AS has_record
        FROM scoring_private.{{ subject }}_current r WHERE {{ key }} = ANY (keys)
    ), buried AS (
        INSERT INTO scoring_private.{{ subject }}_archive ({{ key }}, revision, first_revision, archived_at, is_deleted)
        SELECT {{ key }}, revision, first_revision, clock_timestamp(), true FROM left_out WHERE has_record IS NULL
        ON CONFLICT ({{ key }}, revision) DO UPDATE SET is_deleted = true
    ), withdrawn AS (
        INSERT INTO scoring_private.{{ subject }}_withdrawals (first_revision, {{ key }}, deleted_at)
        SELECT first_revision, {{ key }}, clock_timestamp() FROM left_out WHERE has_record IS NULL
        ON CONFLICT DO NOTHING
    )
    INSERT INTO scoring_private.{{ subject }}_results (generation, copied_from, {{ kept }})
    SELECT job.generation, generation, {{ kept }}
    FROM left_out WHERE has_record AND job.takes = 'stale';
    GET DIAGNOSTICS copied = ROW_COUNT;
    RETURN copied;
END $$;

-- Marks the announced results that a job's own replace in the same generation. Returns the keys of its own.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_mark_replaced(job scoring_private.publications, chunk scoring_private.tasks)
RETURNS text[] LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    keys constant text[] := ARRAY(
        SELECT {{ key }} FROM scoring_private.{{ subject }}_results
        WHERE (generation, job_id) = (job.generation, job.job_id) AND scoring_private.in_chunk({{ key }}, chunk)
    );
BEGIN
    UPDATE scoring_private.{{ subject }}_rows SET replaced_by = job.job_id
    WHERE generation = job.generation AND is_announced AND {{ key }} = ANY (keys) AND replaced_by IS DISTINCT FROM job.job_id;
    RETURN keys;
END $$;

-- Returns the number of results that it carried over.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_close_chunk(chunk scoring_private.tasks, scored bigint)
RETURNS bigint LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    job scoring_private.publications;
    left_out text[];
BEGIN
    SELECT * INTO job FROM scoring_private.publications WHERE job_id = chunk.job_id;
    IF job.is_preview THEN
        RETURN 0;
    END IF;
    PERFORM scoring_private.{{ subject }}_apply_terms(job, chunk, is_late => false);
    IF chunk.is_first THEN
        INSERT INTO scoring_private.change_batches (subject, size, job_id, generation, first_key, last_key)
        SELECT job.subject, scored, job.job_id, job.generation, min({{ key }}), max({{ key }})
        FROM scoring_private.{{ subject }}_results
        WHERE generation = job.generation AND scoring_private.in_chunk({{ key }}, chunk)
        HAVING scored > 0;
    ELSIF job.begins_generation THEN
        left_out := scoring_private.{{ subject }}_stage_changes(job, chunk);
        IF left_out IS NOT NULL THEN
            RETURN scoring_private.{{ subject }}_carry_over(job, left_out);
        END IF;
    ELSIF scored > 0 THEN
        chunk.keys := scoring_private.{{ subject }}_mark_replaced(job, chunk);
        PERFORM scoring_private.{{ subject }}_stage_changes(job, chunk);
    END IF;
    RETURN 0;
END $$;

-- Works a chunk's changes out again, because the terms have changed. For a preview it counts them.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_compare(chunk scoring_private.tasks) RETURNS void
LANGUAGE plpgsql {{ plan_each_call }} SET enable_nestloop = off AS $$
DECLARE
    job scoring_private.publications;
BEGIN
    SELECT * INTO job FROM scoring_private.publications WHERE job_id = chunk.job_id;
    PERFORM scoring_private.{{ subject }}_apply_terms(job, chunk, is_late => true);
    IF job.is_preview THEN
        INSERT INTO scoring_private.previews (job_id, from_outcome, to_outcome, records)
        SELECT job.job_id, old.outcome, new.outcome, count(*)
        FROM scoring_private.{{ subject }}_outcomes(job.terms_after) new
        LEFT JOIN (
            SELECT * FROM scoring_private.{{ subject }}_outcomes(job.terms_before)
            WHERE is_announced AND scoring_private.in_chunk({{ key }}, chunk)
        ) old USING ({{ key }})
        WHERE new.generation = job.generation AND scoring_private.in_chunk(new.{{ key }}, chunk) AND new.deleted_at IS NULL
        GROUP BY old.outcome, new.outcome;
    ELSE
        PERFORM scoring_private.{{ subject }}_restage_changes(job, chunk);
    END IF;
    PERFORM scoring_private.finish_task_before_publication(chunk);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_undo_chunk(chunk scoring_private.tasks) RETURNS void
LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    job scoring_private.publications;
BEGIN
    SELECT * INTO job FROM scoring_private.publications WHERE job_id = chunk.job_id;
    PERFORM scoring_private.{{ subject }}_unstage_changes(job, chunk);
    DELETE FROM scoring_private.{{ subject }}_results
    WHERE generation = job.generation AND scoring_private.in_chunk({{ key }}, chunk)
        AND (job.begins_generation OR job_id = job.job_id);
    UPDATE scoring_private.{{ subject }}_results SET replaced_by = NULL
    WHERE NOT job.begins_generation AND generation = job.generation AND scoring_private.in_chunk({{ key }}, chunk)
        AND replaced_by = job.job_id;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_discard(chunk scoring_private.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scoring_private.{{ subject }}_undo_chunk(chunk);
    PERFORM scoring_private.finish_task(chunk);
    IF NOT scoring_private.has_open_task(chunk.job_id) THEN
        PERFORM scoring_private.drop_publication(chunk.job_id);
    END IF;
END $$;

-- Gives revisions to a chunk's records that were loaded without any, while triggers were disabled.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_stamp_chunk(task bigint, try integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
{{ plan_each_call }} AS $$
DECLARE
    chunk constant scoring_private.tasks := scoring_private.held_task(task, try);
BEGIN
    UPDATE {{ records }}
    SET revision = DEFAULT, first_revision = DEFAULT, label_revision = DEFAULT, written_at = DEFAULT
    WHERE scoring_private.in_chunk({{ key }}, chunk) AND revision + first_revision IS NULL;
    UPDATE scoring_private.tasks SET planned_revision = (SELECT last_value FROM scoring_private.revisions)
    WHERE task_id = task;
END $$;

CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.{{ subject }}_stamp_chunk');
