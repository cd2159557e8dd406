-- Forgetting. Only the schema's owner may.

CREATE OR REPLACE FUNCTION scoring.prune(older_than interval)
RETURNS TABLE (what text, deleted bigint) LANGUAGE plpgsql {{ DEFINER }} {{ BULK }} AS $$
DECLARE
    -- A running job may need any version that was archived since it began.
    cutoff constant timestamptz := least(
        now() - older_than, (SELECT min(started_at) FROM scoring_private.jobs WHERE state = 'running')
    );
    unused bigint[];
    last_pruned bigint;
BEGIN
    PERFORM scoring_private.require(older_than >= '0', 'Give the age of what may go, such as ''2 years''.');
    PERFORM scoring_private.lock_feed();
    UPDATE scoring_private.subjects SET history_from = greatest(history_from, cutoff);
{% for subject in subjects %}
    RETURN QUERY SELECT '{{ subject }} results', scoring_private.{{ subject }}_prune_results(cutoff);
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
            WHERE m.model_id IN (j.model_id, (j.options -> 'preview')::bigint) AND (
                j.finished_at IS NULL
{% for subject in subjects %}
                OR EXISTS (SELECT FROM scoring_private.{{ subject }}_results WHERE job_id = j.job_id)
{% endfor %}
            )
        );
    DELETE FROM scoring_private.model_labels WHERE model_id = ANY (unused);
    DELETE FROM scoring_private.models WHERE model_id = ANY (unused);
    RETURN QUERY VALUES ('models', cardinality(unused)::bigint);
{% for subject in subjects %}
    RETURN QUERY SELECT '{{ subject }} revisions', scoring_private.{{ subject }}_prune_archive(cutoff);
{% endfor %}

    SELECT max(change_id) INTO last_pruned FROM scoring_private.changes WHERE changed_at < cutoff;
    UPDATE scoring_private.feed SET pruned_through = greatest(pruned_through, last_pruned);
    DELETE FROM scoring_private.changes WHERE change_id <= last_pruned;
    what := 'changes';
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN NEXT;

    DELETE FROM scoring_private.tasks t USING scoring_private.jobs j
    WHERE j.job_id = t.job_id AND j.finished_at < cutoff AND t.state = 'done';
    PERFORM scoring_private.audit('prune', NULL, jsonb_build_object('before', cutoff));
END $$;

COMMENT ON FUNCTION scoring.prune IS
'Deletes results superseded longer ago than an interval, and the revisions, models and changes that only they needed.';

CREATE OR REPLACE FUNCTION scoring.erase(subject text, record_id text) RETURNS void
LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
    PERFORM scoring_private.require_subject(subject);
    PERFORM scoring_private.lock_scheduler();
    PERFORM scoring_private.require(
        count(*) = 0, 'Job %s may hold this record. Wait for it or cancel it, then erase.', min(job_id)::text
    ) FROM scoring_private.jobs j WHERE j.subject = erase.subject AND j.state = 'running';
    EXECUTE format('SELECT scoring_private.%I($1)', subject || '_erase') USING record_id;
    PERFORM scoring_private.audit('erase', subject, '{}');
END $$;

COMMENT ON FUNCTION scoring.erase IS
'Deletes one record with all of its history. One row of scoring.changes tells downstream systems.';

CREATE OR REPLACE FUNCTION scoring.require_history(subject text, moment timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE {{ DEFINER }} AS $$
DECLARE
    earliest constant timestamptz := (
        SELECT history_from FROM scoring_private.subjects s WHERE s.subject = require_history.subject
    );
BEGIN
    IF moment < earliest THEN
        RAISE invalid_parameter_value USING MESSAGE = format('The history before %s was pruned.', earliest);
    END IF;
    RETURN true;
END $$;

COMMENT ON FUNCTION scoring.require_history IS 'Raises if the results of a moment were pruned.';

{{ allow("reader", "EXECUTE ON FUNCTION scoring.require_history") }}
