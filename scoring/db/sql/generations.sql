-- Where a score job's results go, and which of them are seen.
--
-- A job that scores most records begins a new generation, and publishing it makes that generation
-- the live one. A smaller job adds to the live generation and marks the rows that it replaces.
-- Either way it is hidden until its row in `publications` says otherwise.

-- The jobs whose rows, and whose marks on older rows, do not count. As a multirange, which is NULL
-- nearly always, it costs a scan of the results next to nothing.
CREATE OR REPLACE VIEW scoring_private.hidden_jobs AS
SELECT s.subject, (
    SELECT range_agg(int8range(job_id, job_id, '[]')) FROM scoring_private.publications p
    WHERE p.subject = s.subject AND published_at IS NULL
) AS job_ids
FROM scoring_private.subjects s;

-- The hidden jobs that have ended, and wait for a person to publish them.
CREATE OR REPLACE VIEW scoring_private.held_jobs AS
SELECT job_id, subject, model_id, generation, regraded_through, p AS publication
FROM scoring_private.publications p
WHERE published_at IS NULL AND (SELECT review = 'held' FROM scoring_private.jobs j WHERE j.job_id = p.job_id);

-- What makes results stale without any change to their records: another live model, or their age.
CREATE OR REPLACE VIEW scoring_private.freshness AS
SELECT s.subject, shown.model_id AS shown_model_id, shown.model_id IS DISTINCT FROM s.live_model_id AS is_model_new,
    limits.aged_before,
    (
        SELECT range_agg(int8range(job_id, job_id, '[]')) FROM scoring_private.publications p
        WHERE p.subject = s.subject AND published_at < limits.aged_before
    ) AS aged_job_ids
FROM scoring_private.subjects s,
LATERAL (
    SELECT (SELECT coalesce(now() - stale_after, '-infinity') FROM scoring.policies p WHERE p.subject = s.subject) AS aged_before
) limits,
LATERAL (
    SELECT (
        SELECT model_id FROM scoring_private.jobs j WHERE j.subject = s.subject AND published_at IS NOT NULL
        ORDER BY published_at DESC LIMIT 1
    ) AS model_id
) shown;

-- Whether a key belongs to a chunk. With a custom plan this becomes a condition on the key's index.
CREATE OR REPLACE FUNCTION scoring_private.in_chunk(key text, chunk scoring_private.tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN chunk.keys IS NULL THEN key > chunk.after_key AND key <= chunk.last_key
        ELSE key COLLATE "C" = ANY (chunk.keys)
    END
$$;

-- Up to this many changed records are listed by key. Beyond it, chunks compare the whole table.
CREATE OR REPLACE FUNCTION scoring_private.most_listed_keys() RETURNS integer
LANGUAGE sql IMMUTABLE RETURN 50000;

-- Tells the next score job that these records may be stale. NULL stands for any record.
CREATE OR REPLACE FUNCTION scoring_private.note_changed(its_subject text, its_keys text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO scoring_private.changed_keys (subject, keys)
    SELECT its_subject, CASE WHEN cardinality(its_keys) <= scoring_private.most_listed_keys() THEN its_keys END
    WHERE its_keys IS DISTINCT FROM '{}';
END $$;

-- Compressing these lists would slow down a user's load, and they do not last.
ALTER TABLE scoring_private.changed_keys ALTER keys SET STORAGE EXTERNAL;

-- A table of results is partitioned, so that a query can scan the live generation and not all of
-- history. A generation's number starts with that of its partition. Partitions are used again and
-- never dropped, since dropping one would have to wait for every open transaction that has read it.
CREATE OR REPLACE FUNCTION scoring_private.generations_in_a_partition() RETURNS integer
LANGUAGE sql IMMUTABLE RETURN 10000000;

CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.generations_in_a_partition');

CREATE OR REPLACE VIEW scoring_private.result_partitions AS
SELECT s.subject, substring(c.relname FROM '[0-9]+$')::integer AS number, c.relname::text AS name
FROM scoring_private.subjects s
JOIN pg_inherits ON inhparent = format('scoring_private.%I', s.subject || '_results')::regclass
JOIN pg_class c ON c.oid = inhrelid;

-- A worker may add results only for a job that is running, and the lock keeps that job from being
-- published before they are committed.
CREATE OR REPLACE FUNCTION scoring_private.require_open_publication() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    written record;
BEGIN
    FOR written IN SELECT DISTINCT generation, job_id FROM new_rows LOOP
        PERFORM FROM scoring_private.publications p JOIN scoring_private.jobs j USING (job_id)
        WHERE (p.generation, job_id, p.subject) = (written.generation, written.job_id, TG_ARGV[0])
            AND p.published_at IS NULL AND j.finished_at IS NULL
        FOR KEY SHARE OF p;
        IF NOT FOUND THEN
            RAISE 'Results can be added only for a job that is running, and job % is not.', written.job_id
            USING ERRCODE = 'SC001';
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- Makes a partition if it is missing, and lets workers write to it. They write to the partition and
-- not to its parent, where the trigger would make COPY insert one row at a time.
CREATE OR REPLACE FUNCTION scoring_private.prepare_partition(subject text, number integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    parent constant text := format('scoring_private.%I', subject || '_results');
    partition constant text := format('scoring_private.%I', subject || '_results_' || number);
    width constant integer := scoring_private.generations_in_a_partition();
BEGIN
    IF to_regclass(partition) IS NULL THEN
        -- Unlike CREATE TABLE ... PARTITION OF, attaching does not wait for readers.
        EXECUTE format('CREATE TABLE %s (LIKE %s)', partition, parent);
        EXECUTE format(
            'ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
            parent, partition, number * width, (number + 1) * width
        );
    END IF;
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER require_open_publication AFTER INSERT ON %s REFERENCING NEW TABLE AS new_rows '
        'EXECUTE FUNCTION scoring_private.require_open_publication(%L)', partition, subject
    );
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER require_open_publication', partition);
    CALL scoring_private.allow('worker', 'SELECT, INSERT ON ' || partition);
END $$;

-- A new generation goes into the emptiest partition, or into a new one if that is already large.
CREATE OR REPLACE FUNCTION scoring_private.add_generation(its_subject text) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    width constant integer := scoring_private.generations_in_a_partition();
    -- Each one adds a little to the planning of every query.
    most_partitions constant integer := 16;
    emptiest record;
    added integer;
BEGIN
    SELECT p.number, coalesce(sum(g.size), 0) AS size, count(*) OVER () AS partitions INTO emptiest
    FROM scoring_private.result_partitions p
    LEFT JOIN scoring_private.generations g ON g.subject = p.subject AND g.generation / width = p.number
    WHERE p.subject = its_subject
    GROUP BY p.number ORDER BY 2, 1 LIMIT 1;
    IF emptiest.size > scoring_private.most_listed_keys() AND emptiest.partitions < most_partitions THEN
        BEGIN
            PERFORM scoring_private.prepare_partition(its_subject, emptiest.partitions::integer);
            PERFORM scoring_private.grant_new_partition(its_subject || '_results_' || emptiest.partitions);
            emptiest.number := emptiest.partitions;
        EXCEPTION WHEN lock_not_available THEN
            -- A VACUUM of the whole table, for instance. Sharing a partition only costs speed.
            NULL;
        END;
    END IF;
    INSERT INTO scoring_private.generations (generation, subject)
    VALUES (emptiest.number * width + nextval('scoring_private.generation_numbers') % width, its_subject)
    RETURNING generation INTO added;
    RETURN added;
END $$;

-- Until autovacuum gets to it, the planner would take a new generation for a handful of rows, and
-- scan all of it to find one. A small sample is enough to prevent that, at any size.
CREATE OR REPLACE FUNCTION scoring_private.analyze_generation(job scoring_private.publications) RETURNS void
LANGUAGE plpgsql SET default_statistics_target = 3 SET client_min_messages = error AS $$
BEGIN
    EXECUTE format('ANALYZE (SKIP_LOCKED) scoring_private.%I (generation, job_id, replaced_by, deleted_at)', (
        SELECT name FROM scoring_private.result_partitions
        WHERE (subject, number) = (job.subject, job.generation / scoring_private.generations_in_a_partition())
    ));
END $$;

-- Forgets a job that will never be published, once its results and marks are gone.
CREATE OR REPLACE FUNCTION scoring_private.drop_publication(dropped bigint) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    DELETE FROM scoring_private.changes WHERE batch_id = ANY (ARRAY(
        SELECT batch_id FROM scoring_private.change_batches WHERE job_id = dropped AND changed_at IS NULL
    ));
    DELETE FROM scoring_private.change_batches WHERE job_id = dropped AND changed_at IS NULL;
    DELETE FROM scoring_private.generations
    WHERE generation = (SELECT generation FROM scoring_private.publications WHERE job_id = dropped AND begins_generation);
    DELETE FROM scoring_private.publications WHERE job_id = dropped;
    UPDATE scoring_private.tasks SET after_key = NULL, last_key = NULL, keys = NULL WHERE job_id = dropped;
END;

-- What follows once no record that a job set out to score is stale any more.
CREATE OR REPLACE FUNCTION scoring_private.forget_what_was_stale(job scoring_private.publications) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    DELETE FROM scoring_private.changed_keys WHERE job_id = (job).job_id;
    DELETE FROM scoring_private.publications
    WHERE subject = (job).subject AND job_id <> (job).job_id
        AND published_at < CASE (job).takes WHEN 'all' THEN 'infinity' ELSE (job).aged_before END;
END;

-- Makes a job's results and changes visible, and ends it. It touches no result, so it is as quick at
-- any size.
CREATE OR REPLACE FUNCTION scoring_private.switch_on(job scoring_private.publications, moment timestamptz)
RETURNS void LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    its_row constant scoring_private.jobs := scoring_private.locked_job(job.job_id);
    added constant bigint := job.copied_rows + its_row.rows_done;
BEGIN
    -- Waits for any transaction that is still adding results.
    PERFORM FROM scoring_private.publications WHERE job_id = job.job_id FOR UPDATE;
    IF job.begins_generation THEN
        UPDATE scoring_private.generations SET live_until = moment WHERE subject = job.subject AND live_until = 'infinity';
        UPDATE scoring_private.generations SET live_from = moment, live_until = 'infinity', first_size = added
        WHERE generation = job.generation;
    END IF;
    UPDATE scoring_private.generations SET size = size + added WHERE generation = job.generation;
    UPDATE scoring_private.publications
    SET published_at = coalesce(its_row.finished_at, moment), terms_before = NULL, terms_after = NULL, bin_counts = NULL
    WHERE job_id = job.job_id;
    UPDATE scoring_private.change_batches SET changed_at = moment WHERE job_id = job.job_id AND changed_at IS NULL;
    PERFORM scoring_private.forget_what_was_stale(job);
    UPDATE scoring_private.jobs
    SET state = 'succeeded', published_at = moment, finished_at = coalesce(finished_at, clock_timestamp())
    WHERE job_id = job.job_id;
    PERFORM scoring_private.clear_leftovers(job.job_id);
    IF job.begins_generation OR added > 0 THEN
        PERFORM scoring_private.overtake_held_jobs(job);
    END IF;
    PERFORM scoring_private.notify_change(job.subject, job.job_id);
END $$;

-- The generations that history is read from. Older ones are kept only in part, for an edition.
CREATE OR REPLACE VIEW scoring_private.unpruned_generations AS
SELECT subject, generation FROM scoring_private.generations JOIN scoring_private.subjects USING (subject)
WHERE live_until >= history_from;

CREATE OR REPLACE FUNCTION scoring.edition_moment(name text) RETURNS timestamptz
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moment constant timestamptz := (SELECT named_at FROM scoring_private.editions e WHERE e.name = edition_moment.name);
BEGIN
    IF moment IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('There is no edition %L. See scoring.editions.', left(name, 200));
    END IF;
    RETURN moment;
END $$;

COMMENT ON FUNCTION scoring.edition_moment IS 'When an edition was named. Raises if there is no such edition.';

CREATE OR REPLACE FUNCTION scoring.require_history(subject text, moment timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    earliest constant timestamptz := (
        SELECT history_from FROM scoring_private.subjects s WHERE s.subject = require_history.subject
    );
BEGIN
    IF moment < earliest AND NOT EXISTS (SELECT FROM scoring_private.editions WHERE named_at = moment) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('The history before %s was pruned.', earliest);
    END IF;
    RETURN true;
END $$;

COMMENT ON FUNCTION scoring.require_history IS 'Raises if the results of a moment were pruned.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.edition_moment, scoring.require_history');

CREATE OR REPLACE FUNCTION scoring_private.generation_at(its_subject text, moment timestamptz) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT generation FROM scoring_private.generations
        WHERE subject = its_subject AND live_from <= moment AND least(moment, '9999-01-01') < live_until
    );
END $$;

-- As `hidden_jobs`, at a past moment, for the generation that was live then.
CREATE OR REPLACE FUNCTION scoring_private.hidden_jobs_at(its_subject text, moment timestamptz) RETURNS int8multirange
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN range_agg(int8range(job_id, job_id, '[]')) FROM (
        SELECT job_id FROM scoring_private.jobs
        WHERE subject = its_subject AND published_at > moment AND published_at < (
            SELECT min(live_until) FROM scoring_private.generations WHERE subject = its_subject AND live_until > moment
        )
        UNION ALL
        SELECT job_id FROM scoring_private.publications WHERE subject = its_subject AND published_at IS NULL
    ) later;
END $$;

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring_private.generation_at, scoring_private.hidden_jobs_at');
