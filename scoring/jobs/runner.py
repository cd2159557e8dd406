"""Taking tasks from the queue and running them."""

import logging
import time
from datetime import timedelta

import sqlalchemy as sa
from psycopg2.errorcodes import DEADLOCK_DETECTED, LOCK_NOT_AVAILABLE

from scoring.db import tasks
from scoring.db.connection import error_code
from scoring.errors import ScoringError
from scoring.jobs.analyse import analyse
from scoring.jobs.answer import answer
from scoring.jobs.failures import explain_failure
from scoring.jobs.lease import Lease
from scoring.jobs.score import score_chunk
from scoring.jobs.study import study
from scoring.jobs.train import train
from scoring.jobs.work import Work
from scoring.settings import Settings

log = logging.getLogger(__name__)

_FITS = {"train": train, "study": study, "analyse": analyse}
_STEPS = _FITS | {"chunk": score_chunk, "answer": answer}


def run_tasks(engine: sa.Engine, worker: str, settings: Settings) -> None:
    """Run tasks until there is none.

    It returns after a fit too, so that Celery can replace the process if it has grown large.
    """
    length = timedelta(seconds=settings.lease_seconds)
    while task := tasks.claim(engine, worker, length):
        run_task(engine, task, settings)
        if task.step in _FITS:
            return


def run_task(engine: sa.Engine, task: tasks.Task, settings: Settings) -> None:
    began = time.monotonic()
    log.info("%s: started", task)
    with Lease(engine, task, timedelta(seconds=settings.lease_seconds)) as lease:
        try:
            _STEPS.get(task.step, _run_in_database)(Work(engine, task, settings, lease.progress))
        except ScoringError as error:
            log.warning("%s: failed: %s", task, error)
            tasks.fail(engine, task, str(error), is_final=True)
        except Exception as error:
            if tasks.is_lease_lost(error):
                log.warning("%s: stopped, since the task is no longer this worker's", task)
            elif error_code(error) in (LOCK_NOT_AVAILABLE, DEADLOCK_DETECTED):
                log.info("%s: put aside, since session %s holds a lock", task, lease.blocking_pid)
                tasks.postpone(engine, task, lease.blocking_pid)
            else:
                log.exception("%s: failed", task)
                tasks.fail(engine, task, explain_failure(engine, task, error), is_final=False)
        else:
            log.info("%s: done in %.3f s", task, time.monotonic() - began)


def _run_in_database(work: Work) -> None:
    while not tasks.run_step(work.engine, work.task, work.settings.chunk_rows):
        work.progress(0)
