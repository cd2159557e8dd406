-- Raises unless our schemas are absent, or installed and never used.
DO $$
DECLARE
    -- Installing fills these. Editing one writes to the audit log, which is checked.
    prefilled constant name[] := '{event_kinds, exchange_rates, inspection_outcomes, policies, settings}';
    relation regclass;
    has_rows boolean;
BEGIN
    -- So that the message names a table with its schema.
    PERFORM set_config('search_path', '', true);
    IF to_regnamespace('scoring') IS NOT NULL AND to_regnamespace('scoring_private') IS NULL THEN
        RAISE 'The database has a schema named scoring that is not ours. Restore into another one.';
    END IF;
    FOR relation IN
        SELECT oid FROM pg_class
        WHERE relnamespace = to_regnamespace('scoring') AND relname <> ALL (prefilled)
            AND (relkind IN ('r', 'p') OR relname IN ('audit_log', 'jobs'))
        ORDER BY relkind, relname
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s)', relation) INTO has_rows;
        IF has_rows THEN
            RAISE 'The database is in use (% has rows), and a restore overwrites nothing. '
                'Restore into a new database, or into a new --project.', relation;
        END IF;
    END LOOP;
END $$;
