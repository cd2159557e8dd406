"""A database that the release wrote, after its owner has run `scoring migrate`.

`make_released.py` says what the database holds. These tests read no private table, since any
version may change those.
"""

import re
from datetime import date

import psycopg2
import pyarrow as pa
import pyarrow.parquet
import pytest
from psycopg2.sql import SQL

from scoring.db import model_store
from scoring.db.connection import open_engine
from scoring.db.copy import identifier, read_table
from scoring.db.migrate import upgrade
from scoring.inference.storage import unpack
from scoring.registry import SUBJECTS
from tests.support.cookbook import run_cookbook
from tests.support.dba import ROLE_KINDS, grant_roles
from tests.support.service import run_scoring
from tests.support.sql import psql
from tests.upgrade import checks
from tests.upgrade.snapshots import RELEASED, assert_same_rows, load

# Each of these fails if the upgrade lost the object.
DROP_USERS_OBJECTS = """
DROP INDEX scoring.firms_by_city;
ALTER TABLE scoring.enterprises DROP CONSTRAINT enterprises_officer_fkey;
ALTER TABLE bureau.visits DROP CONSTRAINT visits_enterprise_id_fkey;
DROP INDEX bureau.grade_counts_grade_idx;
DROP SCHEMA bureau CASCADE;
ALTER TABLE scoring.enterprises DROP COLUMN officer;
REVOKE ALL ON scoring.enterprise_grades, scoring.patent_predictions FROM stranger;
REVOKE ALL ON SCHEMA scoring FROM stranger;
REVOKE ALL ON scoring.jobs FROM loader;
"""


@pytest.fixture
def owner(server, upgraded, connect):
    return connect(server.url(upgraded))


@pytest.fixture
def copy(server, upgraded):
    return server.new_database(upgraded)


@pytest.mark.parametrize("source", checks.SHOWN)
def test_shows_what_it_showed(owner, source):
    checks.assert_shows_as_released(owner, source)


@pytest.mark.parametrize(
    "scores", load("model_scores"), ids="{0[subject]} {0[part]} {0[model_id]}".format
)
def test_old_models_give_the_same_scores(owner, scores):
    subject = SUBJECTS[scores["subject"]]
    engine = open_engine(owner.url, "test")
    with engine.connect() as connection:
        packed = model_store.arrays(connection, scores["model_id"], scores["part"])
        table = identifier(subject.tables.records)
        columns = read_table(connection, SQL("SELECT * FROM {} LIMIT 0").format(table)).schema
    engine.dispose()
    records = pyarrow.parquet.read_table(RELEASED / f"{subject.name}_inputs.parquet")
    # A column that was added later is unknown for an old record.
    for column in columns:
        if column.name not in records.column_names:
            records = records.append_column(column, pa.nulls(len(records), column.type))

    found = unpack(packed, subject.model_type).score(records, date.fromisoformat(scores["as_of"]))
    for number, rows in enumerate(zip(found.rows.to_pylist(), scores["rows"], strict=True)):
        now, then = rows
        what = str(records[subject.tables.key][number])
        # Warnings may be worded anew, and the other columns are private.
        compared = ("score", "score_low", "score_high", "probability", "contributions")
        ignored = then.keys() - set(compared)
        assert_same_rows([now], [then], what, ignore=ignored, tolerance=checks.SCORE_TOLERANCE)


def test_work_goes_on_under_the_old_roles(server, copy, connect, start_service):
    start_service(server.url(copy, "worker"), processes=1)
    reader, loader, operator = (connect(server.url(copy, kind)) for kind in ROLE_KINDS[:3])
    checks.assert_jobs_finish_as_under_the_release(reader)
    checks.assert_feed_goes_on(reader)

    firm = reader.value("""SELECT max(enterprise_id) FROM scoring.enterprise_grades
        WHERE rule IS NULL AND override_id IS NULL AND enterprise_id <= 'SYNTHETIC-00000100'""")
    loader("UPDATE scoring.enterprises SET penalties = 50 WHERE enterprise_id = %s", firm)
    assert operator.run_job("score", "enterprise").rows_done == 1
    operator("SELECT scoring.override_grade(%s, 'A', 'After the upgrade')", firm)
    assert connect(server.url(copy)).value("SELECT bureau.grade_of(%s)", firm) == "A"
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        reader("DELETE FROM scoring.patents")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        loader("TABLE scoring.enterprise_grades")


def test_users_objects_still_work(server, copy, connect):
    owner, stranger = connect(server.url(copy)), connect(server.url(copy, "stranger"))
    assert stranger("TABLE scoring.enterprise_grades")
    assert stranger("TABLE bureau.low_grades")
    assert stranger("SELECT patent_id, probability FROM scoring.patent_predictions")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        stranger("SELECT title FROM scoring.patent_predictions")

    owner("REFRESH MATERIALIZED VIEW CONCURRENTLY bureau.grade_counts")
    checks.assert_shows_as_released(owner, "bureau.grade_counts")
    comment = owner.value("SELECT obj_description('bureau.low_grades'::regclass, 'pg_class')")
    assert comment == "The firms to visit first."
    added = "INSERT INTO scoring.enterprises (enterprise_id) VALUES ('NEW') RETURNING officer"
    assert owner.value(added) == "desk 1"
    with pytest.raises(psycopg2.errors.ForeignKeyViolation):
        owner("DELETE FROM scoring.enterprises WHERE enterprise_id = 'SYNTHETIC-00000050'")


def test_a_users_own_grant_to_one_of_our_roles_stays(server, upgraded, connect):
    assert connect(server.url(upgraded, "loader"))("TABLE scoring.jobs")


def test_the_released_cookbook_runs(server, copy, start_service):
    start_service(server.url(copy, "worker"), processes=1)
    run_cookbook(RELEASED / "cookbook.md", server.url(copy))


def test_the_printed_sql_gives_the_same(server, released, upgraded, connect):
    scripted = server.new_database(released)
    url = server.url(scripted)
    psql(url, run_scoring("migrate", "--sql", "--since", "0003").stdout)
    run_scoring("migrate", database_url=url)
    assert schema_of(server, scripted) == schema_of(server, upgraded)
    sql = connect(url)
    for source in checks.SHOWN:
        checks.assert_shows_as_released(sql, source)


def test_the_schema_is_that_of_a_new_installation(server, copy, connect):
    new = server.new_database()
    upgrade(server.url(new))
    grant_roles(connect(server.url(new)))
    psql(server.url(copy), DROP_USERS_OBJECTS)
    assert schema_of(server, copy) == schema_of(server, new)


def schema_of(server, database):
    """The schema's statements, without the partitions that jobs make to hold their results."""
    query = "SELECT oid::regclass FROM pg_class WHERE relispartition AND relkind IN ('r', 'p')"
    partitions = psql(server.url(database), query).splitlines()
    options = ["--schema-only", *(f"--exclude-table={name}" for name in partitions)]
    # The order of statements follows the order in which objects and grants were made.
    lines = [line for line in server.dumped(database, *options) if not re.match("--|$", line)]
    return sorted(re.split(r"(?<=;)\n", "\n".join(lines)))


def test_roles_are_carried_over_by_their_rights_and_not_their_names(server, released, connect):
    name = server.new_database(released)
    owner, dba = connect(server.url(name)), connect(server.cluster.url(name))
    dba("CREATE ROLE dropped; CREATE ROLE renamed")
    owner("SELECT scoring.grant_role('loader', role) FROM unnest('{dropped,renamed}'::text[]) role")
    dba("DROP OWNED BY dropped; DROP ROLE dropped; CREATE ROLE dropped")
    dba("ALTER ROLE renamed RENAME TO new_name")
    upgrade(server.url(name))
    expected = {(kind, kind) for kind in ROLE_KINDS} | {("loader", "new_name")}
    assert set(owner("TABLE scoring.roles")) == expected
    assert not owner.value("SELECT has_table_privilege('dropped', 'scoring.patents', 'DELETE')")


def test_grants_outlast_a_functions_new_arguments(server, released, connect):
    name = server.new_database(released)
    owner = connect(server.url(name))
    owner("GRANT EXECUTE ON FUNCTION scoring.record_inspection TO stranger")
    owner("GRANT EXECUTE ON FUNCTION scoring.draw_inspections TO PUBLIC")
    upgrade(server.url(name))
    query = """SELECT proname FROM pg_proc
        WHERE proname ~ '^(record|draw|retract)_inspection'
        AND has_function_privilege(%s, oid, 'EXECUTE') ORDER BY 1"""
    assert owner.column(query, "stranger") == ["draw_inspections", "record_inspection"]
    assert owner.column(query, "loader") == ["draw_inspections"]
