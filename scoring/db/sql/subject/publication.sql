-- A score job's last step. Its chunks have done the work, on the assumption that no outcome would
-- move meanwhile. This step mends what did move, and switches the job on or holds it.

-- Allows for some of the deletions and overrides since the job began. Returns whether that was all.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_catch_up(job scoring_private.publications) RETURNS boolean
LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    regraded scoring_private.tasks;
    entry record;
    is_all boolean := true;
BEGIN
    FOR entry IN
        SELECT entry_id, keys FROM scoring_private.regraded_keys
        WHERE subject = job.subject AND entry_id > job.regraded_through ORDER BY entry_id
    LOOP
        is_all := coalesce(cardinality(regraded.keys), 0) < 2000;
        EXIT WHEN NOT is_all;
        regraded.keys := regraded.keys || entry.keys;
        job.regraded_through := entry.entry_id;
    END LOOP;
    IF regraded.keys IS NOT NULL THEN
        UPDATE scoring_private.{{ subject }}_results r
        SET feed_position = NULL, deleted_at = (
            SELECT min(archived_at) FROM scoring_private.{{ subject }}_archive a
            WHERE a.is_deleted AND (a.first_revision, a.{{ key }}) = (r.first_revision, r.{{ key }})
                -- One that is still to be withdrawn must first be announced with this job.
                AND NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_withdrawals w WHERE w.first_revision = a.first_revision)
        )
        WHERE generation = job.generation AND {{ key }} = ANY (regraded.keys) AND (job.begins_generation OR job_id = job.job_id);
        IF NOT job.is_preview THEN
            PERFORM scoring_private.{{ subject }}_restage_changes(job, regraded);
        END IF;
        PERFORM scoring_private.locked_job(job.job_id);
        UPDATE scoring_private.publications SET regraded_through = job.regraded_through WHERE job_id = job.job_id;
    END IF;
    RETURN is_all;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_publish(task scoring_private.tasks) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    job scoring_private.publications;
    moment timestamptz;
    before jsonb;
    after jsonb;
    why_held text;
BEGIN
    SELECT * INTO job FROM scoring_private.publications WHERE job_id = task.job_id;
    IF job.begins_generation THEN
        PERFORM scoring_private.analyze_generation(job);
    END IF;
    moment := scoring_private.{{ subject }}_settle_some();
    IF moment IS NULL OR NOT scoring_private.{{ subject }}_catch_up(job) THEN
        PERFORM scoring_private.fence(task);
        RETURN;
    END IF;

    before := scoring_private.{{ subject }}_terms(NULL);
    after := scoring_private.{{ subject }}_terms(job);
    PERFORM scoring_private.finish_task(task);
    IF (before, after) IS DISTINCT FROM (job.terms_before, job.terms_after) OR job.is_preview THEN
        UPDATE scoring_private.publications SET terms_before = before, terms_after = after WHERE job_id = job.job_id;
        UPDATE scoring_private.tasks SET step = 'compare', state = 'ready', failures = 0
        WHERE job_id = job.job_id AND (step = 'chunk' OR step = 'compare' AND NOT job.is_preview);
        IF FOUND THEN
            PERFORM pg_notify('scoring_work', '');
            RETURN;
        END IF;
    END IF;

    PERFORM scoring_private.measure_drift(job);
    UPDATE scoring_private.jobs SET rows_total = rows_done WHERE job_id = job.job_id;
    IF job.is_preview THEN
        PERFORM scoring_private.end_job(job.job_id, 'succeeded');
        RETURN;
    END IF;
    why_held := scoring_private.{{ subject }}_why_held(job);
    IF why_held IS NULL THEN
        PERFORM scoring_private.switch_on(job, moment);
        PERFORM scoring_private.{{ subject }}_adopt_terms(job, moment);
    ELSE
        PERFORM scoring_private.hold(job, why_held);
    END IF;
END $$;
