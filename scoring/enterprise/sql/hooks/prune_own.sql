-- Keeps the earlier versions of events that a result counted, and the questions that await an answer.
CREATE OR REPLACE FUNCTION scoring_private.enterprise_prune_own(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql SET enable_nestloop = off AS $$
DECLARE
    deleted bigint;
BEGIN
    DELETE FROM scoring_private.what_if_questions WHERE asked_at < cutoff AND question_id NOT IN (
        SELECT (options -> 'question_id')::bigint FROM scoring_private.jobs WHERE kind = 'what_if' AND finished_at IS NULL
    );
    DELETE FROM scoring_private.enterprise_event_archive a
    WHERE archived_at < cutoff AND NOT EXISTS (
        SELECT FROM scoring_private.enterprise_results r
        WHERE r.enterprise_id = a.enterprise_id AND position(int8send(a.fingerprint) IN r.counted_events) > 0
    );
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN deleted;
END $$;
