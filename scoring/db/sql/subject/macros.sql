{# For a subject's own SQL. #}

{# Picks, from a history view named h, each record's result that applied at `moment`. #}
{% macro applied_at(history) -%}
    (SELECT scoring.require_history('{{ subject }}', moment))
    AND h.scored_at <= moment AND (h.deleted_at <= moment) IS NOT TRUE
    AND NOT EXISTS (
        SELECT FROM {{ history }} later
        WHERE later.{{ key }} = h.{{ key }} AND later.scored_at > h.scored_at AND later.scored_at <= moment
    )
{%- endmacro %}
