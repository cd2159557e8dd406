-- The jobs that the service enqueues on its own.

CREATE OR REPLACE FUNCTION scoring_private.recheck_policy() RETURNS trigger
LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
    UPDATE scoring_private.policy_checks SET checked_at = '-infinity' WHERE subject = NEW.subject;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER recheck AFTER UPDATE ON scoring.policies
FOR EACH ROW EXECUTE FUNCTION scoring_private.recheck_policy();

CREATE OR REPLACE TRIGGER audit AFTER UPDATE ON scoring.policies
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_edit();

CREATE OR REPLACE TRIGGER keep_rows BEFORE DELETE OR TRUNCATE ON scoring.policies
EXECUTE FUNCTION scoring_private.refuse_change();

CREATE OR REPLACE FUNCTION scoring_private.is_retrain_due(policy scoring.policies) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    labels record;
BEGIN
    IF now() - policy.retrain_every >= (
        SELECT max(finished_at) FROM scoring_private.jobs j
        WHERE j.subject = policy.subject
            AND (j.kind = 'train' OR j.job_id IN (SELECT job_id FROM scoring_private.models))
    ) THEN
        RETURN true;
    ELSIF policy.retrain_after_labels IS NULL THEN
        RETURN false;
    END IF;
    -- Against the latest model, live or not, so that a rejected batch is not trained on again.
    EXECUTE format('SELECT * FROM scoring_private.%I($1)', policy.subject || '_labels_since')
    INTO labels USING (SELECT max(model_id) FROM scoring_private.models WHERE subject = policy.subject);
    UPDATE scoring_private.policy_checks SET labels_fingerprint = labels.fingerprint
    WHERE (subject, kind) = (policy.subject, 'train')
        AND labels.changed >= policy.retrain_after_labels
        AND labels_fingerprint IS DISTINCT FROM labels.fingerprint;
    RETURN FOUND;
END $$;

-- The lock on a check's row lets one dispatcher at a time make it. Returns the new jobs.
CREATE OR REPLACE FUNCTION scoring_private.apply_policies() RETURNS SETOF bigint
LANGUAGE plpgsql {{ DEFINER }} {{ BULK }} AS $$
DECLARE
    due record;
    began timestamptz;
    is_needed boolean;
BEGIN
    FOR due IN
        SELECT c.subject, c.kind, p AS policy
        FROM scoring_private.policy_checks c
        JOIN scoring.policies p USING (subject)
        JOIN scoring_private.subjects s USING (subject)
        WHERE s.live_model_id IS NOT NULL AND c.checked_at <= now() - CASE c.kind
            WHEN 'score' THEN p.score_every
            -- Counting labels may take a fiftieth of one core.
            ELSE greatest(interval '15 seconds', 50 * c.took)
        END
        FOR NO KEY UPDATE OF c SKIP LOCKED
    LOOP
        began := clock_timestamp();
        -- A failed or cancelled automatic job rests for an hour, or until a later one succeeds.
        IF EXISTS (
            SELECT FROM scoring_private.jobs WHERE (subject, kind) = (due.subject, due.kind) AND finished_at IS NULL
        ) OR (
            SELECT is_automatic AND state <> 'succeeded' AND finished_at > now() - interval '1 hour'
            FROM scoring_private.jobs WHERE (subject, kind) = (due.subject, due.kind)
            ORDER BY job_id DESC LIMIT 1
        ) THEN
            is_needed := false;
        ELSIF due.kind = 'train' THEN
            is_needed := scoring_private.is_retrain_due(due.policy);
        ELSE
            EXECUTE format('SELECT count(*) > 0 FROM scoring_private.%I', due.subject || '_stale') INTO is_needed;
        END IF;
        IF is_needed THEN
            RETURN NEXT scoring_private.add_job(due.kind, due.subject, coalesce((
                -- A retrain keeps the recipe that the live model was given.
                SELECT m.options - ARRAY(
                    SELECT name FROM scoring_private.job_options
                    WHERE (subject, kind) = (due.subject, 'train') AND is_one_off
                )
                FROM scoring_private.subjects s
                JOIN scoring_private.models m ON m.model_id = s.live_model_id
                WHERE s.subject = due.subject AND due.kind = 'train'
            ), '{}'), true);
        END IF;
        UPDATE scoring_private.policy_checks SET checked_at = now(), took = clock_timestamp() - began
        WHERE (subject, kind) = (due.subject, due.kind);
    END LOOP;
END $$;

{{ allow("operator", "UPDATE (retrain_after_labels, retrain_every, auto_promote, gate_margin, score_every, stale_after) ON scoring.policies") }}
{{ allow("worker", "EXECUTE ON FUNCTION scoring_private.apply_policies") }}
