-- The feed of changes to grades and flags.

INSERT INTO scoring_private.feed DEFAULT VALUES ON CONFLICT DO NOTHING;

-- An update, not just a lock: a REPEATABLE READ caller whose snapshot lacks a change must fail.
CREATE OR REPLACE FUNCTION scoring_private.lock_feed() RETURNS void
LANGUAGE sql BEGIN ATOMIC
    UPDATE scoring_private.feed SET holder = concat(pg_current_xact_id(), ' ', extract(epoch FROM now()))
    WHERE holder <> concat(pg_current_xact_id(), ' ', extract(epoch FROM now()));
END;

CREATE OR REPLACE FUNCTION scoring_private.notify_change(subject text, job_id bigint DEFAULT NULL)
RETURNS void LANGUAGE sql
RETURN pg_notify('scoring_changes', jsonb_build_object('subject', subject, 'job_id', job_id)::text);

-- Announces the changes that need no job. It skips a turn rather than wait for the lock.
CREATE OR REPLACE FUNCTION scoring_private.settle() RETURNS void
LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
{% for subject in subjects %}
    IF scoring_private.{{ subject }}_is_unsettled() THEN
        PERFORM FROM scoring_private.feed FOR NO KEY UPDATE SKIP LOCKED;
        IF FOUND THEN
            PERFORM scoring_private.{{ subject }}_settle();
        END IF;
    END IF;
{% endfor %}
END $$;

CREATE OR REPLACE VIEW scoring.changes AS
SELECT change_id, changed_at, subject, key AS record_id, from_outcome, to_outcome, cause, detail, job_id
FROM scoring_private.changes;

{{ describe("changes", "Every change of an effective grade or flag, in the order of commit.", {
    "change_id": "The cursor. No lower one ever appears after a higher one.",
    "changed_at": "When the change was made known.",
    "record_id": "The record's key.",
    "from_outcome": "The grade or flag before. NULL if none.",
    "to_outcome": "The grade or flag after. NULL if none.",
    "cause": "new, data, model, data and model, time, policy, deleted or erased.",
    "detail": "Which policy: scale, override or decision rule.",
    "job_id": "The job whose result applies after the change.",
}) }}

CREATE OR REPLACE FUNCTION scoring.changes_after(last_change_id bigint, at_most integer DEFAULT 10000)
RETURNS SETOF scoring.changes LANGUAGE plpgsql STABLE {{ DEFINER }} AS $$
BEGIN
    PERFORM scoring_private.require(last_change_id IS NOT NULL, 'Give the last change_id that was read, or 0 at first.');
    PERFORM scoring_private.require(
        last_change_id >= pruned_through,
        'Changes up to %s were pruned. Read the result views afresh, and go on from that change_id.',
        pruned_through::text
    ) FROM scoring_private.feed;
    RETURN QUERY SELECT * FROM scoring.changes WHERE change_id > last_change_id ORDER BY change_id LIMIT at_most;
END $$;

COMMENT ON FUNCTION scoring.changes_after IS
'The next changes after a cursor, in order. Raises if some of them were pruned.';

{{ allow("reader", "EXECUTE ON FUNCTION scoring.changes_after") }}
{{ allow("worker", "EXECUTE ON FUNCTION scoring_private.settle") }}
