{# A FROM clause with one kind of report of a subject's models, as model_id and the columns of `d`. #}
{% macro report_rows(subject, name, columns) -%}
(
    SELECT model_id, rows FROM scoring_private.model_reports JOIN scoring_private.models USING (model_id)
    WHERE subject = '{{ subject }}' AND name = '{{ name }}'
) r, jsonb_to_recordset(r.rows) AS d ({{ columns }})
{%- endmacro %}
