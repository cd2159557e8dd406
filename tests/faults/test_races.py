"""Users go on working while a job runs."""

import pytest

from tests.support.rig import TRAIN, results
from tests.support.service import run_scoring
from tests.support.sql import Sql, eventually


@pytest.mark.parametrize("step", ["chunk", "publish"])
def test_the_next_job_takes_exactly_the_records_that_changed_during_this_one(rig, step):
    sql = rig.sql
    sql.run_job("score", "enterprise")
    keys = sql.column("SELECT enterprise_id FROM scoring.enterprises ORDER BY 1")
    changed, changed_late, deleted, returned = keys[:4]
    # Between the first firms, and so inside the range of a chunk that is finished.
    new, new_late = changed + step, changed_late + step
    insert = "INSERT INTO scoring.enterprises (enterprise_id) VALUES (%s)"
    change = "UPDATE scoring.enterprises SET name = concat(name, '.') WHERE enterprise_id = %s"
    delete = "DELETE FROM scoring.enterprises WHERE enterprise_id = %s"

    with Sql(rig.url) as late:
        late("BEGIN")
        late(insert, new_late)
        late(change, changed_late)
        with rig.stalled(step) as job_id:
            rig.stalled_task(job_id)
            sql(insert, new)
            sql(change, changed)
            sql(delete, deleted)
            sql(delete, returned)
            sql(insert, returned)
        sql.succeeded(job_id)
        assert not {deleted, returned} & set(shown(sql))
        assert set(results(sql, sql.run_job("score", "enterprise").job_id)) == {
            new,
            changed,
            returned,
        }
        late("COMMIT")
    assert set(results(sql, sql.run_job("score", "enterprise").job_id)) == {new_late, changed_late}
    assert set(shown(sql)) == {*keys, new, new_late} - {deleted}
    assert not any(row.is_stale for row in shown(sql).values())


def shown(sql):
    return {row.enterprise_id: row for row in sql("TABLE scoring.enterprise_grades")}


def test_a_model_promoted_during_a_job_does_not_mix_into_it(rig):
    sql = rig.sql
    old = sql.run_job("score", "patent", '{"all": true}')
    candidate = sql.run_job(*TRAIN).model_id
    # The first chunks have read their model when they stall here. The others have not.
    with rig.stalled("patent chunk", subject="patent") as job_id:
        eventually(lambda: any(t.step == "chunk" and t.attempt for t in rig.tasks(job_id)))
        sql("SELECT scoring.promote(%s)", candidate)
    assert sql.succeeded(job_id).model_id == old.model_id
    assert results(sql, job_id) == results(sql, old.job_id)
    new = sql.run_job("score", "patent")
    assert (new.model_id, new.rows_done) == (candidate, 4000)
    assert results(sql, new.job_id) != results(sql, old.job_id)
    sql("SELECT scoring.rollback('patent')")
    restoring = sql.succeeded(sql.value("SELECT max(job_id) FROM scoring.jobs"))
    assert results(sql, restoring.job_id) == results(sql, old.job_id)


def test_of_two_jobs_at_once_the_newer_result_ends_on_top(rig):
    sql = rig.sql
    with Sql(rig.url) as slow:
        # This job has the lower id, but commits later.
        slow("BEGIN")
        second = slow.enqueue("score", "enterprise", '{"all": true}')
        with rig.stalled("publish") as first:
            rig.stalled_task(first)
            key, revision = sql(
                "UPDATE scoring.enterprises SET penalties = 77 WHERE enterprise_id ="
                " (SELECT max(enterprise_id) FROM scoring.enterprises)"
                " RETURNING enterprise_id, revision"
            )[0]
            slow("COMMIT")
            rig.send_messages(2)
    assert sql.succeeded(first).finished_at < sql.succeeded(second).started_at
    top = shown(sql)[key]
    assert (top.job_id, top.revision, top.is_stale) == (second, revision, False)


@pytest.mark.parametrize(("step", "job"), [("chunk", ()), ("publish", ()), ("train", TRAIN)])
def test_cancel_stops_a_step_that_is_under_way(rig, step, job):
    with rig.stalled(step, *job) as job_id:
        rig.stalled_task(job_id)
        assert rig.sql.value("SELECT scoring.cancel(%s)", job_id)
        # The stall goes on, so the step cannot have ended by itself.
        at_work = "SELECT FROM pg_stat_activity WHERE application_name LIKE 'scoring task%'"
        eventually(lambda: not rig.sql(at_work))
    assert rig.sql.job(job_id).state == "cancelled"
    assert results(rig.sql, job_id) == {}
    assert rig.sql("SELECT FROM scoring.models WHERE job_id = %s", job_id) == []


def test_cancel_stops_a_fit(rig):
    job_id = rig.sql.enqueue("study", "patent")
    (task,) = eventually(lambda: [t for t in rig.tasks(job_id) if t.state == "running"])
    eventually(
        lambda: rig.sql("SELECT FROM scoring.jobs WHERE job_id = %s AND progress > 0", job_id)
    )
    rig.sql("SELECT scoring.cancel(%s)", job_id)
    eventually(lambda: rig.has_left(task))
    assert rig.sql("TABLE scoring.study_results") == []


def test_a_damaged_model_is_refused(rig):
    sql = rig.sql
    model_id = sql.run_job(*TRAIN).model_id
    sql(
        "UPDATE scoring_private.model_arrays"
        " SET data = set_bit(data, 4000, 1 - get_bit(data, 4000)) WHERE model_id = %s",
        model_id,
    )
    sql("SELECT scoring.promote(%s)", model_id)
    job = sql.ended(sql.enqueue("score", "patent"))
    sql("SELECT scoring.rollback('patent')")
    assert job.error.startswith(f"Model {model_id} is damaged: its checksum does not match.")
    assert results(sql, job.job_id) == {}


def test_workers_leave_a_schema_that_they_do_not_know_alone(rig):
    sql = rig.sql
    known = sql.value("TABLE scoring_private.alembic_version")
    sql("UPDATE scoring_private.alembic_version SET version_num = 'future'")
    try:
        job_id = sql.enqueue("score", "enterprise")
        rig.send_messages(2)
        complaining = (
            "SELECT FROM scoring.workers WHERE is_alive AND problem LIKE '%schema future%newer%'"
        )
        eventually(lambda: len(sql(complaining)) == 3)
        newcomer = run_scoring("worker", database_url=rig.url, check=False)
        assert newcomer.returncode == 1
        assert "has schema future" in newcomer.stderr
        assert sql.job(job_id).state == "queued"
    finally:
        sql("UPDATE scoring_private.alembic_version SET version_num = %s", known)
    sql.succeeded(job_id)
