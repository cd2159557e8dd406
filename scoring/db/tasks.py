"""A worker's side of the queue. The rules are in sql/tasks.sql."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from scoring.db.connection import run
from scoring.db.migrate import known_revision

# Raised by the fence.
_LEASE_LOST = "SC001"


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
    claimed = run(engine, statement, worker=worker, schema=known_revision(), lease=lease)
    return Task(*claimed[0]) if claimed else None


def renew(engine: sa.Engine, task: Task, lease: timedelta, progress: float) -> bool:
    statement = "SELECT scoring_private.renew(:task, :attempt, :lease, CAST(:progress AS real))"
    return run(engine, statement, **task.fence, lease=lease, progress=float(progress))[0][0]


def fail(engine: sa.Engine, task: Task, why: str, *, is_final: bool) -> None:
    statement = "SELECT scoring_private.fail_attempt(:task, :attempt, :why, :is_final)"
    run(engine, statement, **task.fence, why=why.replace("\0", ""), is_final=is_final)


def run_step(engine: sa.Engine, task: Task, chunk_rows: int) -> None:
    statement = "SELECT scoring_private.run_step(:task, :attempt, :chunk_rows)"
    run(engine, statement, **task.fence, chunk_rows=chunk_rows)


@contextmanager
def transaction(engine: sa.Engine, task: Task) -> Iterator[sa.Connection]:
    """A transaction that the dispatcher ends if it outlives the task's lease."""
    with engine.begin() as connection:
        connection.execute(
            sa.text(
                "SELECT scoring_private.begin_work(:task, :attempt),"
                " set_config('scoring.as_of', :as_of, true)"
            ),
            task.fence | {"as_of": task.as_of.isoformat()},
        )
        yield connection


def finish_chunk(connection: sa.Connection, task: Task, rows: int, counts: str) -> None:
    statement = sa.text("SELECT scoring_private.finish_chunk(:task, :attempt, :rows, :counts)")
    connection.execute(statement, task.fence | {"rows": rows, "counts": counts})


def finish_fit(connection: sa.Connection, task: Task, labels: int, notes: str) -> None:
    statement = sa.text("SELECT scoring_private.finish_fit(:task, :attempt, :labels, :notes)")
    connection.execute(statement, task.fence | {"labels": labels, "notes": notes or None})


def is_lease_lost(error: BaseException) -> bool:
    code = getattr(getattr(error, "orig", None), "pgcode", None)
    return isinstance(error, LeaseLost) or code == _LEASE_LOST
