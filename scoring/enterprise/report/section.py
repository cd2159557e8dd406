"""What the report says of firms."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from scoring.enterprise.report import plots
from scoring.report.reasons import read_reasons
from scoring.report.section import Section
from scoring.report.snapshot import Snapshot
from scoring.report.source import Source

STUDY_METRICS = ("rmse", "rmse_difference", "grade_accuracy", "grade_accuracy_difference")
LISTED = 15
MOVEMENT_PERIOD = timedelta(days=90)

_SPREAD = """
    SELECT grade, override_id IS NOT NULL AS is_overridden,
        CASE WHEN score = 100 THEN 99 ELSE floor(score) END::integer AS points, count(*) AS firms
    FROM scoring.enterprise_grades WHERE NOT is_excluded GROUP BY 1, 2, 3
"""
_LOWEST = """
    SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = ANY (ARRAY(
        SELECT enterprise_id FROM scoring.enterprise_grades
        WHERE score IS NOT NULL AND NOT is_excluded
        ORDER BY score, enterprise_id LIMIT :listed
    ))
    ORDER BY score, enterprise_id
"""
_OVERRIDES = """
    SELECT o.*, e.name, g.score, g.model_grade, coalesce(g.grade, o.given_grade) AS grade,
        g.enterprise_id IS NOT NULL AS is_scored
    FROM (
        SELECT override_id, enterprise_id, grade AS given_grade, reason, author, valid_from,
            nullif(valid_until, 'infinity') AS valid_until, count(*) OVER () AS total
        FROM scoring.overrides JOIN scoring.enterprises USING (enterprise_id)
        WHERE is_active ORDER BY override_id DESC LIMIT :listed
    ) o
    JOIN scoring.enterprises e USING (enterprise_id)
    LEFT JOIN scoring.enterprise_grades g USING (enterprise_id)
    ORDER BY o.override_id DESC
"""
# Grades of two scales cannot be compared, and pruned changes cannot be counted.
_PERIOD_START = """
    SELECT greatest(now() - :period, valid_from, (
        SELECT max((details ->> 'before')::timestamptz) FROM scoring.audit_log
        WHERE action = 'prune'
    ))
    FROM scoring.grade_scales WHERE is_current
"""
_CHANGES = """
    SELECT from_outcome, to_outcome, coalesce(detail, cause) AS cause, count(*) AS changes
    FROM scoring.changes
    WHERE subject = 'enterprise' AND changed_at >= :since
        AND cause NOT IN ('new', 'deleted', 'erased') AND detail IS DISTINCT FROM 'scale'
    GROUP BY 1, 2, 3
"""
_LEARNERS = """
    SELECT * FROM scoring.learner_diagnostics WHERE model_id = :id ORDER BY family, learner
"""
_BIAS = """
    SELECT grade, max(firms) AS firms, avg(bias) AS bias, avg(corrected_bias) AS corrected_bias
    FROM scoring.learner_grade_diagnostics WHERE model_id = :id GROUP BY grade ORDER BY grade DESC
"""


@dataclass(frozen=True)
class Grade:
    name: str
    min_score: float
    firms: int
    overridden: int


def read(snapshot: Snapshot, source: Source) -> dict[str, Any]:
    scale = snapshot.first("SELECT * FROM scoring.grade_scales WHERE is_current")
    lowest = snapshot.rows(_LOWEST, listed=LISTED)
    keys = [firm.enterprise_id for firm in lowest]
    return {
        "scale": scale,
        **_distribution(snapshot.rows(_SPREAD), scale),
        "movements": _movements(snapshot, scale),
        "lowest": lowest,
        "reasons": read_reasons(
            snapshot, "enterprise_reasons", "enterprise_id", keys, direction=-1, least=0.1
        ),
        "overrides": snapshot.rows(_OVERRIDES, listed=LISTED),
        "learners": snapshot.rows(_LEARNERS, id=source.model_id),
        "bias": snapshot.rows(_BIAS, id=source.model_id),
    }


def _distribution(spread: list[sa.Row], scale: sa.Row) -> dict[str, Any]:
    grades = []
    for name, min_score in zip(scale.grades, scale.min_scores, strict=True):
        own = [row for row in spread if row.grade == name]
        overridden = sum(row.firms for row in own if row.is_overridden)
        grades.append(Grade(name, min_score, sum(row.firms for row in own), overridden))
    return {
        "grades": grades[::-1],
        "unrated": sum(row.firms for row in spread if row.grade is None),
        "histogram": [sum(row.firms for row in spread if row.points == n) for n in range(100)],
    }


def _movements(snapshot: Snapshot, scale: sa.Row) -> dict[str, Any]:
    (since,) = snapshot.first(_PERIOD_START, period=MOVEMENT_PERIOD)
    steps = {grade: step for step, grade in enumerate(scale.grades)}
    moves: Counter[tuple[str | None, str | None]] = Counter()
    causes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for before, after, cause, changes in snapshot.rows(_CHANGES, since=since):
        if before in steps and after in steps:
            direction = "up" if steps[after] > steps[before] else "down"
        else:
            direction = "other"
        moves[before, after] += changes
        causes[cause][direction] += changes
    # Best first, and only those involved, which keeps a long scale's table narrow.
    ordered = [*reversed(scale.grades), None]
    return {
        "since": since,
        "moves": moves,
        "before": [grade for grade in ordered if any(grade == move[0] for move in moves)],
        "after": [grade for grade in ordered if any(grade == move[1] for move in moves)],
        "causes": sorted(causes.items(), key=lambda item: (-item[1].total(), item[0])),
    }


SECTION = Section("enterprise_grades", STUDY_METRICS, read, plots)
