"""A worker's side of the queue. The rules are in sql/tasks.sql and sql/scheduling.sql."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from scoring.db.connection import error_code, run
from scoring.db.version import known_version

# Raised by the fence.
_LEASE_LOST = "SC001"
_BEGIN_WORK = "SELECT scoring_private.begin_work(:task, :attempt);"


class LeaseLost(Exception):
    """The job was cancelled, or the task was given to another worker."""


@dataclass(frozen=True)
class Task:
    task_id: int
    attempt: int
    step: str
    job_id: int
    kind: str
    subject: str
    options: dict[str, Any]
    as_of: date
    model_id: int | None

    def __str__(self) -> str:
        return f"job {self.job_id} {self.subject} {self.step} (task {self.task_id}.{self.attempt})"

    @property
    def fence(self) -> dict[str, int]:
        return {"task": self.task_id, "attempt": self.attempt}


def claim(engine: sa.Engine, worker: str, lease: timedelta) -> Task | None:
    statement = "SELECT * FROM scoring_private.claim(:worker, :schema, :lease)"
    claimed = run(engine, statement, worker=worker, schema=str(known_version()), lease=lease)
    return Task(*claimed[0]) if claimed else None


def renew(engine: sa.Engine, task: Task, lease: timedelta, progress: float) -> bool:
    statement = "SELECT scoring_private.renew(:task, :attempt, :lease, CAST(:progress AS real))"
    return run(engine, statement, **task.fence, lease=lease, progress=float(progress))[0][0]


def fail(engine: sa.Engine, task: Task, why: str, *, is_final: bool) -> None:
    statement = (
        _BEGIN_WORK + "SELECT scoring_private.fail_attempt(:task, :attempt, :why, :is_final)"
    )
    run(engine, statement, **task.fence, why=why.replace("\0", ""), is_final=is_final)


def postpone(engine: sa.Engine, task: Task, blocking_pid: int | None) -> None:
    statement = "SELECT scoring_private.postpone(:task, :attempt, :pid)"
    run(engine, statement, **task.fence, pid=blocking_pid)


def blocking_pid(engine: sa.Engine, task: Task) -> int | None:
    """The session whose lock the task is waiting for at this moment, if it is."""
    statement = """
        SELECT min((pg_blocking_pids(pid))[1]) FROM pg_stat_activity
        WHERE application_name = :name AND wait_event_type = 'Lock' AND datname = current_database()
    """
    return run(engine, statement, name=f"scoring task {task.task_id}.{task.attempt}")[0][0]


def pass_erasures(engine: sa.Engine, task: Task) -> None:
    """Call this before reading records outside a score job's chunks."""
    statement = _BEGIN_WORK + "SELECT scoring_private.pass_erasures(:subject)"
    run(engine, statement, **task.fence, subject=task.subject)


def run_step(engine: sa.Engine, task: Task, chunk_rows: int) -> bool:
    """Do a piece of a step that runs in the database. Returns whether the step is finished."""
    statement = _BEGIN_WORK + "SELECT scoring_private.run_step(:task, :attempt, :chunk_rows)"
    return run(engine, statement, **task.fence, chunk_rows=chunk_rows)[0][0]


@contextmanager
def transaction(
    engine: sa.Engine, task: Task, *, one_snapshot: bool = False
) -> Iterator[sa.Connection]:
    """A transaction that the dispatcher ends if it outlives the task's lease."""
    isolation = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;" if one_snapshot else ""
    with engine.begin() as connection:
        connection.execute(
            sa.text(f"{isolation}{_BEGIN_WORK}SELECT set_config('scoring.as_of', :as_of, true)"),
            task.fence | {"as_of": task.as_of.isoformat()},
        )
        yield connection


def finish_fit(connection: sa.Connection, task: Task, labels: int, notes: str) -> None:
    statement = sa.text("SELECT scoring_private.finish_fit(:task, :attempt, :labels, :notes)")
    connection.execute(statement, task.fence | {"labels": labels, "notes": notes or None})


def finish_answer(connection: sa.Connection, task: Task, notes: str) -> None:
    statement = sa.text("SELECT scoring_private.finish_answer(:task, :attempt, :model_id, :notes)")
    connection.execute(statement, task.fence | {"model_id": task.model_id, "notes": notes or None})


def is_lease_lost(error: BaseException) -> bool:
    return isinstance(error, LeaseLost) or error_code(error) == _LEASE_LOST
