{# The value at a position, from 1, of a column that holds float32 values in four bytes each. It is
   written out, since a view that called a function would need its readers to have a right to that.
   Past the end it is NULL: a reader's filter may be tested before the join that picks the right model. #}
{% macro real_at(bytes, position) -%}
{% set first = "get_byte(%s, 4 * %s - 4)" | format(bytes, position) %}
{% set second = "get_byte(%s, 4 * %s - 3)" | format(bytes, position) %}
CASE WHEN 4 * {{ position }} <= length({{ bytes }}) THEN (
        -- The sign, times the 24 bits of the fraction, times two to the exponent.
        (1 - ({{ first }} >> 7) * 2)
        * (
            (least(({{ first }} & 127) + ({{ second }} >> 7), 1) << 23) + (({{ second }} & 127) << 16)
            + (get_byte({{ bytes }}, 4 * {{ position }} - 2) << 8) + get_byte({{ bytes }}, 4 * {{ position }} - 1)
        )
        * 2::float8 ^ (greatest((({{ first }} & 127) << 1) + ({{ second }} >> 7), 1) - 150)
    ) END
{%- endmacro %}
