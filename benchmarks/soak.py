"""Random faults in a stream of jobs, against the same stream undisturbed.

    python -m benchmarks.soak [--faults 200] [--seed 0]

Half of the faults meet Redis and half the embedded broker. Leases are short, to fit more faults in.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import psycopg2

from scoring.db.migrate import upgrade
from tests.support import trained
from tests.support.rig import BROKERS, Rig, breaches, results, running_rig
from tests.support.servers import running_cluster, temporary_database
from tests.support.service import paused
from tests.support.sql import Sql, eventually

SETTINGS = {"lease_seconds": 2, "chunk_rows": 50}
_BREACHES = ("lost", "doubled", "partial", "faults in the feed", "jobs that differ")
_EDITS = (
    "UPDATE scoring.enterprises SET penalties = %(round)s %% 7"
    " WHERE abs(hashtext(enterprise_id || %(round)s)) %% 3 = 0",
    "UPDATE scoring.patents SET claims = 1 + %(round)s %% 40"
    " WHERE abs(hashtext(patent_id || %(round)s)) %% 4 = 0",
    # Makes a job compare the whole table, and now and then find most of it stale.
    "UPDATE scoring.exchange_rates SET yuan = 7 + %(round)s / 4 WHERE currency = 'USD'",
    "UPDATE scoring.enterprises SET lawsuits = %(round)s"
    " WHERE %(round)s %% 8 = 4 AND abs(hashtext(enterprise_id)) %% 9 > 0",
    "DELETE FROM scoring.patents WHERE abs(hashtext(patent_id)) %% 2000 = %(round)s",
    # Under a budget, each job moves the cutoff and must compare its chunks again.
    "SELECT scoring.set_decision_rule('budget', 100 + %(round)s / 5)",
)
_NEW_TERMS = {
    "enterprise": "SELECT scoring.adopt_scale("
    "'soak', jsonb_build_object('A', 60 + %(round)s %% 30, 'B', 45, 'C', 0));"
    " SELECT scoring.set_grade_rule('soak', jsonb_build_object("
    "'penalties', jsonb_build_object('min', 1 + %(round)s %% 6)), 'B')",
    "patent": "SELECT scoring.set_decision_rule('budget', 50 + %(round)s)",
}
_OVERTAKEN = "overtaken"
# The records whose last change in the feed is not what the views show, and the changes that do not
# start where the one before ended.
_FEED_FAULTS = """
    WITH shown AS (
        SELECT enterprise_id AS record_id, grade AS outcome FROM scoring.enterprise_grades
        UNION ALL
        SELECT patent_id, CASE WHEN is_emerging THEN 'emerging' ELSE 'not emerging' END
        FROM scoring.patent_predictions
    ), feed AS (
        SELECT *, lag(to_outcome) OVER ids AS before, lead(true) OVER ids AS has_next
        FROM scoring.changes WINDOW ids AS (PARTITION BY record_id ORDER BY change_id)
    )
    SELECT count(*) + (SELECT count(*) FROM feed WHERE from_outcome IS DISTINCT FROM before)
    FROM shown FULL JOIN (SELECT * FROM feed WHERE has_next IS NULL) last USING (record_id)
    WHERE outcome IS DISTINCT FROM to_outcome
"""


def make_dump(folder: Path) -> Path:
    with running_cluster(folder / "source") as cluster, temporary_database(cluster) as url:
        upgrade(url)
        trained.train(url, folder / "source.log")
        trained.dump(cluster, url, folder / "dump")
    return folder / "dump"


def jobs_of(number: int, firm_model: int) -> list[tuple[str, str, str]]:
    """A round has one job for each subject, so that its results do not depend on their order."""
    options = '{"all": true}' if number % 3 == 0 else "{}"
    if number % 5 == 1:
        options = json.dumps({"all": number % 3 == 0, "hold": True})
    if number % 10 == 5:
        training = f'{{"trees": 20, "backtest_years": 0, "promote": true, "seed": {number}}}'
        return [("score", "enterprise", options), ("train", "patent", training)]
    if number % 5 == 2:
        # A preview compares its chunks, and then discards them.
        return [("score", "enterprise", f'{{"preview": {firm_model}}}'), ("score", "patent", "{}")]
    return [("score", "enterprise", options), ("score", "patent", options)]


def patiently(sql: Sql, action: Callable[[], Any]) -> Any:
    """Repeat an action that may meet a restart of PostgreSQL."""

    def attempt() -> list[Any]:
        try:
            return [action()]
        except (psycopg2.OperationalError, psycopg2.InterfaceError):
            sql.close()
            return []

    return eventually(attempt, "PostgreSQL")[0]


def play_round(sql: Sql, number: int) -> list[Any]:
    """Edit records, run the round's jobs, and give what each published."""
    for edit in _EDITS:
        patiently(sql, lambda edit=edit: sql(edit, round=number))
    enqueue = "SELECT scoring.enqueue(%s, %s, %s, %s)"
    live = "SELECT model_id FROM scoring.models WHERE subject = 'enterprise' AND is_live"
    firm_model = patiently(sql, lambda: sql.value(live))
    if number % 5 == 3:
        # The round's own job overtakes this one, which is then discarded.
        held = "score", "enterprise", '{"hold": true}', f"{_OVERTAKEN} {number}"
        patiently(sql, lambda: sql(enqueue, *held))
    job_ids = [
        patiently(sql, lambda job=job: sql.value(enqueue, *job, f"{number} {job[1]}"))
        for job in jobs_of(number, firm_model)
    ]
    outcomes = [patiently(sql, partial(_outcome, sql, job_id, number)) for job_id in job_ids]
    if number % 5 == 1:
        outcomes.append(patiently(sql, lambda: _edition(sql, f"round {number}")))
    return outcomes


def _review(sql: Sql, job: Any, number: int) -> None:
    """Change the terms under a held job, and publish it at the second try."""
    sql(_NEW_TERMS[job.subject], round=number)
    if job.subject == "patent":
        # Here the dispatcher brings the job up to date. For firms, the scale did, and after the
        # rule `publish` has to.
        eventually(lambda: not sql("TABLE scoring_private.patent_jobs_behind"), "the dispatcher")
    with Sql(sql.url) as lost:
        lost("BEGIN; SELECT scoring.publish(%s)", job.job_id)
    sql("SELECT scoring.publish(%s)", job.job_id)


def _edition(sql: Sql, name: str) -> dict[str, Any]:
    with suppress(psycopg2.errors.InvalidParameterValue):  # named just before a fault
        sql("SELECT scoring.name_edition(%s)", name)
    return dict(sql("SELECT enterprise_id, grade FROM scoring.enterprise_edition(%s)", name))


def _outcome(sql: Sql, job_id: int, number: int) -> Any:
    # Five faults in a row on one task fail its job, which an operator would then retry.
    while sql.ended(job_id).state == "failed":
        job_id = sql.value("SELECT scoring.retry(%s)", job_id)
    if (job := sql.job(job_id)).review == "held":
        _review(sql, job, number)
    previewed = "SELECT from_outcome, to_outcome, records FROM scoring.previews WHERE job_id = %s"
    trained = """SELECT sha256 FROM scoring_private.model_arrays
        JOIN scoring.models USING (model_id) WHERE job_id = %s ORDER BY part"""
    return results(sql, job_id) or set(sql(previewed, job_id)) or sql.column(trained, job_id)


class Saboteur:
    """Each fault waits for a task to be running, and a fault of a worker hits that task's."""

    def __init__(self, rig: Rig, seed: str) -> None:
        self.rig, self.random = rig, random.Random(seed)
        self.done: Counter[str] = Counter()
        self.steps: Counter[str] = Counter()
        self.faults = [
            self.kill_child,
            self.kill_worker,
            self.pause_worker,
            self.kill_dispatcher,
            self.repeat_messages,
            self.flush_broker,
            self.crash_postgresql,
            self.cut_connections,
            self.fill_disk,
            self.disturb_review,
            *([self.restart_redis] if rig.redis else []),
        ]

    def run(self, count: int) -> None:
        for _ in range(count):
            time.sleep(self.random.uniform(0.2, 1.5))
            fault, task = self.random.choice(self.faults), eventually(self._running_task)
            fault(task)
            self.done[fault.__name__] += 1
            self.steps[task.step] += 1
            print(".", end="", file=sys.stderr, flush=True)

    def restart_what_ended(self) -> None:
        """A process that met no database as it started has ended, as it should."""
        service = self.rig.service
        for worker in [worker for worker in service.workers if worker.poll() is not None]:
            self.rig.replace_worker(worker)
        if service.dispatcher.poll() is not None:
            self.rig.replace_dispatcher()

    def _running_task(self) -> Any:
        self.restart_what_ended()
        running = self.rig.sql(
            "SELECT * FROM scoring_private.tasks"
            " WHERE state = 'running' AND split_part(worker, ':', 2)::int = ANY (%s)",
            [worker.pid for worker in self.rig.service.workers],
        )
        return running and self.random.choice(running)

    def kill_child(self, task: Any) -> None:
        for child in psutil.Process(self.rig.worker_of(task).pid).children():
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def kill_worker(self, task: Any) -> None:
        self.rig.replace_worker(self.rig.worker_of(task))

    def pause_worker(self, task: Any) -> None:
        with paused([self.rig.worker_of(task)]):
            time.sleep(SETTINGS["lease_seconds"] + 1)

    def kill_dispatcher(self, _: Any) -> None:
        self.rig.replace_dispatcher()

    def repeat_messages(self, _: Any) -> None:
        self.rig.send_messages(5)

    def flush_broker(self, _: Any) -> None:
        self.rig.flush_broker()

    def restart_redis(self, _: Any) -> None:
        self.rig.redis.kill()
        self.rig.redis.start()

    def crash_postgresql(self, _: Any) -> None:
        self.rig.crash_database()

    def cut_connections(self, _: Any) -> None:
        self.rig.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE application_name LIKE 'scoring %'"
        )

    def disturb_review(self, task: Any) -> None:
        """No task runs for a held job, so the other faults would seldom meet one."""

        def is_held() -> bool:
            self.restart_what_ended()
            return bool(self.rig.sql("SELECT FROM scoring.jobs WHERE review = 'held'"))

        eventually(is_held, "a held job")
        self.random.choice([self.crash_postgresql, self.kill_dispatcher, self.fill_disk])(task)

    def fill_disk(self, _: Any) -> None:
        with self.rig.disk_full(self.random.choice(["patent_results_0", "changes", "drift"])):
            time.sleep(0.5)


def disturb(rig: Rig, faults: int, seed: str) -> tuple[list[Any], dict[str, Any]]:
    """Play rounds for as long as the faults last."""
    saboteur, rounds = Saboteur(rig, seed), []
    thread = threading.Thread(target=saboteur.run, args=[faults], daemon=True)
    with Sql(rig.url) as user, rig.watched(seconds=2) as looks:
        thread.start()
        while thread.is_alive():
            rounds.append(play_round(user, len(rounds)))
        looks.append(breaches(user))
        own_jobs = "SELECT state FROM scoring.jobs WHERE NOT starts_with(idempotency_key, %s)"
        states = Counter(user.column(own_jobs, _OVERTAKEN))
        reviews = Counter(user.column("SELECT review FROM scoring.jobs WHERE review > ''"))
        repeated = user.value("SELECT count(*) FROM scoring_private.tasks WHERE last_error > ''")
    if saboteur.done.total() != faults:
        sys.exit("The faults stopped early.")
    saboteur.restart_what_ended()
    rig.require_each_worker_to_answer()
    hidden = "SELECT FROM scoring_private.publications WHERE published_at IS NULL"
    eventually(lambda: not rig.sql(hidden), "unpublished results to be discarded")
    return rounds, {
        "faults": dict(saboteur.done),
        "steps hit": dict(saboteur.steps),
        "jobs": dict(states),
        "held jobs": dict(reviews),
        "tasks that were tried again": repeated,
        "looks by a reader": len(looks),
        "lost": states["queued"] + states["running"] + 2 * len(rounds) - states["succeeded"],
        "doubled": max(look["doubled"] for look in looks),
        "faults in the feed": rig.sql.value(_FEED_FAULTS),
        "partial": max(look["partial"] for look in looks),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dump = make_dump(folder)

        def soak(broker: str) -> tuple[list[Any], dict[str, Any]]:
            with running_rig(folder / broker, dump, broker, **SETTINGS) as rig:
                return disturb(rig, arguments.faults // len(BROKERS), f"{broker} {arguments.seed}")

        # Side by side, since each spends most of its time waiting for leases.
        with ThreadPoolExecutor() as pool:
            runs = dict(zip(BROKERS, pool.map(soak, BROKERS), strict=True))
        with running_rig(folder / "undisturbed", dump, "redis") as rig:
            longest = max(len(rounds) for rounds, _ in runs.values())
            expected = [play_round(rig.sql, number) for number in range(longest)]
    breached = False
    for broker, (rounds, figures) in runs.items():
        pairs = [
            pair for both in zip(rounds, expected, strict=False) for pair in zip(*both, strict=True)
        ]
        figures["results compared"] = sum(len(got) for got, _ in pairs)
        figures["jobs that differ"] = sum(got != wanted for got, wanted in pairs)
        print(f"\n{broker}", *(f"  {name}: {value}" for name, value in figures.items()), sep="\n")
        breached |= any(figures[name] for name in _BREACHES)
    sys.exit(breached)


if __name__ == "__main__":
    main()
