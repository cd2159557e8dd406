-- A score job's first step: pin the model, find what is stale, and cut the work into chunks.

-- The keys that may be stale: those that were logged or have come due, and those whose results have aged.
-- NULL if there are too many to list. `entries` are the entries of the log that they came from.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_suspects(aged_before timestamptz, OUT keys text[], OUT entries bigint[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    entry record;
    key text;
BEGIN
    keys := '{}';
    entries := '{}';
    FOR entry IN
        SELECT entry_id, c.keys FROM scoring_private.changed_keys c WHERE subject = '{{ subject }}'
        UNION ALL
        SELECT NULL, p.keys FROM scoring_private.publications p WHERE subject = '{{ subject }}' AND published_at < $1
        UNION ALL
        SELECT NULL, d.keys FROM scoring_private.{{ subject }}_due d
    LOOP
        IF entry.keys IS NULL OR cardinality(keys) + cardinality(entry.keys) > scoring_private.most_listed_keys() THEN
            keys := NULL;
            RETURN;
        END IF;
        FOREACH key IN ARRAY entry.keys LOOP
            keys := keys || key;
        END LOOP;
        entries := entries || entry.entry_id;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_stale_among(keys text[]) RETURNS text[]
LANGUAGE plpgsql STABLE
{{ plan_each_call }} SET enable_hashjoin = off SET enable_material = off AS $$
BEGIN
    -- Planning the query would be half of a job that finds nothing.
    IF cardinality(keys) = 0 THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(SELECT {{ key }} FROM scoring_private.{{ subject }}_stale WHERE {{ key }} = ANY (keys) ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_needs_scoring() RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    freshness scoring_private.freshness;
    keys text[];
BEGIN
    SELECT * INTO freshness FROM scoring_private.freshness WHERE subject = '{{ subject }}';
    keys := (scoring_private.{{ subject }}_suspects(freshness.aged_before)).keys;
    RETURN EXISTS (SELECT FROM {{ records }})
        AND (freshness.is_model_new OR keys IS NULL OR scoring_private.{{ subject }}_stale_among(keys) <> '{}');
END $$;

-- What a few dozen pages of the table say about all of it.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_sample(OUT keys text[], OUT bytes float8)
LANGUAGE plpgsql AS $$
DECLARE
    share constant float8 := least(1, 30 * 8192.0 / greatest(pg_relation_size('{{ records }}'), 1));
BEGIN
    SELECT array_agg({{ key }}), avg(octet_length(r::text)) INTO keys, bytes
    FROM {{ records }} r TABLESAMPLE SYSTEM (100 * share);
END $$;

-- Decides which records a job takes, and where their results go.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_begin_publication(
    job scoring_private.jobs, model bigint, chunk_rows integer
) RETURNS scoring_private.publications LANGUAGE plpgsql AS $$
DECLARE
    most_chunk_bytes constant integer := 16000000;
    begun scoring_private.publications;
    freshness scoring_private.freshness;
    live scoring_private.generations;
    suspects record;
    sample record;
    is_overgrown boolean;
BEGIN
    PERFORM scoring_private.{{ subject }}_note_due();
    SELECT * INTO freshness FROM scoring_private.freshness WHERE subject = job.subject;
    SELECT * INTO live FROM scoring_private.generations WHERE subject = job.subject AND live_until = 'infinity';
    begun.job_id := job.job_id;
    begun.subject := job.subject;
    begun.model_id := model;
    begun.is_preview := job.options ? 'preview';
    begun.aged_before := freshness.aged_before;
    begun.chunk_rows := chunk_rows;
    begun.planned_rows := 0;
    begun.copied_rows := 0;
    begun.may_lack_marks := false;
    begun.regraded_through := (SELECT coalesce(max(entry_id), 0) FROM scoring_private.regraded_keys WHERE subject = job.subject);

    -- Current results all come from one model, so under another one every record is stale. The same
    -- holds once the last of them has aged.
    IF job.options @> '{"all": true}' OR begun.is_preview OR live.generation IS NULL
        OR model IS DISTINCT FROM freshness.shown_model_id
        OR NOT EXISTS (SELECT FROM scoring_private.publications WHERE subject = job.subject AND published_at >= begun.aged_before)
    THEN
        begun.takes := 'all';
    ELSE
        suspects := scoring_private.{{ subject }}_suspects(begun.aged_before);
        -- Replaced rows slow every scan down, so a generation that has doubled is left behind.
        is_overgrown := live.size > 2 * greatest(live.first_size, scoring_private.most_listed_keys());
        IF suspects.keys IS NULL OR is_overgrown THEN
            begun.takes := 'stale';
            begun.begins_generation := is_overgrown;
        ELSE
            begun.takes := 'listed';
            begun.keys := scoring_private.{{ subject }}_stale_among(suspects.keys);
            DELETE FROM scoring_private.changed_keys WHERE entry_id = ANY (suspects.entries);
        END IF;
    END IF;

    IF begun.takes <> 'listed' OR cardinality(begun.keys) > 1000 THEN
        sample := scoring_private.{{ subject }}_sample();
        begun.chunk_rows := least(chunk_rows, ceil(most_chunk_bytes / sample.bytes));
    END IF;
    IF begun.takes = 'stale' THEN
        -- Where most records are stale, copying the others' results is cheaper than marking these.
        begun.begins_generation := begun.begins_generation
            OR 2 * cardinality(scoring_private.{{ subject }}_stale_among(sample.keys)) > cardinality(sample.keys) IS TRUE;
    ELSE
        begun.begins_generation := begun.takes = 'all';
    END IF;
    begun.generation := CASE WHEN begun.begins_generation THEN scoring_private.add_generation(job.subject) ELSE live.generation END;
    begun.terms_before := scoring_private.{{ subject }}_terms(NULL);
    begun.terms_after := scoring_private.{{ subject }}_terms(begun);

    UPDATE scoring_private.publications SET may_lack_marks = true
    WHERE subject = job.subject AND published_at IS NULL AND generation = begun.generation AND NOT may_lack_marks;
    INSERT INTO scoring_private.publications SELECT begun.*;
    -- If the job is never published, the next one finds this in place of the entries that it took.
    INSERT INTO scoring_private.changed_keys (subject, keys, job_id)
    SELECT job.subject, begun.keys, job.job_id WHERE NOT begun.is_preview;
    DELETE FROM scoring_private.regraded_keys WHERE entry_id IN (
        SELECT entry_id FROM scoring_private.regraded_keys
        WHERE subject = job.subject AND entry_id <= least(begun.regraded_through, (
            SELECT min(regraded_through) FROM scoring_private.held_jobs WHERE subject = job.subject
        ))
        FOR UPDATE SKIP LOCKED
    );
    RETURN begun;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_cut_list(job scoring_private.publications) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    INSERT INTO scoring_private.tasks (job_id, step, position, after_key, last_key, keys)
    SELECT (job).job_id, 'chunk', first / (job).chunk_rows, '', '', (job).keys[first + 1 : first + (job).chunk_rows]
    FROM generate_series(0, cardinality((job).keys) - 1, (job).chunk_rows) first;
    UPDATE scoring_private.publications SET planned_rows = cardinality(keys) WHERE job_id = (job).job_id;
END;

-- Cuts the next few ranges of keys, and returns whether they reach the end of the table. Workers
-- start on them meanwhile. Ranges leave no gap, so they also cover the results of deleted records.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_cut_ranges(job scoring_private.publications) RETURNS boolean
LANGUAGE plpgsql
{{ plan_each_call }} SET enable_bitmapscan = off SET enable_sort = off AS $$
DECLARE
    above_every_key constant text := repeat(chr(1114111), 101);
    deadline constant timestamptz := clock_timestamp() + interval '50 milliseconds';
    chunk scoring_private.tasks;
    next_keys text[];
    size bigint;
    cut_rows bigint := 0;
BEGIN
    SELECT position, last_key INTO chunk.position, chunk.last_key FROM scoring_private.tasks
    WHERE job_id = job.job_id AND step = 'chunk' ORDER BY task_id DESC LIMIT 1;
    IF NOT FOUND AND NOT job.is_preview THEN
        -- The chunks will see whatever these entries stand for, as they read the table after this.
        DELETE FROM scoring_private.changed_keys WHERE entry_id = ANY (ARRAY(
            SELECT entry_id FROM scoring_private.changed_keys
            WHERE subject = job.subject AND job_id IS DISTINCT FROM job.job_id LIMIT 20000
        ));
        GET DIAGNOSTICS size = ROW_COUNT;
        IF size = 20000 THEN
            RETURN false;
        END IF;
    END IF;
    LOOP
        chunk.position := coalesce(chunk.position + 1, 0);
        chunk.after_key := coalesce(chunk.last_key, '');
        next_keys := ARRAY(
            SELECT {{ key }} FROM {{ records }} WHERE {{ key }} > chunk.after_key ORDER BY 1 OFFSET job.chunk_rows - 1 LIMIT 2
        );
        IF cardinality(next_keys) = 2 THEN
            chunk.last_key := next_keys[1];
            size := job.chunk_rows;
        ELSE
            chunk.last_key := above_every_key;
            size := (SELECT count(*) FROM {{ records }} WHERE {{ key }} > chunk.after_key);
        END IF;
        INSERT INTO scoring_private.tasks (job_id, step, position, after_key, last_key, planned_revision, is_first)
        SELECT job.job_id, 'chunk', chunk.position, chunk.after_key, chunk.last_key, last_value,
            job.begins_generation AND NOT job.is_preview AND NOT EXISTS (
                SELECT FROM scoring_private.{{ subject }}_rows WHERE is_announced AND scoring_private.in_chunk({{ key }}, chunk)
            )
        FROM scoring_private.revisions;
        cut_rows := cut_rows + size;
        EXIT WHEN chunk.last_key = above_every_key OR clock_timestamp() > deadline;
    END LOOP;
    -- In the order in which chunks lock these two rows.
    PERFORM scoring_private.locked_job(job.job_id);
    UPDATE scoring_private.publications SET planned_rows = planned_rows + cut_rows WHERE job_id = job.job_id;
    RETURN chunk.last_key = above_every_key;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_plan(task scoring_private.tasks, chunk_rows integer)
RETURNS void LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    job scoring_private.jobs;
    planned scoring_private.publications;
    is_finished boolean := true;
BEGIN
    SELECT * INTO job FROM scoring_private.jobs WHERE job_id = task.job_id;
    SELECT * INTO planned FROM scoring_private.publications WHERE job_id = task.job_id;
    IF NOT FOUND THEN
        PERFORM scoring_private.pass_erasures(job.subject);
        job.model_id := coalesce(
            (job.options -> 'preview')::bigint,
            (SELECT live_model_id FROM scoring_private.subjects WHERE subject = job.subject)
        );
        IF NOT EXISTS (SELECT FROM {{ records }}) AND NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_current) THEN
            PERFORM scoring_private.fail_attempt(
                task.task_id, task.attempt,
                'The table {{ records }} is empty. Insert records, some with a label, and enqueue again.', true
            );
            RETURN;
        ELSIF job.is_automatic AND EXISTS (SELECT FROM scoring_private.held_jobs WHERE subject = job.subject) THEN
            PERFORM scoring_private.finish_task(task);
            PERFORM scoring_private.add_note(job.job_id, 'It scored nothing, since another job waits for review.');
            PERFORM scoring_private.end_job(job.job_id, 'succeeded');
            RETURN;
        ELSIF job.model_id IS NULL THEN
            PERFORM scoring_private.finish_task(task);
            PERFORM scoring_private.add_task(job.job_id, 'train');
            RETURN;
        END IF;
        planned := scoring_private.{{ subject }}_begin_publication(job, job.model_id, chunk_rows);
    END IF;

    IF planned.takes = 'listed' THEN
        PERFORM scoring_private.{{ subject }}_cut_list(planned);
    ELSE
        is_finished := scoring_private.{{ subject }}_cut_ranges(planned);
    END IF;
    PERFORM scoring_private.fence(task);
    UPDATE scoring_private.jobs
    SET model_id = planned.model_id,
        rows_total = (SELECT planned_rows FROM scoring_private.publications WHERE job_id = job.job_id AND is_finished AND takes <> 'stale')
    WHERE job_id = job.job_id;
    IF planned.keys = '{}' THEN
        PERFORM scoring_private.finish_task(task);
        PERFORM scoring_private.forget_what_was_stale(planned);
        PERFORM scoring_private.end_job(job.job_id, 'succeeded');
    ELSIF is_finished THEN
        PERFORM scoring_private.finish_task_before_publication(task);
    END IF;
    PERFORM pg_notify('scoring_work', '');
END $$;
