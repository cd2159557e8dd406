-- Finds the staged rows that the target would refuse, and the keys that several rows have.
{% from "macros.sql" import note_breaches, same_key with context %}

{% if checks %}
{{ note_breaches(staged, checks) }}
{% endif %}

{% if "extra" in given %}
-- `extra` merges with what is stored, and may then be too large.
WITH grown AS (
    SELECT source, row_number, stored.extra || added.extra AS extra
    FROM {{ staged }} AS added JOIN {{ table }} AS stored ON {{ same_key("added", "stored") }}
    WHERE added.extra <> stored.extra
)
{{ note_breaches("grown", checks | selectattr("column", "eq", "extra") | list) }}
{% endif %}

CREATE TEMPORARY TABLE {{ repeated_keys }} ON COMMIT DROP AS
SELECT {{ key }}, row_number() OVER () AS key_number
FROM {{ staged }}
WHERE source <> ALL (%(lists)s::integer[])
GROUP BY {{ key }} HAVING count(*) > 1;
ANALYZE {{ repeated_keys }};

SELECT EXISTS (SELECT FROM {{ repeated_keys }});
