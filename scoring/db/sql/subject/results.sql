-- What every subject's public views are made of: the results that apply now, and all of them.
{% from "db/sql/packed_reals.sql" import real_at %}
{% from "db/sql/contexts.sql" import owed %}

-- Every stored row. Those that are announced are the results that the change feed takes for current.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_rows AS
SELECT r.*,
    r.generation = (SELECT generation FROM scoring_private.generations WHERE subject = '{{ subject }}' AND live_until = 'infinity')
    AND r.deleted_at IS NULL
    AND ((SELECT job_ids FROM scoring_private.hidden_jobs WHERE subject = '{{ subject }}') @> r.job_id) IS NOT TRUE
    AND (r.replaced_by IS NULL OR (SELECT job_ids FROM scoring_private.hidden_jobs WHERE subject = '{{ subject }}') @> r.replaced_by)
    AS is_announced
FROM scoring_private.{{ subject }}_results r;

-- The results that users see: the announced ones, less those of records that were just deleted.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_current AS
SELECT r.*,
    (SELECT is_model_new FROM scoring_private.freshness WHERE subject = '{{ subject }}')
    OR ((SELECT aged_job_ids FROM scoring_private.freshness WHERE subject = '{{ subject }}') @> r.job_id) IS TRUE
    AS is_outdated
FROM scoring_private.{{ subject }}_rows r
WHERE r.is_announced AND ((
    SELECT range_agg(int8range(first_revision, first_revision, '[]')) FROM scoring_private.{{ subject }}_withdrawals
) @> r.first_revision) IS NOT TRUE;

CREATE OR REPLACE VIEW scoring_private.{{ subject }}_stale AS
SELECT f.{{ key }} FROM scoring_private.{{ subject }}_facts f
WHERE f.is_current AND NOT EXISTS (
    SELECT FROM scoring_private.{{ subject }}_current c
    WHERE (c.{{ key }}, c.revision) = (f.{{ key }}, f.revision) AND (f.context - c.context IN (0, {{ owed }})) IS TRUE AND NOT c.is_outdated
);

-- Subqueries and not joins: a query then pays only for the rows and columns that it returns.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_shown AS
SELECT c.*,
    (SELECT shown_model_id FROM scoring_private.freshness WHERE subject = '{{ subject }}') AS model_id,
    (SELECT published_at FROM scoring_private.jobs j WHERE j.job_id = c.job_id) AS scored_at,
    c.is_outdated OR (
        SELECT (f.revision = c.revision AND f.context - c.context IN (0, {{ owed }})) IS NOT TRUE
        FROM scoring_private.{{ subject }}_facts f WHERE f.is_current AND f.{{ key }} = c.{{ key }}
    ) IS NOT FALSE AS is_stale
FROM scoring_private.{{ subject }}_current c;

-- Every stored row, with its job and the values that it came from.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_traced AS
SELECT r.*, j.model_id, j.as_of, j.published_at AS scored_at,
    (
        SELECT min(a.archived_at) FROM scoring_private.{{ subject }}_archive a
        WHERE a.is_deleted AND (a.first_revision, a.{{ key }}) = (r.first_revision, r.{{ key }})
    ) AS record_deleted_at,
    (
        SELECT to_jsonb(v)
            - ARRAY[{{ (["is_current", key, "revision", "first_revision", "label_revision", "written_at"] + tables.unversioned) | literals }}]
            || coalesce(r.derived::jsonb, '{}')
        FROM scoring_private.{{ subject }}_versions v
        WHERE v.{{ key }} = r.{{ key }} AND v.revision = r.revision AND v.written_at IS NOT NULL
        LIMIT 1
    ) AS inputs
{% if "name" in tables.versioned %}
    -- Five times as quick as taking it out of `inputs`.
    , (
        SELECT v.name FROM scoring_private.{{ subject }}_versions v
        WHERE v.{{ key }} = r.{{ key }} AND v.revision = r.revision AND v.written_at IS NOT NULL LIMIT 1
    ) AS name
{% endif %}
FROM scoring_private.{{ subject }}_rows r LEFT JOIN scoring_private.jobs j USING (job_id);

-- Every published result, once. Naming the generations lets a search for a key use the index.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_published AS
SELECT * FROM scoring_private.{{ subject }}_traced
WHERE generation = ANY (ARRAY(SELECT generation FROM scoring_private.unpruned_generations WHERE subject = '{{ subject }}'))
    AND scored_at IS NOT NULL
    -- A copy stands in for its original once that has been pruned.
    AND (copied_from IS NULL OR copied_from <> ALL (ARRAY(SELECT generation FROM scoring_private.unpruned_generations)));

-- The deletions that are yet to be settled. Naming an edition settles all that have committed, so
-- these count from after the latest one, which would otherwise lose a record that it showed.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_unheard AS
SELECT first_revision, {{ key }},
    greatest(deleted_at, (SELECT max(named_at) + interval '1 microsecond' FROM scoring_private.editions)) AS deleted_at
FROM scoring_private.{{ subject }}_withdrawals;

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_unheard_deletions(moment timestamptz) RETURNS int8multirange
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (
    SELECT range_agg(int8range(first_revision, first_revision, '[]')) FROM scoring_private.{{ subject }}_unheard
    WHERE deleted_at <= moment
);

-- The results that applied at a moment. Plain SQL, so that a caller's WHERE clause reaches the index.
-- It reads with the caller's rights, which is why readers are given the rights below.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_shown_at(moment timestamptz)
RETURNS SETOF scoring_private.{{ subject }}_traced LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM scoring_private.{{ subject }}_traced r
    WHERE (SELECT scoring.require_history('{{ subject }}', moment))
        AND r.generation = (SELECT scoring_private.generation_at('{{ subject }}', moment))
        AND ((SELECT scoring_private.hidden_jobs_at('{{ subject }}', moment)) @> r.job_id) IS NOT TRUE
        AND (r.replaced_by IS NULL OR (SELECT scoring_private.hidden_jobs_at('{{ subject }}', moment)) @> r.replaced_by)
        AND (r.deleted_at IS NULL OR r.deleted_at > moment)
        AND ((SELECT scoring_private.{{ subject }}_unheard_deletions(moment)) @> r.first_revision) IS NOT TRUE;
END;

CALL scoring_private.allow('reader', 'SELECT ON scoring_private.{{ subject }}_traced');
CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring_private.{{ subject }}_shown_at, scoring_private.{{ subject }}_unheard_deletions');

CREATE OR REPLACE VIEW scoring.{{ subject }}_reasons AS
SELECT c.{{ key }}, f.feature,
    CASE
        WHEN starts_with(f.feature, 'extra.') THEN r.inputs -> 'extra' ->> substr(f.feature, 7)
        ELSE coalesce(r.inputs ->> f.feature, o.value_if_absent)
    END AS value,
    r.inputs ->> l.unit_column AS unit,
    {{ real_at("c.contributions", "f.position::integer") }} AS contribution,
    coalesce(l.english, o.english, substr(f.feature, strpos(f.feature, '.') + 1)) AS label,
    coalesce(l.chinese, o.chinese, substr(f.feature, strpos(f.feature, '.') + 1)) AS label_zh,
    j.model_id, c.job_id
FROM scoring_private.{{ subject }}_current c
JOIN scoring_private.jobs j USING (job_id)
JOIN scoring_private.models m USING (model_id)
CROSS JOIN LATERAL (
    SELECT (
        SELECT to_jsonb(v) || coalesce(c.derived::jsonb, '{}') FROM scoring_private.{{ subject }}_versions v
        WHERE (v.{{ key }}, v.revision) = (c.{{ key }}, c.revision) LIMIT 1
    ) AS inputs
    OFFSET 0  -- builds the inputs once for all of a record's rows
) r
CROSS JOIN unnest('baseline'::text || m.inputs || 'correction'::text) WITH ORDINALITY AS f (feature, position)
LEFT JOIN (VALUES
    ('baseline', 'Baseline', '基准值', NULL),
{% for field in tables.fields if field.labels %}
    ({{ (field.name, field.labels[0], field.labels[1], field.unit_column) | literals }}),
{% endfor %}
    ('correction', 'Correction', '修正值', NULL)
) AS l (feature, english, chinese, unit_column) USING (feature)
LEFT JOIN scoring_private.{{ subject }}_other_inputs o USING (feature)
WHERE c.contributions IS NOT NULL
    -- An input from outside the record, which this one lacks and which moved nothing, is no reason.
    AND (o.feature IS NULL OR r.inputs ? f.feature OR {{ real_at("c.contributions", "f.position::integer") }} <> 0);

CALL scoring_private.describe('{{ subject }}_reasons', 'Why each current result is what it is. A record''s rows add up to its {{ tables.explained }}.', $${
    "feature": "The record's column, extra.<key>, {{ 'events.<kind>, ' if tables.fields | selectattr('event_kind') | list }}baseline or correction.",
    "value": "The value that was scored. NULL if it was missing.",
    "unit": "The value's unit, where the record gives one.",
    "contribution": "How far it moved the {{ tables.explained }}.",
    "label": "The feature's name in English.",
    "label_zh": "The feature's name in Chinese."
}$$);

-- Each label beside the last result published before it, by a model that did not know it. A month
-- counts only if none of it was pruned.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_hindsight AS
SELECT *
FROM (
    SELECT DISTINCT ON (w.{{ key }}, w.labelled_on, w.known_from)
        w.{{ key }}, w.label, w.labelled_on, p.model_id, p.job_id, p.scored_at, {{ tables.summary | join(", ") }},
        date_trunc('month', timezone((SELECT time_zone FROM scoring.settings), w.known_from))::date AS month
    FROM scoring_private.{{ subject }}_written_labels w
    JOIN scoring_private.{{ subject }}_published p ON p.{{ key }} = w.{{ key }} AND p.scored_at < w.known_from
    ORDER BY w.{{ key }}, w.labelled_on, w.known_from, p.scored_at DESC
) h
WHERE month >= (
    SELECT timezone(time_zone, history_from) FROM scoring_private.subjects, scoring.settings WHERE subject = '{{ subject }}'
) AND NOT EXISTS (
    SELECT FROM scoring_private.model_labels l
    WHERE (l.model_id, l.key, l.label) = (h.model_id, h.{{ key }}, h.label{{ tables.label_as_number }})
        AND (l.labelled_on <> h.labelled_on) IS NOT TRUE
);
