"""What standing rules cost a score job and a reader."""

import json
import statistics

from benchmarks import bulk_peers
from benchmarks.bulk import timed_score
from benchmarks.rig import Rig, at_rest, seconds, show
from tests.support.sql import Sql

# With the three default rules, ten in all.
_RULES = (
    ({"events.abnormal_listing": {"min": 1}}, "C"),
    ({"age_days": {"max": 365}}, "B"),
    ({"penalties": {"min": 3}}, "C"),
    ({"sanctions": {"min": 1}}, "D"),
    ({"lawsuits": {"min": 5}, "capital": {"max": 1_000_000}}, "C"),
    ({"city": {"in": ["成都市", "重庆市"]}, "complaints": {"min": 5}}, "B"),
    ({"status": {"in": ["停业", "迁出"]}}, "C"),
)
_COUNTS = "SELECT grade, count(*) FROM scoring.enterprise_grades GROUP BY grade"
_END_ALL = "SELECT scoring.end_grade_rule(name) FROM scoring.grade_rules"


def run(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows, "boosters") as sql:
        timed_score(rig, sql, "enterprise", "first job")
        setting = [
            seconds(lambda rule=rule: sql("SELECT scoring.set_grade_rule(%s, %s, %s)", *rule))
            for rule in ((str(n), json.dumps(what), cap) for n, (what, cap) in enumerate(_RULES))
        ]
        show("`set_grade_rule`, the median", statistics.median(setting))
        show("`set_grade_rule`, the slowest", max(setting))
        at_rest(sql)
        for condition in (_RULES[1][0], _RULES[5][0], {"status": {"in": ["注销"]}}):
            query = f"SELECT count(*) FROM scoring.firms_meeting('{json.dumps(condition)}')"
            show(f"`firms_meeting`: {', '.join(condition)}", _time(sql, query))

        ruled, ruled_counts = _later_job(rig, sql, "ten rules"), _time(sql, _COUNTS)
        groups = "SELECT * FROM scoring.enterprise_grades_by_group"
        show(
            "all groups",
            _time(sql, groups),
            "one",
            _time(sql, groups + " WHERE dimension = 'size'"),
        )
        show("`end_grade_rule`, ten times", seconds(lambda: sql(_END_ALL)))
        show("a later job, ten rules", ruled, "no rules", _later_job(rig, sql, "no rules"))
        show("counts by grade, ten rules", ruled_counts, "no rules", _time(sql, _COUNTS))
        originals = rig.trained("enterprise", "boosters")[1]
        expert = bulk_peers.experts_script(sql, "enterprise", originals, rig.folder)
        show("a later job, ten rules", ruled, "expert's script", expert)


def _later_job(rig: Rig, sql: Sql, what: str) -> float:
    return statistics.mean(timed_score(rig, sql, "enterprise", what) for _ in range(2))


def _time(sql: Sql, query: str) -> float:
    return seconds(lambda: sql(query), 3)
