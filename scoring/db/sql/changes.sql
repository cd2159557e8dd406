-- Reading the feed of changes to grades and flags.

CREATE OR REPLACE VIEW scoring_private.batched_changes AS
TABLE scoring_private.written_changes
{% for subject in subjects %}
UNION ALL
TABLE scoring_private.{{ subject }}_first_changes
{% endfor %};

CREATE OR REPLACE VIEW scoring.changes AS
SELECT change_id, changed_at, subject, key AS record_id, from_outcome, to_outcome, cause, detail, job_id
FROM scoring_private.batched_changes;

CALL scoring_private.describe('changes', 'Every change of an effective grade or flag, in the order of commit.', $${
    "change_id": "The cursor. No lower one ever appears after a higher one.",
    "changed_at": "When the change was made known.",
    "record_id": "The record's key.",
    "from_outcome": "The grade or flag before. NULL if none.",
    "to_outcome": "The grade or flag after. NULL if none.",
    "cause": "new, data, model, data and model, time, policy, deleted or erased.",
    "detail": "The policy that took part, if any: scale, override, rule, margin or decision rule.",
    "job_id": "The job whose result applies after the change."
}$$);

CREATE OR REPLACE FUNCTION scoring.changes_after(last_change_id bigint, at_most integer DEFAULT 10000)
RETURNS SETOF scoring.changes LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    wanted bigint := at_most;
    batch record;
    first_position bigint;
    found_rows bigint;
BEGIN
    PERFORM scoring_private.require(last_change_id IS NOT NULL, 'Give the last change_id that was read, or 0 at first.');
    PERFORM scoring_private.require(coalesce(at_most, 0) >= 0, 'at_most must not be negative.');
    PERFORM scoring_private.require(
        last_change_id >= pruned_through,
        'Changes up to %s were pruned. Read the result views afresh, and go on from that change_id.',
        pruned_through::text
    ) FROM scoring_private.feed;
    FOR batch IN
        SELECT batch_id, first_change_id, size FROM scoring_private.change_batches
        WHERE first_change_id >= (
            SELECT coalesce(max(first_change_id), 0) FROM scoring_private.change_batches
            WHERE first_change_id <= last_change_id
        )
        ORDER BY first_change_id
    LOOP
        -- A batch may be far larger than what is wanted, and may have gaps, so it is read in windows.
        first_position := greatest(last_change_id - batch.first_change_id + 1, 0);
        WHILE first_position < batch.size LOOP
            IF wanted = 0 THEN
                RETURN;
            END IF;
            RETURN QUERY
            SELECT change_id, changed_at, subject, key, from_outcome, to_outcome, cause, detail, job_id
            FROM scoring_private.batched_changes
            WHERE batch_id = batch.batch_id AND position >= first_position AND position < first_position + 12500
            ORDER BY position LIMIT wanted;
            GET DIAGNOSTICS found_rows = ROW_COUNT;
            wanted := wanted - found_rows;
            first_position := first_position + 12500;
        END LOOP;
    END LOOP;
END $$;

COMMENT ON FUNCTION scoring.changes_after IS
'The next changes after a cursor, in order. Raises if some of them were pruned.';

CREATE OR REPLACE VIEW scoring.feed_cursor AS
SELECT greatest(pruned_through, (
    SELECT first_change_id + size - 1 FROM scoring_private.change_batches
    WHERE first_change_id IS NOT NULL ORDER BY first_change_id DESC LIMIT 1
)) AS last_change_id
FROM scoring_private.feed;

CALL scoring_private.describe('feed_cursor', 'Where the change feed stands, in one row.', $${
    "last_change_id": "The cursor from which changes_after gives every change that is yet to come."
}$$);

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.changes_after');
