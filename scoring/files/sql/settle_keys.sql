-- Gives the staged rows the keys that they will be stored under.

ANALYZE {{ staged }} ({{ target.key | join(", ") }}, source);

{% for column in reformed %}
-- A stored key stands for itself, even if a new one that was typed so would get another form.
ALTER TABLE {{ staged }} ALTER {{ column }} DROP EXPRESSION;
UPDATE {{ staged }} AS typed SET {{ column }} = typed_{{ column }}
FROM {{ target.key_form.stored_in.table.fullname }} AS stored
WHERE stored.{{ target.key_form.stored_in.name }} = typed.typed_{{ column }}
    AND typed.{{ column }} IS DISTINCT FROM typed.typed_{{ column }};

INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, '{{ column }}', left(typed_{{ column }}, %(shown)s), %(key_fault)s
FROM {{ staged }}
WHERE {{ column }} IS NULL AND typed_{{ column }} IS NOT NULL;
{% endfor %}

{% if target.identity %}
ALTER TABLE {{ staged }} ALTER {{ target.identity }} DROP EXPRESSION;
ANALYZE {{ staged }} ({{ target.identity }});
{% endif %}
