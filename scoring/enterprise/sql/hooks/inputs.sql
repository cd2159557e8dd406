{% from "enterprise/sql/macros/capital.sql" import currency_and_rate %}
CREATE OR REPLACE VIEW scoring_private.enterprise_inputs AS
SELECT e.enterprise_id, e.is_current, e.revision, e.first_revision, e.label_revision, e.context,
    CASE WHEN e.capital IS NOT NULL AND x.yuan IS NOT NULL
        THEN jsonb_build_object('capital_rate', x.yuan)::text
    END AS derived,
    {{ tables.features | reject("eq", "capital_currency") | of("e") }},
    {{ currency_and_rate("e", "x") }},
    e.assessed_score, e.assessed_on, e.events
FROM scoring_private.enterprise_facts e
LEFT JOIN scoring.exchange_rates x ON x.currency = e.capital_currency;
