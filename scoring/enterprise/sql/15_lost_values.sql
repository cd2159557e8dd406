-- The numbers that a firm had and has no longer. A model does not rate a firm that has lost an adverse
-- count, so a feed that fails clears nobody. They are noted as they go, which spares a score job any
-- search of the archive.
{% from "enterprise/sql/macros/joins.sql" import choose_joins %}
{% set numbers = tables.fields | selectattr("event_kind") | map(attribute="name") | list + ["complaint_reply_rate"] %}

{# A row's known numbers, as an object by the name of the input. #}
{% macro known(row) -%}
(
            jsonb_strip_nulls(jsonb_build_object({% for name in numbers %}'{{ name }}', {{ row }}.{{ name }}{{ ", " if not loop.last }}{% endfor %}))
            || coalesce((SELECT jsonb_object_agg('extra.' || key, value) FROM jsonb_each({{ row }}.extra) WHERE jsonb_typeof(value) = 'number'), '{}')
        )
{%- endmacro %}
{# Forgets what these rows state again. #}
{% macro regain(rows) %}
        IF EXISTS (SELECT FROM scoring_private.enterprise_lost_values) THEN
            WITH still AS MATERIALIZED (
                SELECT enterprise_id, l.last_values - ARRAY(SELECT jsonb_object_keys({{ known("n") }})) AS last_values
                FROM {{ rows }} n JOIN scoring_private.enterprise_lost_values l USING (enterprise_id)
                LIMIT written
            ), regained AS (
                DELETE FROM scoring_private.enterprise_lost_values l USING still s
                WHERE l.enterprise_id = s.enterprise_id AND s.last_values = '{}'
            )
            UPDATE scoring_private.enterprise_lost_values l SET last_values = s.last_values FROM still s
            WHERE l.enterprise_id = s.enterprise_id AND s.last_values NOT IN ('{}', l.last_values);
        END IF;
{%- endmacro %}
{# Notes what the rows n lack of the rows o. `pairs` is a FROM clause with both. A count of 0 is no loss. #}
{% macro lose(pairs, condition="true") %}
        WITH changed AS MATERIALIZED (
            SELECT n.enterprise_id, {{ known("o") }} - ARRAY(SELECT jsonb_object_keys({{ known("n") }})) AS gone
            FROM {{ pairs }}
            WHERE {{ condition }} AND (
{% for name in numbers %}
                n.{{ name }} IS NULL AND o.{{ name }} {{ "IS NOT NULL" if loop.last else "> 0" }} OR
{% endfor %}
                o.extra IS NOT NULL AND o.extra IS DISTINCT FROM n.extra
            )
            LIMIT written
        )
        INSERT INTO scoring_private.enterprise_lost_values AS l (enterprise_id, last_values)
        SELECT enterprise_id, jsonb_object_agg(key, value) FROM changed, jsonb_each(gone)
        WHERE value > '0' OR key = 'complaint_reply_rate' GROUP BY enterprise_id
        ON CONFLICT (enterprise_id) DO UPDATE SET last_values = l.last_values || excluded.last_values;
{%- endmacro %}
{# A firm that is loaded again follows the row with which it was deleted. IS TRUE keeps the subquery
   out of the join, so that it runs only for the few rows that have lost something. #}
{% macro lose_since_deletion(rows) %}
        IF EXISTS (SELECT FROM scoring_private.enterprise_archive WHERE is_deleted) THEN
{{ lose(rows ~ " n JOIN scoring_private.enterprise_archive o USING (enterprise_id)", "o.is_deleted AND (o.revision = (
                SELECT max(revision) FROM scoring_private.enterprise_archive WHERE enterprise_id = n.enterprise_id
            )) IS TRUE") }}
        END IF;
{%- endmacro %}
CREATE OR REPLACE FUNCTION scoring_private.follow_lost_values() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
{{ plan_by_size }} SET enable_seqscan = off AS $$
DECLARE
    written bigint := 1;
BEGIN
    IF TG_OP = 'INSERT' AND NOT EXISTS (SELECT FROM scoring_private.enterprise_lost_values)
        AND NOT EXISTS (SELECT FROM scoring_private.enterprise_archive WHERE is_deleted)
    THEN
        -- This spares a load the count of its rows.
        RETURN NULL;
    ELSIF TG_LEVEL = 'ROW' THEN
{{ regain("(SELECT NEW.*)") }}
    ELSE
{{ choose_joins("new_rows") }}
{{ regain("new_rows") }}
    END IF;
    -- What a correction takes away was never true.
    IF scoring_private.is_correcting() THEN
        RETURN NULL;
    ELSIF (TG_LEVEL, TG_OP) = ('ROW', 'UPDATE') THEN
{{ lose("(SELECT NEW.*) n, (SELECT OLD.*) o") }}
    ELSIF TG_LEVEL = 'ROW' THEN
{{ lose_since_deletion("(SELECT NEW.*)") }}
    ELSIF TG_OP = 'UPDATE' THEN
{{ lose("new_rows n JOIN old_rows o USING (enterprise_id)") }}
    ELSE
{{ lose_since_deletion("new_rows") }}
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER origin_lose_insert AFTER INSERT ON scoring.enterprises
REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_lost_values();

CREATE OR REPLACE TRIGGER origin_lose_update AFTER UPDATE ON scoring.enterprises
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_lost_values();

-- Its name puts it after follow_key, which moves what the firm had lost before.
CREATE OR REPLACE TRIGGER origin_lose_with_key AFTER UPDATE ON scoring.enterprises
FOR EACH ROW WHEN (NEW.enterprise_id <> OLD.enterprise_id) EXECUTE FUNCTION scoring_private.follow_lost_values();

CREATE OR REPLACE TRIGGER replica_lose AFTER INSERT OR UPDATE ON scoring.enterprises
FOR EACH ROW WHEN (current_setting('session_replication_role') = 'replica')
EXECUTE FUNCTION scoring_private.follow_lost_values();
