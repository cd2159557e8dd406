"""Processes that are killed or paused, at the worst moments."""

from contextlib import ExitStack

import psutil
import pytest

from tests.support.rig import TRAIN, results
from tests.support.service import paused
from tests.support.sql import eventually

VICTIMS = ("child", "worker", "dispatcher")


def kill(rig, victim, task):
    """Returns the attempt that is certain to be lost, or 0."""
    if victim == "dispatcher":
        rig.replace_dispatcher()
        return 0
    if victim == "worker":
        rig.replace_worker(rig.worker_of(task))
    else:
        rig.child_of(task).kill()
    return task.attempt


def finished(rig, job_id):
    return {(task.task_id, task.attempt) for task in rig.tasks(job_id) if task.state == "done"}


@pytest.mark.parametrize("victim", VICTIMS)
@pytest.mark.parametrize(("step", "tasks_done"), [("chunk", 4), ("publish", 5)])
def test_scoring_resumes_after_a_kill(rig, undisturbed, step, tasks_done, victim):
    with rig.stalled(step) as job_id:
        task = rig.stalled_task(job_id)
        before = finished(rig, job_id)
        assert (task.step, len(before)) == (step, tasks_done)
        rig.stalled_task(job_id, after_attempt=kill(rig, victim, task))
        assert results(rig.sql, job_id) == {}
    assert rig.sql.succeeded(job_id).rows_done == 400
    assert results(rig.sql, job_id) == undisturbed
    assert before < finished(rig, job_id)
    assert rig.sql.run_job("score", "enterprise").rows_done == 0


def test_workers_take_work_after_their_idle_processes_are_killed(rig):
    for worker in rig.service.workers:
        for child in psutil.Process(worker.pid).children():
            child.kill()
    rig.require_each_worker_to_answer()


@pytest.fixture(scope="module")
def undisturbed_model(shared_rig):
    return checksums(shared_rig, shared_rig.sql.run_job(*TRAIN).job_id)


def checksums(rig, job_id):
    return rig.sql.column(
        "SELECT sha256 FROM scoring_private.model_arrays JOIN scoring.models USING (model_id)"
        " WHERE job_id = %s AND part = 'model'",
        job_id,
    )


@pytest.mark.parametrize("victim", VICTIMS)
def test_training_resumes_after_a_kill(rig, undisturbed_model, victim):
    with rig.stalled("train", *TRAIN) as job_id:
        (task,) = eventually(lambda: [t for t in rig.tasks(job_id) if t.state == "running"])
        rig.stalled_task(job_id, after_attempt=kill(rig, victim, task))
    rig.sql.succeeded(job_id)
    assert len(undisturbed_model) == 1
    assert checksums(rig, job_id) == undisturbed_model


@pytest.mark.parametrize("step", ["chunk", "publish"])
def test_a_worker_that_wakes_after_its_lease_changes_nothing(rig, undisturbed, step):
    with ExitStack() as sleep:
        with rig.stalled(step) as job_id:
            task = rig.stalled_task(job_id)
            sleep.enter_context(paused([rig.worker_of(task)]))
            rig.stalled_task(job_id, after_attempt=task.attempt)
        done = rig.sql.succeeded(job_id)
    eventually(lambda: rig.has_left(task), "the sleeper to give up")
    assert rig.sql.job(job_id) == done
    assert results(rig.sql, job_id) == undisturbed


def test_a_job_that_always_crashes_fails_and_blocks_nothing(rig, undisturbed):
    with rig.stalled("chunk") as job_id:
        behind = rig.sql.enqueue("score", "enterprise", '{"all": true}')
        attempt = 0
        while True:
            task = rig.stalled_task(job_id, after_attempt=attempt)
            attempt = kill(rig, "child", task)
            if task.failures == 4:
                break
        job = rig.sql.ended(job_id)
    assert job.state == "failed"
    assert job.error.startswith("Gave up after 5 tries.")
    assert "stopped answering during the chunk step" in job.error
    assert results(rig.sql, rig.sql.succeeded(behind).job_id) == undisturbed
    leftovers = "SELECT FROM scoring_private.enterprise_results WHERE job_id = %s"
    eventually(lambda: not rig.sql(leftovers, job_id), "the failed job's rows to be discarded")


def test_a_long_training_does_not_starve_scoring(rig, undisturbed):
    # A worker that an earlier test killed would count as a third.
    eventually(lambda: rig.sql.value("SELECT processes FROM scoring_private.capacity") == 2)
    with rig.stalled("train", *TRAIN) as training:
        rig.stalled_task(training)
        second = rig.sql.enqueue("study", "patent")
        scored = rig.sql.run_job("score", "enterprise", '{"all": true}')
        assert results(rig.sql, scored.job_id) == undisturbed
        assert [rig.sql.job(job).state for job in (training, second)] == ["running", "queued"]
        rig.sql("SELECT scoring.cancel(%s)", second)
    rig.sql.succeeded(training)
