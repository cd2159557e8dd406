-- Review before publication: holding a score job, seeing what it would change, and publishing it.

-- Ends a job without showing its results. It keeps its chunks, to compare or discard them later.
CREATE OR REPLACE FUNCTION scoring_private.hold(job scoring_private.publications, why text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE scoring_private.jobs SET state = 'succeeded', review = 'held', finished_at = clock_timestamp()
    WHERE job_id = job.job_id;
    PERFORM scoring_private.add_note(job.job_id, format('It was held for review, since %s.', why));
    PERFORM scoring_private.audit('hold', job.subject, jsonb_build_object('job_id', job.job_id, 'reason', why));
END $$;

-- A held job was compared with results that this one has just replaced, and may hold older values.
CREATE OR REPLACE FUNCTION scoring_private.overtake_held_jobs(job scoring_private.publications) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    overtaken bigint;
BEGIN
    FOR overtaken IN
        UPDATE scoring_private.jobs SET review = 'overtaken', has_leftovers = true
        WHERE job_id = ANY (ARRAY(SELECT job_id FROM scoring_private.held_jobs WHERE subject = job.subject)) AND review = 'held'
        RETURNING job_id
    LOOP
        PERFORM scoring_private.add_note(overtaken, format('Job %s overtook it.', job.job_id));
        PERFORM scoring_private.add_note(job.job_id, format('It overtook job %s, which was held for review.', overtaken));
        PERFORM scoring_private.audit('overtake', job.subject, jsonb_build_object('job_id', overtaken, 'by_job_id', job.job_id));
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring.publish(job_id bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    job scoring_private.jobs;
BEGIN
    -- In the order in which a worker takes them.
    PERFORM scoring_private.take_lock(subject || ' outcomes') FROM scoring_private.jobs j WHERE j.job_id = $1;
    job := scoring_private.locked_job(job_id);
    PERFORM scoring_private.require(
        job.kind = 'score' AND NOT job.options ? 'preview', 'Job %s is a %s, which has nothing to publish.',
        job_id::text, CASE job.kind WHEN 'score' THEN 'preview' ELSE job.kind || ' job' END
    );
    PERFORM scoring_private.require(job.state = 'succeeded', 'Job %s is %s. Only a held job can be published.', job_id::text, job.state);
    PERFORM scoring_private.require(
        job.review IS DISTINCT FROM 'overtaken', 'Job %s was overtaken by a later publication. Enqueue a new score job.', job_id::text
    );
    IF job.review IS DISTINCT FROM 'held' THEN
        RETURN false;
    END IF;

    -- A job that has planned builds on the results that show now. This lock keeps others from planning.
    PERFORM scoring_private.take_lock(job.subject || ' erasure');
    PERFORM scoring_private.require(
        count(*) = 0, 'Job %s is scoring the same records. Cancel it or wait for it, then publish.', min(p.job_id)::text
    ) FROM scoring_private.publications p JOIN scoring_private.jobs j USING (job_id)
    WHERE p.subject = job.subject AND p.published_at IS NULL AND j.state = 'running';
    PERFORM scoring_private.audit('publish', job.subject, jsonb_build_object('job_id', job_id));
    EXECUTE format('SELECT scoring_private.%I($1)', job.subject || '_publish_held') USING job_id;
    RETURN true;
END $$;

COMMENT ON FUNCTION scoring.publish IS
'Shows the results of a held job, from the commit on. Returns false if they already show, or if it found nothing to score.';

{# The score of a changed record's result. The last two arguments are SQL. #}
{% macro score(tables, generation, job_id) -%}
(
        SELECT r.{{ tables.summary[0] }} FROM {{ tables.results.fullname }} r
        WHERE (r.generation, r.{{ tables.key }}, r.job_id) = ({{ generation }}, c.record_id, {{ job_id }})
    )
{%- endmacro %}
-- The scores are subqueries, so that a count does not pay for them.
CREATE OR REPLACE VIEW scoring.held_changes AS
{% for subject, tables in tables_of.items() %}
SELECT h.job_id, '{{ subject }}'::text AS subject, c.record_id, c.from_outcome, c.to_outcome,
    {{ score(tables, "live.generation", "c.from_job_id") }} AS from_score,
    {{ score(tables, "CASE WHEN c.to_job_id = h.job_id THEN h.generation ELSE live.generation END", "c.to_job_id") }} AS to_score,
    c.cause, c.detail
FROM scoring_private.held_jobs h
LEFT JOIN scoring_private.generations live ON live.subject = h.subject AND live.live_until = 'infinity',
    scoring.{{ subject }}_changes_held_by(h.job_id) c
WHERE h.subject = '{{ subject }}'
{{ ";" if loop.last else "UNION ALL" }}
{% endfor %}

CALL scoring_private.describe('held_changes', 'Each grade or flag that would move if a held job were published now.', $${
    "record_id": "The record's key.",
    "from_outcome": "The grade or flag that shows. NULL if none.",
    "to_outcome": "The one that would show. NULL if not rated.",
    "from_score": "The score or probability that shows.",
    "to_score": "The one that would show.",
    "cause": "As in scoring.changes: new, data, model, data and model, time or policy.",
    "detail": "Which policy."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.publish');
