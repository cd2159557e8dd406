-- Helpers for the other definitions.

-- Comments on a public view and its columns. The columns that many views share are described here.
CREATE OR REPLACE PROCEDURE scoring_private.describe(view_name text, meaning text, columns jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    meanings constant jsonb := '{
        "as_of": "The date at which ages and windows were measured.",
        "inputs": "The record''s values from which the result came.",
        "is_stale": "Whether the next score job would score this record again.",
        "job_id": "The job, in scoring.jobs.",
        "model_id": "The model, in scoring.models.",
{% for subject in subjects %}
        "{{ subject }}_id": "The record''s key.",
{% endfor %}
        "revision": "The revision of the record from which the result came.",
        "deleted_at": "When the record was deleted, if it was.",
        "scored_at": "When the result was published.",
        "subject": "The kind of record.",
        "warnings": "What was missing or not understood. NULL if nothing."
    }'::jsonb || columns;
    column_name text;
BEGIN
    EXECUTE format('COMMENT ON VIEW scoring.%I IS %L', view_name, meaning);
    FOR column_name IN
        SELECT attname FROM pg_attribute WHERE attrelid = format('scoring.%I', view_name)::regclass
    LOOP
        EXECUTE format(
            'COMMENT ON COLUMN scoring.%I.%I IS %L', view_name, column_name, meanings ->> column_name
        );
    END LOOP;
END $$;

-- Declares a right of a kind of role, such as 'EXECUTE ON FUNCTION scoring.enqueue'. roles.sql grants it.
CREATE OR REPLACE PROCEDURE scoring_private.allow(role_kind text, privilege text)
LANGUAGE sql BEGIN ATOMIC
    INSERT INTO scoring_private.privileges VALUES (role_kind, privilege) ON CONFLICT DO NOTHING;
END;

DELETE FROM scoring_private.privileges;

CREATE OR REPLACE VIEW scoring_private.today AS
SELECT timezone(time_zone, now())::date AS day FROM scoring.settings;

-- A job's statements all see the day on which it began.
CREATE OR REPLACE VIEW scoring_private.scoring_day AS
SELECT coalesce(nullif(current_setting('scoring.as_of', true), '')::date, day) AS day FROM scoring_private.today;

CREATE OR REPLACE VIEW scoring.schema_version AS
SELECT version_num::text AS revision, version AS definitions
FROM scoring_private.alembic_version, scoring_private.definitions;

CALL scoring_private.describe('schema_version', 'The installed schema. A program refuses any but its own.', $${
    "revision": "The last migration of the tables.",
    "definitions": "The number of the functions and views."
}$$);

-- current_user would name the owner inside a SECURITY DEFINER function.
CREATE OR REPLACE FUNCTION scoring_private.acting_user() RETURNS text
LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none'), session_user::text);

CREATE OR REPLACE FUNCTION scoring_private.require(holds boolean, message text, VARIADIC details text[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF holds IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format(message, VARIADIC details);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.require_subject(subject text) RETURNS void
LANGUAGE sql
RETURN scoring_private.require(
    subject IN ({{ subjects | literals }}),
    'There is no subject %L. Use {{ subjects | join(" or ") }}.', left(subject, 100)
);

CREATE OR REPLACE FUNCTION scoring_private.refuse_change() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = format('%s is not allowed on %s.', TG_OP, TG_TABLE_NAME);
END $$;

-- Gives currval a value that no row has had.
CREATE OR REPLACE FUNCTION scoring_private.skip_revision() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM nextval('scoring_private.revisions');
    RETURN NULL;
END $$;

INSERT INTO scoring.settings DEFAULT VALUES ON CONFLICT DO NOTHING;

CREATE OR REPLACE TRIGGER keep_rows BEFORE DELETE OR TRUNCATE ON scoring.settings
EXECUTE FUNCTION scoring_private.refuse_change();

CALL scoring_private.allow('loader', 'SELECT ON scoring.settings, scoring.schema_version');
CALL scoring_private.allow('operator', 'UPDATE (time_zone) ON scoring.settings');
COMMENT ON SCHEMA scoring IS 'Records in, grades and predictions out.';
COMMENT ON SCHEMA scoring_private IS 'The workings of schema scoring. Any version may change them.';
