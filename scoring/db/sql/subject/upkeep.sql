-- A subject's part in policies and retention.

{% set records = "scoring." ~ tables.records.name %}
{% set archive = "scoring_private." ~ subject ~ "_archive" %}
{% set results = "scoring_private." ~ subject ~ "_results" %}

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_labels_since(model bigint)
RETURNS TABLE (changed bigint, fingerprint numeric) LANGUAGE sql STABLE {{ LINEAR }} BEGIN ATOMIC
    SELECT count(*) FILTER (WHERE l.label IS DISTINCT FROM {{ own.label_number("r." ~ tables.label) }}),
        sum(r.label_revision)
    FROM {{ records }} r
    LEFT JOIN scoring_private.model_labels l ON (l.model_id, l.key) = (model, r.{{ key }})
    WHERE r.{{ tables.label }} IS NOT NULL;
END;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_prune_results(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql {{ LINEAR }} AS $$
DECLARE
    deleted bigint;
BEGIN
    PERFORM scoring_private.{{ subject }}_settle();
    WITH old AS (
        SELECT r.{{ key }}, r.job_id, j.published_at IS NULL OR a.first_revision IS NOT NULL
            OR j.published_at < max(j.published_at) OVER (PARTITION BY r.{{ key }}) AS may_go
        FROM {{ results }} r
        JOIN scoring_private.jobs j USING (job_id)
        LEFT JOIN {{ archive }} a
            ON a.is_deleted AND a.first_revision = r.first_revision AND a.archived_at < cutoff
        WHERE coalesce(j.published_at, j.finished_at) < cutoff
    )
    DELETE FROM {{ results }} r USING old
    WHERE old.may_go AND (r.{{ key }}, r.job_id) = (old.{{ key }}, old.job_id);
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN deleted;
END $$;

-- Keeps the revisions that a result came from, that a label trains on, or that the gate compares on.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_prune_archive(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql {{ LINEAR }} AS $$
DECLARE
    deleted bigint;
BEGIN
    DELETE FROM {{ archive }} a
    WHERE a.archived_at < cutoff
        AND NOT EXISTS (
            SELECT FROM {{ results }} r
            WHERE r.first_revision = a.first_revision AND (r.revision = a.revision OR a.is_deleted)
        )
        AND NOT EXISTS (SELECT FROM scoring_private.{{ subject }}_since_labelled s WHERE s.revision = a.revision)
        AND NOT EXISTS (
            SELECT FROM scoring_private.model_labels l WHERE l.label_revision = a.label_revision AND l.is_held_out
        );
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN deleted;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_erase(given text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    erased constant text := {{ own.record_key("given") }};
BEGIN
    DELETE FROM {{ records }} WHERE {{ key }} = erased;
    PERFORM scoring_private.{{ subject }}_settle();
    DELETE FROM {{ archive }} WHERE {{ key }} = erased;
    PERFORM scoring_private.require(FOUND, 'There is no {{ subject }} %L, nor any history of one.', given);
    DELETE FROM {{ results }} WHERE {{ key }} = erased;
    DELETE FROM scoring_private.model_labels
    WHERE key = erased AND model_id = ANY (ARRAY(SELECT model_id FROM scoring_private.models WHERE subject = '{{ subject }}'));
    {{ own.erase("erased") }}
    DELETE FROM scoring_private.changes WHERE (subject, key) = ('{{ subject }}', erased);
    INSERT INTO scoring_private.changes (changed_at, subject, key, cause)
    VALUES (clock_timestamp(), '{{ subject }}', erased, 'erased');
    PERFORM scoring_private.notify_change('{{ subject }}');
END $$;
