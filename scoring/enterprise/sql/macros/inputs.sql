{% from "enterprise/sql/macros/capital.sql" import currency_and_rate, yuan %}

{# What a model is given of some rows that have the columns of scoring_private.enterprise_facts. #}
{% macro model_inputs(facts, tables) -%}
SELECT e.enterprise_id, e.is_current, e.revision, e.first_revision, e.label_revision, e.context,
    CASE WHEN e.capital IS NOT NULL AND e.capital_currency <> 'CNY'
        THEN nullif(jsonb_strip_nulls(jsonb_build_object('capital_rate', {{ yuan("e") }})), '{}')::text
    END AS derived,
    {{ tables.features | reject("eq", "capital_currency") | of("e") }},
    {{ currency_and_rate("e") }},
    e.assessed_score, e.assessed_on, e.events, e.name
FROM {{ facts }} e
{%- endmacro %}
