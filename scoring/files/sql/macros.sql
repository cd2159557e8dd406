{# Expressions that several statements share. An argument that names a row is its table's alias. #}

{% macro same_key(one, other) -%}
    {% for column in target.merged_by %}
    {{ one }}.{{ column }} {{ "=" if column in target.required + [target.identity] else "IS NOT DISTINCT FROM" }} {{ other }}.{{ column }}
    {{ "AND" if not loop.last }}
    {% endfor %}
{%- endmacro %}

{% macro is_outranked(incoming, stored) -%}
    ({{ incoming }}.rank < ({{ precedence.stored.format(row=stored) }})::bigint)
{%- endmacro %}

{# What a stored row's column becomes. A value that means the same is left as it is. #}
{% macro new_value(column, incoming, stored) -%}
    {% set new, old = incoming ~ "." ~ column, stored ~ "." ~ column %}
    CASE
    {% if column == "extra" %}
        WHEN {{ new }} IS NULL OR {{ new }} = {{ old }} THEN {{ old }}
        WHEN {{ is_outranked(incoming, stored) }}
            THEN jsonb_strip_nulls({{ new }}) || jsonb_strip_nulls(coalesce({{ old }}, '{}'))
        WHEN jsonb_strip_nulls(coalesce({{ old }}, '{}') || {{ new }}) = jsonb_strip_nulls(coalesce({{ old }}, '{}'))
            THEN {{ old }}
        ELSE coalesce({{ old }}, '{}') || {{ new }}
    {% elif column in target.unanimous %}
        WHEN {{ new }} OR NOT {{ old }} THEN {{ old }}
    {% else %}
        WHEN {{ incoming }}.said & {{ target.bits[column] }} = 0 THEN coalesce({{ old }}, {{ new }})
        {% if column in ranked %}
        WHEN {{ is_outranked(incoming, stored) }} THEN coalesce({{ old }}, {{ new }})
        {% endif %}
        {% if types[column] == "TEXT" %}
        {% set for_null = target.null_means.get(column, "") %}
        WHEN coalesce({{ new }}, '{{ for_null }}') = coalesce({{ old }}, '{{ for_null }}') THEN {{ old }}
        {% endif %}
        ELSE {{ new }}
    {% endif %}
    END
{%- endmacro %}

{% macro is_changed(incoming, stored) -%}
    (
        false
    {% for column in given %}
        OR {{ stored }}.{{ column }} IS DISTINCT FROM {{ new_value(column, incoming, stored) }}
    {% endfor %}
    )
{%- endmacro %}

{# Notes as a problem each of these CHECK constraints that one of the rows would break. #}
{% macro note_breaches(rows, checks) -%}
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, rule.column_name, left(rule.cell, %(shown)s), 'breaks the rule ' || rule.check_name || '.'
FROM {{ rows }}, LATERAL (
    VALUES
    {% for check in checks %}
    ('{{ check.name }}', '{{ check.column }}', {{ check.column }}::text, {{ check.condition }}){{ "," if not loop.last }}
    {% endfor %}
) AS rule (check_name, column_name, cell, holds)
WHERE NOT rule.holds
    -- Most rows break none, and this spares them the list above.
    AND NOT (true {% for check in checks %} AND ({{ check.condition }}){% endfor %});
{%- endmacro %}
