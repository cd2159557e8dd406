-- Writing to the feed of changes to grades and flags. changes.sql reads it.
--
-- Changes are written in batches, which get their ids only as their transaction commits. So a job
-- can write its changes long before it is published, and an open transaction holds up no other.

INSERT INTO scoring_private.feed DEFAULT VALUES ON CONFLICT DO NOTHING;

-- The lock is held to the end of the commit, so ids follow the order in which they become visible.
CREATE OR REPLACE FUNCTION scoring_private.number_batch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp {{ use_indexes }} AS $$
DECLARE
    first_id bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('scoring feed', 0));
    first_id := nextval('scoring_private.change_ids');
    PERFORM setval('scoring_private.change_ids', first_id + NEW.size - 1);
    UPDATE scoring_private.change_batches SET first_change_id = first_id WHERE batch_id = NEW.batch_id;
    RETURN NULL;
END $$;

DROP TRIGGER IF EXISTS number_batch ON scoring_private.change_batches;
CREATE CONSTRAINT TRIGGER number_batch AFTER UPDATE OF changed_at ON scoring_private.change_batches
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION scoring_private.number_batch();

-- The caller then inserts into `changes`, with positions from 0, and closes the batch.
CREATE OR REPLACE FUNCTION scoring_private.open_batch(its_subject text, its_job bigint DEFAULT NULL)
RETURNS bigint LANGUAGE sql BEGIN ATOMIC
    INSERT INTO scoring_private.change_batches (subject, job_id, size) VALUES (its_subject, its_job, 0)
    RETURNING batch_id;
END;

-- A job's batch waits for the job's publication. Any other is announced at once.
CREATE OR REPLACE FUNCTION scoring_private.close_batch(closed bigint) RETURNS void
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    batch scoring_private.change_batches;
BEGIN
    UPDATE scoring_private.change_batches
    SET size = coalesce((SELECT max(position) + 1 FROM scoring_private.changes WHERE batch_id = closed), 0)
    WHERE batch_id = closed RETURNING * INTO batch;
    IF batch.size = 0 THEN
        DELETE FROM scoring_private.change_batches WHERE batch_id = closed;
    ELSIF batch.job_id IS NULL THEN
        UPDATE scoring_private.change_batches SET changed_at = clock_timestamp() WHERE batch_id = closed;
        PERFORM scoring_private.notify_change(batch.subject);
    END IF;
END $$;

-- The changes that wait for a job's publication, but for batches of first results.
CREATE OR REPLACE FUNCTION scoring_private.staged_changes(job bigint) RETURNS SETOF scoring_private.changes
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT * FROM scoring_private.changes WHERE batch_id = ANY (ARRAY(
        SELECT batch_id FROM scoring_private.change_batches b WHERE b.job_id = job AND changed_at IS NULL
    ));
END;

CREATE OR REPLACE FUNCTION scoring_private.notify_change(subject text, job_id bigint DEFAULT NULL)
RETURNS void LANGUAGE sql
RETURN pg_notify('scoring_changes', jsonb_build_object('subject', subject, 'job_id', job_id)::text);

-- The announced changes that have rows of their own, which is all but a job's first results.
CREATE OR REPLACE VIEW scoring_private.written_changes AS
SELECT b.batch_id, c.position, b.first_change_id + c.position AS change_id, b.changed_at, b.subject, c.key,
    c.from_outcome, c.to_outcome, c.cause, c.detail, c.from_job_id, c.job_id
FROM scoring_private.change_batches b JOIN scoring_private.changes c USING (batch_id)
WHERE b.first_change_id IS NOT NULL;
