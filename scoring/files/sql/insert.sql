{% from "macros.sql" import same_key with context %}
{% set columns = (given if target.identity else [key] + given) | join(", ") %}

INSERT INTO {{ table }} ({{ columns }})
SELECT {{ columns }}
FROM {{ incoming }} AS incoming
{% if has_known_keys %}
WHERE NOT EXISTS (SELECT FROM {{ table }} AS stored WHERE {{ same_key("incoming", "stored") }})
-- The sort ends the search for new keys before the table starts to grow under it.
ORDER BY {{ key }}{{ " DESC" if target.identity }}
{% endif %};
