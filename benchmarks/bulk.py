"""Bulk scoring beside its peers, on one worker and two, and as the table grows."""

import re
import statistics

from benchmarks import bulk_peers, queries
from benchmarks.rig import (
    Rig,
    at_rest,
    cpu_seconds,
    one_second_a_statement,
    peak_megabytes,
    run_job,
    seconds,
    show,
)
from tests.support.sql import Sql

_WRITTEN_BYTES = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relnamespace = 'scoring_private'::regnamespace AND relkind = 'r'
"""
# About 7 kB a firm, with values that no training saw.
_WIDEN = """
    UPDATE scoring.enterprises SET extra = coalesce(extra, '{}') || (
        SELECT jsonb_object_agg('key ' || n, repeat(md5(enterprise_id || n), 3))
        FROM generate_series(1, 64) n
    )
"""


def firms(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows) as sql:
        families = sql.column(
            "SELECT DISTINCT regexp_replace(learner, '_\\d+$', '') FROM scoring.learner_diagnostics"
        )
        print(f"The default model's families: {', '.join(families)}.")
        first = _first_job(rig, sql, "enterprise", rows)
        expert = _beside_peers(rig, sql, "enterprise", f"first `score` of {rows:,} firms", first)
        later = statistics.median(
            timed_score(rig, sql, "enterprise", "later job") for _ in range(2)
        )
        show("a later job", later, "expert's script", expert)
        show("the same", later, "one worker", timed_score(rig, sql, "enterprise", "one worker", 1))
        # What a month brings under the default policy: all but a few results are too old.
        sql("UPDATE scoring_private.publications SET published_at = now() - interval '31 days'")
        aged = timed_score(rig, sql, "enterprise", "aged results", everything=False)
        show("a job that finds every result aged", aged, "expert's script", expert)
        queries.reads(sql)
        queries.small_jobs(rig, sql, later)
        queries.regulators_work(sql)


def review(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows) as sql:
        timed_score(rig, sql, "enterprise", "first job")
        queries.reviewers_work(rig, sql)
        show("`scoring.prune('0')`", seconds(lambda: sql("SELECT scoring.prune('0')")))


def boosters(rig: Rig, rows: int) -> None:
    _other_model(rig, rows, "boosters")


def paper_firms(rig: Rig, rows: int) -> None:
    _other_model(rig, rows, "paper")


def _other_model(rig: Rig, rows: int, model: str) -> None:
    with rig.database("enterprise", rows, model) as sql:
        first = timed_score(rig, sql, "enterprise", "first job")
        originals = rig.trained("enterprise", model)[1]
        theirs = bulk_peers.experts_script(sql, "enterprise", originals, rig.folder)
        show(f"first `score` of {rows:,} firms, `{model}` model", first, "expert's script", theirs)
        later = timed_score(rig, sql, "enterprise", "later job")
        show("a later job", later, "expert's script", theirs)


def patents(rig: Rig, rows: int) -> None:
    with rig.database("patent", rows) as sql:
        first = _first_job(rig, sql, "patent", rows)
        expert = _beside_peers(rig, sql, "patent", f"first `score` of {rows:,} patents", first)
        show("a later job", timed_score(rig, sql, "patent", "later job"), "expert's script", expert)
        queries.analysts_work(sql)


def usual(rig: Rig, rows: int) -> None:
    for subject in ("enterprise", "patent"):
        with rig.database(subject, rows) as sql:
            ours = timed_score(rig, sql, subject, "first job")
            theirs = bulk_peers.usual_pipeline(sql, subject, rig.trained(subject)[1])
            show(f"first `score` of {rows:,} {subject} records", ours, "usual pipeline", theirs)


def unordered(rig: Rig, rows: int) -> None:
    """Keys that were loaded in no order, on a database that allows a statement one second."""
    for subject in ("enterprise", "patent"):
        times = []
        for is_shuffled in (True, False):
            with (
                rig.database(subject, rows, is_shuffled=is_shuffled) as sql,
                one_second_a_statement(sql),
            ):
                times.append(
                    timed_score(rig, sql, subject, "shuffled" if is_shuffled else "in order")
                )
                if is_shuffled and subject == "enterprise":
                    _partial_jobs(rig, sql)
        show(f"{rows:,} {subject} records in random order", times[0], "in key order", times[1])


def _partial_jobs(rig: Rig, sql: Sql) -> None:
    """Nearly as many changes as are listed by key, and then too many for that."""

    def score_changed(one_in: int, which: int, everything: bool) -> float:
        sql(
            "UPDATE scoring.enterprises SET penalties = %(n)s"
            " WHERE abs(hashtext(enterprise_id)) %% %(n)s = %(which)s",
            n=one_in,
            which=which,
        )
        return timed_score(rig, sql, "enterprise", f"one firm in {one_in} changed", 2, everything)

    score_changed(21, 0, everything=False)
    stale, of_all = score_changed(5, 0, everything=False), score_changed(5, 1, everything=True)
    show("one firm in five changed", stale, "scoring all, after as many changes", of_all)


def growth(rig: Rig, rows: int) -> None:
    times = []
    for size in (rows * 3 // 10, rows * 3):
        with rig.database("enterprise", size) as sql:
            times.append(timed_score(rig, sql, "enterprise", f"{size:,} firms"))
    show(f"first `score` of {rows * 3:,} firms", times[1], "a tenth of them", times[0])
    with rig.database("enterprise", rows // 20) as sql:
        # As many chunks as 50 million firms have, which is what a publication's time depends on.
        timed_score(rig, sql, "enterprise", "2,000 chunks", chunk_rows=rows // 20 // 2000)
        sql(_WIDEN)
        at_rest(sql)
        timed_score(rig, sql, "enterprise", f"{rows // 20:,} firms with 7 kB of extra")


def _first_job(rig: Rig, sql: Sql, subject: str, rows: int) -> float:
    before = sql.value(_WRITTEN_BYTES)
    took = timed_score(rig, sql, subject, "first job")
    print(f"It stored {(sql.value(_WRITTEN_BYTES) - before) / rows:.0f} bytes a record.")
    return took


def timed_score(
    rig: Rig,
    sql: Sql,
    subject: str,
    what: str,
    workers: int = 2,
    everything: bool = True,
    **settings: int,
) -> float:
    """On workers that have just started."""
    with rig.service(sql, workers, True, **settings) as service:

        def cpu() -> tuple[float, float]:
            return rig.server_cpu(), sum(cpu_seconds(worker.pid) for worker in service.workers)

        def step_seconds(step: str) -> float:
            found = re.findall(rf" {step} .*done in ([\d.]+)", service.logs()[logged:])
            return sum(map(float, found))

        before, logged = cpu(), len(service.logs())
        took = run_job(sql, "score", subject, all=everything)
        server, python = (now - then for now, then in zip(cpu(), before, strict=True))
        largest = peak_megabytes(service)
        at_rest(sql)
        plan, publish = step_seconds("plan"), step_seconds("publish")
    print(
        f"{what}: {took:.2f} s; CPU seconds: database {server:.1f}, workers {python:.1f};"
        f" serial: plan {plan:.3f} s and publication {publish:.3f} s, or"
        f" {(plan + publish) / (server + python):.1%} of the CPU time;"
        f" largest process {largest} MB."
    )
    return took


def _beside_peers(rig: Rig, sql: Sql, subject: str, what: str, ours: float) -> float:
    """Returns the time of the expert's script."""
    expert = bulk_peers.experts_script(sql, subject, rig.trained(subject)[1], rig.folder)
    show(what, ours, "expert's script", expert)
    show(what, ours, "floor", bulk_peers.floor(sql, subject))
    return expert
