"""Taking tasks from the queue and running them."""

import logging
import time
from datetime import timedelta

import sqlalchemy as sa

from scoring.db import tasks
from scoring.db.connection import cause
from scoring.errors import ScoringError
from scoring.jobs.lease import Lease
from scoring.jobs.score import score_chunk
from scoring.jobs.study import study
from scoring.jobs.train import train
from scoring.jobs.work import Work
from scoring.settings import Settings

log = logging.getLogger(__name__)

_FITS = {"train": train, "study": study}
_STEPS = _FITS | {"chunk": score_chunk}


def run_tasks(engine: sa.Engine, worker: str, settings: Settings) -> None:
    """Run tasks until there is none, or until a fit has left this process large."""
    length = timedelta(seconds=settings.lease_seconds)
    while task := tasks.claim(engine, worker, length):
        run_task(engine, task, settings)
        if task.step in _FITS:
            return


def run_task(engine: sa.Engine, task: tasks.Task, settings: Settings) -> None:
    with Lease(engine, task, timedelta(seconds=settings.lease_seconds)) as lease:
        _run(Work(engine, task, settings, lease.progress))


def _run(work: Work) -> None:
    task, began = work.task, time.monotonic()
    log.info("%s: started", task)
    try:
        _STEPS.get(task.step, _run_in_database)(work)
    except ScoringError as error:
        log.warning("%s: failed: %s", task, error)
        tasks.fail(work.engine, task, str(error), is_final=True)
    except Exception as error:
        if tasks.is_lease_lost(error):
            log.warning("%s: stopped, since the task is no longer this worker's", task)
            return
        log.exception("%s: failed", task)
        why = f"{type(getattr(error, 'orig', error)).__name__}: {cause(error)}"
        tasks.fail(work.engine, task, why, is_final=False)
    else:
        log.info("%s: done in %.2f s", task, time.monotonic() - began)


def _run_in_database(work: Work) -> None:
    tasks.run_step(work.engine, work.task, work.settings.chunk_rows)
