"""A firm whose adverse count turns from above zero to unknown is not rated until it is known."""

import pytest

from tests.jobs.test_events import TODAY

RESULT = "SELECT score, grade, warnings FROM scoring.enterprise_grades WHERE enterprise_id = %s"
LOST = "not rated: penalties was 2 and is now unknown"


@pytest.fixture
def firm(trained):
    """One with two penalties, under a model for which an unknown count is the usual case."""
    trained("""SET scoring.correction = on;
        UPDATE scoring.enterprises SET penalties = NULL WHERE right(enterprise_id, 1) > '2';
        RESET scoring.correction""")
    trained.train_quickly(promote=True)
    return trained.value("SELECT min(enterprise_id) FROM scoring.enterprises WHERE penalties = 2")


def change(service, firm, assignments):
    service(f"UPDATE scoring.enterprises SET {assignments} WHERE enterprise_id = %s", firm)


def warning_if_unrated(service, firm):
    service.run_job("score", "enterprise")
    (row,) = service(RESULT, firm)
    assert (row.score is None) == (row.grade is None)
    return row.warnings if row.score is None else None


def reload(service, emptying):
    service(f"CREATE TEMP TABLE kept AS TABLE scoring.enterprises; {emptying} scoring.enterprises")
    service.settle()
    service("INSERT INTO scoring.enterprises TABLE kept; DROP TABLE kept")


def test_it_lasts_through_rescoring_pruning_reloading_and_a_new_key(trained, firm):
    assert warning_if_unrated(trained, firm) is None
    change(trained, firm, "penalties = NULL")
    assert warning_if_unrated(trained, firm) == LOST
    change(trained, firm, "licences = 9")
    assert warning_if_unrated(trained, firm) == LOST
    for emptying in ("DELETE FROM", "TRUNCATE"):
        reload(trained, emptying)
        trained("DELETE FROM scoring_private.enterprise_archive WHERE NOT is_deleted")
        assert warning_if_unrated(trained, firm) == LOST
    change(trained, firm, "enterprise_id = 'renamed'")
    assert warning_if_unrated(trained, "renamed") == LOST
    assert trained.value("SELECT count(*) FROM scoring.enterprise_grades WHERE score IS NULL") == 1

    for known_again in ("penalties = 0", "penalties = NULL"):
        change(trained, "renamed", known_again)
        assert warning_if_unrated(trained, "renamed") is None


@pytest.mark.parametrize("role", ["origin", "replica"])
def test_a_reload_without_the_count_loses_it(trained, firm, role):
    trained(f"SET session_replication_role = {role}")
    offenders = trained.value("SELECT count(*) FROM scoring.enterprises WHERE penalties > 0")
    trained("CREATE TEMP TABLE kept AS TABLE scoring.enterprises; UPDATE kept SET penalties = NULL")
    trained("DELETE FROM scoring.enterprises; INSERT INTO scoring.enterprises TABLE kept")
    assert warning_if_unrated(trained, firm) == LOST
    unrated = "SELECT count(*) FROM scoring.enterprise_grades WHERE score IS NULL"
    assert trained.value(unrated) == offenders
    change(trained, firm, "penalties = 2")
    assert warning_if_unrated(trained, firm) is None
    change(trained, firm, "penalties = NULL, enterprise_id = 'renamed'")
    assert warning_if_unrated(trained, "renamed") == LOST


def test_a_register_makes_up_for_the_count_only_once_it_lists_as_many(trained, firm):
    change(trained, firm, "penalties = NULL")
    for expected in (LOST, None):
        trained(
            "INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on)"
            f" VALUES (%s, 'penalty', {TODAY} - 9)",
            firm,
        )
        assert warning_if_unrated(trained, firm) == expected
    trained(f"UPDATE scoring.enterprise_events SET ended_on = {TODAY} - 1")
    assert warning_if_unrated(trained, firm) is None


def test_numbers_in_extra_are_followed_and_erase_forgets_them(firms):
    firm, lost = (
        "SYNTHETIC-00000001",
        "SELECT last_values FROM scoring_private.enterprise_lost_values",
    )
    change(firms, firm, """extra = '{"fines": 3, "awards": 0, "zone": "a", "kept": 1}'""")
    change(firms, firm, """extra = '{"fines": "N/A", "kept": 2}'""")
    assert firms.column(lost) == [{"extra.fines": 3}]
    firms("SELECT scoring.erase('enterprise', %s)", firm)
    assert firms.column(lost) == []
