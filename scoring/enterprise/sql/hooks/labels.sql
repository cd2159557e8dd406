-- A firm has many labels: its assessments.
{% from "enterprise/sql/macros/events.sql" import has_any_event, is_in_force %}
{% set inputs = tables.features %}

-- The assessments that train. A label that came on a firm's row goes with that row, unless it is
-- dated and the firm comes back with a label, as when the whole table is loaded anew each quarter.
CREATE OR REPLACE VIEW scoring_private.enterprise_assessed AS
SELECT *, coalesce(assessed_on, timezone((SELECT time_zone FROM scoring.settings), written_at)::date) AS day
FROM (
    SELECT enterprise_id, assessed_on, assessed_score, is_from_record, label_revision, written_at, {{ inputs | join(", ") }}
    FROM scoring.enterprise_assessments a
    WHERE NOT is_from_record OR (
        SELECT a.label_revision >= e.first_revision
            OR e.assessed_score IS NOT NULL AND (a.assessed_on IS NOT NULL OR e.assessed_on IS NULL)
            -- A change of key makes a new row of the same firm.
            OR EXISTS (SELECT FROM scoring_private.former_keys k WHERE k.enterprise_id = a.enterprise_id)
        FROM scoring.enterprises e WHERE e.enterprise_id = a.enterprise_id
    )
    UNION ALL
    -- The labels that were written while the triggers were disabled.
    SELECT enterprise_id, assessed_on, assessed_score, true, label_revision, written_at{{ ", NULL" * inputs | length }}
    FROM scoring.enterprises e
    WHERE assessed_score + label_revision IS NOT NULL AND (
        SELECT true FROM scoring.enterprise_assessments a
        WHERE a.enterprise_id = e.enterprise_id AND a.assessed_on IS NOT DISTINCT FROM e.assessed_on
    ) IS NULL
) assessed;

-- `facts` sums up what a later write can change of an assessment's facts: its own inputs, the events
-- of its day, and corrections of its firm.
CREATE OR REPLACE VIEW scoring_private.enterprise_assessed_facts AS
SELECT *,
    CASE WHEN num_nonnulls({{ inputs | join(", ") }}) > 0 THEN hash_record_extended(ROW({{ inputs | join(", ") }}), 0) >> 24 ELSE 0 END
    + CASE WHEN {{ has_any_event }} THEN (
        SELECT coalesce(sum(hash_record_extended(ROW(kind, occurred_on, amount), 0) >> 24), 0)::bigint
        FROM scoring_private.event_spans WHERE enterprise_id = a.enterprise_id AND {{ is_in_force("a.day") }}
    ) ELSE 0 END
    + CASE WHEN (SELECT EXISTS (SELECT FROM scoring_private.enterprise_corrections)) THEN (
        SELECT coalesce(sum(revision), 0)::bigint FROM scoring_private.enterprise_corrections WHERE enterprise_id = a.enterprise_id
    ) ELSE 0 END AS facts
FROM scoring_private.enterprise_assessed a;

CREATE OR REPLACE VIEW scoring_private.enterprise_labels AS
SELECT enterprise_id AS key, assessed_score AS label, assessed_on AS labelled_on, label_revision, facts
FROM scoring_private.enterprise_assessed_facts;

-- An assessment that was loaded late says nothing of the results published after its day.
CREATE OR REPLACE VIEW scoring_private.enterprise_written_labels AS
SELECT enterprise_id, assessed_score AS label, assessed_on AS labelled_on,
    least(written_at, CASE WHEN NOT is_from_record THEN
        timezone((SELECT time_zone FROM scoring.settings), assessed_on + time '23:59:59')
    END) AS known_from
FROM scoring.enterprise_assessments;

-- The revisions since a firm's earliest label was written, or since its earliest assessment's day.
CREATE OR REPLACE VIEW scoring_private.enterprise_since_labelled AS
SELECT v.revision FROM scoring_private.enterprise_archive v JOIN scoring.enterprises e USING (enterprise_id)
WHERE v.revision >= e.label_revision AND e.assessed_score IS NOT NULL
UNION ALL
SELECT v.revision FROM scoring_private.enterprise_archive v JOIN scoring.enterprise_assessments a USING (enterprise_id)
LEFT JOIN scoring.enterprises e USING (enterprise_id)
WHERE CASE
    WHEN a.is_from_record THEN v.revision >= a.label_revision AND e.enterprise_id IS NOT NULL
    ELSE v.archived_at >= a.assessed_on - 1
END;
