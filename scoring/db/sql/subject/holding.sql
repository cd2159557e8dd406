-- A score job that waits for review: whether it must, what it would change, and its publication.
--
-- Its changes are in the feed's tables already, unseen. Deletions and policies go on meanwhile, so the
-- dispatcher keeps those changes up to date, and whoever finds them behind works out the rest.

-- What a job's terms would do to the records that it did not score, as when a budget's line moves.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_side_effects(job scoring_private.publications)
RETURNS TABLE (key text, job_id bigint, from_outcome text, to_outcome text) LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT * FROM scoring_private.{{ subject }}_moved_by_terms(job) moved
    WHERE (job).takes <> 'all' AND (job).terms_before <> (job).terms_after AND NOT EXISTS (
        SELECT FROM scoring_private.{{ subject }}_results own
        WHERE (own.generation, own.{{ key }}, own.job_id) = ((job).generation, moved.key, (job).job_id)
    );
END;

-- The end of a sentence that says why a job is held, or NULL if it is published at once.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_why_held(job scoring_private.publications) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    its_row constant scoring_private.jobs := scoring_private.locked_job(job.job_id);
    policy scoring.policies;
    moves bigint;
    allowed_among bigint;
BEGIN
    SELECT * INTO policy FROM scoring.policies WHERE subject = job.subject;
    IF its_row.options @> '{"hold": false}' OR its_row.rows_done = 0 AND NOT job.begins_generation THEN
        RETURN NULL;
    ELSIF its_row.options @> '{"hold": true}' THEN
        RETURN 'the job asked for that';
    ELSIF policy.hold_every_job THEN
        RETURN 'the policy holds every job';
    ELSIF policy.hold_above IS NULL THEN
        RETURN NULL;
    END IF;
    -- A record's first result moves nothing.
    moves := (SELECT count(from_job_id) FROM scoring_private.staged_changes(job.job_id))
        + (SELECT count(*) FROM scoring_private.{{ subject }}_side_effects(job));
    -- Results are counted only as far as it takes to allow these moves, so a small job stays quick.
    allowed_among := least(ceil(moves / greatest(policy.hold_above::numeric, 1e-15)), 1e18);
    IF (SELECT count(*) FROM (SELECT FROM scoring_private.{{ subject }}_rows WHERE is_announced LIMIT allowed_among) shown) < allowed_among THEN
        RETURN format('it moves %s of the records, which is more than the policy''s %s%%', moves, trim_scale(100 * policy.hold_above::numeric));
    END IF;
    RETURN NULL;
END $$;

-- Does a short piece of the work of bringing a held job up to date. The caller holds the subject's lock.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_refresh_held(held bigint) RETURNS void
LANGUAGE plpgsql SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    before constant jsonb := scoring_private.{{ subject }}_terms(NULL);
    after jsonb;
    job scoring_private.publications;
    chunk scoring_private.tasks;
BEGIN
    IF (scoring_private.locked_job(held)).review <> 'held' THEN
        RETURN;
    END IF;
    SELECT * INTO job FROM scoring_private.publications WHERE job_id = held;
    IF job.next_to_compare IS NOT NULL AND job.terms_before IS NOT DISTINCT FROM before THEN
        SELECT * INTO chunk FROM scoring_private.tasks
        WHERE job_id = held AND step IN ('chunk', 'compare') AND position >= job.next_to_compare ORDER BY position LIMIT 1;
        IF FOUND THEN
            PERFORM scoring_private.{{ subject }}_apply_terms(job, chunk, is_late => true);
            PERFORM scoring_private.{{ subject }}_restage_changes(job, chunk);
        END IF;
        UPDATE scoring_private.publications SET next_to_compare = chunk.position + 1 WHERE job_id = held;
    ELSIF scoring_private.{{ subject }}_catch_up(job) THEN
        after := scoring_private.{{ subject }}_terms(job);
        UPDATE scoring_private.publications SET terms_before = before, terms_after = after, next_to_compare = 0
        WHERE job_id = held AND (terms_before, terms_after) IS DISTINCT FROM (before, after);
    END IF;
END $$;

-- Takes the subject's lock and does all of that work. Returns the moment as of which it is done.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_bring_up_to_date(held bigint) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz;
BEGIN
    LOOP
        moment := scoring_private.{{ subject }}_settle_some();
        CONTINUE WHEN moment IS NULL;
        EXIT WHEN NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_jobs_behind WHERE job_id = held);
        PERFORM scoring_private.{{ subject }}_refresh_held(held);
    END LOOP;
    RETURN moment;
END $$;

-- A job's changes as they would be now, for a reader who cannot wait for `refresh_held`.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_fresh_changes(job scoring_private.publications)
RETURNS TABLE (key text, from_job_id bigint, from_outcome text, to_outcome text, cause text, detail text)
LANGUAGE plpgsql STABLE {{ plan_each_call }} SET enable_nestloop = off AS $$
#variable_conflict use_column
DECLARE
    chunk scoring_private.tasks;
BEGIN
    FOR chunk IN SELECT * FROM scoring_private.tasks WHERE job_id = job.job_id AND step IN ('chunk', 'compare') LOOP
        RETURN QUERY
        SELECT key, from_job_id, from_outcome, to_outcome, cause, detail
        FROM scoring_private.{{ subject }}_moves(job, chunk)
        WHERE job_id IS NOT NULL
            AND first_revision NOT IN (
                SELECT first_revision FROM scoring_private.{{ subject }}_archive
                WHERE is_deleted AND scoring_private.in_chunk({{ key }}, chunk)
            );
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring.{{ subject }}_changes_held_by(held_job_id bigint)
RETURNS TABLE (record_id text, from_outcome text, to_outcome text, cause text, detail text, from_job_id bigint, to_job_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_custom_plan SET jit = off SET work_mem = '128MB' AS $$
#variable_conflict use_column
DECLARE
    job scoring_private.publications := (
        SELECT publication FROM scoring_private.held_jobs WHERE (subject, job_id) = ('{{ subject }}', held_job_id)
    );
    -- These no longer show, although the feed has yet to hear of it.
    deleted constant text[] := ARRAY(SELECT {{ key }} FROM scoring_private.{{ subject }}_withdrawals);
BEGIN
    IF job.job_id IS NULL THEN
        RETURN;
    ELSIF deleted <> '{}' OR EXISTS (SELECT FROM scoring_private.{{ subject }}_jobs_behind WHERE job_id = job.job_id) THEN
        job.terms_before := scoring_private.{{ subject }}_terms(NULL);
        job.terms_after := scoring_private.{{ subject }}_terms(job);
        RETURN QUERY
        SELECT key, from_outcome, to_outcome, cause, detail, from_job_id, job.job_id
        FROM scoring_private.{{ subject }}_fresh_changes(job);
    ELSE
        RETURN QUERY
        SELECT key, from_outcome, to_outcome, cause, detail, from_job_id, job_id
        FROM scoring_private.staged_changes(job.job_id);
    END IF;
    RETURN QUERY
    SELECT key, from_outcome, to_outcome, 'policy', job.terms_after ->> 'policy', job_id, job_id
    FROM scoring_private.{{ subject }}_side_effects(job) WHERE key <> ALL (deleted);
    -- Batches of first results have no rows in the feed's tables.
    IF EXISTS (SELECT FROM scoring_private.change_batches WHERE job_id = job.job_id AND changed_at IS NULL AND generation IS NOT NULL) THEN
        RETURN QUERY
        SELECT {{ key }}, NULL, outcome, 'new', NULL, NULL::bigint, job_id
        FROM scoring_private.{{ subject }}_outcomes(job.terms_after) r
        WHERE generation = job.generation AND feed_position IS NOT NULL AND outcome IS NOT NULL
            AND NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_archive a WHERE a.is_deleted AND a.first_revision = r.first_revision);
    END IF;
END $$;

COMMENT ON FUNCTION scoring.{{ subject }}_changes_held_by IS 'One job''s part of the view held_changes, which adds the scores.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.{{ subject }}_changes_held_by');
CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring.{{ subject }}_changes_held_by');

-- The caller has checked that the job is held, and holds the subject's locks.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_publish_held(held bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := scoring_private.{{ subject }}_bring_up_to_date(held);
    job scoring_private.publications;
BEGIN
    SELECT * INTO job FROM scoring_private.publications WHERE job_id = held;
    IF job.may_lack_marks THEN
        PERFORM scoring_private.{{ subject }}_mark_replaced(job, chunk)
        FROM scoring_private.tasks chunk WHERE job_id = held AND step IN ('chunk', 'compare');
    END IF;
    -- If a later job took over this one's entry, it has judged those records against the older results.
    IF NOT EXISTS (SELECT FROM scoring_private.changed_keys WHERE job_id = held) THEN
        PERFORM scoring_private.note_changed(job.subject, job.keys);
    END IF;
    UPDATE scoring_private.jobs SET review = 'published' WHERE job_id = held;
    PERFORM scoring_private.switch_on(job, moment);
    PERFORM scoring_private.{{ subject }}_adopt_terms(job, moment);
END $$;
