-- Rights go straight to roles that the DBA has made, so installing needs no CREATEROLE.

CREATE OR REPLACE FUNCTION scoring_private.apply_grants(grantee text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    kinds text[] := ARRAY(SELECT role_kind FROM scoring_private.role_grants WHERE database_role = grantee);
    privilege text;
BEGIN
    IF 'operator' = ANY (kinds) THEN
        kinds := kinds || 'reader'::text;
    END IF;
    FOREACH privilege IN ARRAY ARRAY['ALL TABLES IN SCHEMA', 'ALL SEQUENCES IN SCHEMA', 'ALL ROUTINES IN SCHEMA', 'SCHEMA'] LOOP
        EXECUTE format('REVOKE ALL ON %s scoring, scoring_private FROM %I', privilege, grantee);
    END LOOP;
    FOR privilege IN
        SELECT what FROM (VALUES
            ('reader', 'USAGE ON SCHEMA scoring'),
            ('reader', 'SELECT ON ALL TABLES IN SCHEMA scoring'),
            ('loader', 'USAGE ON SCHEMA scoring'),
            ('worker', 'USAGE ON SCHEMA scoring, scoring_private'),
            ('worker', 'SELECT ON ALL TABLES IN SCHEMA scoring, scoring_private')
{% for kind, privilege in privileges %}
            , ({{ kind | literal }}, {{ privilege | literal }})
{% endfor %}
        ) AS allowed (kind, what)
        WHERE kind = ANY (kinds)
    LOOP
        EXECUTE format('GRANT %s TO %I', privilege, grantee);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.set_role(kind text, grantee text, is_granted boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scoring_private.require(
        kind IN ('reader', 'loader', 'operator', 'worker'),
        'There is no kind of role %L. Use reader, loader, operator or worker.', kind
    );
    PERFORM scoring_private.require(
        EXISTS (SELECT FROM pg_roles WHERE rolname = grantee), 'There is no database role %L. Create it first.', grantee
    );
    PERFORM scoring_private.require(grantee <> current_user, '%L owns the schema, and has every right.', grantee);
    DELETE FROM scoring_private.role_grants WHERE (database_role, role_kind) = (grantee, kind);
    INSERT INTO scoring_private.role_grants SELECT grantee, kind WHERE is_granted;
    PERFORM scoring_private.apply_grants(grantee);
    PERFORM scoring_private.audit(
        CASE WHEN is_granted THEN 'grant role' ELSE 'revoke role' END, NULL,
        jsonb_build_object('role_kind', kind, 'database_role', grantee)
    );
END $$;

CREATE OR REPLACE FUNCTION scoring.grant_role(role_kind text, database_role text) RETURNS void
LANGUAGE sql {{ DEFINER }} RETURN scoring_private.set_role(role_kind, database_role, true);

COMMENT ON FUNCTION scoring.grant_role IS
'Gives a database role the rights of a reader, loader, operator or worker. Upgrades keep them complete.';

CREATE OR REPLACE FUNCTION scoring.revoke_role(role_kind text, database_role text) RETURNS void
LANGUAGE sql {{ DEFINER }} RETURN scoring_private.set_role(role_kind, database_role, false);

COMMENT ON FUNCTION scoring.revoke_role IS 'Takes back what scoring.grant_role gave.';

REVOKE ALL ON ALL ROUTINES IN SCHEMA scoring, scoring_private FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA scoring, scoring_private FROM PUBLIC;
REVOKE ALL ON SCHEMA scoring, scoring_private FROM PUBLIC;

DO $$ BEGIN
    PERFORM scoring_private.apply_grants(rolname) FROM pg_roles
    WHERE rolname <> current_user AND rolname IN (SELECT database_role FROM scoring_private.role_grants);
END $$;
