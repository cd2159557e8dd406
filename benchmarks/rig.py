"""A durable PostgreSQL, a Redis, and databases of synthetic records with a trained model."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.library_models import Originals, recording
from scoring.cli.synthetic import load_records, load_synthetic
from scoring.db.migrate import upgrade
from scoring.registry import SUBJECTS
from tests.support.inline import InlineService
from tests.support.servers import Redis, create_database, running_cluster, temporary_database
from tests.support.service import RunningService
from tests.support.sql import Sql

TRAINING_SEED, SCORING_SEED = 0, 1
# The train options of each model. On the synthetic firms the default chooses few trees or none, and
# a peer has only the trees to score in its own way.
MODELS: dict[str, dict[str, Any]] = {
    "default": {},
    "boosters": {"families": ["catboost", "oblique_boosting", "network", "spline_ridge"]},
    "paper": {"method": "paper"},
}


def seconds(action: Callable[[], Any], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def show(what: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    beside = (
        f"{peer}: {_time(theirs)} | {ours / theirs:.2f} ({theirs / ours:.1f}x)" if theirs else "|"
    )
    print(f"| {what} | {_time(ours)} | {beside} |", flush=True)


def _time(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{1000 * value:.1f} ms"


def run_job(sql: Sql, kind: str, subject: str, **options: Any) -> float:
    """Seconds from enqueue until the results are visible."""
    enqueue = lambda: sql.enqueue(kind, subject, json.dumps(options))  # noqa: E731
    return seconds(lambda: sql("CALL scoring.wait(%s)", enqueue()))


@contextmanager
def one_second_a_statement(sql: Sql) -> Iterator[None]:
    """For the sessions that connect meanwhile, as a strict DBA would have it."""
    name = sql.value("SELECT current_database()")
    sql(f"ALTER DATABASE {name} SET statement_timeout = '1s'")
    yield
    sql(f"ALTER DATABASE {name} RESET statement_timeout")
    failures = sql.value("SELECT sum(failures) FROM scoring_private.tasks")
    print(f"With statement_timeout at one second, {failures} tries failed.")


def at_rest(sql: Sql) -> None:
    """So that no measurement pays for the one before it."""
    sql("VACUUM ANALYZE")
    sql("CHECKPOINT")


class Rig:
    def __init__(self, stack: ExitStack) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.cluster = stack.enter_context(running_cluster(self.folder, settings={}))
        self.redis_url = stack.enter_context(Redis()).url
        self._trained: dict[tuple[str, str], tuple[str, Originals]] = {}

    def trained(self, subject: str, model: str = "default") -> tuple[str, Originals]:
        """A template with a model trained at the paper's size, and the libraries' own models."""
        if (subject, model) not in self._trained:
            name = create_database(self.cluster)
            url = self.cluster.url(name)
            upgrade(url)
            load_synthetic(url, subject, SUBJECTS[subject].demo.rows, TRAINING_SEED)
            with recording(subject) as originals, InlineService(url) as service:
                service.run_job("train", subject, json.dumps(MODELS[model]))
                service("UPDATE scoring.policies SET retrain_after_labels = NULL")
                service(f"TRUNCATE scoring.{subject}s; DELETE FROM scoring_private.processes")
                service.settle()
            self._trained[subject, model] = name, originals
        return self._trained[subject, model]

    @contextmanager
    def database(
        self, subject: str, rows: int, model: str = "default", is_shuffled: bool = False
    ) -> Iterator[Sql]:
        """Records that the model has not seen, none scored yet."""
        template, _ = self.trained(subject, model)
        with temporary_database(self.cluster, template) as url, Sql(url) as sql:
            records = SUBJECTS[subject].generate(rows, SCORING_SEED)
            if is_shuffled:
                records = records.take(np.random.default_rng(0).permutation(rows))
            load_records(url, subject, records)
            at_rest(sql)
            yield sql

    @contextmanager
    def service(
        self, sql: Sql, workers: int = 2, on_redis: bool = True, **settings: Any
    ) -> Iterator[RunningService]:
        """Workers of one process each, under default settings."""
        broker = self.redis_url if on_redis else None
        sql("DELETE FROM scoring_private.processes")
        with RunningService(
            sql.url,
            self.folder / "service.log",
            broker=broker,
            workers=workers,
            processes=1,
            training_threads=None,
            **settings,
        ) as service:
            service.wait_until_ready()
            yield service

    def server_cpu(self) -> float:
        return cpu_seconds(self.cluster.processes()[0].pid)


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, living or not."""
    parent = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:4]) for process in (parent, *parent.children()))


def peak_megabytes(service: RunningService) -> int:
    """The largest that any of the workers' children has been. Linux only."""
    children = [child for w in service.workers for child in psutil.Process(w.pid).children()]
    statuses = (Path(f"/proc/{child.pid}/status").read_text() for child in children)
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) // 1024
