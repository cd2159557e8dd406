-- Helpers for the other definitions.

CREATE OR REPLACE PROCEDURE scoring_private.describe(view_name text, meaning text, columns jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    meanings constant jsonb := '{
        "as_of": "The date at which ages and windows were measured.",
        "enterprise_id": "The firm''s key.",
        "inputs": "The record''s values from which the result came.",
        "is_stale": "Whether the next score job would score this record again.",
        "job_id": "The job, in scoring.jobs.",
        "model_id": "The model, in scoring.models.",
        "patent_id": "The patent''s key.",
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
    subject IN ({{ subjects | map("literal") | join(", ") }}),
    'There is no subject %L. Use {{ subjects | join(" or ") }}.', left(subject, 100)
);

CREATE OR REPLACE FUNCTION scoring_private.refuse_change() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = format('%s is not allowed on %s.', TG_OP, TG_TABLE_NAME);
END $$;

-- Gives currval a value that no row has had.
CREATE OR REPLACE FUNCTION scoring_private.skip_revision() RETURNS trigger
LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
    PERFORM nextval('scoring_private.revisions');
    RETURN NULL;
END $$;

-- A job's rows are too new for the planner's statistics, but their number is known.
CREATE OR REPLACE FUNCTION scoring_private.plan_for(row_count bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    is_few constant boolean := row_count <= 20000;
BEGIN
    PERFORM set_config('enable_nestloop', is_few::text, true),
        set_config('enable_hashjoin', (NOT is_few)::text, true),
        set_config('enable_seqscan', (NOT is_few)::text, true),
        set_config('enable_mergejoin', 'off', true);
END $$;

INSERT INTO scoring.settings DEFAULT VALUES ON CONFLICT DO NOTHING;

CREATE OR REPLACE TRIGGER keep_rows BEFORE DELETE OR TRUNCATE ON scoring.settings
EXECUTE FUNCTION scoring_private.refuse_change();

{{ allow("loader", "SELECT ON scoring.settings") }}
{{ allow("operator", "UPDATE (time_zone) ON scoring.settings") }}
COMMENT ON SCHEMA scoring IS 'Records in, grades and predictions out.';
COMMENT ON SCHEMA scoring_private IS 'The workings of schema scoring. Any version may change them.';
