"""enqueue, wait, cancel and retry, with no worker running."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from tests.support.sql import eventually

REFUSED = [
    ("rank", "enterprise", "{}", "no job kind 'rank'"),
    (None, "enterprise", "{}", "no job kind NULL"),
    ("score", "firm", "{}", "no subject 'firm'. Use enterprise or patent"),
    ("score", None, "{}", "no subject NULL"),
    ("score", "patent", "[]", "must be a JSON object"),
    ("score", "patent", '{"al": true}', 'no option "al". It takes: all, hold, preview'),
    ("train", "patent", '{"all": true}', 'no option "all"'),
    ("score", "patent", '{"all": "true"}', '"all" must be true or false, not "true"'),
    ("score", "patent", '{"all": null}', "must be true or false"),
    ("score", "patent", '{"all": [true]}', "must be true or false"),
    ("score", "patent", '{"preview": 7}', "no model 7"),
    ("train", "enterprise", '{"seed": 1.5}', "a whole number"),
    ("train", "enterprise", '{"seed": [1]}', "a whole number"),
    ("train", "enterprise", '{"method": "magic"}', '"method" must be'),
    ("train", "enterprise", json.dumps({"seed": "x" * 5000}), "at most 4096 bytes"),
]


def test_enqueue_refuses_what_no_worker_could_run(sql):
    for kind, subject, options, complaint in REFUSED:
        with pytest.raises(psycopg2.errors.InvalidParameterValue, match=complaint):
            sql.enqueue(kind, subject, options)
    assert sql("SELECT * FROM scoring.jobs") == []


def test_a_whole_number_reaches_the_worker_as_one(sql):
    job = sql.job(sql.enqueue("train", "enterprise", '{"seed": 3.0}'))
    assert json.dumps(job.options) == '{"seed": 3}'


def test_a_job_commits_with_its_transaction(sql):
    sql("BEGIN")
    sql.enqueue("score", "patent")
    sql("ROLLBACK")
    assert sql("SELECT * FROM scoring_private.tasks") == []
    job = sql.job(sql.enqueue("score", "patent"))
    assert (job.state, job.enqueued_by) == ("queued", sql.value("SELECT user"))


def test_an_idempotency_key_names_one_job(sql):
    enqueue = "SELECT scoring.enqueue('score', %s, idempotency_key => 'january')"
    assert sql.value(enqueue, "patent") == sql.value(enqueue, "patent")
    with pytest.raises(psycopg2.Error, match="another kind, subject or options"):
        sql(enqueue, "enterprise")
    assert sql.value("SELECT count(*) FROM scoring_private.tasks") == 1


def test_wait_says_why_it_cannot_work(sql):
    with pytest.raises(psycopg2.Error, match="COMMIT first"):
        sql("DO $$ BEGIN CALL scoring.wait(scoring.enqueue('score', 'patent')); END $$")
    with pytest.raises(psycopg2.Error, match="no job 99"):
        sql("CALL scoring.wait(99)")
    job_id = sql.enqueue("score", "patent")
    with pytest.raises(psycopg2.Error, match="still queued"):
        sql("CALL scoring.wait(%s, '50 ms')", job_id)
    sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
    with pytest.raises(psycopg2.Error, match="Use READ COMMITTED"):
        sql("CALL scoring.wait(%s)", job_id)


def test_cancel_and_retry(sql):
    job_id = sql.enqueue("score", "patent", '{"all": true}')
    with pytest.raises(psycopg2.Error, match="Only a failed or cancelled job"):
        sql("SELECT scoring.retry(%s)", job_id)
    assert sql.value("SELECT scoring.cancel(%s)", job_id) is True
    assert sql.value("SELECT scoring.cancel(%s)", job_id) is False
    with pytest.raises(psycopg2.Error, match="was cancelled"):
        sql("CALL scoring.wait(%s)", job_id)
    again = sql.value("SELECT scoring.retry(%s)", job_id)
    assert sql.value("SELECT scoring.retry(%s)", job_id) == again != job_id
    assert (sql.job(again).state, sql.job(again).options) == ("queued", {"all": True})
    assert sql("SELECT queued, running FROM scoring.queue WHERE subject = 'patent'") == [(1, 0)]


def test_the_audit_log_records_decisions_and_cannot_be_edited(sql):
    sql.enqueue("score", "patent")
    sql("UPDATE scoring.policies SET auto_promote = true WHERE subject = 'patent'")
    sql("UPDATE scoring.exchange_rates SET yuan = 7.2 WHERE currency = 'USD'")
    log = sql("SELECT * FROM scoring.audit_log ORDER BY entry_id")
    assert [(entry.action, entry.subject) for entry in log] == [
        ("enqueue", "patent"),
        ("update policies", "patent"),
        ("update exchange_rates", "enterprise"),
    ]
    assert log[1].details["new"]["auto_promote"] and log[1].login == sql.value("SELECT user")
    for edit in ("DELETE FROM scoring.audit_log", "UPDATE scoring.audit_log SET login = 'x'"):
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            sql(edit)


@pytest.mark.parametrize("zone", ["Asia/Atlantis", "UTC+8", "+08:00", "CST", "Etc/GMT+8"])
def test_an_unknown_or_misleading_time_zone_is_refused(sql, zone):
    with pytest.raises(psycopg2.Error, match=r"time.zone"):
        sql("UPDATE scoring.settings SET time_zone = %s", zone)


def test_wait_keeps_no_old_snapshot(sql, connect):
    """One would keep finished tasks in the queue's indexes."""
    job_id, waiter = sql.enqueue("score", "patent"), connect(sql.url)
    pid = waiter.value("SELECT pg_backend_pid()")
    held = (
        "SELECT backend_xmin::text FROM pg_stat_activity WHERE pid = %s AND wait_event = 'PgSleep'"
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(waiter, "CALL scoring.wait(%s)", job_id)
        try:
            first = eventually(lambda: sql(held, pid))
            sql("SELECT pg_current_xact_id()")
            eventually(lambda: sql(held, pid) not in ([], first), "a newer snapshot", 20)
        finally:
            sql("SELECT scoring.cancel(%s)", job_id)


def test_wait_leaves_a_calling_block_its_transaction(sql, connect):
    job_id, waiter = sql.enqueue("score", "patent"), connect(sql.url)
    block = f"""DO $$ BEGIN
        SET LOCAL work_mem = '77MB';
        CALL scoring.wait({job_id});
        ASSERT current_setting('work_mem') = '77MB';
    END $$"""
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(waiter, block)
        eventually(lambda: sql("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        sql("SELECT scoring_private.end_job(%s, 'succeeded')", job_id)
        waiting.result()
