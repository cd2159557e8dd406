-- The jobs that the service enqueues on its own.

CREATE OR REPLACE FUNCTION scoring_private.recheck_policy() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE scoring_private.policy_checks SET checked_at = '-infinity', counted_through = NULL WHERE subject = NEW.subject;
    RETURN NULL;
EXCEPTION WHEN serialization_failure THEN
    -- The dispatcher has checked since this transaction's snapshot. Its next check reads the new policy.
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER recheck AFTER UPDATE ON scoring.policies
FOR EACH ROW EXECUTE FUNCTION scoring_private.recheck_policy();

CREATE OR REPLACE TRIGGER audit AFTER UPDATE ON scoring.policies
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_edit();

CREATE OR REPLACE TRIGGER keep_rows BEFORE DELETE OR TRUNCATE ON scoring.policies
EXECUTE FUNCTION scoring_private.refuse_change();

-- Labels are counted a piece of the table at a time, and the answer is NULL until the last piece.
CREATE OR REPLACE FUNCTION scoring_private.is_retrain_due(policy scoring.policies, so_far scoring_private.policy_checks)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    piece record;
    is_due boolean;
BEGIN
    IF policy.retrain_every IS NOT NULL AND now() - policy.retrain_every >= (
        SELECT max(finished_at) FROM scoring_private.jobs j
        WHERE j.subject = policy.subject
            AND (j.kind = 'train' OR j.job_id IN (SELECT job_id FROM scoring_private.models))
    ) THEN
        RETURN true;
    ELSIF policy.retrain_after_labels IS NULL THEN
        RETURN false;
    END IF;
    -- Against the latest model, live or not, so that a rejected batch is not trained on again.
    EXECUTE format('SELECT * FROM scoring_private.%I($1, $2)', policy.subject || '_count_labels') INTO piece
    USING (SELECT max(model_id) FROM scoring_private.models WHERE subject = policy.subject), so_far.counted_through;
    IF so_far.counted_through IS NOT NULL THEN
        piece.changed := piece.changed + so_far.changed_so_far;
        piece.fingerprint := piece.fingerprint + so_far.fingerprint_so_far;
    END IF;
    IF piece.counted_through IS NULL THEN
        is_due := piece.changed >= policy.retrain_after_labels AND piece.fingerprint IS DISTINCT FROM so_far.labels_fingerprint;
    END IF;
    UPDATE scoring_private.policy_checks
    SET counted_through = piece.counted_through, changed_so_far = piece.changed, fingerprint_so_far = piece.fingerprint,
        labels_fingerprint = CASE WHEN is_due THEN piece.fingerprint ELSE labels_fingerprint END
    WHERE (subject, kind) = (policy.subject, 'train');
    RETURN is_due;
END $$;

-- The lock on a check's row lets one dispatcher at a time make it. Returns the new jobs.
CREATE OR REPLACE FUNCTION scoring_private.apply_policies() RETURNS SETOF bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET lock_timeout = '100ms' AS $$
DECLARE
    due record;
    began timestamptz;
    is_needed boolean;
BEGIN
    FOR due IN
        SELECT c.subject, c.kind, p AS policy, c AS so_far
        FROM scoring_private.policy_checks c
        JOIN scoring.policies p USING (subject)
        JOIN scoring_private.subjects s USING (subject)
        WHERE s.live_model_id IS NOT NULL AND (c.counted_through IS NOT NULL OR c.checked_at <= now() - CASE c.kind
            WHEN 'score' THEN p.score_every
            -- Counting labels may take a fiftieth of one core.
            ELSE greatest(interval '15 seconds', 50 * c.took)
        END)
        FOR NO KEY UPDATE OF c SKIP LOCKED
    LOOP
        began := clock_timestamp();
        BEGIN
            -- A failed or cancelled automatic job rests for an hour, or until a later one succeeds.
            IF EXISTS (
                SELECT FROM scoring_private.jobs
                WHERE (subject, kind) = (due.subject, due.kind) AND (state = 'queued' OR state = 'running')
            ) OR (
                SELECT is_automatic AND state <> 'succeeded' AND finished_at > now() - interval '1 hour'
                FROM scoring_private.jobs WHERE (subject, kind) = (due.subject, due.kind) AND finished_at IS NOT NULL
                ORDER BY job_id DESC LIMIT 1
            ) THEN
                is_needed := false;
            ELSIF due.kind = 'train' THEN
                is_needed := scoring_private.is_retrain_due(due.policy, due.so_far);
            ELSIF EXISTS (SELECT FROM scoring_private.held_jobs WHERE subject = due.subject) THEN
                -- The job would make the same moves again, and overtake the one under review.
                is_needed := false;
            ELSE
                EXECUTE format('SELECT scoring_private.%I()', due.subject || '_needs_scoring') INTO is_needed;
            END IF;
        EXCEPTION WHEN lock_not_available THEN
            -- Someone has locked this subject's records. The other subject's policies go on.
            CONTINUE;
        END;
        IF is_needed THEN
            RETURN NEXT scoring_private.add_job(due.kind, due.subject, '{}', true);
        END IF;
        UPDATE scoring_private.policy_checks
        SET checked_at = now(), counted_through = CASE WHEN is_needed IS NULL THEN counted_through END,
            took = clock_timestamp() - began + CASE WHEN (due.so_far).counted_through IS NULL THEN '0' ELSE took END
        WHERE (subject, kind) = (due.subject, due.kind);
    END LOOP;
END $$;

-- Tells the feed, and then the held jobs, of some of the changes that need no job, and returns whether
-- there are more. It skips a subject rather than wait for its lock.
CREATE OR REPLACE FUNCTION scoring_private.settle() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    subject text;
    is_unsettled boolean;
    held_job bigint;
    is_finished boolean;
    has_more boolean := false;
BEGIN
    FOR subject IN SELECT s.subject FROM scoring_private.subjects s LOOP
        BEGIN
            EXECUTE format('SELECT scoring_private.%I()', subject || '_is_unsettled') INTO is_unsettled;
            CONTINUE WHEN NOT is_unsettled;
            PERFORM FROM scoring_private.locks WHERE name = subject || ' outcomes' FOR NO KEY UPDATE SKIP LOCKED;
            CONTINUE WHEN NOT FOUND;
            EXECUTE format('SELECT scoring_private.%I() IS NOT NULL', subject || '_settle_some') INTO is_finished;
            EXECUTE format('SELECT min(job_id) FROM scoring_private.%I', subject || '_jobs_behind') INTO held_job;
            -- A cancel that is yet to commit holds the job's row.
            PERFORM FROM scoring_private.jobs WHERE job_id = held_job FOR NO KEY UPDATE SKIP LOCKED;
            IF FOUND AND is_finished THEN
                EXECUTE format('SELECT scoring_private.%I($1)', subject || '_refresh_held') USING held_job;
                is_finished := false;
            END IF;
            has_more := has_more OR NOT is_finished;
        EXCEPTION WHEN lock_not_available THEN
            NULL;
        END;
    END LOOP;
    RETURN has_more;
END $$;

CALL scoring_private.allow('operator', 'UPDATE (retrain_after_labels, retrain_every, auto_promote, gate_margin, score_every, stale_after, hold_every_job, hold_above) ON scoring.policies');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.apply_policies, scoring_private.settle');
