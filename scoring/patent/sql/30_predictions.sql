-- Predictions: now, in the past, and in hindsight.

{% from "db/sql/subject/macros.sql" import applied_at with context %}
{% set predicted = {
    "title": "The patent's title.",
    "probability": "The calibrated probability that it emerges.",
    "is_emerging": "Whether the decision rule flags it.",
} %}

CREATE OR REPLACE VIEW scoring.patent_predictions AS
SELECT c.patent_id, (SELECT title FROM scoring.patents p WHERE p.patent_id = c.patent_id) AS title,
    c.probability, {{ own.is_emerging("c") }} AS is_emerging,
    c.warnings, c.is_stale, c.revision, c.model_id, c.job_id, c.scored_at
FROM scoring_private.patent_shown c;

{{ describe("patent_predictions", "Each scored patent's current prediction.", predicted) }}

{% macro flagged_at(result, moment) -%}
    (
        SELECT {{ own.is_over(result, "k.threshold", "k.last_patent_id") }} FROM scoring.patent_cutoffs k
        WHERE {{ moment }} < k.valid_until ORDER BY k.valid_until LIMIT 1
    )
{%- endmacro %}

CREATE OR REPLACE VIEW scoring.patent_prediction_history AS
SELECT p.patent_id, p.inputs ->> 'title' AS title, p.probability, {{ flagged_at("p", "p.scored_at") }} AS is_emerging,
    p.warnings, p.inputs, p.revision, p.model_id, p.job_id, p.as_of, p.scored_at, p.deleted_at
FROM scoring_private.patent_published p;

{{ describe("patent_prediction_history", "Every published result, flagged as it was at its publication.", predicted) }}

-- Plain SQL over public views, so that a caller's WHERE clause reaches the indexes.
CREATE OR REPLACE FUNCTION scoring.patent_predictions_at(moment timestamptz)
RETURNS SETOF scoring.patent_prediction_history LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT latest.patent_id, h.title, h.probability, {{ flagged_at("h", "least(moment, '9999-01-01')") }},
        h.warnings, h.inputs, h.revision, h.model_id, h.job_id, h.as_of, h.scored_at, h.deleted_at
    FROM {{ applied_at("scoring.patent_prediction_history") }};
END;

COMMENT ON FUNCTION scoring.patent_predictions_at IS
'The predictions as they stood at a moment, under the decision rule of that moment, with their inputs.';

CREATE OR REPLACE VIEW scoring.patent_track_record AS
SELECT month, model_id, count(*) AS labels, count(*) FILTER (WHERE label) AS emerged, sum(probability) AS expected,
    avg((probability - label::integer) ^ 2) AS brier,
    (avg(was_flagged::integer) FILTER (WHERE label))::float8 AS sensitivity,
    (avg(label::integer) FILTER (WHERE was_flagged))::float8 AS "precision"
FROM (SELECT *, {{ flagged_at("h", "h.scored_at") }} AS was_flagged FROM scoring_private.patent_hindsight h) flagged
GROUP BY month, model_id;

{{ describe("patent_track_record", "How published predictions compare with the labels that arrived after them.", {
    "month": "The month in which the labels were written.",
    "labels": "How many.",
    "emerged": "Those that are true.",
    "expected": "The sum of their probabilities.",
    "brier": "The mean squared error of the probabilities.",
    "sensitivity": "The share of the emerged that had been flagged.",
    "precision": "The share of the flagged that emerged.",
}) }}

{{ allow("reader", "EXECUTE ON FUNCTION scoring.patent_predictions_at") }}
