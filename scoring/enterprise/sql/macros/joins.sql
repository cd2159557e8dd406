{# The planner cannot tell how many of a statement's rows differ, and a wrong guess takes the square of
   their number. So a large statement gets hash joins, and a small one its indexes. A query is
   planned anew only if it has a variable, which is why each join after this has LIMIT written. #}
{% macro choose_joins(rows) %}
        written := (SELECT count(*) FROM {{ rows }});
        IF written = 0 THEN
            RETURN NULL;
        END IF;
        PERFORM set_config('enable_nestloop', (written <= 1000)::text, true);
{%- endmacro %}
