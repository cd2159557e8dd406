-- What training reads, to pair each assessment with the facts of its date, and what it made of them.
{% from "enterprise/sql/macros/capital.sql" import currency_and_rate %}
{% from "enterprise/sql/macros/events.sql" import blank_counts, has_any_event, is_in_force, kept_registers, packed_events %}
{% set inputs = tables.features | reject("eq", "capital_currency") | list %}
{% macro events_on(firm, day, registers) -%}
CASE WHEN {{ has_any_event }} THEN (
        SELECT {{ packed_events(registers) }}
        FROM scoring_private.event_spans WHERE enterprise_id = {{ firm }} AND {{ is_in_force(day) }}
    ) END
{%- endmacro %}

-- A count that the assessment states is taken as it is, so its register is left out.
CREATE OR REPLACE VIEW scoring_private.assessments_to_pair AS
SELECT a.enterprise_id, a.assessed_on, a.assessed_score, a.is_from_record, a.label_revision, a.day, a.facts,
    {{ inputs | of("a") }},
    {{ currency_and_rate("a") }},
    {{ events_on("a.enterprise_id", "a.day", kept_registers ~ " & " ~ blank_counts("a", tables)) }} AS events
FROM scoring_private.enterprise_assessed_facts a;

-- Each revision of the assessed firms, with the days on which it stood and the events of its first.
CREATE OR REPLACE VIEW scoring_private.revisions_to_pair AS
SELECT v.enterprise_id, v.revision, v.written_on, v.replaced_on,
    (SELECT EXISTS (SELECT FROM scoring_private.enterprise_corrections)) AND (
        SELECT true FROM scoring_private.enterprise_corrections c WHERE (c.enterprise_id, c.revision) = (v.enterprise_id, v.revision)
    ) IS TRUE AS is_correction,
    {{ inputs | of("v") }},
    {{ currency_and_rate("v") }},
    {{ events_on("v.enterprise_id", "v.written_on", "0") }} AS events
FROM (
    SELECT *, timezone((SELECT time_zone FROM scoring.settings), written_at)::date AS written_on,
        timezone((SELECT time_zone FROM scoring.settings), archived_at)::date AS replaced_on
    FROM (
        SELECT enterprise_id, revision, written_at, NULL AS archived_at, assessed_score, {{ tables.features | join(", ") }}
        FROM scoring.enterprises
        UNION ALL
        SELECT enterprise_id, revision, written_at, archived_at, assessed_score, {{ tables.features | join(", ") }}
        FROM scoring_private.enterprise_archive
    ) versions
) v
WHERE v.revision IS NOT NULL AND v.written_on IS NOT NULL AND (v.assessed_score IS NOT NULL OR (
    SELECT true FROM scoring.enterprise_assessments a WHERE a.enterprise_id = v.enterprise_id LIMIT 1
));

CREATE OR REPLACE VIEW scoring.enterprise_training_rows AS
SELECT l.model_id, l.key AS enterprise_id, l.labelled_on AS assessed_on, l.label AS assessed_score,
    l.inputs::jsonb AS inputs, l.has_dated_facts, coalesce(l.weight, 1) AS weight, l.is_held_out, l.twin_prediction
FROM scoring_private.model_labels l JOIN scoring_private.models m USING (model_id)
WHERE m.subject = 'enterprise';

CALL scoring_private.describe('enterprise_training_rows', 'Each assessment as each model saw it.', $${
    "assessed_on": "The date of the assessment. NULL for an undated label.",
    "assessed_score": "Its score at the time of training.",
    "inputs": "The values that it was paired with, and the number of events in force. NULL for a model from before schema revision 0011.",
    "has_dated_facts": "False if nothing was known of its date, so that it was paired with a later record.",
    "weight": "How much it counted, from 0 to 1. 0 if too few of its inputs were known.",
    "is_held_out": "Whether the model's twin was kept from it.",
    "twin_prediction": "What the twin predicted for it, if it was held out."
}$$);
