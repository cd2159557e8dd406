-- Assessments, the labels on scoring.enterprises that are assessments too, and corrections.
{% from "enterprise/sql/macros/joins.sql" import choose_joins %}
{% set inputs = tables.features %}

CREATE OR REPLACE FUNCTION scoring_private.is_correcting() RETURNS boolean
LANGUAGE sql STABLE RETURN coalesce(nullif(current_setting('scoring.correction', true), '')::boolean, false);

{# Refuses any of some new or changed assessments that is dated in the future. #}
{% macro require_past(rows) %}
        PERFORM scoring_private.require(
            false, 'The assessment of firm %L has assessed_on %s, which is in the future.',
            enterprise_id, to_char(assessed_on, 'YYYY-MM-DD')
        ) FROM {{ rows }} WHERE assessed_on > (SELECT day FROM scoring_private.today) LIMIT 1;
{%- endmacro %}
{# Makes assessments of labels. #}
{% macro add(labels) %}
        INSERT INTO scoring.enterprise_assessments AS a
            (enterprise_id, assessed_on, assessed_score, is_from_record, label_revision, written_at)
        SELECT enterprise_id, assessed_on, assessed_score, true, label_revision, written_at
        FROM {{ labels }} WHERE assessed_score IS NOT NULL AND label_revision IS NOT NULL
{%- endmacro %}
{# The same, where some may be known already. One that is, or is only corrected, stays with the revision
   that first had it, unless `is_anew` holds. #}
{% macro store(labels, is_anew) %}
{{ add(labels) }}
        ON CONFLICT (enterprise_id, assessed_on) DO UPDATE
        SET assessed_score = excluded.assessed_score, is_from_record = true,
            label_revision = CASE WHEN is_correction AND a.is_from_record THEN a.label_revision ELSE excluded.label_revision END,
            written_at = CASE WHEN is_correction AND a.is_from_record THEN a.written_at ELSE excluded.written_at END
        WHERE a.assessed_score <> excluded.assessed_score OR NOT a.is_from_record OR {{ is_anew }};
{%- endmacro %}
{# A dated label stays as an assessment when the next one is written. It goes when it is cleared,
   or when only its date is filled in or cleared. An undated one goes in any case. #}
{% macro follow_update(old_rows, new_rows) %}
{% set changed %}(
            SELECT n.*, o.assessed_on AS old_on, o.assessed_score AS old_score,
                n.label_revision = o.label_revision AS is_same_assessment
            FROM {{ new_rows }} n LEFT JOIN {{ old_rows }} o USING (enterprise_id)
            WHERE (n.assessed_score, n.assessed_on) IS DISTINCT FROM (o.assessed_score, o.assessed_on)
            LIMIT written
        ){% endset %}
        IF EXISTS (SELECT FROM {{ changed }} c) THEN
            WITH changed AS {{ changed }}, gone AS (
                DELETE FROM scoring.enterprise_assessments a USING changed c
                WHERE a.enterprise_id = c.enterprise_id AND a.assessed_on IS NOT DISTINCT FROM c.old_on
                    AND a.assessed_score = c.old_score AND a.is_from_record AND (
                        c.assessed_score IS NULL
                        OR c.assessed_on IS DISTINCT FROM c.old_on AND (c.old_on IS NULL OR c.is_same_assessment)
                    )
                RETURNING a.enterprise_id, a.label_revision, a.written_at, c.is_same_assessment
            )
{{ store("(
            SELECT c.enterprise_id, assessed_on, assessed_score, coalesce(g.label_revision, c.label_revision) AS label_revision,
                coalesce(g.written_at, c.written_at) AS written_at
            FROM changed c LEFT JOIN gone g ON g.enterprise_id = c.enterprise_id AND g.is_same_assessment
        ) labels", "false") }}
        END IF;
{%- endmacro %}
CREATE OR REPLACE FUNCTION scoring_private.follow_labels() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
{{ plan_by_size }} AS $$
DECLARE
    is_correction constant boolean := scoring_private.is_correcting();
    written bigint := 1;
    corrected bigint;
BEGIN
    IF TG_LEVEL = 'ROW' THEN
{{ follow_update("(SELECT OLD.*)", "(SELECT NEW.*)") }}
    ELSIF TG_OP = 'INSERT' THEN
        written := (SELECT count(*) FROM (SELECT FROM new_rows WHERE assessed_score IS NOT NULL LIMIT 1000) labelled);
        IF written = 0 THEN
            RETURN NULL;
        ELSIF written = 1000 THEN
            -- ON CONFLICT makes each row half as dear again, and a first load has no conflict.
            BEGIN
{{ add("new_rows") }};
                RETURN NULL;
            EXCEPTION WHEN unique_violation THEN
                NULL;
            END;
        END IF;
{{ store("new_rows", "a.assessed_on IS NULL") }}
    ELSE
{{ choose_joins("old_rows") }}
{{ follow_update("old_rows", "new_rows") }}
        IF is_correction THEN
            INSERT INTO scoring_private.enterprise_corrections (enterprise_id, revision)
            SELECT enterprise_id, n.revision FROM new_rows n JOIN old_rows o USING (enterprise_id)
            WHERE ({{ inputs | of("n") }}) IS DISTINCT FROM ({{ inputs | of("o") }})
            LIMIT written;
            GET DIAGNOSTICS corrected = ROW_COUNT;
            PERFORM scoring_private.audit('correct', 'enterprise', jsonb_build_object('records', corrected)) WHERE corrected > 0;
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER origin_label_insert AFTER INSERT ON scoring.enterprises
REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_labels();

CREATE OR REPLACE TRIGGER origin_label_update AFTER UPDATE ON scoring.enterprises
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_labels();

CREATE OR REPLACE TRIGGER replica_label AFTER INSERT OR UPDATE ON scoring.enterprises
FOR EACH ROW WHEN (current_setting('session_replication_role') = 'replica')
EXECUTE FUNCTION scoring_private.follow_labels();

-- A row with an older label than the firm's tells of the past. So it becomes an assessment, with the
-- values in which it differs, and the firm stays as it is. A label that the firm showed before tells
-- nothing new. With the values that it had then, it is an old file once more and changes nothing. With
-- others, it is a feed of today's values that repeats it, and only the label is left out.
CREATE OR REPLACE FUNCTION scoring_private.keep_newer_label() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_capital_same constant boolean := (NEW.capital, NEW.capital_currency) IS NOT DISTINCT FROM (OLD.capital, OLD.capital_currency);
    shown_from bigint;
BEGIN
    IF NOT EXISTS (
        SELECT FROM scoring.enterprise_assessments WHERE (enterprise_id, assessed_on) = (OLD.enterprise_id, OLD.assessed_on)
    ) THEN
        RETURN NEW;
    END IF;
    SELECT label_revision INTO shown_from FROM scoring.enterprise_assessments
    WHERE (enterprise_id, assessed_on, assessed_score) = (OLD.enterprise_id, NEW.assessed_on, NEW.assessed_score)
        AND is_from_record AND NOT scoring_private.is_correcting();
    IF FOUND THEN
        IF EXISTS (
            SELECT FROM scoring_private.enterprise_archive v WHERE (enterprise_id, revision) = (OLD.enterprise_id, shown_from)
{% for name in inputs %}
                AND (NEW.{{ name }} IS NOT DISTINCT FROM OLD.{{ name }} OR NEW.{{ name }} IS NOT DISTINCT FROM v.{{ name }})
{% endfor %}
        ) THEN
{% for name in tables.versioned %}
            NEW.{{ name }} := OLD.{{ name }};
{% endfor %}
        END IF;
        NEW.assessed_on := OLD.assessed_on;
        NEW.assessed_score := OLD.assessed_score;
        RETURN NEW;
    END IF;
    INSERT INTO scoring.enterprise_assessments AS a (enterprise_id, assessed_on, assessed_score, {{ inputs | join(", ") }})
    VALUES (OLD.enterprise_id, NEW.assessed_on, NEW.assessed_score
{%- for name in inputs %},
        {{ "CASE WHEN NOT is_capital_same THEN NEW.%s END" % name if name.startswith("capital") else "nullif(NEW.%s, OLD.%s)" % (name, name) }}
{%- endfor %})
    ON CONFLICT (enterprise_id, assessed_on) DO UPDATE SET assessed_score = excluded.assessed_score
{%- for name in inputs %},
        {{ name }} = coalesce(excluded.{{ name }}, a.{{ name }})
{%- endfor %};
{% for name in tables.versioned %}
    NEW.{{ name }} := OLD.{{ name }};
{% endfor %}
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER keep_newer_label BEFORE UPDATE ON scoring.enterprises FOR EACH ROW
WHEN (NEW.assessed_on < OLD.assessed_on AND NEW.assessed_score + OLD.assessed_score IS NOT NULL AND NEW.enterprise_id = OLD.enterprise_id)
EXECUTE FUNCTION scoring_private.keep_newer_label();

-- A list of all assessments repeats the one that came as the firm's label. That is no conflict.
CREATE OR REPLACE FUNCTION scoring_private.meet_label() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM scoring.enterprise_assessments
    WHERE (enterprise_id, assessed_on, assessed_score) = (NEW.enterprise_id, NEW.assessed_on, NEW.assessed_score) AND is_from_record;
    IF NOT FOUND THEN
        RETURN NEW;
    ELSIF num_nonnulls({{ inputs | of("NEW") }}) > 0 THEN
        UPDATE scoring.enterprise_assessments SET ({{ inputs | join(", ") }}) = ({{ inputs | of("NEW") }})
        WHERE (enterprise_id, assessed_on) = (NEW.enterprise_id, NEW.assessed_on);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER meet_label BEFORE INSERT ON scoring.enterprise_assessments
FOR EACH ROW WHEN (NOT NEW.is_from_record) EXECUTE FUNCTION scoring_private.meet_label();

{# The label on a firm's row follows an edit or deletion of its assessment. #}
{% macro relabel(old_rows, new_rows) %}
{% set edits %}(
            SELECT o.enterprise_id, n.assessed_on, n.assessed_score
            FROM {{ old_rows }} o
            JOIN scoring.enterprises e ON (e.enterprise_id, e.assessed_score) = (o.enterprise_id, o.assessed_score)
                AND e.assessed_on IS NOT DISTINCT FROM o.assessed_on
            LEFT JOIN {{ new_rows }} n ON (n.enterprise_id, n.label_revision) = (o.enterprise_id, o.label_revision)
            WHERE o.is_from_record AND (n.assessed_score, n.assessed_on) IS DISTINCT FROM (o.assessed_score, o.assessed_on)
                AND (n.enterprise_id IS NOT NULL OR NOT EXISTS (
                    SELECT FROM scoring.enterprise_assessments a
                    WHERE a.enterprise_id = o.enterprise_id AND a.assessed_on IS NOT DISTINCT FROM o.assessed_on
                ))
            LIMIT written
        ){% endset %}
        IF EXISTS (SELECT FROM {{ edits }} edits) THEN
            UPDATE scoring.enterprises e SET assessed_score = edits.assessed_score, assessed_on = edits.assessed_on
            FROM {{ edits }} edits WHERE e.enterprise_id = edits.enterprise_id;
        END IF;
{%- endmacro %}
CREATE OR REPLACE FUNCTION scoring_private.follow_assessments() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
{{ plan_by_size }} AS $$
DECLARE
    written bigint;
BEGIN
    IF TG_OP = 'INSERT' THEN
{{ require_past("new_rows") }}
    ELSIF TG_OP = 'UPDATE' THEN
{{ choose_joins("old_rows") }}
{{ require_past("(SELECT enterprise_id, assessed_on FROM new_rows EXCEPT SELECT enterprise_id, assessed_on FROM old_rows) moved") }}
{{ relabel("old_rows", "new_rows") }}
    ELSIF TG_OP = 'DELETE' THEN
{{ choose_joins("old_rows") }}
{{ relabel("old_rows", "(SELECT * FROM old_rows WHERE false)") }}
    ELSE
        UPDATE scoring.enterprises SET assessed_score = NULL, assessed_on = NULL WHERE assessed_score IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER origin_follow_insert AFTER INSERT ON scoring.enterprise_assessments
REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_assessments();

CREATE OR REPLACE TRIGGER origin_follow_update AFTER UPDATE ON scoring.enterprise_assessments
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION scoring_private.follow_assessments();

CREATE OR REPLACE TRIGGER origin_follow_delete AFTER DELETE ON scoring.enterprise_assessments
REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION scoring_private.follow_assessments();

CREATE OR REPLACE TRIGGER origin_follow_truncate AFTER TRUNCATE ON scoring.enterprise_assessments
EXECUTE FUNCTION scoring_private.follow_assessments();

CALL scoring_private.allow('loader', 'SELECT, INSERT, UPDATE, DELETE ON scoring.enterprise_assessments');
