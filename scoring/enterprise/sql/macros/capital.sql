{# Yuan for one unit of a row's foreign currency, or NULL. #}
{% macro yuan(row) -%}
(SELECT yuan FROM scoring.exchange_rates WHERE currency = {{ row }}.capital_currency)
{%- endmacro %}

{# The columns capital_currency and capital_rate of a row. Capital, currency and rate are NULL together,
   so training never pairs one version's amount with another's currency. #}
{% macro currency_and_rate(row) -%}
CASE WHEN {{ row }}.capital IS NOT NULL THEN coalesce({{ row }}.capital_currency, 'CNY') END AS capital_currency,
    CASE
        WHEN {{ row }}.capital IS NULL THEN NULL
        WHEN {{ row }}.capital_currency <> 'CNY' THEN coalesce({{ yuan(row) }}, 'NaN')
        ELSE 1
    END AS capital_rate
{%- endmacro %}
