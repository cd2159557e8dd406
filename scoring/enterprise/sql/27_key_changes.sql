-- A firm whose key is changed takes along all that is known of it.
--
-- The feed still tells of a deletion and a new firm, and keeps its past as it was: its readers hold
-- copies by key.
{% set versioned = tables.records.columns.keys() | reject("eq", "enterprise_id") | join(", ") %}

-- The caller holds the subject's lock, and the firm's last result has been withdrawn.
CREATE OR REPLACE FUNCTION scoring_private.move_results(former text, present text) RETURNS void
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    generations constant integer[] := ARRAY(
        SELECT generation FROM scoring_private.generations WHERE subject = 'enterprise' AND live_from IS NOT NULL
    );
    hidden constant int8multirange := (SELECT coalesce(job_ids, '{}') FROM scoring_private.hidden_jobs WHERE subject = 'enterprise');
BEGIN
    -- The feed reads a first result from the result itself, so it now needs a row of its own.
    INSERT INTO scoring_private.changes (batch_id, position, key, job_id, to_outcome, cause)
    SELECT batch_id, position, key, job_id, to_outcome, cause FROM scoring_private.enterprise_first_changes WHERE key = former;
    UPDATE scoring_private.enterprise_results r
    SET feed_position = NULL, replaced_by = CASE WHEN NOT hidden @> replaced_by THEN replaced_by END,
        -- One job may have scored both keys, while the new one was another firm's.
        enterprise_id = CASE WHEN EXISTS (
            SELECT FROM scoring_private.enterprise_results WHERE (generation, enterprise_id, job_id) = (r.generation, present, r.job_id)
        ) THEN former ELSE present END
    WHERE generation = ANY (generations) AND enterprise_id = former AND NOT hidden @> job_id;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.move_overrides(former text, present text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE scoring_private.overrides o SET enterprise_id = present
    WHERE enterprise_id = former AND NOT EXISTS (
        SELECT FROM scoring_private.overrides
        WHERE enterprise_id = present AND tstzrange(valid_from, valid_until) && tstzrange(o.valid_from, o.valid_until)
    );
    PERFORM scoring_private.require(
        count(*) = 0, 'Override %s cannot follow firm %L to the key %L, which has one for the same period. End it first.',
        min(override_id)::text, former, present
    ) FROM scoring_private.overrides WHERE enterprise_id = former AND announce_at IS NOT NULL;
END $$;

-- A row that both keys have is kept once. Two that disagree fail on the table's own constraint.
CREATE OR REPLACE FUNCTION scoring_private.move_registers(former text, present text) RETURNS void
LANGUAGE plpgsql {{ use_indexes }} AS $$
BEGIN
    IF EXISTS (SELECT FROM scoring.enterprise_events WHERE enterprise_id = former) THEN
        DELETE FROM scoring.enterprise_events e WHERE enterprise_id = former AND reference IS NOT NULL AND EXISTS (
            SELECT FROM scoring.enterprise_events WHERE (enterprise_id, fingerprint) = (present, e.fingerprint)
        );
        UPDATE scoring.enterprise_events SET enterprise_id = present WHERE enterprise_id = former;
    END IF;
    INSERT INTO scoring_private.enterprise_event_archive
    SELECT (jsonb_populate_record(a, jsonb_build_object('enterprise_id', present))).*
    FROM scoring_private.enterprise_event_archive a WHERE enterprise_id = former
    ON CONFLICT DO NOTHING;
    IF EXISTS (SELECT FROM scoring.enterprise_assessments WHERE enterprise_id = former) THEN
        DELETE FROM scoring.enterprise_assessments a WHERE enterprise_id = former AND EXISTS (
            SELECT FROM scoring.enterprise_assessments
            WHERE (enterprise_id, assessed_score) = (present, a.assessed_score) AND assessed_on IS NOT DISTINCT FROM a.assessed_on
        );
        -- The label of a deleted firm that had the new key gives way.
        DELETE FROM scoring.enterprise_assessments a WHERE enterprise_id = present AND is_from_record AND EXISTS (
            SELECT FROM scoring.enterprise_assessments WHERE enterprise_id = former AND assessed_on IS NOT DISTINCT FROM a.assessed_on
        );
        UPDATE scoring.enterprise_assessments SET enterprise_id = present WHERE enterprise_id = former;
    END IF;
    WITH moved AS (DELETE FROM scoring_private.enterprise_lost_values WHERE enterprise_id = former RETURNING last_values)
    INSERT INTO scoring_private.enterprise_lost_values AS l SELECT present, last_values FROM moved
    ON CONFLICT (enterprise_id) DO UPDATE SET last_values = excluded.last_values || l.last_values;
    UPDATE scoring_private.enterprise_corrections SET enterprise_id = present WHERE enterprise_id = former;
    UPDATE scoring_private.inspections i SET enterprise_id = present WHERE enterprise_id = former AND NOT EXISTS (
        SELECT FROM scoring_private.inspections
        WHERE enterprise_id = present AND (draw_id = i.draw_id OR coalesce(draw_id, i.draw_id) IS NULL AND inspected_on = i.inspected_on)
    );
    DELETE FROM scoring.recusals r WHERE enterprise_id = former
        AND EXISTS (SELECT FROM scoring.recusals WHERE (inspector_id, enterprise_id) = (r.inspector_id, present));
    UPDATE scoring.recusals SET enterprise_id = present WHERE enterprise_id = former;
    UPDATE scoring_private.model_labels l SET key = present
    WHERE key = former AND model_id = ANY (ARRAY(SELECT model_id FROM scoring_private.models WHERE subject = 'enterprise'))
        AND NOT EXISTS (SELECT FROM scoring_private.model_labels WHERE (model_id, key) = (l.model_id, present));
END $$;

CREATE OR REPLACE FUNCTION scoring_private.move_firm(former text, present text) RETURNS void
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    is_graded constant boolean := EXISTS (SELECT FROM scoring_private.enterprise_published WHERE enterprise_id = former)
        OR EXISTS (SELECT FROM scoring_private.overrides WHERE enterprise_id = former);
    moment timestamptz;
BEGIN
    DELETE FROM scoring_private.odd_keys WHERE enterprise_id = former;
    IF is_graded THEN
        PERFORM scoring_private.enterprise_settle();
    END IF;
    moment := clock_timestamp();
    IF is_graded THEN
        -- Now, so that the feed gives the last grade while the firm's override is still in place.
        INSERT INTO scoring_private.enterprise_withdrawals (first_revision, enterprise_id, deleted_at)
        SELECT first_revision, enterprise_id, moment FROM scoring_private.enterprise_rows WHERE is_announced AND enterprise_id = former
        ON CONFLICT DO NOTHING;
        PERFORM scoring_private.enterprise_settle();
        PERFORM scoring_private.move_results(former, present);
        PERFORM scoring_private.move_overrides(former, present);
    END IF;
    -- The originals stay for the results of a job that is under way, until they are pruned.
    INSERT INTO scoring_private.enterprise_archive (enterprise_id, {{ versioned }}, archived_at, is_deleted)
    SELECT present, {{ versioned }}, archived_at, is_deleted FROM scoring_private.enterprise_archive WHERE enterprise_id = former
    ON CONFLICT DO NOTHING;
    -- These lead `erase` back to the former key.
    INSERT INTO scoring_private.enterprise_key_changes (former_first_revision, former_key, enterprise_id, changed_at)
    SELECT max(first_revision), former, present, moment FROM scoring_private.enterprise_archive WHERE enterprise_id = former
    HAVING count(*) > 0 ON CONFLICT DO NOTHING;

    UPDATE scoring_private.former_keys SET enterprise_id = present WHERE enterprise_id = former;
    INSERT INTO scoring_private.former_keys (former_key, held_after, held_until, enterprise_id)
    SELECT former, coalesce(max(held_until), '-infinity'), moment, present FROM scoring_private.former_keys WHERE former_key = former;
    PERFORM scoring_private.move_registers(former, present);
    PERFORM scoring_private.rename_in_rules(former, present);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.follow_key() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- The statement archives this version only at its end, and as deleted.
    INSERT INTO scoring_private.enterprise_archive (enterprise_id, {{ versioned }}, archived_at, is_deleted)
    SELECT enterprise_id, {{ versioned }}, clock_timestamp(), false FROM (SELECT OLD.*) old_row
    WHERE revision + first_revision IS NOT NULL ON CONFLICT DO NOTHING;
    PERFORM scoring_private.move_firm(OLD.enterprise_id, NEW.enterprise_id);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER follow_key AFTER UPDATE ON scoring.enterprises
FOR EACH ROW WHEN (NEW.enterprise_id <> OLD.enterprise_id) EXECUTE FUNCTION scoring_private.follow_key();
