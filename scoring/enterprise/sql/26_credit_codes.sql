-- One firm, one key, however its credit code was typed. See also hooks/stored_key.sql.
--
-- An earlier version stored codes as they were typed. Such an odd key stays, and then stands for every
-- form of its code, so that the firm gains no twin.
{% from "enterprise/sql/macros/keys.sql" import may_be_odd %}

CREATE OR REPLACE FUNCTION scoring.enterprise_key(typed text) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN scoring_private.enterprise_stored_key(typed);

COMMENT ON FUNCTION scoring.enterprise_key IS 'The key under which a firm is stored, or would be, however its credit code is typed.';

-- A trigger's condition cannot read a table. So each statement first notes how the odd keys' codes
-- end, and only rows that end alike are looked up. A * stands for every ending.
CREATE OR REPLACE FUNCTION scoring_private.note_odd_endings() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config(
        'scoring.odd_endings', CASE WHEN count(*) > 200 THEN '*' ELSE coalesce(string_agg(right(credit_code, 6), ' '), '') END, true
    ) FROM (SELECT credit_code FROM scoring_private.odd_keys LIMIT 201) odd;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.conform_key() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_firm constant boolean := TG_TABLE_NAME = 'enterprises';
    typed constant text := NEW.enterprise_id;
    code constant text := scoring.credit_code(typed);
BEGIN
    IF typed = OLD.enterprise_id THEN
        RETURN NEW;
    ELSIF current_query() IS NULL THEN
        -- A subscription runs no query. It finds rows by the publisher's keys, so those must stay.
        INSERT INTO scoring_private.odd_keys SELECT typed, code WHERE is_firm AND typed <> code ON CONFLICT DO NOTHING;
        RETURN NEW;
    END IF;
    NEW.enterprise_id := scoring_private.enterprise_stored_key(typed);
    IF is_firm AND NEW.enterprise_id = OLD.enterprise_id AND typed = code THEN
        -- An odd key is being put right.
        NEW.enterprise_id := code;
    END IF;
    RETURN NEW;
END $$;

{% for table in ("enterprises", "enterprise_events", "enterprise_assessments") %}
CREATE OR REPLACE TRIGGER note_odd_endings BEFORE INSERT OR UPDATE OF enterprise_id ON scoring.{{ table }}
EXECUTE FUNCTION scoring_private.note_odd_endings();

-- Triggers fire by name, so this one comes before those that read the key.
CREATE OR REPLACE TRIGGER conform_key BEFORE INSERT OR UPDATE OF enterprise_id ON scoring.{{ table }}
FOR EACH ROW WHEN (
    {{ may_be_odd("NEW.enterprise_id") }}
    OR CASE current_setting('scoring.odd_endings', true)
        WHEN '' THEN false
        WHEN '*' THEN true
        ELSE strpos(current_setting('scoring.odd_endings', true), right(NEW.enterprise_id, 6)) > 0
    END
) EXECUTE FUNCTION scoring_private.conform_key();

{% endfor %}
-- A firm with an odd key that is deleted and loaded again comes back under its standard code.
CREATE OR REPLACE FUNCTION scoring_private.follow_reloaded_firms() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    odd scoring_private.odd_keys;
BEGIN
    FOR odd IN
        SELECT * FROM scoring_private.odd_keys o
        WHERE credit_code IN (SELECT enterprise_id FROM new_rows)
            AND NOT EXISTS (SELECT FROM scoring.enterprises WHERE enterprise_id = o.enterprise_id)
    LOOP
        -- If the standard code was a firm of its own, the two are a pair, and are not merged.
        IF EXISTS (SELECT FROM scoring_private.enterprise_archive WHERE enterprise_id = odd.credit_code) THEN
            DELETE FROM scoring_private.odd_keys WHERE enterprise_id = odd.enterprise_id;
        ELSE
            PERFORM scoring_private.move_firm(odd.enterprise_id, odd.credit_code);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- By its name, it comes before the new rows' labels become assessments.
CREATE OR REPLACE TRIGGER origin_follow_reload AFTER INSERT ON scoring.enterprises REFERENCING NEW TABLE AS new_rows
FOR EACH STATEMENT WHEN (current_setting('scoring.odd_endings', true) <> '')
EXECUTE FUNCTION scoring_private.follow_reloaded_firms();

CREATE OR REPLACE VIEW scoring.odd_keys AS
SELECT enterprise_id, credit_code, ARRAY(
    SELECT twin.enterprise_id FROM scoring.enterprises twin
    WHERE twin.enterprise_id <> odd.enterprise_id AND twin.enterprise_id = ANY (
        odd.credit_code || ARRAY(SELECT enterprise_id FROM scoring_private.odd_keys WHERE credit_code = odd.credit_code)
    )
    ORDER BY 1
) AS twins
FROM scoring_private.odd_keys odd WHERE enterprise_id IN (SELECT enterprise_id FROM scoring.enterprises);

CALL scoring_private.describe('odd_keys', 'The firms whose credit code an earlier version stored in another form.', $${
    "credit_code": "Its standard form.",
    "twins": "The keys of the other firms that have the same code. Nothing merges them."
}$$);

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.credit_code, scoring.enterprise_key');
CALL scoring_private.allow('loader', 'EXECUTE ON FUNCTION scoring.credit_code, scoring.enterprise_key');
CALL scoring_private.allow('loader', 'SELECT ON scoring.odd_keys');

INSERT INTO scoring_private.odd_keys
SELECT enterprise_id, scoring.credit_code(enterprise_id) FROM scoring.enterprises
WHERE scoring.credit_code(enterprise_id) COLLATE "C" <> enterprise_id
ON CONFLICT DO NOTHING;

DO $$
DECLARE
    pairs constant text[] := ARRAY(
        SELECT DISTINCT (SELECT string_agg(quote_literal(key), ' and ' ORDER BY key) FROM unnest(twins || enterprise_id) key)
        FROM scoring.odd_keys WHERE twins <> '{}' ORDER BY 1
    );
BEGIN
    IF pairs <> '{}' THEN
        RAISE WARNING E'% credit code(s) are stored as more than one firm. None was merged, and scoring.odd_keys lists them all.\n%',
            cardinality(pairs), array_to_string(pairs[:50], E'\n');
    END IF;
END $$;
