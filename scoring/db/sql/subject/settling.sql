-- Telling the change feed of what needs no job: deletions, and policies that move a few records.

-- A job that is under way has worked out its changes from the outcomes as they were. This makes it
-- work these out again before it is published.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_note_regraded(keys text[]) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    INSERT INTO scoring_private.regraded_keys (subject, keys) VALUES ('{{ subject }}', keys);
END;

-- Some records' announced outcomes, by key.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_outcomes_of(keys text[]) RETURNS jsonb
LANGUAGE plpgsql STABLE {{ plan_each_call }} AS $$
DECLARE
    terms constant jsonb := scoring_private.{{ subject }}_terms(NULL);
BEGIN
    RETURN (
        SELECT jsonb_object_agg({{ key }}, outcome) FROM scoring_private.{{ subject }}_outcomes(terms)
        WHERE is_announced AND {{ key }} COLLATE "C" = ANY (keys)
    );
END $$;

-- Reports what a policy did to some records, given what `outcomes_of` returned before it.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_announce(policy text, keys text[], before jsonb)
RETURNS void LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    terms constant jsonb := scoring_private.{{ subject }}_terms(NULL);
    batch constant bigint := scoring_private.open_batch('{{ subject }}');
BEGIN
    INSERT INTO scoring_private.changes (batch_id, position, key, from_job_id, job_id, from_outcome, to_outcome, cause, detail)
    SELECT batch, row_number() OVER () - 1, {{ key }}, job_id, job_id, before ->> {{ key }}, outcome, 'policy', policy
    FROM scoring_private.{{ subject }}_outcomes(terms)
    WHERE is_announced AND {{ key }} COLLATE "C" = ANY (keys) AND outcome IS DISTINCT FROM before ->> {{ key }};
    PERFORM scoring_private.close_batch(batch);
    PERFORM scoring_private.{{ subject }}_note_regraded(keys);
END $$;

-- Withdraws the results of up to `at_most` deleted records, and returns how many it took.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_withdraw(at_most integer) RETURNS integer
LANGUAGE plpgsql {{ plan_each_call }} SET enable_nestloop = off AS $$
DECLARE
    heard scoring_private.{{ subject }}_unheard[] := ARRAY(
        SELECT w FROM scoring_private.{{ subject }}_unheard w ORDER BY first_revision LIMIT at_most
    );
    keys text[];
    records bigint[];
    generations integer[];
    terms jsonb;
    batch bigint;
BEGIN
    IF cardinality(heard) = 0 THEN
        RETURN 0;
    END IF;
    SELECT array_agg({{ key }}), array_agg(first_revision) INTO keys, records FROM unnest(heard);
    terms := scoring_private.{{ subject }}_terms(NULL);
    batch := scoring_private.open_batch('{{ subject }}');
    INSERT INTO scoring_private.changes (batch_id, position, key, from_job_id, from_outcome, cause)
    SELECT batch, row_number() OVER () - 1, {{ key }}, job_id, outcome, 'deleted'
    FROM scoring_private.{{ subject }}_outcomes(terms)
    WHERE is_announced AND {{ key }} COLLATE "C" = ANY (keys) AND first_revision = ANY (records) AND outcome IS NOT NULL;
    PERFORM scoring_private.close_batch(batch);

    generations := ARRAY(
        SELECT generation FROM scoring_private.generations
        WHERE subject = '{{ subject }}' AND live_until > (SELECT min(deleted_at) FROM unnest(heard))
    );
    UPDATE scoring_private.{{ subject }}_results r SET deleted_at = w.deleted_at
    FROM unnest(heard) w
    WHERE r.generation = ANY (generations) AND r.{{ key }} = ANY (keys) AND r.first_revision = w.first_revision;
    DELETE FROM scoring_private.{{ subject }}_withdrawals WHERE first_revision = ANY (records);
    PERFORM scoring_private.{{ subject }}_note_regraded(keys);
    RETURN cardinality(heard);
END $$;

-- The held jobs whose changes do not yet allow for everything that the feed has heard of.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_jobs_behind AS
SELECT job_id FROM scoring_private.held_jobs h
WHERE subject = '{{ subject }}' AND (
    (publication).next_to_compare IS NOT NULL
    OR (publication).terms_before IS DISTINCT FROM scoring_private.{{ subject }}_terms(NULL)
    OR EXISTS (SELECT FROM scoring_private.regraded_keys r WHERE r.subject = h.subject AND entry_id > h.regraded_through)
);

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_is_unsettled() RETURNS boolean
LANGUAGE sql
RETURN EXISTS (SELECT FROM scoring_private.{{ subject }}_withdrawals) OR scoring_private.{{ subject }}_is_policy_due()
    OR EXISTS (SELECT FROM scoring_private.{{ subject }}_jobs_behind);

-- Takes the subject's lock and does a short piece of the work. If the feed is then up to date, it
-- returns the moment as of which it is.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_settle_some() RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    piece constant integer := 5000;
    withdrawn integer;
    moment timestamptz;
BEGIN
    PERFORM scoring_private.take_lock('{{ subject }} outcomes');
    withdrawn := scoring_private.{{ subject }}_withdraw(piece);
    IF withdrawn < piece OR NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_withdrawals) THEN
        moment := clock_timestamp();
        PERFORM scoring_private.{{ subject }}_settle_policy(moment, withdrawn > 0);
    END IF;
    RETURN moment;
END $$;

-- Takes the subject's lock and brings the feed up to date, so that what follows gets its own cause.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_settle() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WHILE scoring_private.{{ subject }}_settle_some() IS NULL LOOP
    END LOOP;
END $$;

-- The first results of a job are in the feed without being copied there.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_first_changes AS
SELECT b.batch_id, r.feed_position AS position, b.first_change_id + r.feed_position AS change_id, b.changed_at,
    '{{ subject }}'::text AS subject, r.{{ key }} AS key, NULL::text AS from_outcome, r.outcome AS to_outcome,
    'new'::text AS cause, NULL::text AS detail, NULL::bigint AS from_job_id, b.job_id
FROM scoring_private.change_batches b
JOIN scoring_private.{{ subject }}_published_outcomes r
    -- Written so that it cannot be hashed, which would try each result on each of its job's batches.
    ON r.generation = ANY (ARRAY[b.generation]) AND r.{{ key }} BETWEEN b.first_key AND b.last_key AND r.job_id - b.job_id = 0
WHERE b.subject = '{{ subject }}' AND b.generation IS NOT NULL AND b.first_change_id IS NOT NULL
    AND r.feed_position IS NOT NULL AND r.has_outcome;
