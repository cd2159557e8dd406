{# Each of these is worked out once for a statement. #}
{% set has_any_event = "(SELECT EXISTS (SELECT FROM scoring.enterprise_events))" %}
{% set kept_registers = "(SELECT bits FROM scoring_private.kept_registers)" %}

{# The bits of the registers whose count is NULL in a row. #}
{% macro blank_counts(row, tables) -%}
({% for field in tables.fields if field.event_kind -%}
({{ row }}.{{ field.name }} IS NULL)::integer * {{ 2 ** loop.index0 }}{{ " + " if not loop.last }}
{%- endfor %})
{%- endmacro %}

{# Whether a row of scoring_private.event_spans counts on a day. #}
{% macro is_in_force(day) -%}
occurred_on <= {{ day }} AND (counts_until <= {{ day }}) IS NOT TRUE
{%- endmacro %}

{# An aggregate of events in the form that model/events.py reads: the bits of the registers that are
   kept, then each event's kind, day since 1970, amount and fingerprint. #}
{% macro packed_events(registers) -%}
concat_ws(chr(31), {{ registers }}, string_agg(concat_ws(chr(31), kind, occurred_on - date '1970-01-01', coalesce(amount, 0), fingerprint), chr(31)))
{%- endmacro %}
