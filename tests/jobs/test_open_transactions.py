"""A transaction that is left open delays only what conflicts with it, and holds no worker."""

import threading

import psycopg2
import pytest

from tests.support.sql import eventually

A_FIRM = "(SELECT min(enterprise_id) FROM scoring.enterprises)"
EVERY_RECORD = '{"all": true}'
QUICK_PATENTS = '{"trees": 5, "backtest_years": 0, "promote": true}'


@pytest.fixture
def user(firms, connect):
    session = connect(firms.url)
    session("BEGIN")
    return session


def failures(service):
    return service.value("SELECT sum(failures) FROM scoring_private.tasks")


@pytest.mark.parametrize(
    "statement",
    [
        f"SELECT scoring.override_grade({A_FIRM}, 'E', 'blacklisted')",
        """SELECT scoring.adopt_scale('two', '{"pass": 50, "fail": 0}')""",
        f"SELECT scoring.erase('enterprise', {A_FIRM})",
        "LOCK scoring.enterprises",
    ],
)
def test_a_job_in_conflict_waits_by_name_and_the_rest_goes_on(firms, user, statement):
    user(statement)
    blocked = firms.enqueue("score", "enterprise", EVERY_RECORD)
    firms.run_job("train", "patent", QUICK_PATENTS)
    firms.settings.chunk_rows = 2000
    assert firms.run_job("score", "patent").rows_done == 4000
    assert firms("SELECT FROM scoring.changes WHERE subject = 'patent'")

    # On a busy machine the first wait may end before anyone has looked who caused it.
    eventually(lambda: firms.drain() == [] and firms.job(blocked).blocking_pid)
    job = firms.job(blocked)
    assert (job.state, job.blocking_pid) == ("running", user.value("SELECT pg_backend_pid()"))
    assert job.blocking_user == user.value("SELECT user") and job.blocking_age.total_seconds() > 0
    assert firms.value("SELECT sum(busy) FROM scoring.workers") == 0
    user("COMMIT")
    job = firms.succeeded(blocked)
    assert (job.blocking_pid, failures(firms)) == (None, 0)


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT scoring.draw_inspections()",
        "UPDATE scoring.enterprises SET penalties = 9",
        "DELETE FROM scoring.enterprises",
        "UPDATE scoring.policies SET gate_margin = 0.1",
        "SELECT scoring.enqueue('score', 'enterprise')",
        "SELECT scoring.set_decision_rule('budget', 5)",
        "SELECT count(*) FROM scoring.enterprise_grade_history",
    ],
)
def test_a_job_that_is_in_no_conflict_does_not_wait(firms, user, statement):
    user(statement)
    assert firms.run_job("score", "enterprise", EVERY_RECORD).rows_done == 400


def test_a_fit_is_kept_while_someone_is_promoting(firms, user):
    user("SELECT scoring.promote(model_id) FROM scoring.models WHERE subject = 'patent'")
    job_id = firms.enqueue("train", "patent", QUICK_PATENTS)
    assert firms.drain()[:2] == ["train", "admit"]
    user("ROLLBACK")
    eventually(lambda: "train" not in firms.drain() and firms.job(job_id).finished_at)
    assert "is live" in firms.succeeded(job_id).notes
    assert firms.value("SELECT count(*) FROM scoring.models WHERE job_id = %s", job_id) == 1


@pytest.mark.parametrize("steps", [0, 2], ids=["queued", "running"])
def test_a_cancel_that_is_rolled_back_costs_the_job_nothing(firms, user, steps):
    job_id = firms.enqueue("score", "enterprise", EVERY_RECORD)
    for _ in range(steps):
        firms.step()
    user("SELECT scoring.cancel(%s)", job_id)
    eventually(lambda: firms.drain() == [] and firms.job(job_id).blocking_pid)
    user("ROLLBACK")
    assert (firms.succeeded(job_id).rows_done, failures(firms)) == (400, 0)


def test_an_erasure_that_waits_for_a_row_holds_up_no_job(firms, user, connect):
    user(f"UPDATE scoring.enterprises SET penalties = 9 WHERE enterprise_id = {A_FIRM}")
    erase = f"SELECT scoring.erase('enterprise', {A_FIRM})"
    erasing = threading.Thread(target=connect(firms.url), args=[erase])
    erasing.start()
    eventually(lambda: firms("SELECT FROM pg_locks WHERE NOT granted"), "the erasure to wait")
    assert firms.run_job("score", "enterprise", EVERY_RECORD).rows_done == 400
    user("COMMIT")
    erasing.join()
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grade_history") == 2 * 399


def test_ids_follow_the_order_of_commit(firms, user):
    user(f"SELECT scoring.override_grade({A_FIRM}, 'E', 'blacklisted')")
    firms.run_job("score", "patent")
    cursor = firms.value("SELECT max(change_id) FROM scoring.changes")
    user("COMMIT")
    assert firms.column("SELECT detail FROM scoring.changes_after(%s)", cursor) == ["override"]


def test_truncate_on_a_snapshot_that_lacks_a_scored_firm_fails_and_can_be_repeated(firms, connect):
    owner = connect(firms.url)
    owner("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM scoring.settings")
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('late')")
    firms.run_job("score", "enterprise")
    with pytest.raises(psycopg2.errors.SerializationFailure, match="TRUNCATE could remove"):
        owner("TRUNCATE scoring.enterprises")
    owner("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; TRUNCATE scoring.enterprises; COMMIT")
    assert firms("TABLE scoring.enterprise_grades") == []


def test_a_policy_can_be_changed_on_a_snapshot_that_is_older_than_its_last_check(firms, connect):
    user = connect(firms.url)
    user("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE scoring.policies")
    firms.apply_policies()
    user("UPDATE scoring.policies SET gate_margin = 0.1; COMMIT")
    assert firms.column("SELECT DISTINCT gate_margin FROM scoring.policies") == [0.1]
