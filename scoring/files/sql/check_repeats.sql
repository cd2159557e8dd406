-- Refuses every row of a key if two of them disagree, or if one of them is bad.
{% from "macros.sql" import same_key with context %}

-- The rows that share a key, without the values that a row of a higher rank overrules.
CREATE TEMPORARY TABLE {{ repeated }} ON COMMIT DROP AS
SELECT {{ key }}, key_number, source, row_number, said, rank
{% for column in given %},
    {% if column in ranked and column != "extra" %}
    CASE WHEN (rank < max(rank) FILTER (WHERE {{ column }} IS NOT NULL) OVER of_key) IS NOT TRUE
        THEN {{ column }}
    END AS {{ column }}
    {% else %}
    {{ column }}
    {% endif %}
{% endfor %}
FROM (
    SELECT one.*, keys.key_number, ({{ precedence.incoming.format(row="one") }})::bigint AS rank
    FROM {{ staged }} AS one JOIN {{ repeated_keys }} AS keys ON {{ same_key("one", "keys") }}
    WHERE source <> ALL (%(lists)s::integer[])
) AS ranked
WINDOW of_key AS (PARTITION BY key_number);

WITH disputed AS (
    SELECT key_number, unnest(array_remove(ARRAY[
    {% for column in given if column != "extra" %}
        CASE WHEN count(DISTINCT {{ column }}) > 1 THEN '{{ column }}' END,
    {% endfor %}
        NULL::text
    ], NULL)) AS column_name
    FROM {{ repeated }} GROUP BY key_number
{% if "extra" in given %}
    UNION
    SELECT key_number, 'extra'
    FROM (
        SELECT key_number, member.key, member.value,
            rank < max(rank) OVER (PARTITION BY key_number, member.key) AS is_outranked
        FROM {{ repeated }}, jsonb_each(jsonb_strip_nulls(extra)) AS member
    ) AS members
    WHERE is_outranked IS NOT TRUE
    GROUP BY key_number, key HAVING count(DISTINCT value) > 1
{% endif %}
), cells AS (
    SELECT key_number, concat_ws(', ', {{ target.key | join(", ") }}) AS shown_key, source, row_number, column_name,
        to_jsonb(one) -> column_name AS cell
    FROM {{ repeated }} AS one JOIN disputed USING (key_number)
), compared AS (
    -- Each cell is shown beside the row of one that differs from it.
    SELECT *, CASE
        WHEN cell = first_value(cell) OVER by_value
        THEN last_value(ARRAY[source, row_number]) OVER by_value
        ELSE first_value(ARRAY[source, row_number]) OVER by_value
    END AS other
    FROM cells
    WHERE cell <> 'null'
    WINDOW by_value AS (
        PARTITION BY key_number, column_name ORDER BY cell, source, row_number
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
)
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason, other_source, other_row)
SELECT source, row_number, column_name, left(cell #>> '{}', %(shown)s),
    'conflicts with another row of ' || shown_key, other[1], other[2]
FROM compared;

WITH bad AS (
    SELECT DISTINCT ON (key_number) key_number, source, row_number
    FROM {{ repeated }} JOIN pg_temp.import_problems USING (source, row_number)
    ORDER BY key_number, source, row_number
)
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason, other_source, other_row)
SELECT good.source, good.row_number, '{{ target.key[0] }}', good.{{ target.key[0] }},
    'is also the key of a bad row', bad.source, bad.row_number
FROM {{ repeated }} AS good JOIN bad USING (key_number)
WHERE NOT EXISTS (
    SELECT FROM pg_temp.import_problems AS known
    WHERE (known.source, known.row_number) = (good.source, good.row_number)
);
