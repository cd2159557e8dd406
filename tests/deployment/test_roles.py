"""What each kind of role can and cannot do."""

import psycopg2
import pytest

from scoring.db.migrate import upgrade
from tests.support.dba import LOGINS, ROLE_KINDS, grant_roles
from tests.support.sql import Sql

READERS = {"reader", "operator"}
VIEWERS = READERS | {"worker"}
# Each statement, and exactly who may run it besides the owner.
MATRIX = {
    "TABLE scoring.enterprise_grades": VIEWERS,
    "TABLE scoring.patent_prediction_history": VIEWERS,
    "SELECT scoring.enterprise_grades_at(now())": READERS,
    "SELECT scoring.changes_after(0)": READERS,
    "TABLE scoring.jobs": VIEWERS,
    "TABLE scoring.workers": VIEWERS,
    "CALL scoring.wait(1)": READERS,
    "TABLE scoring.enterprises": VIEWERS | {"loader"},
    "INSERT INTO scoring.enterprises (enterprise_id) VALUES ('new')": {"loader"},
    "INSERT INTO scoring.patents (patent_id) VALUES ('US 7,654,321 B2')": {"loader"},
    "INSERT INTO scoring.patent_citations (citing_id, cited_id) VALUES ('71', '72')": {"loader"},
    "UPDATE scoring.enterprises SET penalties = 1": {"loader"},
    "DELETE FROM scoring.enterprises": {"loader"},
    "TRUNCATE scoring.enterprises": set(),
    "SELECT scoring.enqueue('score', 'patent')": {"operator"},
    "SELECT scoring.cancel(1)": {"operator"},
    "SELECT scoring.publish(1)": {"operator"},
    "TABLE scoring.held_changes": VIEWERS,
    "UPDATE scoring.policies SET hold_above = 0.1, hold_every_job = true": {"operator"},
    "SELECT scoring.retry(1)": {"operator"},
    "SELECT scoring.promote(1)": {"operator"},
    "SELECT scoring.rollback('patent')": {"operator"},
    "SELECT scoring.name_edition('January')": {"operator"},
    "SELECT scoring.drop_edition('January')": {"operator"},
    "SELECT scoring.enterprise_edition('January')": READERS,
    "SELECT scoring.compare_editions('January')": READERS,
    "SELECT scoring.override_grade('old', 'E', 'blacklisted')": {"operator"},
    "SELECT scoring.record_inspection(NULL, 'old', true)": {"operator"},
    "SELECT scoring.inspection_yield_among('{}')": READERS,
    "SELECT scoring.firms_meeting('{}')": VIEWERS,
    "SELECT scoring.end_grade_rule('deregistered')": {"operator"},
    """SELECT scoring.set_grade_rule('a', '{"age_days": {"max": 9}}', 'B')""": {"operator"},
    "UPDATE scoring.policies SET grade_margin = 1": {"operator"},
    "SELECT scoring.enterprise_key('old')": READERS | {"loader"},
    "UPDATE scoring.enterprises SET enterprise_id = '91000000ma0000001x'": {"loader"},
    "SELECT scoring.what_if('old')": {"operator"},
    "DELETE FROM scoring.recusals": {"operator"},
    "UPDATE scoring.policies SET auto_promote = true": {"operator"},
    "UPDATE scoring.settings SET time_zone = 'Asia/Shanghai'": {"operator"},
    "INSERT INTO scoring_private.enterprise_results DEFAULT VALUES": set(),
    "INSERT INTO scoring_private.enterprise_results_0 DEFAULT VALUES": {"worker"},
    "INSERT INTO scoring_private.patent_results_0 DEFAULT VALUES": {"worker"},
    "INSERT INTO scoring_private.model_arrays DEFAULT VALUES": {"worker"},
    "SELECT scoring_private.claim('nobody', '', '1 second')": {"worker"},
    "UPDATE scoring_private.enterprise_results SET score = 100": set(),
    "UPDATE scoring_private.enterprise_results_0 SET score = 100": set(),
    "UPDATE scoring_private.model_arrays SET data = ''": set(),
    "UPDATE scoring_private.jobs SET state = 'succeeded'": set(),
    "UPDATE scoring.models SET method = ''": set(),
    "DELETE FROM scoring.model_metrics": set(),
    "DELETE FROM scoring_private.audit_log": set(),
    "SELECT scoring.prune('1 year')": set(),
    "SELECT scoring.erase('enterprise', 'old')": set(),
    "SELECT scoring.grant_role('operator', 'stranger')": set(),
    "CREATE TABLE scoring.mine ()": set(),
}


@pytest.fixture(scope="module")
def database(server):
    name = server.new_database()
    upgrade(server.url(name))
    with Sql(server.url(name)) as owner:
        grant_roles(owner)
        owner("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('old')")
        owner("SELECT scoring.cancel(scoring.enqueue('score', 'enterprise'))")
        # Rights must outlast an upgrade that installs every definition again.
        owner("UPDATE scoring_private.definitions SET sha256 = 'older'")
    upgrade(server.url(name))
    return name


def may(session, statement):
    """Other errors come after the check of rights: there is no model 1, for one."""
    session("BEGIN")
    try:
        session(statement)
    except psycopg2.errors.InsufficientPrivilege:
        return False
    except (psycopg2.DataError, psycopg2.IntegrityError, psycopg2.InternalError):
        return True
    except psycopg2.errors.ObjectNotInPrerequisiteState:  # a view that nobody can update
        return False
    finally:
        session("ROLLBACK")
    return True


def test_the_matrix(server, database, connect):
    sessions = {login: connect(server.url(database, login)) for login in LOGINS if login != "owner"}
    found = {
        statement: {login for login, session in sessions.items() if may(session, statement)}
        for statement in MATRIX
    }
    assert found == MATRIX


def test_a_reader_can_read_every_public_view(server, database, connect):
    reader = connect(server.url(database, "reader"))
    names = reader.column(
        "SELECT oid::regclass::text FROM pg_class"
        " WHERE relnamespace = 'scoring'::regnamespace AND relkind IN ('r', 'v')"
    )
    assert len(names) > 20
    assert [name for name in names if not may(reader, "TABLE " + name)] == []


RIGHTS = """
SELECT nspname AS name FROM pg_namespace
WHERE nspname LIKE 'scoring%%' AND has_schema_privilege(%(role)s, oid, 'USAGE, CREATE')
UNION ALL
SELECT relname FROM pg_class
WHERE relnamespace::regnamespace::text LIKE 'scoring%%' AND CASE
    WHEN relkind = 'S' THEN has_sequence_privilege(%(role)s, oid, 'USAGE, SELECT, UPDATE')
    WHEN relkind IN ('r', 'v') THEN has_table_privilege(%(role)s, oid, 'DELETE, TRUNCATE, TRIGGER')
        OR has_any_column_privilege(%(role)s, oid, 'SELECT, INSERT, UPDATE, REFERENCES')
END
UNION ALL
SELECT proname FROM pg_proc
WHERE pronamespace::regnamespace::text LIKE 'scoring%%'
    AND has_function_privilege(%(role)s, oid, 'EXECUTE')
"""


def test_public_gets_nothing_and_a_revoked_role_keeps_nothing(server, database, connect):
    owner = connect(server.url(database))
    assert owner(RIGHTS, role="public") == []
    for kind in ROLE_KINDS:
        owner("SELECT scoring.grant_role(%s, 'stranger')", kind)
        assert owner(RIGHTS, role="stranger") == owner(RIGHTS, role=kind) != []
        owner("SELECT scoring.revoke_role(%s, 'stranger')", kind)
        assert owner(RIGHTS, role="stranger") == []


def test_functions_with_the_owners_rights_ignore_the_callers_search_path(server, database, connect):
    paths = connect(server.url(database))(
        "SELECT proname, 'search_path=pg_catalog, pg_temp' = ANY (proconfig) AS is_fixed"
        " FROM pg_proc WHERE prosecdef AND pronamespace::regnamespace::text LIKE 'scoring%'"
    )
    assert len(paths) > 20
    assert [function.proname for function in paths if not function.is_fixed] == []


def test_rights_follow_a_role_and_not_its_name(server, connect):
    name = server.new_database()
    upgrade(server.url(name))
    owner, dba = connect(server.url(name)), connect(server.cluster.url(name))
    dba("CREATE ROLE dropped; CREATE ROLE renamed")
    owner("SELECT scoring.grant_role('loader', role) FROM unnest('{dropped,renamed}'::text[]) role")
    dba("DROP OWNED BY dropped; DROP ROLE dropped; CREATE ROLE dropped")
    dba("ALTER ROLE renamed RENAME TO new_name")
    owner("UPDATE scoring_private.definitions SET sha256 = 'older'")
    upgrade(server.url(name))
    assert owner(RIGHTS, role="dropped") == []
    assert owner("TABLE scoring.roles") == [("loader", "new_name")]
    owner("SELECT scoring.revoke_role('loader', 'new_name')")
    assert owner(RIGHTS, role="new_name") == []


def test_a_worker_can_write_to_a_partition_that_a_job_adds(server, database, connect):
    owner = connect(server.url(database))
    owner("""BEGIN; INSERT INTO scoring_private.generations (generation, subject, size)
        VALUES (0, 'patent', 1000000); SELECT scoring_private.add_generation('patent')""")
    may_insert = "SELECT has_table_privilege(%s, 'scoring_private.patent_results_1', 'INSERT')"
    assert [login for login in LOGINS if owner.value(may_insert, login)] == ["owner", "worker"]
