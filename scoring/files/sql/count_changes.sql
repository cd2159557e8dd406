-- Counts the staged rows, and the keys that are new, that are known, and that differ from the stored.
{% from "macros.sql" import is_changed, same_key with context %}

SELECT
    (SELECT count(*) FROM {{ staged }} WHERE source <> ALL (%(lists)s::integer[])),
    count(*) FILTER (WHERE stored.{{ target.key[0] }} IS NULL),
    count(stored.{{ target.key[0] }}),
    count(*) FILTER (WHERE stored.{{ target.key[0] }} IS NOT NULL AND {{ is_changed("incoming", "stored") }})
FROM {{ incoming }} AS incoming LEFT JOIN {{ table }} AS stored ON {{ same_key("incoming", "stored") }};
