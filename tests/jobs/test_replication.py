"""Records that arrive by replication, or behind the triggers' back, count like any others."""

from contextlib import ExitStack

import pytest

from tests.support.inline import InlineService
from tests.support.servers import THROWAWAY, running_cluster
from tests.support.sql import Sql, eventually

GRADE = "SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = %s"
HISTORY = "SELECT * FROM scoring.enterprise_grade_history WHERE enterprise_id = %s ORDER BY job_id"
DELETED = "SELECT record_id FROM scoring.changes WHERE cause = 'deleted'"
# What a publisher has of each table that users write.
PUBLISHED = """
CREATE SCHEMA scoring;
CREATE TABLE scoring.enterprises (enterprise_id text PRIMARY KEY, penalties int, lawsuits int,
    complaints int, sanctions int, capital numeric, capital_currency text);
CREATE TABLE scoring.patents (patent_id text PRIMARY KEY, title text);
CREATE TABLE scoring.patent_citations (citing_id text, cited_id text,
    PRIMARY KEY (citing_id, cited_id));
CREATE TABLE scoring.exchange_rates (currency text PRIMARY KEY, yuan float8);
CREATE TABLE scoring.inspectors (inspector_id text PRIMARY KEY);
INSERT INTO scoring.enterprises VALUES ('raised', 0, 0, 0, 0, 1e6, NULL),
    ('gone', 0, 0, 0, 0, 1e6, NULL), ('foreign', 0, 0, 0, 0, 1e6, 'THB');
INSERT INTO scoring.patents VALUES ('US77', 'oral dosage form');
CREATE PUBLICATION everything FOR ALL TABLES;
"""


def two_clean_firms(service):
    return service.column("""SELECT enterprise_id FROM scoring.enterprise_grades
        JOIN scoring.enterprises USING (enterprise_id)
        WHERE penalties = 0 AND grade = 'A' LIMIT 2""")


def assert_rescored_and_withdrawn(service, raised, gone):
    assert service(GRADE, raised)[0].is_stale and not service(GRADE, gone)
    assert service.run_job("score", "enterprise").rows_done == 1
    before, after = service(HISTORY, raised)
    assert (before.inputs["penalties"], after.inputs["penalties"]) == (0, 40)
    assert after.score < before.score
    assert service.column(DELETED) == [gone]
    service("SELECT scoring.erase('enterprise', %s)", gone)


def test_a_session_in_the_replica_role(firms, connect):
    raised, gone = two_clean_firms(firms)
    tool = connect(firms.url)
    tool("SET session_replication_role = replica")
    tool("UPDATE scoring.enterprises SET penalties = 40 WHERE enterprise_id = %s", raised)
    tool("DELETE FROM scoring.enterprises WHERE enterprise_id = %s", gone)
    assert_rescored_and_withdrawn(firms, raised, gone)
    tool("INSERT INTO scoring.enterprises (enterprise_id, revision) VALUES ('new', NULL)")
    tool("INSERT INTO scoring.patents (patent_id) VALUES ('US 7,654,321 B2')")
    assert firms.run_job("score", "enterprise").rows_done == 1
    assert firms("SELECT FROM scoring.patents WHERE patent_id = 'US7654321'")
    tool("TRUNCATE scoring.enterprises")
    assert firms("TABLE scoring.enterprise_grades") == []


@pytest.fixture
def publisher(trained, tmp_path):
    with ExitStack() as stack:
        settings = THROWAWAY | {"wal_level": "logical"}
        url = stack.enter_context(running_cluster(tmp_path, settings)).url()
        publisher = stack.enter_context(Sql(url))
        publisher(PUBLISHED)
        trained("CREATE SUBSCRIPTION records CONNECTION %s PUBLICATION everything", url)
        stack.callback(trained, "DROP SUBSCRIPTION records")
        unready = "SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('r', 's')"
        eventually(lambda: not trained(unready), "the first copy")
        yield publisher


def test_a_subscription_to_every_table_that_users_write(trained: InlineService, publisher):
    def replicate(statements):
        marker = publisher.value("SELECT gen_random_uuid()::text")
        publisher(f"{statements}; INSERT INTO scoring.inspectors VALUES (%s)", marker)
        eventually(
            lambda: trained("SELECT FROM scoring.inspectors WHERE inspector_id = %s", marker)
        )

    trained.settings.chunk_rows = 5000
    assert trained.run_job("score", "enterprise").rows_done == 403
    assert trained.run_job("score", "patent").rows_done == 4001
    replicate("""UPDATE scoring.enterprises SET penalties = 40 WHERE enterprise_id = 'raised';
        DELETE FROM scoring.enterprises WHERE enterprise_id = 'gone'""")
    assert_rescored_and_withdrawn(trained, "raised", "gone")

    replicate("""INSERT INTO scoring.exchange_rates VALUES ('THB', 0.2);
        INSERT INTO scoring.enterprises VALUES ('new');
        INSERT INTO scoring.patent_citations VALUES ('US77', 'US5')""")
    assert trained.run_job("score", "enterprise").rows_done == 2
    assert trained.run_job("score", "patent").rows_done == 1
    assert "insert inspectors" in trained.column("SELECT action FROM scoring.audit_log")

    # Stored as US7654321, it would never get the publisher's later changes.
    publisher("INSERT INTO scoring.patents VALUES ('US 7,654,321 B2')")
    errors = "SELECT apply_error_count FROM pg_stat_subscription_stats"
    eventually(lambda: trained.value(errors), "the key to be refused")
    assert not trained("SELECT FROM scoring.patents WHERE patent_id = 'US7654321'")


def test_scoring_everything_puts_right_what_disabled_triggers_missed(firms, connect):
    raised, gone = two_clean_firms(firms)
    before = firms(GRADE, raised)[0].score
    firms("ALTER TABLE scoring.enterprises DISABLE TRIGGER ALL")
    firms("UPDATE scoring.enterprises SET penalties = 40 WHERE enterprise_id = %s", raised)
    firms("DELETE FROM scoring.enterprises WHERE enterprise_id = %s", gone)
    firms("""INSERT INTO scoring.enterprises (enterprise_id, revision, first_revision)
        VALUES ('stamped', DEFAULT, DEFAULT), ('unstamped', NULL, NULL), ('restored', 1e9, 1e9)""")
    firms("ALTER TABLE scoring.enterprises ENABLE TRIGGER ALL")

    assert firms.run_job("score", "enterprise", '{"all": true}').rows_done == 402
    assert firms(GRADE, raised)[0].score < before and not firms(GRADE, gone)
    assert firms.column(DELETED) == [gone] and firms(HISTORY, gone)[0].deleted_at
    assert firms("SELECT stale FROM scoring.stale_counts WHERE subject = 'enterprise'") == [(0,)]
    firms("SELECT scoring.erase('enterprise', %s)", gone)

    # ENABLE TRIGGER ALL made every trigger an ordinary one, which the dispatcher mends.
    firms("SELECT scoring_private.arm_triggers()")
    connect(firms.url)("SET session_replication_role = replica; DELETE FROM scoring.enterprises")
    assert firms("TABLE scoring.enterprise_grades") == []


def test_a_database_that_publishes_every_table_keeps_working(firms):
    firms("CREATE PUBLICATION captured FOR ALL TABLES")
    raised, gone = two_clean_firms(firms)
    firms("UPDATE scoring.enterprises SET penalties = 40 WHERE enterprise_id = %s", raised)
    firms("DELETE FROM scoring.enterprises WHERE enterprise_id = %s", gone)
    assert_rescored_and_withdrawn(firms, raised, gone)
    firms("SELECT scoring.prune('0')")
    tables = firms.column("""SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r'
        AND relnamespace = 'scoring_private'::regnamespace AND oid NOT IN (
            SELECT tgrelid FROM pg_trigger WHERE tgfoid = 'scoring_private.refuse_change'::regproc
        )""")
    assert "scoring_private.previews" in tables
    for table in tables:
        firms(f"DELETE FROM {table} WHERE false")
