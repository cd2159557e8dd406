-- Events and their kinds: what is refused, what is archived, and which firms a change makes stale.

INSERT INTO scoring.event_kinds (kind, effect, label_zh)
SELECT * FROM scoring_private.built_in_kinds
WHERE kind NOT IN (SELECT kind FROM scoring.event_kinds);

CREATE OR REPLACE FUNCTION scoring_private.guard_event_kind() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_built_in constant boolean := OLD.kind IN (SELECT kind FROM scoring_private.built_in_kinds);
BEGIN
    IF NEW.kind IS DISTINCT FROM OLD.kind THEN
        PERFORM scoring_private.require(NOT is_built_in, 'The kind %L is built in, and cannot be deleted or renamed.', OLD.kind);
        PERFORM scoring_private.require(
            NOT EXISTS (SELECT FROM scoring.enterprise_events WHERE kind = OLD.kind),
            'The kind %L has events. Delete them, or give them another kind, first.', OLD.kind
        );
    ELSIF NEW.effect IS DISTINCT FROM OLD.effect THEN
        PERFORM scoring_private.require(
            NOT is_built_in, 'The effect of %L is built in. The train option monotone overrules it.', OLD.kind
        );
    END IF;
    IF NEW.kind = OLD.kind AND NEW.counts_for::text IS DISTINCT FROM OLD.counts_for::text THEN
        PERFORM scoring_private.note_changed('enterprise', NULL);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER guard AFTER UPDATE OR DELETE ON scoring.event_kinds
FOR EACH ROW EXECUTE FUNCTION scoring_private.guard_event_kind();

CREATE OR REPLACE TRIGGER keep_rows BEFORE TRUNCATE ON scoring.event_kinds
EXECUTE FUNCTION scoring_private.refuse_change();

CREATE OR REPLACE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON scoring.event_kinds
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_edit('enterprise');

-- As a foreign key would, but once for each statement and not for each row.
CREATE OR REPLACE FUNCTION scoring_private.require_event_kinds(kinds text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    known constant text[] := ARRAY(SELECT kind FROM scoring.event_kinds WHERE kind = ANY (kinds) FOR KEY SHARE);
    unknown constant text := (SELECT min(kind) FROM unnest(kinds) kind WHERE kind COLLATE "C" <> ALL (known));
BEGIN
    IF unknown IS NOT NULL THEN
        RAISE foreign_key_violation USING MESSAGE = format(
            'There is no kind of event %L. Use one of %s, or add it to scoring.event_kinds.',
            unknown, (SELECT string_agg(kind, ', ' ORDER BY kind) FROM scoring.event_kinds)
        );
    END IF;
END $$;

{% set columns = "enterprise_id, kind, occurred_on, ended_on, reference, amount, note, event_id, fingerprint" %}
{% macro archive(old_rows) %}
        INSERT INTO scoring_private.enterprise_event_archive ({{ columns }}, archived_at)
        SELECT {{ columns }}, statement_timestamp() FROM {{ old_rows }}
        ON CONFLICT (enterprise_id, fingerprint, event_id) DO UPDATE SET archived_at = excluded.archived_at;
{%- endmacro %}
CREATE OR REPLACE FUNCTION scoring_private.follow_events() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_nestloop = off SET jit = off SET work_mem = '128MB' AS $$
DECLARE
    most constant integer := scoring_private.most_listed_keys();
    -- NULL stands for every firm.
    firms text[];
    -- The kinds that lost events. If one lost its last, its count is unknown again for every firm.
    emptied text[];
BEGIN
    IF TG_LEVEL = 'ROW' THEN
        IF TG_OP <> 'INSERT' THEN
{{ archive("(SELECT OLD.*) old_row") }}
        END IF;
        firms := array_remove(ARRAY[OLD.enterprise_id, NEW.enterprise_id], NULL);
        emptied := array_remove(ARRAY[OLD.kind], NULL);
    ELSIF TG_OP = 'TRUNCATE' THEN
        PERFORM scoring_private.require_whole_snapshot('enterprise');
{{ archive("scoring.enterprise_events") }}
    ELSIF TG_OP = 'DELETE' THEN
{{ archive("old_rows") }}
        firms := ARRAY(SELECT enterprise_id FROM old_rows LIMIT most + 1);
        emptied := ARRAY(SELECT DISTINCT kind FROM old_rows);
    ELSE
        PERFORM scoring_private.require_event_kinds(ARRAY(SELECT DISTINCT kind FROM new_rows));
        IF TG_OP = 'INSERT' THEN
            firms := ARRAY(SELECT enterprise_id FROM new_rows LIMIT most + 1);
        ELSE
{{ archive("(TABLE old_rows EXCEPT TABLE new_rows) changed") }}
            firms := ARRAY(
                SELECT enterprise_id FROM old_rows o FULL JOIN new_rows n USING (event_id, enterprise_id, fingerprint)
                WHERE o.kind IS NULL OR n.kind IS NULL LIMIT most + 1
            );
            emptied := ARRAY(SELECT kind FROM old_rows EXCEPT SELECT kind FROM new_rows);
        END IF;
    END IF;
    IF emptied <> '{}' AND EXISTS (SELECT FROM scoring_private.registers WHERE kind = ANY (emptied) AND NOT is_kept) THEN
        firms := NULL;
    END IF;
    PERFORM scoring_private.note_changed('enterprise', firms);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER origin_follow_insert AFTER INSERT ON scoring.enterprise_events
REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_events();

CREATE OR REPLACE TRIGGER origin_follow_update AFTER UPDATE ON scoring.enterprise_events
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_events();

CREATE OR REPLACE TRIGGER origin_follow_delete AFTER DELETE ON scoring.enterprise_events
REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION scoring_private.follow_events();

CREATE OR REPLACE TRIGGER follow_truncate BEFORE TRUNCATE ON scoring.enterprise_events
EXECUTE FUNCTION scoring_private.follow_events();

CREATE OR REPLACE TRIGGER replica_follow AFTER INSERT OR UPDATE OR DELETE ON scoring.enterprise_events
FOR EACH ROW WHEN (current_setting('session_replication_role') = 'replica')
EXECUTE FUNCTION scoring_private.follow_events();

CALL scoring_private.allow('loader', 'SELECT, INSERT, UPDATE, DELETE ON scoring.enterprise_events');
CALL scoring_private.allow('loader', 'SELECT ON scoring.event_kinds');
CALL scoring_private.allow('operator', 'INSERT, UPDATE, DELETE ON scoring.event_kinds');
