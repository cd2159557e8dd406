-- The table of staged rows: the files' rows, in the types of the target's columns.

CREATE TEMPORARY TABLE {{ staged }} (
    source integer,
    row_number bigint,
    -- A bit for each column that the row sets or clears.
    said bigint,
{% if target.identity %}
    {{ target.identity }} bigint GENERATED ALWAYS AS (-(source::bigint << 32) - row_number) STORED,
{% endif %}
{% for column in reformed %}
    typed_{{ column }} text COLLATE "C",
{% endfor %}
{% for column in target.columns %}
    {{ column }} {{ types[column] }}
    {% if column in reformed %}
        GENERATED ALWAYS AS ({{ target.key_form.function }}(typed_{{ column }})) STORED
    {% endif %}
    {{ "," if not loop.last }}
{% endfor %}
) ON COMMIT DROP;
