"""How soon work resumes after `kill -9`, and how soon `cancel` stops it, under default settings.

python -m benchmarks.soak_resume
"""

import tempfile
import time
from pathlib import Path

from benchmarks.soak import make_dump
from tests.support.rig import BROKERS, TRAIN, Rig, running_rig
from tests.support.sql import eventually

JOBS = {"train": TRAIN, "chunk": (), "publish": ()}


def seconds_to_resume(rig: Rig, step: str, victim: str) -> float:
    """From the kill until the task's next attempt starts."""
    rig.service.wait_until_ready()
    with rig.stalled(step, *JOBS[step]) as job_id:
        task = rig.stalled_task(job_id)
        killed = time.monotonic()
        if victim == "child":
            rig.child_of(task).kill()
        else:
            rig.replace_worker(rig.worker_of(task))
        if victim == "worker and dispatcher":
            rig.replace_dispatcher()
        eventually(lambda: rig.task(task.task_id).attempt > task.attempt)
        seconds = time.monotonic() - killed
    rig.sql.succeeded(job_id)
    return seconds


def seconds_to_cancel(rig: Rig) -> float:
    """From cancelling a study in mid-fit until its process has left it."""
    job_id = rig.sql.enqueue("study", "patent")
    eventually(lambda: rig.sql.job(job_id).progress > 0)
    (task,) = rig.tasks(job_id)
    cancelled = time.monotonic()
    rig.sql("SELECT scoring.cancel(%s)", job_id)
    eventually(lambda: rig.has_left(task))
    return time.monotonic() - cancelled


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        dump = make_dump(Path(name))
        for broker in BROKERS:
            with running_rig(Path(name) / broker, dump, broker) as rig:
                for step, victim in zip(
                    JOBS, ("child", "worker", "worker and dispatcher"), strict=True
                ):
                    seconds = seconds_to_resume(rig, step, victim)
                    print(f"{broker}: {victim} killed in {step}: resumed in {seconds:.1f} s")
                print(f"{broker}: cancelled in {seconds_to_cancel(rig):.1f} s")


if __name__ == "__main__":
    main()
