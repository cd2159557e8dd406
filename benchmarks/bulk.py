"""Bulk scoring beside its peers, on one worker and two, and as the table grows."""

import re
import statistics

from benchmarks import bulk_peers, queries
from benchmarks.rig import Rig, at_rest, cpu_seconds, peak_megabytes, run_job, show
from tests.support.sql import Sql


def firms(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows) as sql:
        families = sql.column(
            "SELECT DISTINCT regexp_replace(learner, '_\\d+$', '') FROM scoring.learner_diagnostics"
        )
        print(f"The default model's families: {', '.join(families)}.")
        first = _score_all(rig, sql, "enterprise", "first job")
        _beside_peers(rig, sql, "enterprise", f"first `score` of {rows:,} firms", first)
        later = [_score_all(rig, sql, "enterprise", "later job") for _ in range(3)]
        full = statistics.median(later)
        show(
            "the same again, two workers",
            full,
            "one",
            _score_all(rig, sql, "enterprise", "one worker", 1),
        )
        _show_sizes(sql, rows, jobs=5)
        queries.reads(sql)
        queries.small_jobs(rig, sql, full)
        queries.regulators_work(sql)


def paper_firms(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows, "paper") as sql:
        ours = _score_all(rig, sql, "enterprise", "first job")
        theirs = bulk_peers.experts_script(
            sql, "enterprise", rig.trained("enterprise", "paper")[1], rig.folder
        )
        show(f"first `score` of {rows:,} firms, `paper` model", ours, "expert's script", theirs)


def patents(rig: Rig, rows: int) -> None:
    with rig.database("patent", rows) as sql:
        first = _score_all(rig, sql, "patent", "first job")
        _beside_peers(rig, sql, "patent", f"first `score` of {rows:,} patents", first)
        queries.analysts_work(sql)


def growth(rig: Rig, rows: int) -> None:
    times = []
    for size in (rows * 3 // 10, rows * 3):
        with rig.database("enterprise", size) as sql:
            times.append(_score_all(rig, sql, "enterprise", f"{size:,} firms"))
    show(f"first `score` of {rows * 3:,} firms", times[1], "a tenth of them", times[0])


def _score_all(rig: Rig, sql: Sql, subject: str, what: str, workers: int = 2) -> float:
    """On workers that have just started, so it includes loading the model."""
    with rig.service(sql, workers) as service:

        def cpu() -> tuple[float, float]:
            return rig.server_cpu(), sum(cpu_seconds(worker.pid) for worker in service.workers)

        before, logged = cpu(), len(service.logs())
        took = run_job(sql, "score", subject, all=True)
        server, python = (now - then for now, then in zip(cpu(), before, strict=True))
        serial = sum(
            map(float, re.findall(r"(?:plan|publish) .*done in ([\d.]+)", service.logs()[logged:]))
        )
        print(
            f"{what}: {took:.1f} s, of which serial {serial:.1f}; CPU seconds: database"
            f" {server:.1f}, workers {python:.1f}; largest process {peak_megabytes(service)} MB."
        )
    at_rest(sql)
    return took


def _beside_peers(rig: Rig, sql: Sql, subject: str, what: str, ours: float) -> None:
    _, originals = rig.trained(subject)
    show(what, ours, "floor", bulk_peers.floor(sql, subject))
    show(
        what,
        ours,
        "expert's script",
        bulk_peers.experts_script(sql, subject, originals, rig.folder),
    )
    show(what, ours, "usual pipeline", bulk_peers.usual_pipeline(sql, subject, originals))


def _show_sizes(sql: Sql, rows: int, jobs: int) -> None:
    for table, count in (
        ("scoring.enterprises", rows),
        ("scoring_private.enterprise_results", rows * jobs),
        ("scoring_private.enterprise_current", rows),
        ("scoring_private.changes", rows),
    ):
        size = sql.value("SELECT pg_total_relation_size(%s)", table)
        print(f"{table}: {size / count:.0f} bytes a row, with indexes.")
