"""Reads and small jobs, on a database that `bulk` has filled and scored."""

import itertools
import statistics
import tempfile

from benchmarks.rig import Rig, at_rest, run_job, seconds, show
from tests.support.service import run_scoring
from tests.support.sql import Sql

_SOME_FIRMS = "SELECT enterprise_id FROM scoring.enterprises ORDER BY md5(enterprise_id) LIMIT %s"
_CHANGE = """UPDATE scoring.enterprises SET complaints = coalesce(complaints, 0) + 1
    WHERE enterprise_id = ANY (%s)"""


def reads(sql: Sql) -> None:
    firms = itertools.cycle(sql.column(_SOME_FIRMS, 1000))
    for view in (
        "grades",
        "reasons",
        "residuals",
        "grade_history",
        "grades_at(now())",
        "grade_changes",
    ):
        query = f"SELECT * FROM scoring.enterprise_{view} WHERE enterprise_id = %s"
        show(f"one firm in `enterprise_{view}`", seconds(lambda q=query: sql(q, next(firms)), 101))

    sql("CREATE TABLE public.plain AS TABLE scoring.enterprise_grades")
    at_rest(sql)
    for what, query in (
        ("counts by grade", "SELECT grade, count(*) FROM {} GROUP BY grade"),
        (
            "counts by grade, in order",
            "SELECT grade, count(*) FROM {} GROUP BY grade ORDER BY grade",
        ),
        ("the lowest 100, every column", "SELECT * FROM {} ORDER BY score LIMIT 100"),
        (
            "the lowest 100: key, name, score and grade",
            "SELECT enterprise_id, name, score, grade FROM {} ORDER BY score LIMIT 100",
        ),
    ):
        ours, plain = (
            _time(sql, query.format(table), 9) for table in ("scoring.enterprise_grades", "plain")
        )
        show(what, ours, "plain table", plain)
    sql("DROP TABLE public.plain")


def small_jobs(rig: Rig, sql: Sql, full_job: float | None = None) -> None:
    records = sql.value("SELECT count(*) FROM scoring.enterprises")

    def rescore(firms: list[str], repeats: int) -> float:
        times = []
        for _ in range(repeats):
            sql(_CHANGE, firms)
            times.append(run_job(sql, "score", "enterprise"))
        return statistics.median(times)

    firms = sql.column(_SOME_FIRMS, 1000)
    for broker in ("Redis", "embedded"):
        with rig.service(sql, on_redis=broker == "Redis"):
            rescore(firms, 4)
            show(f"one changed record among {records:,}, {broker}", rescore(firms[:1], 11))
            if full_job and broker == "Redis":
                show("1,000 changed records", rescore(firms, 5), "the full job", full_job)
                show("`scoring --help`", seconds(lambda: run_scoring("--help"), 5))
                status = seconds(lambda: run_scoring("status", database_url=sql.url), 5)
                show("`scoring status`", status)


def regulators_work(sql: Sql) -> None:
    counts = "SELECT grade, count(*) FROM scoring.enterprise_grades{} GROUP BY grade"
    moment = sql.value("SELECT min(finished_at) FROM scoring.jobs WHERE kind = 'score'")
    past, today = (_time(sql, counts.format(at), 3) for at in (f"_at('{moment}')", ""))
    show("counts by grade at a past moment", past, "today's counts", today)
    for query in (
        "SELECT * FROM scoring.stale_counts",
        "SELECT * FROM scoring.enterprise_grades_by_group",
        "SELECT * FROM scoring.enterprise_track_record",
        "SELECT * FROM scoring.changes_after(1000)",
        "SELECT scoring.draw_inspections()",
        "SELECT scoring.override_grade(min(enterprise_id), 'E', 'test') FROM scoring.enterprises",
        """SELECT scoring.adopt_scale('A-D', '{"A": 85, "B": 70, "C": 50, "D": 0}')""",
    ):
        show(f"`{query}`", _time(sql, query))
    _report(sql)
    show("`scoring.prune('0')`", _time(sql, "SELECT * FROM scoring.prune('0')"))


def reviewers_work(rig: Rig, sql: Sql) -> None:
    """A held job in which one firm in five has new penalties, and the editions around it."""
    sql("SELECT scoring.name_edition('before')")
    sql("UPDATE scoring.enterprises SET penalties = 6 WHERE abs(hashtext(enterprise_id)) % 5 = 1")
    with rig.service(sql):
        run_job(sql, "score", "enterprise", hold=True)
    at_rest(sql)
    print(f"The held job moves {sql.value('SELECT count(*) FROM scoring.held_changes'):,} grades.")
    publish = "SELECT scoring.publish(job_id) FROM scoring.jobs WHERE review = 'held'"
    sql("BEGIN")
    scale = """SELECT scoring.adopt_scale('A-D', '{"A": 85, "B": 70, "C": 50, "D": 0}')"""
    show("`adopt_scale`, while it is held", _time(sql, scale))
    sql("""SELECT scoring.set_grade_rule('fined', '{"penalties": {"min": 9}}', 'C')""")
    show("`publish`, straight after a new rule", _time(sql, publish))
    sql("ROLLBACK")
    at_rest(sql)
    for query in (
        "SELECT cause, count(*) FROM scoring.held_changes GROUP BY cause",
        "SELECT * FROM scoring.held_changes ORDER BY to_score - from_score LIMIT 100",
        publish,
        "SELECT scoring.name_edition('after')",
        "SELECT grade, count(*) FROM scoring.enterprise_edition('before') GROUP BY grade",
        "SELECT count(*) FROM scoring.compare_editions('before', 'after')",
    ):
        show(f"`{query}`", _time(sql, query))


def analysts_work(sql: Sql) -> None:
    for query in (
        "SELECT * FROM scoring.patent_predictions ORDER BY probability DESC LIMIT 200",
        "SELECT * FROM scoring.patent_ranking ORDER BY rank LIMIT 200",
        "SELECT * FROM scoring.patent_outlook_by_subclass",
        "SELECT scoring.set_decision_rule('budget', 200)",
    ):
        show(f"`{query}`", _time(sql, query))
    _report(sql)


def _report(sql: Sql) -> None:
    with tempfile.TemporaryDirectory() as folder:
        took = seconds(lambda: run_scoring("report", f"{folder}/report.html", database_url=sql.url))
    show("`scoring report`", took)


def _time(sql: Sql, query: str, repeats: int = 1) -> float:
    return seconds(lambda: sql(query), repeats)
