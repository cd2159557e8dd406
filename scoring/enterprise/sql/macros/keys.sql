{# True of every credit code that is not in its standard form, and of few other keys. It calls only
   built-in functions, which cost a load little and need no rights. #}
{% macro may_be_odd(key) -%}
CASE
    WHEN octet_length({{ key }}) = 18 THEN {{ key }} <> upper({{ key }} COLLATE "C")
    WHEN octet_length({{ key }}) > 18 THEN strpos({{ key }}, ' ') > 0 OR ascii({{ key }}) < 32 OR ascii(right({{ key }}, 1)) < 32
        OR length({{ key }}) BETWEEN 18 AND octet_length({{ key }}) - 1
    ELSE false
END
{%- endmacro %}

{# The key that a firm has now, given the one that it had at a moment. #}
{% macro present_key(key, moment) -%}
coalesce((
    SELECT k.enterprise_id FROM scoring_private.former_keys k
    WHERE k.former_key = {{ key }} AND k.held_after < {{ moment }} AND {{ moment }} <= k.held_until
), {{ key }})
{%- endmacro %}
