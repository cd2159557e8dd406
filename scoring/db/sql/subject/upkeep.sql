-- A subject's part in policies and retention.

-- Compares the labels of the next piece of the table, and their facts, with what a model was given.
-- `counted_through` is NULL after the last piece.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_count_labels(
    model bigint, after_key text, OUT changed bigint, OUT fingerprint numeric, OUT counted_through text
) LANGUAGE plpgsql STABLE
{{ plan_each_call }} SET enable_nestloop = off SET work_mem = '64MB' AS $$
BEGIN
    after_key := coalesce(after_key, '');
    counted_through := least(
{% for table in tables.label_tables %}
        (SELECT {{ key }} FROM {{ table.fullname }} WHERE {{ key }} > after_key ORDER BY 1 OFFSET 25000 LIMIT 1){{ "," if not loop.last }}
{% endfor %}
    );
    WITH piece AS MATERIALIZED (
        SELECT * FROM scoring_private.{{ subject }}_labels
        WHERE key > after_key AND (key <= counted_through OR counted_through IS NULL)
    )
    SELECT (
        SELECT count(*) FROM piece n
        WHERE NOT EXISTS (
            SELECT FROM scoring_private.model_labels l
            WHERE (l.model_id, l.key) = (model, n.key)
                AND l.key > after_key AND (l.key <= counted_through OR counted_through IS NULL)
                AND (
                    (l.label, coalesce(l.facts, 0)) = (n.label, n.facts) AND (l.labelled_on <> n.labelled_on) IS NOT TRUE
                    -- A model that kept no facts was given only each record's last label.
                    OR l.facts IS NULL AND n.label_revision < l.label_revision
                )
        )
    ), (SELECT coalesce(sum(label_revision + facts + hashfloat8(label)), 0) FROM piece)
    INTO changed, fingerprint;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_prune_results(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    old_jobs constant int8multirange := (
        SELECT range_agg(int8range(job_id, job_id, '[]')) FROM scoring_private.jobs
        WHERE subject = '{{ subject }}' AND published_at < cutoff
    );
    pruned scoring_private.generations;
    moments timestamptz[];
    hidden_jobs int8multirange[];
    removed bigint;
    deleted bigint := 0;
BEGIN
    PERFORM scoring_private.{{ subject }}_settle();
    FOR pruned IN SELECT * FROM scoring_private.generations WHERE subject = '{{ subject }}' AND live_from < cutoff LOOP
        SELECT array_agg(named_at), array_agg(coalesce(scoring_private.hidden_jobs_at('{{ subject }}', named_at), '{}'))
        INTO moments, hidden_jobs
        FROM scoring_private.editions WHERE pruned.live_from <= named_at AND named_at < pruned.live_until;
        DELETE FROM scoring_private.{{ subject }}_results r
        WHERE generation = pruned.generation
            AND (pruned.live_until < cutoff OR old_jobs @> replaced_by OR deleted_at < cutoff AND old_jobs @> job_id)
            -- No edition shows it.
            AND (moments IS NULL OR NOT EXISTS (
                SELECT FROM unnest(moments, hidden_jobs) AS edition (moment, hidden)
                WHERE NOT hidden @> r.job_id AND (r.replaced_by IS NULL OR hidden @> r.replaced_by)
                    AND (r.deleted_at IS NULL OR r.deleted_at > moment)
            ));
        GET DIAGNOSTICS removed = ROW_COUNT;
        deleted := deleted + removed;
        IF pruned.live_until < cutoff AND moments IS NULL THEN
            DELETE FROM scoring_private.generations WHERE generation = pruned.generation;
        ELSIF removed > 0 THEN
            UPDATE scoring_private.generations SET size = size - removed WHERE generation = pruned.generation;
        END IF;
    END LOOP;
    RETURN deleted;
END $$;

-- Keeps the revisions that a result came from, that a label trains on, or that the gate compares on.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_prune_archive(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql SET enable_nestloop = off AS $$
DECLARE
    deleted bigint;
BEGIN
    DELETE FROM scoring_private.{{ subject }}_archive a
    WHERE a.archived_at < cutoff
        AND NOT EXISTS (
            SELECT FROM scoring_private.{{ subject }}_results r
            WHERE r.first_revision = a.first_revision AND (r.revision = a.revision OR a.is_deleted)
        )
        AND NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_since_labelled s WHERE s.revision = a.revision)
        AND NOT EXISTS (
            SELECT FROM scoring_private.model_labels l WHERE l.label_revision = a.label_revision AND l.is_held_out
        );
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN deleted + scoring_private.{{ subject }}_prune_own(cutoff);
END $$;

-- A held job keeps its chunks. One that ended at the erased key now ends at the result before it.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_strike_from_chunks(job scoring_private.publications, erased text)
RETURNS void LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    key_before constant text := (
        SELECT coalesce(max({{ key }}), '') FROM scoring_private.{{ subject }}_results
        WHERE generation = job.generation AND {{ key }} < erased
    );
BEGIN
    UPDATE scoring_private.tasks
    SET keys = array_remove(keys, erased), after_key = coalesce(nullif(after_key, erased), key_before),
        last_key = coalesce(nullif(last_key, erased), key_before)
    WHERE job_id = job.job_id AND (erased IN (after_key, last_key) OR erased = ANY (keys));
END $$;

-- Erases what was stored under one key, for the records that were inserted up to `last_record` and
-- so had it up to `until`. A later record may have been given the same key.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_erase_key(erased text, last_record bigint, until timestamptz)
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    generations constant integer[] := ARRAY(SELECT generation FROM scoring_private.generations WHERE subject = '{{ subject }}');
    is_reused constant boolean := EXISTS (
        SELECT FROM scoring_private.{{ subject }}_versions WHERE {{ key }} = erased AND first_revision > last_record
    );
    its_jobs bigint[];
    former record;
    batch bigint;
BEGIN
    DELETE FROM scoring_private.{{ subject }}_archive WHERE {{ key }} = erased AND first_revision <= last_record;
    WITH gone AS (
        DELETE FROM scoring_private.{{ subject }}_results
        WHERE generation = ANY (generations) AND {{ key }} = erased AND first_revision <= last_record
        RETURNING job_id
    )
    SELECT array_agg(job_id) INTO its_jobs FROM gone;
    DELETE FROM scoring_private.changes c USING scoring_private.change_batches b
    WHERE b.batch_id = c.batch_id AND b.subject = '{{ subject }}' AND c.key = erased
        AND (NOT is_reused OR c.job_id = ANY (its_jobs) OR c.from_job_id = ANY (its_jobs));
    DELETE FROM scoring_private.model_labels
    WHERE key = erased AND (NOT is_reused OR label_revision < (
            SELECT min(first_revision) FROM scoring_private.{{ subject }}_versions WHERE {{ key }} = erased
        ))
        AND model_id = ANY (ARRAY(SELECT model_id FROM scoring_private.models WHERE subject = '{{ subject }}'));
    PERFORM scoring_private.{{ subject }}_forget(erased, CASE WHEN is_reused THEN until ELSE 'infinity' END);

    IF NOT is_reused THEN
        UPDATE scoring_private.change_batches b SET (first_key, last_key) = (
            SELECT min({{ key }}), max({{ key }}) FROM scoring_private.{{ subject }}_results r
            WHERE r.generation = b.generation AND {{ key }} BETWEEN b.first_key AND b.last_key
        )
        WHERE subject = '{{ subject }}' AND generation IS NOT NULL AND erased IN (first_key, last_key);
        PERFORM scoring_private.strike_from_lists('{{ subject }}', erased);
        PERFORM scoring_private.{{ subject }}_strike_from_chunks(publication, erased)
        FROM scoring_private.held_jobs WHERE subject = '{{ subject }}';
        batch := scoring_private.open_batch('{{ subject }}');
        INSERT INTO scoring_private.changes (batch_id, position, key, cause) VALUES (batch, 0, erased, 'erased');
        PERFORM scoring_private.close_batch(batch);
    END IF;

    FOR former IN
        DELETE FROM scoring_private.{{ subject }}_key_changes WHERE {{ key }} = erased AND changed_at <= until RETURNING *
    LOOP
        PERFORM scoring_private.{{ subject }}_erase_key(former.former_key, former.former_first_revision, former.changed_at);
    END LOOP;
    DELETE FROM scoring_private.{{ subject }}_key_changes WHERE former_key = erased AND former_first_revision <= last_record;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_erase(typed text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stored constant text := scoring_private.{{ subject }}_stored_key(typed);
    -- A key that was stored stands for itself, unless its record has since been given the usual form.
    erased constant text := CASE
        WHEN EXISTS (SELECT FROM scoring_private.{{ subject }}_key_changes WHERE (former_key, {{ key }}) = (typed, stored)) THEN stored
        WHEN EXISTS (SELECT FROM scoring_private.{{ subject }}_versions WHERE {{ key }} = typed) THEN typed
        ELSE stored
    END;
    chunk scoring_private.tasks;
BEGIN
    -- This may wait for a user's transaction, so it comes before any lock that jobs need.
    DELETE FROM {{ records }} WHERE {{ key }} = erased;
    PERFORM scoring_private.require(
        FOUND OR EXISTS (SELECT FROM scoring_private.{{ subject }}_archive WHERE {{ key }} = erased)
            OR EXISTS (SELECT FROM scoring_private.{{ subject }}_published WHERE {{ key }} = erased)
{% for table in tables.keyed_tables if table is not sameas tables.records %}
            OR EXISTS (SELECT FROM {{ table.fullname }} WHERE {{ key }} = erased)
{% endfor %},
        'There is no {{ subject }} %L, nor any history of one.', typed
    );
    PERFORM scoring_private.{{ subject }}_settle();
    PERFORM scoring_private.take_lock('{{ subject }} erasure');
    PERFORM scoring_private.require(
        count(*) = 0, 'Job %s may hold this record. Wait for it or cancel it, then erase.', min(job_id)::text
    ) FROM scoring_private.jobs WHERE subject = '{{ subject }}' AND state = 'running';

    -- The chunks of a cancelled job name keys too, so its results are discarded now.
    PERFORM scoring_private.tidy_queue();
    FOR chunk IN
        UPDATE scoring_private.tasks SET state = 'done', leased_until = NULL
        WHERE step = 'discard' AND state IS DISTINCT FROM 'done'
            AND job_id IN (SELECT job_id FROM scoring_private.publications WHERE subject = '{{ subject }}')
        RETURNING *
    LOOP
        PERFORM scoring_private.{{ subject }}_undo_chunk(chunk);
    END LOOP;
    PERFORM scoring_private.drop_publication(job_id)
    FROM scoring_private.publications p JOIN scoring_private.jobs j USING (job_id)
    WHERE p.subject = '{{ subject }}' AND p.published_at IS NULL AND j.review IS DISTINCT FROM 'held' AND NOT j.has_leftovers;

    PERFORM scoring_private.{{ subject }}_erase_key(erased, 9223372036854775807, 'infinity');
END $$;
