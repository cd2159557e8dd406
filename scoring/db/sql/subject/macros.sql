{# For a subject's own SQL. #}

{# From a history view, as h: each record's last result by `moment`, unless it was deleted by then. #}
{% macro applied_at(history) -%}
    (
        SELECT DISTINCT ON ({{ key }}) {{ key }}, job_id FROM {{ history }}
        WHERE scored_at <= moment AND (SELECT scoring.require_history('{{ subject }}', moment))
        ORDER BY {{ key }}, scored_at DESC
    ) latest
    JOIN LATERAL (
        SELECT * FROM {{ history }} WHERE ({{ key }}, job_id) = (latest.{{ key }}, latest.job_id)
        OFFSET 0  -- so that nothing is computed for the results that were not picked
    ) h ON (h.deleted_at <= moment) IS NOT TRUE
{%- endmacro %}
