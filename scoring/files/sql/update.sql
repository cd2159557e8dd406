-- Updates the rows that differ. Counts those that did change, since a trigger may keep a row as it
-- was, and then the values that were cleared, by column.
{% from "macros.sql" import is_changed, new_value, same_key with context %}

WITH updated AS (
    UPDATE {{ table }} AS stored SET
{% for column in given %}
        {{ column }} = {{ new_value(column, "incoming", "stored") }}{{ "," if not loop.last }}
{% endfor %}
    FROM {{ incoming }} AS incoming JOIN {{ table }} AS former ON {{ same_key("incoming", "former") }}
    WHERE {{ same_key("incoming", "stored") }} AND {{ is_changed("incoming", "stored") }}
    RETURNING false
{% for column in given %}
        OR stored.{{ column }} IS DISTINCT FROM former.{{ column }}
{% endfor %}
        AS is_changed
{% for column in given %},
    {% if column == "extra" %}
        former.extra <> stored.extra AND EXISTS (
            SELECT FROM jsonb_each(stored.extra) AS member
            WHERE member.value = 'null' AND former.extra -> member.key <> 'null'
        )
    {% elif column in target.unanimous %}
        false
    {% else %}
        former.{{ column }} IS NOT NULL AND stored.{{ column }} IS NULL
    {% endif %}
        AS cleared_{{ column }}
{% endfor %}
)
SELECT count(*) FILTER (WHERE is_changed)
{% for column in given %},
    count(*) FILTER (WHERE cleared_{{ column }})
{% endfor %}
FROM updated;
