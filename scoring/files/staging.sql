{# The statements of an import. Every name in them comes from the declared tables. #}

{% macro create() %}
-- Compiling these wide, simple statements takes longer than running them.
SET LOCAL jit = off;
SET LOCAL work_mem = '128MB';
-- Two imports at once would race to insert the same new key.
SELECT pg_advisory_xact_lock(hashtext('scoring import {{ records }}'));

CREATE TEMPORARY TABLE import_rows (
    source integer,
    row_number bigint,
    said bigint,
    typed_key text COLLATE "C",
    {{ key }} text COLLATE "C" GENERATED ALWAYS AS ({{ key_function or "" }}(typed_key)) STORED
    {% for column in columns %}, {{ column }} {{ types[column] }}{% endfor %}
) ON COMMIT DROP;

-- A cell is named by its position in the file, or by the column that it fills.
CREATE TEMPORARY TABLE import_problems (
    source integer,
    row_number bigint,
    position integer,
    column_name text,
    cell text,
    reason text,
    other_source integer,
    other_row bigint
) ON COMMIT DROP;
{% endmacro %}


{% macro says(column, row="staged") %}({{ row }}.said & {{ bits[column] }} <> 0){% endmacro %}

{% macro is_record() %}source <> ALL (%(lists)s::integer[]){% endmacro %}

{# What a stored record's column becomes. A value that means the same is left as it is. #}
{% macro merged(column) %}
    {% if column == "extra" %}
    CASE
        WHEN staged.extra IS NULL OR staged.extra = stored.extra THEN stored.extra
        WHEN jsonb_strip_nulls(coalesce(stored.extra, '{}') || staged.extra)
            = jsonb_strip_nulls(coalesce(stored.extra, '{}')) THEN stored.extra
        ELSE coalesce(stored.extra, '{}') || staged.extra
    END
    {% else %}
    CASE WHEN {{ says(column) }}
        {% if types[column] == "TEXT" %}
        AND {{ meaning(column, "staged") }} <> {{ meaning(column, "stored") }}
        {% endif %}
        THEN staged.{{ column }} ELSE stored.{{ column }}
    END
    {% endif %}
{% endmacro %}

{% macro meaning(column, row) -%}
    coalesce({{ row }}.{{ column }}, '{{ null_means.get(column, "") }}')
{%- endmacro %}

{% macro is_changed() %}
    (false {% for column in given %} OR stored.{{ column }} IS DISTINCT FROM {{ merged(column) }}{% endfor %})
{% endmacro %}

{# One row for each key. #}
{% macro incoming() %}
    (
        SELECT {{ key }}, said {% for column in given %}, {{ column }}{% endfor %}
        FROM pg_temp.import_rows AS single
        WHERE {{ is_record() }}
        {% if has_repeats %}
            AND NOT EXISTS (SELECT FROM pg_temp.import_repeats WHERE {{ key }} = single.{{ key }})
        UNION ALL
        -- These rows agree, so any value that one of them has is the value.
        SELECT {{ key }}, bit_or(said)
            {% for column in given %},
            {% if column == "extra" %}
            (
                SELECT jsonb_object_agg(pair.key, pair.value)
                FROM unnest(array_agg(repeated.extra)) AS object, jsonb_each(object) AS pair
            )
            {% else %}
            max({{ column }}::text)::{{ types[column] }}
            {% endif %}
            {% endfor %}
        FROM pg_temp.import_rows AS repeated JOIN pg_temp.import_repeats USING ({{ key }})
        WHERE {{ is_record() }}
        GROUP BY {{ key }}
        {% endif %}
    ) AS staged
{% endmacro %}


{% macro breaches(rows, checks) %}
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, rule.column_name, left(rule.cell, {{ shown }}), rule.reason
FROM {{ rows }}, LATERAL (
    VALUES
    {% for check in checks %}
    (
        '{{ check.column }}', {{ check.column }}::text, {{ check.condition }},
        'breaks the rule {{ check.name }}.'
    ){{ "," if not loop.last }}
    {% endfor %}
) AS rule (column_name, cell, holds, reason)
WHERE NOT rule.holds
    AND NOT (true {% for check in checks %} AND ({{ check.condition }}){% endfor %});
{% endmacro %}

{% macro check_rows() %}
ANALYZE pg_temp.import_rows ({{ key }}, source);

{% if key_function %}
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, '{{ key }}', left(typed_key, {{ shown }}), %(key_fault)s
FROM pg_temp.import_rows
WHERE {{ key }} IS NULL AND typed_key IS NOT NULL;
{% endif %}

{{ breaches("pg_temp.import_rows", checks | selectattr("column", "in", [key] + given) | list) }}

{% if "extra" in given %}
{% set grown %}
(
    SELECT source, row_number, stored.extra || staged.extra AS extra
    FROM pg_temp.import_rows AS staged JOIN {{ records }} AS stored USING ({{ key }})
    WHERE staged.extra IS NOT NULL AND stored.extra IS NOT NULL AND staged.extra <> stored.extra
) AS grown
{% endset %}
{{ breaches(grown, checks | selectattr("column", "eq", "extra") | list) }}
{% endif %}

CREATE TEMPORARY TABLE import_repeats ON COMMIT DROP AS
SELECT {{ key }} FROM pg_temp.import_rows
WHERE {{ key }} IS NOT NULL AND {{ is_record() }}
GROUP BY {{ key }} HAVING count(*) > 1;
ANALYZE pg_temp.import_repeats;

SELECT EXISTS (SELECT FROM pg_temp.import_repeats);
{% endmacro %}


{# Every row of a key is refused if two of them disagree, or if one of them is bad. #}
{% macro check_repeats() %}
WITH repeated AS MATERIALIZED (
    SELECT * FROM pg_temp.import_rows JOIN pg_temp.import_repeats USING ({{ key }})
    WHERE {{ is_record() }}
), disputed AS (
    SELECT {{ key }}, unnest(array_remove(ARRAY[
        {% for column in given if column != "extra" %}
        CASE WHEN count(DISTINCT {{ column }}) + bool_or(
            {{ says(column, "repeated") }} AND {{ column }} IS NULL
        )::integer > 1 THEN '{{ column }}' END,
        {% endfor %}
        NULL::text
    ], NULL)) AS column_name
    FROM repeated GROUP BY {{ key }}
    UNION
    SELECT {{ key }}, 'extra' FROM repeated, jsonb_each(extra) AS pair
    GROUP BY {{ key }}, pair.key HAVING count(DISTINCT pair.value) > 1
), cells AS (
    SELECT {{ key }}, source, row_number, column_name, to_jsonb(repeated) -> column_name AS cell
    FROM repeated JOIN disputed USING ({{ key }})
    WHERE said & (%(bits)s::jsonb ->> column_name)::bigint <> 0
), compared AS (
    SELECT *, CASE
        WHEN cell = first_value(cell) OVER by_value
        THEN last_value(ARRAY[source, row_number]) OVER by_value
        ELSE first_value(ARRAY[source, row_number]) OVER by_value
    END AS other
    FROM cells
    WINDOW by_value AS (
        PARTITION BY {{ key }}, column_name ORDER BY cell, source, row_number
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
)
INSERT INTO pg_temp.import_problems
    (source, row_number, column_name, cell, reason, other_source, other_row)
SELECT source, row_number, column_name, coalesce(left(cell #>> '{}', {{ shown }}), ''),
    'conflicts with another row of ' || {{ key }}, other[1], other[2]
FROM compared;

WITH bad AS (
    SELECT DISTINCT ON ({{ key }}) {{ key }}, source, row_number
    FROM pg_temp.import_rows
    JOIN pg_temp.import_repeats USING ({{ key }})
    JOIN pg_temp.import_problems USING (source, row_number)
    WHERE {{ is_record() }}
    ORDER BY {{ key }}, source, row_number
)
INSERT INTO pg_temp.import_problems
    (source, row_number, column_name, cell, reason, other_source, other_row)
SELECT good.source, good.row_number, '{{ key }}', good.typed_key, 'is also the key of a bad row',
    bad.source, bad.row_number
FROM pg_temp.import_rows AS good JOIN bad USING ({{ key }})
WHERE good.{{ is_record() }} AND NOT EXISTS (
    SELECT FROM pg_temp.import_problems AS known
    WHERE (known.source, known.row_number) = (good.source, good.row_number)
);
{% endmacro %}


{% macro count_bad_rows() %}
SELECT count(*) FROM (SELECT DISTINCT source, row_number FROM pg_temp.import_problems) AS bad;
{% endmacro %}

{% macro problems() %}
SELECT DISTINCT source, row_number, position, column_name, cell, reason, other_source, other_row
FROM pg_temp.import_problems
WHERE source = coalesce(%(source)s, source)
    AND row_number BETWEEN coalesce(%(first)s, row_number) AND coalesce(%(last)s, row_number)
ORDER BY source, row_number, position, column_name
LIMIT %(limit)s;
{% endmacro %}

{% macro drop_bad_rows() %}
DELETE FROM pg_temp.import_rows AS staged USING pg_temp.import_problems AS bad
WHERE (bad.source, bad.row_number) = (staged.source, staged.row_number);
{% endmacro %}


{% macro count_changes() %}
SELECT
    (SELECT count(*) FROM pg_temp.import_rows WHERE {{ is_record() }}),
    count(*) FILTER (WHERE stored.{{ key }} IS NULL),
    count(stored.{{ key }}),
    count(*) FILTER (WHERE stored.{{ key }} IS NOT NULL AND {{ is_changed() }})
    {% for column in given %},
    {% if column == "extra" %}
    count(*) FILTER (WHERE stored.extra <> staged.extra AND EXISTS (
        SELECT FROM jsonb_each(staged.extra) AS pair
        WHERE pair.value = 'null' AND stored.extra -> pair.key <> 'null'
    ))
    {% else %}
    count(*) FILTER (WHERE stored.{{ column }} IS NOT NULL AND {{ merged(column) }} IS NULL)
    {% endif %}
    {% endfor %}
FROM {{ incoming() }} LEFT JOIN {{ records }} AS stored USING ({{ key }});
{% endmacro %}

{% macro update() %}
UPDATE {{ records }} AS stored SET
    {% for column in given %}{{ column }} = {{ merged(column) }}{{ "," if not loop.last }}{% endfor %}
FROM {{ incoming() }}
WHERE stored.{{ key }} = staged.{{ key }} AND {{ is_changed() }};
{% endmacro %}

{% macro insert() %}
INSERT INTO {{ records }} ({{ ([key] + given) | join(", ") }})
SELECT {{ ([key] + given) | join(", ") }}
FROM {{ incoming() }}
{% if has_known_keys %}
WHERE NOT EXISTS (SELECT FROM {{ records }} AS stored WHERE stored.{{ key }} = staged.{{ key }})
-- The sort ends the search for new keys before the table starts to grow under it.
ORDER BY {{ key }}
{% endif %};
{% endmacro %}
