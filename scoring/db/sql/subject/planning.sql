-- A score job's first step: pin the model, and cut the records that it takes into chunks.

{% set records = "scoring." ~ tables.records.name %}
{% macro add_chunks(source, keys) %}
        WITH chunks AS (
            SELECT position, min(key) AS first_key, max(key) AS last_key, {{ keys }} AS keys, count(*) AS size
            FROM (
                SELECT {{ key }} AS key, (row_number() OVER (ORDER BY {{ key }}) - 1) / chunk_rows AS position
                FROM {{ source }}
            ) numbered
            GROUP BY position
        ), added AS (
            INSERT INTO scoring_private.tasks (job_id, step, position, first_key, last_key, keys, planned_revision)
            SELECT job.job_id, 'chunk', position, first_key, last_key, keys,
                (SELECT last_value FROM scoring_private.revisions)
            FROM chunks
        )
        SELECT coalesce(sum(size), 0) INTO total FROM chunks;
{%- endmacro %}

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_plan(task bigint, try integer, chunk_rows integer)
RETURNS void LANGUAGE plpgsql {{ BULK }} AS $$
DECLARE
    job constant scoring_private.jobs := scoring_private.job_of(task);
    model constant bigint := coalesce(
        (job.options -> 'preview')::bigint,
        (SELECT live_model_id FROM scoring_private.subjects WHERE subject = job.subject)
    );
    total bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM {{ records }}) THEN
        PERFORM scoring_private.fail_attempt(
            task, try, 'The table {{ records }} is empty. Insert records, some with a label, and enqueue again.', true
        );
        RETURN;
    ELSIF model IS NULL THEN
        PERFORM scoring_private.finish_task(task, try);
        PERFORM scoring_private.add_task(job.job_id, 'train');
        RETURN;
    END IF;

    -- Current results all come from one model, so under another one every record is stale.
    IF job.options @> '{"all": true}' OR job.options ? 'preview'
        OR model IS DISTINCT FROM (SELECT model_id FROM scoring_private.{{ subject }}_shown LIMIT 1)
    THEN
{{ add_chunks(records, "NULL::text[]") }}
    ELSE
{{ add_chunks("scoring_private." ~ subject ~ "_stale", "array_agg(key)") }}
    END IF;

    PERFORM scoring_private.finish_task(task, try);
    UPDATE scoring_private.jobs SET model_id = model, rows_total = total WHERE job_id = job.job_id;
    IF total = 0 THEN
        PERFORM scoring_private.end_job(job.job_id, 'succeeded');
    END IF;
    PERFORM pg_notify('scoring_work', '');
END $$;
