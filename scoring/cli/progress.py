"""Enqueuing jobs, and following them with progress bars."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from scoring.cli.health import problems
from scoring.cli.output import messages, results
from scoring.db.connection import run
from scoring.errors import ScoringError

POLL_SECONDS = 0.1
CHECK_HEALTH_SECONDS = 5
# How long to wait for a database that is restarting. Its jobs go on afterwards.
OUTAGE_SECONDS = 60

_JOBS = "SELECT * FROM scoring.jobs WHERE job_id = ANY (:ids) ORDER BY job_id"
_DOING = {
    "train": "training",
    "study": "comparing",
    "analyse": "analysing",
    "plan": "planning",
    "publish": "publishing",
}


def enqueue(engine: sa.Engine, kind: str, subject: str, options: Mapping[str, Any]) -> int:
    statement = "SELECT scoring.enqueue(:kind, :subject, :options)"
    return run(engine, statement, kind=kind, subject=subject, options=json.dumps(options))[0][0]


def follow(engine: sa.Engine, job_ids: Sequence[int]) -> None:
    """Return once all the jobs have succeeded, or raise with why one did not."""
    try:
        jobs = _watch(engine, list(job_ids))
    except KeyboardInterrupt:
        for job_id in job_ids:
            messages.print(f"Job {job_id} goes on. To stop it: SELECT scoring.cancel({job_id});")
        raise
    for job in jobs:
        if job.state == "failed":
            raise ScoringError(f"Job {job.job_id} failed. {job.error}")
        if job.state == "cancelled":
            raise ScoringError(f"Job {job.job_id} was cancelled.")
        results.print(_summary(job))
        if job.review == "held":
            results.print(how_to_review(job.job_id))


def how_to_review(job_id: int) -> str:
    return (
        f"Job {job_id} is held, and none of its results shows. See what would move in"
        f" scoring.held_changes, then SELECT scoring.publish({job_id}); or"
        f" SELECT scoring.cancel({job_id});"
    )


def _watch(engine: sa.Engine, job_ids: list[int]) -> list[sa.Row]:
    text = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text)
    with Progress(*columns, console=messages) as progress:
        bars = {job_id: progress.add_task("", total=1) for job_id in job_ids}
        checked, told = time.monotonic(), set[str]()
        while True:
            jobs = _read_jobs(engine, job_ids)
            for job in jobs:
                # Rich stops the clock of a bar that is full, but another step may follow.
                share = 1 if job.state == "succeeded" else min(job.progress, 0.99)
                progress.update(bars[job.job_id], completed=share, description=_describe(job))
            if all(job.finished_at for job in jobs):
                return jobs
            if time.monotonic() > checked + CHECK_HEALTH_SECONDS:
                checked = time.monotonic()
                for problem in sorted(set(problems(engine)) - told):
                    messages.print(f"{problem} Still waiting.")
                    told.add(problem)
            time.sleep(POLL_SECONDS)


def _read_jobs(engine: sa.Engine, job_ids: list[int]) -> list[sa.Row]:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return run(engine, _JOBS, ids=job_ids)
        except sa.exc.DBAPIError as error:
            is_outage = error.connection_invalidated or isinstance(error, sa.exc.OperationalError)
            if not is_outage or time.monotonic() > deadline:
                raise
            time.sleep(1)


def _describe(job: sa.Row) -> str:
    if job.blocking_pid:
        doing = f"waiting for session {job.blocking_pid} of user {job.blocking_user}"
    elif job.step == "chunk":
        total = "" if job.rows_total is None else f" of {job.rows_total:,}"
        doing = f"{job.rows_done:,}{total} records"
    else:
        doing = _DOING.get(job.step, job.state)
    return f"{job.kind} {job.subject}: {doing}"


def _summary(job: sa.Row) -> str:
    seconds = (job.finished_at - job.started_at).total_seconds()
    rows = f"{job.rows_done:,} {'labels' if job.kind in ('train', 'study') else 'records'}"
    done = f"Job {job.job_id} ({job.kind} {job.subject}) succeeded: {rows} in {seconds:.1f} s."
    return f"{done} {job.notes}" if job.notes else done
