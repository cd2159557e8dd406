-- Forgetting. Only the schema's owner may.

CREATE OR REPLACE FUNCTION scoring_private.prune_changes(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    last_batch scoring_private.change_batches;
    batches bigint[];
    deleted bigint;
BEGIN
    SELECT * INTO last_batch FROM scoring_private.change_batches
    WHERE changed_at < cutoff AND first_change_id IS NOT NULL ORDER BY first_change_id DESC LIMIT 1;
    -- A batch may end in a gap, and a reader who has seen its last change has missed nothing.
    UPDATE scoring_private.feed SET pruned_through = greatest(pruned_through, coalesce(
        (SELECT max(change_id) FROM scoring_private.batched_changes WHERE batch_id = last_batch.batch_id),
        last_batch.first_change_id - 1
    ));
    WITH gone AS (
        DELETE FROM scoring_private.change_batches WHERE first_change_id <= last_batch.first_change_id RETURNING *
    )
    SELECT array_agg(batch_id), coalesce(sum(size) FILTER (WHERE generation IS NOT NULL), 0) INTO batches, deleted FROM gone;
    WITH gone AS (DELETE FROM scoring_private.changes WHERE batch_id = ANY (batches) RETURNING 1)
    SELECT deleted + count(*) INTO deleted FROM gone;
    RETURN deleted;
END $$;

CREATE OR REPLACE FUNCTION scoring.prune(older_than interval)
RETURNS TABLE (what text, deleted bigint) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_custom_plan SET jit = off SET work_mem = '128MB' AS $$
DECLARE
    -- A running job may need any version that was archived since it began.
    cutoff constant timestamptz := least(
        now() - older_than, (SELECT min(started_at) FROM scoring_private.jobs WHERE state = 'running')
    );
    unused bigint[];
    jobs_with_results bigint[];
    pruned_changes bigint;
BEGIN
    PERFORM scoring_private.require(older_than >= '0', 'Give the age of what may go, such as ''2 years''.');
    PERFORM scoring_private.take_lock(subject || ' outcomes') FROM scoring_private.subjects ORDER BY subject;
    UPDATE scoring_private.subjects SET history_from = greatest(history_from, cutoff);
    pruned_changes := scoring_private.prune_changes(cutoff);
{% for subject in subjects %}
    RETURN QUERY SELECT '{{ subject }} results', scoring_private.{{ subject }}_prune_results(cutoff);
    jobs_with_results := jobs_with_results || ARRAY(SELECT DISTINCT job_id FROM scoring_private.{{ subject }}_results);
{% endfor %}

    SELECT coalesce(array_agg(m.model_id), '{}') INTO unused
    FROM scoring_private.models m JOIN scoring_private.subjects s USING (subject)
    WHERE m.trained_at < cutoff
        AND m.model_id IS DISTINCT FROM s.live_model_id
        AND m.model_id IS DISTINCT FROM s.earlier_model_ids[1]
        -- New labels are counted against the latest.
        AND m.model_id < (SELECT max(model_id) FROM scoring_private.models WHERE subject = m.subject)
        AND NOT EXISTS (
            SELECT FROM scoring_private.jobs j
            WHERE m.model_id IN (j.model_id, (j.options -> 'preview')::bigint)
                AND (j.finished_at IS NULL OR j.job_id = ANY (jobs_with_results))
        );
    DELETE FROM scoring_private.model_labels WHERE model_id = ANY (unused);
    DELETE FROM scoring_private.models WHERE model_id = ANY (unused);
    RETURN QUERY VALUES ('models', cardinality(unused)::bigint);
{% for subject in subjects %}
    RETURN QUERY SELECT '{{ subject }} revisions', scoring_private.{{ subject }}_prune_archive(cutoff);
{% endfor %}
    RETURN QUERY VALUES ('changes', pruned_changes);

    -- The drift of a job that scored every record still describes the results that are shown, and
    -- that of a held job is still to be reviewed.
    DELETE FROM scoring_private.drift d USING scoring_private.jobs j
    WHERE j.job_id = d.job_id AND j.finished_at < cutoff
        AND NOT EXISTS (SELECT FROM scoring_private.publications p WHERE p.job_id = d.job_id AND (p.begins_generation OR p.published_at IS NULL));
    what := 'drift';
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN NEXT;

    DELETE FROM scoring_private.tasks t USING scoring_private.jobs j
    WHERE j.job_id = t.job_id AND j.finished_at < cutoff AND t.state = 'done' AND NOT j.has_leftovers
        AND j.review IS DISTINCT FROM 'held';
    PERFORM scoring_private.audit('prune', NULL, jsonb_build_object('before', cutoff));
END $$;

COMMENT ON FUNCTION scoring.prune IS
'Deletes results superseded longer ago than an interval, and the revisions, models, changes and drift that only they needed. It keeps editions.';

CREATE OR REPLACE FUNCTION scoring_private.strike_from_lists(its_subject text, erased text) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    UPDATE scoring_private.changed_keys SET keys = array_remove(keys, erased) WHERE subject = its_subject AND erased = ANY (keys);
    UPDATE scoring_private.regraded_keys SET keys = array_remove(keys, erased) WHERE subject = its_subject AND erased = ANY (keys);
    UPDATE scoring_private.publications SET keys = array_remove(keys, erased) WHERE subject = its_subject AND erased = ANY (keys);
    UPDATE scoring_private.policy_checks SET counted_through = NULL WHERE subject = its_subject AND counted_through = erased;
END;

CREATE OR REPLACE FUNCTION scoring.erase(subject text, record_id text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM scoring_private.require_subject(subject);
    EXECUTE format('SELECT scoring_private.%I($1)', subject || '_erase') USING record_id;
    PERFORM scoring_private.audit('erase', subject, '{}');
END $$;

COMMENT ON FUNCTION scoring.erase IS
'Deletes one record with all of its history, also under its earlier keys. A row of scoring.changes for each key tells downstream systems.';
