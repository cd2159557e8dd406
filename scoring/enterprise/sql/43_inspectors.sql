-- The roster, and who may not inspect whom.

CREATE OR REPLACE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON scoring.inspectors
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_edit('enterprise');

-- A mistyped recusal would hold nobody back. It has no foreign keys, since reloading the roster or
-- the firms must not take the recusals away.
CREATE OR REPLACE FUNCTION scoring_private.check_recusal() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.inspector_id IS DISTINCT FROM OLD.inspector_id THEN
        PERFORM scoring_private.require(
            EXISTS (SELECT FROM scoring.inspectors WHERE inspector_id = NEW.inspector_id),
            'There is no inspector %L.', left(NEW.inspector_id, 100)
        );
    END IF;
    IF NEW.enterprise_id IS DISTINCT FROM OLD.enterprise_id THEN
        NEW.enterprise_id := scoring_private.typed_firm(NEW.enterprise_id);
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER origin_check BEFORE INSERT OR UPDATE ON scoring.recusals
FOR EACH ROW EXECUTE FUNCTION scoring_private.check_recusal();

-- Without the firm's key, since nothing can be erased from the log.
CREATE OR REPLACE FUNCTION scoring_private.audit_recusal() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM scoring_private.audit(
        lower(TG_OP) || ' recusals', 'enterprise', jsonb_build_object('inspector_id', coalesce(NEW.inspector_id, OLD.inspector_id))
    );
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON scoring.recusals
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_recusal();

CREATE OR REPLACE FUNCTION scoring_private.follow_inspectors_key() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE scoring.recusals SET inspector_id = NEW.inspector_id WHERE inspector_id = OLD.inspector_id;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER follow_key AFTER UPDATE OF inspector_id ON scoring.inspectors
FOR EACH ROW WHEN (NEW.inspector_id <> OLD.inspector_id) EXECUTE FUNCTION scoring_private.follow_inspectors_key();

CALL scoring_private.allow('operator', 'INSERT, UPDATE, DELETE ON scoring.inspectors, scoring.recusals');
