"""Pruning and erasing."""

import psycopg2
import pytest

from scoring.enterprise.model.pairing import read_assessments

CURRENT = [
    f"SELECT * FROM scoring.enterprise_{view} ORDER BY 1, 2" for view in ("grades", "reasons")
]


def test_prune_keeps_what_is_current_and_what_came_after_the_cutoff(firms):
    def training_data():
        with firms.engine.begin() as connection:
            return read_assessments(connection, current_values=False)["lawsuits"]

    unused = firms.train_quickly(promote=False).model_id
    firms.train_quickly(promote=False)
    early = firms.now()
    firms("DELETE FROM scoring.enterprises WHERE first_revision % 40 = 0")
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('no label')")
    for lawsuits in (1, 2):
        firms("UPDATE scoring.enterprises SET lawsuits = %s + 100", lawsuits)
        firms.run_job("score", "enterprise")
    cutoff, kept = firms.now(), firms.now()
    firms("UPDATE scoring.enterprises SET lawsuits = 3")
    firms.run_job("score", "enterprise")
    firms("UPDATE scoring.enterprises SET lawsuits = 4")
    at = "SELECT * FROM scoring.enterprise_grades_at(%s) ORDER BY 1"
    before = [firms(query) for query in CURRENT], firms(at, kept), training_data()

    deleted = dict(firms("SELECT * FROM scoring.prune(now() - %s)", cutoff))
    assert (deleted["enterprise results"], deleted["models"]) == (400 + 391, 1)
    archived = "SELECT lawsuits FROM scoring_private.enterprise_archive WHERE enterprise_id = %s"
    assert sorted(firms.column(archived, "no label")) == [3, 102]
    assert ([firms(query) for query in CURRENT], firms(at, kept), training_data()) == before
    assert unused not in firms.column("SELECT model_id FROM scoring.models")
    with pytest.raises(psycopg2.Error, match="was pruned"):
        firms(at, early)
    with pytest.raises(psycopg2.Error, match="were pruned"):
        firms("SELECT scoring.changes_after(0)")

    firms("SELECT scoring.prune('0')")
    assert [firms(query) for query in CURRENT] == before[0]
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grade_history") == 391


@pytest.mark.parametrize("subject", ["enterprise", "patent"])
def test_erase_leaves_the_key_in_one_row_of_the_feed(trained, subject):
    trained.run_job("score", subject)
    if subject == "enterprise":
        trained("SELECT scoring.draw_inspections()")
        key = trained.value("SELECT min(enterprise_id) FROM scoring.inspections")
        trained("SELECT scoring.override_grade(%s, 'E', 'blacklisted')", key)
    else:
        key = trained.value("SELECT min(patent_id) FROM scoring.patents")
        trained("INSERT INTO scoring.patent_citations VALUES ('US1', %s)", key)
    trained(f"UPDATE scoring.{subject}s SET extra = '{{}}'")

    trained.enqueue("score", subject)
    trained.step()
    with pytest.raises(psycopg2.Error, match="may hold this record"):
        trained("SELECT scoring.erase(%s, %s)", subject, key)
    trained.drain()
    trained("SELECT scoring.erase(%s, %s)", subject, key)

    tables = trained.column(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname LIKE 'scoring%'"
    )
    traces = [
        t
        for t in tables
        for _ in trained(f"SELECT 1 FROM {t} t WHERE strpos(t::text, %s) > 0", key)
    ]
    assert traces == ["scoring_private.changes"]
    with pytest.raises(psycopg2.Error, match="nor any history"):
        trained("SELECT scoring.erase(%s, %s)", subject, key)


def test_erase_follows_a_firm_back_through_its_keys_and_spares_their_next_holder(firms):
    def traces(text):
        tables = (
            "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ '^scoring'"
        )
        found = "SELECT FROM {} t WHERE strpos(t::text, %s) > 0"
        return [table for table in firms.column(tables) if firms(found.format(table), text)]

    first = firms.value("SELECT min(enterprise_id) FROM scoring.enterprises")
    rename = "UPDATE scoring.enterprises SET enterprise_id = %s WHERE enterprise_id = %s"
    firms("UPDATE scoring.enterprises SET name = 'to be forgotten' WHERE enterprise_id = %s", first)
    for new, old in (("second key", first), ("third key", "second key")):
        firms.run_job("score", "enterprise")
        firms(rename, new, old)
    firms("INSERT INTO scoring.enterprises (enterprise_id, name) VALUES ('second key', 'another')")
    firms.run_job("score", "enterprise")

    firms("SELECT scoring.erase('enterprise', 'third key')")
    assert traces("to be forgotten") == []
    assert traces(first) == traces("third key") == ["scoring_private.changes"]
    history = "SELECT name FROM scoring.enterprise_grade_history WHERE enterprise_id = 'second key'"
    assert firms.column(history) == ["another"]


def test_prune_takes_the_drift_of_old_small_jobs(firms):
    whole = firms.value("SELECT DISTINCT job_id FROM scoring.drift")
    firms("UPDATE scoring.enterprises SET penalties = 9 WHERE first_revision % 100 = 0")
    firms.run_job("score", "enterprise")
    firms("SELECT scoring.prune('0')")
    assert firms.column("SELECT DISTINCT job_id FROM scoring.drift") == [whole]
