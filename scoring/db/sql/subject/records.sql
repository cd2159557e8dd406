-- Revisions of a subject's records, the archive of the old ones, and the log of what changed.
{% set columns = tables.records.columns.keys() | list %}

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_stamp() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A row has no revision if it was loaded while the triggers were disabled.
    IF OLD.revision + OLD.first_revision IS NULL OR NEW.{{ key }} <> OLD.{{ key }} THEN
        NEW.revision := nextval('scoring_private.revisions');
        NEW.first_revision := NEW.revision;
        NEW.label_revision := NEW.revision;
        NEW.written_at := clock_timestamp();
        IF NEW.{{ key }} <> OLD.{{ key }} AND OLD.first_revision IS NOT NULL THEN
            INSERT INTO scoring_private.{{ subject }}_key_changes (former_first_revision, former_key, {{ key }}, changed_at)
            VALUES (OLD.first_revision, OLD.{{ key }}, NEW.{{ key }}, NEW.written_at) ON CONFLICT DO NOTHING;
        END IF;
    ELSIF ({{ tables.versioned | of("NEW") }})
        IS NOT DISTINCT FROM ({{ tables.versioned | of("OLD") }})
    THEN
        -- Any other column, such as one that a user has added, keeps its new value.
        NEW.revision := OLD.revision;
        NEW.first_revision := OLD.first_revision;
        NEW.label_revision := OLD.label_revision;
        NEW.written_at := OLD.written_at;
    ELSE
        NEW.revision := nextval('scoring_private.revisions');
        NEW.first_revision := OLD.first_revision;
        -- A date that was only filled in does not make the label a new one.
        NEW.label_revision := CASE
            WHEN NEW.{{ tables.label }} IS DISTINCT FROM OLD.{{ tables.label }}
                OR NEW.{{ tables.label_date }} <> OLD.{{ tables.label_date }} THEN NEW.revision
            ELSE OLD.label_revision
        END;
        NEW.written_at := clock_timestamp();
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER stamp BEFORE UPDATE ON {{ records }}
FOR EACH ROW EXECUTE FUNCTION scoring_private.{{ subject }}_stamp();

-- The columns' defaults stamp a new row at half the cost, but a statement can overrule a default,
-- as when it copies rows back from a backup.
CREATE OR REPLACE TRIGGER origin_stamp BEFORE INSERT ON {{ records }}
FOR EACH ROW WHEN (
    (NEW.revision, NEW.first_revision, NEW.label_revision, NEW.written_at)
    IS DISTINCT FROM (currval('scoring_private.revisions'), NEW.revision, NEW.revision, statement_timestamp())
) EXECUTE FUNCTION scoring_private.{{ subject }}_stamp();

CREATE OR REPLACE TRIGGER origin_skip_revision BEFORE INSERT ON {{ records }}
EXECUTE FUNCTION scoring_private.skip_revision();

CREATE OR REPLACE TRIGGER replica_stamp BEFORE INSERT ON {{ records }}
FOR EACH ROW EXECUTE FUNCTION scoring_private.{{ subject }}_stamp();

{# Archives some old rows, and notes those that were deleted. All three arguments are SQL. #}
{% macro archive(old_rows, is_deleted, moment) %}
        WITH archived AS (
            INSERT INTO scoring_private.{{ subject }}_archive ({{ columns | join(", ") }}, archived_at, is_deleted)
            SELECT {{ columns | join(", ") }}, {{ moment }}, {{ is_deleted }}
            FROM {{ old_rows }}
            WHERE revision + first_revision IS NOT NULL
            ON CONFLICT ({{ key }}, revision) DO UPDATE SET is_deleted = excluded.is_deleted, archived_at = excluded.archived_at
            RETURNING first_revision, {{ key }}, archived_at, is_deleted
        )
        INSERT INTO scoring_private.{{ subject }}_withdrawals (first_revision, {{ key }}, deleted_at)
        SELECT first_revision, {{ key }}, archived_at FROM archived WHERE is_deleted
        ON CONFLICT DO NOTHING;
{%- endmacro %}
-- The plan is cached from the first statement, which may have had one row: keep it linear.
CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_follow_statement() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_nestloop = off SET jit = off SET work_mem = '128MB' AS $$
DECLARE
    moment constant timestamptz := clock_timestamp();
BEGIN
    IF TG_OP = 'UPDATE' THEN
        -- A record whose key changed counts as deleted.
{{ archive("(
                SELECT old_rows.*, n.first_revision IS NULL AS is_gone
                FROM old_rows LEFT JOIN new_rows n USING (first_revision)
                WHERE old_rows.revision IS DISTINCT FROM n.revision
            ) changed", "is_gone", "moment") }}
    ELSIF TG_OP = 'DELETE' THEN
{{ archive("old_rows", "true", "moment") }}
    ELSIF TG_OP = 'TRUNCATE' THEN
        PERFORM scoring_private.require_whole_snapshot('{{ subject }}');
{{ archive(records, "true", "moment") }}
    END IF;
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        PERFORM scoring_private.note_changed(
            '{{ subject }}', ARRAY(SELECT {{ key }} FROM new_rows LIMIT scoring_private.most_listed_keys() + 1)
        );
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER origin_follow_insert AFTER INSERT ON {{ records }}
REFERENCING NEW TABLE AS new_rows
EXECUTE FUNCTION scoring_private.{{ subject }}_follow_statement();

CREATE OR REPLACE TRIGGER origin_follow_update AFTER UPDATE ON {{ records }}
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
EXECUTE FUNCTION scoring_private.{{ subject }}_follow_statement();

CREATE OR REPLACE TRIGGER origin_follow_delete AFTER DELETE ON {{ records }}
REFERENCING OLD TABLE AS old_rows
EXECUTE FUNCTION scoring_private.{{ subject }}_follow_statement();

CREATE OR REPLACE TRIGGER follow_truncate BEFORE TRUNCATE ON {{ records }}
EXECUTE FUNCTION scoring_private.{{ subject }}_follow_statement();

CREATE OR REPLACE FUNCTION scoring_private.{{ subject }}_follow_row() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.revision = OLD.revision THEN
        RETURN NULL;
    ELSIF TG_OP <> 'INSERT' THEN
{{ archive("(SELECT OLD.*) old_row", "NEW.first_revision IS DISTINCT FROM OLD.first_revision", "clock_timestamp()") }}
    END IF;
    IF TG_OP <> 'DELETE' THEN
        PERFORM scoring_private.note_changed('{{ subject }}', ARRAY[NEW.{{ key }}]);
    END IF;
    RETURN NULL;
END $$;

-- The condition matters only while ENABLE TRIGGER ALL has made this an ordinary trigger.
CREATE OR REPLACE TRIGGER replica_follow AFTER INSERT OR UPDATE OR DELETE ON {{ records }}
FOR EACH ROW WHEN (current_setting('session_replication_role') = 'replica')
EXECUTE FUNCTION scoring_private.{{ subject }}_follow_row();

CREATE OR REPLACE VIEW scoring_private.{{ subject }}_versions AS
SELECT true AS is_current, {{ columns | join(", ") }} FROM {{ records }}
UNION ALL
SELECT false, {{ columns | join(", ") }} FROM scoring_private.{{ subject }}_archive;

CALL scoring_private.allow('loader', 'SELECT, INSERT, UPDATE, DELETE ON {{ records }}');
CALL scoring_private.allow('loader', 'USAGE ON SEQUENCE scoring_private.revisions');
