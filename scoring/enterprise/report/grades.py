"""How the grades are spread: in all, by district and industry, and from edition to edition."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from scoring.report.snapshot import Snapshot

MOST_GROUPS = {"district": 40, "city": 40, "industry": 20}
MOST_EDITIONS = 12

_SPREAD = """
    SELECT grade, model_grade, rule, is_excluded,
        CASE WHEN score = 100 THEN 99 ELSE floor(score) END::integer AS points,
        count(*) AS firms, count(score) AS scores, sum(score) AS total_score
    FROM scoring.enterprise_grades WHERE {in_scope} GROUP BY 1, 2, 3, 4, 5
"""
_OVERRIDDEN = """
    SELECT grade, count(*) AS firms, count(score) AS scores, sum(score) AS total_score
    FROM scoring.enterprise_grades WHERE NOT is_excluded AND enterprise_id = ANY (ARRAY(
        SELECT enterprise_id FROM scoring.overrides WHERE is_active AND {in_scope}
    ))
    GROUP BY grade
"""
# Two cities may each have a district of one name, and a city is written with and without 市.
_GROUPS = """
    WITH cells AS (
        SELECT rtrim(nullif(btrim(city), ''), '市') AS bare_city, btrim(city) AS city,
            nullif(btrim(district), '') AS district, nullif(btrim(industry), '') AS industry,
            grade, firms, scores, total_score
        FROM (
            SELECT city, district, industry, grade,
                count(*) AS firms, count(score) AS scores, sum(score) AS total_score
            FROM scoring.enterprise_grades JOIN scoring.enterprises USING (enterprise_id)
            WHERE NOT is_excluded AND {in_scope} GROUP BY 1, 2, 3, 4
        ) counted
    )
    SELECT grouping(industry) = 0 AS is_industry, bare_city, max(city) AS city, district, industry,
        grade, sum(firms)::bigint AS firms, sum(scores)::bigint AS scores,
        sum(total_score) AS total_score
    FROM cells GROUP BY GROUPING SETS ((bare_city, district, grade), (industry, grade))
"""
_EDITIONS = """
    SELECT e.name, named_at, scale_id FROM scoring.editions e
    JOIN scoring.grade_scales ON valid_from <= named_at AND named_at < valid_until
    ORDER BY named_at DESC LIMIT :most
"""
_EDITION = """
    SELECT grade, count(*) AS firms, count(score) AS scores, sum(score) AS total_score
    FROM scoring.enterprise_edition(:name) WHERE NOT is_excluded AND {in_scope} GROUP BY grade
"""


@dataclass
class Tally:
    """The grades of some firms. None stands for not rated."""

    name: str | None = None
    # A district's city, or when an edition was named.
    detail: str | datetime | None = None
    by_grade: Counter[str | None] = field(default_factory=Counter)
    scores: int = 0
    total_score: float = 0

    def add(self, rows: Iterable[sa.Row]) -> "Tally":
        for row in rows:
            self.by_grade[row.grade] += row.firms
            self.scores += row.scores
            self.total_score += row.total_score or 0
        return self

    @property
    def firms(self) -> int:
        return self.by_grade.total()

    @property
    def mean_score(self) -> float | None:
        return self.total_score / self.scores if self.scores else None

    def share(self, grade: str | None) -> float | None:
        return self.by_grade[grade] / self.firms if self.firms else None


@dataclass(frozen=True)
class Grouping:
    column: str
    # The largest groups, from the lowest mean score.
    named: list[Tally]
    other_groups: int
    others: Tally
    not_given: Tally


def read_grades(snapshot: Snapshot, scale: sa.Row) -> dict[str, Any]:
    spread = snapshot.rows_in_scope(_SPREAD, "enterprise_id")
    counted = [row for row in spread if not row.is_excluded]
    overall = Tally().add(counted)
    return {
        "overall": overall,
        "overridden": Tally().add(snapshot.rows_in_scope(_OVERRIDDEN, "enterprise_id")),
        "histogram": _histogram(counted),
        "rules": _rules(snapshot, spread, scale),
        "groupings": _groupings(snapshot.rows_in_scope(_GROUPS, "enterprise_id")),
        "trend": _trend(snapshot, overall, scale),
    }


def _histogram(spread: list[sa.Row]) -> list[int]:
    histogram = [0] * 100
    for row in spread:
        if row.points is not None:
            histogram[row.points] += row.firms
    return histogram


def _rules(snapshot: Snapshot, spread: list[sa.Row], scale: sa.Row) -> list[dict[str, Any]]:
    """Each rule in force, the firms at its cap, and those of them that the model graded higher."""
    steps = {grade: step for step, grade in enumerate(scale.grades)}
    firms: Counter[str] = Counter()
    lowered: Counter[str] = Counter()
    for row in spread:
        firms[row.rule] += row.firms
        if steps.get(row.model_grade, -1) > steps.get(row.grade, -1):
            lowered[row.rule] += row.firms
    return [
        {**rule._mapping, "firms": firms[rule.name], "lowered": lowered[rule.name]}
        for rule in snapshot.rows("SELECT * FROM scoring.grade_rules ORDER BY rule_id")
    ]


def _groupings(rows: list[sa.Row]) -> list[Grouping]:
    """By district, or by city where no firm has one, and by industry. One group says nothing."""
    places = [row for row in rows if not row.is_industry]
    place = "district" if any(row.district for row in places) else "city"
    groupings = (
        _grouping(place, places),
        _grouping("industry", [r for r in rows if r.is_industry]),
    )
    return [grouping for grouping in groupings if len(grouping.named) > 1]


def _grouping(column: str, rows: list[sa.Row]) -> Grouping:
    members: defaultdict[tuple, list[sa.Row]] = defaultdict(list)
    for row in rows:
        key = (row.bare_city, row.district, row.industry)
        members[key if getattr(row, column) else ()].append(row)
    not_given = Tally().add(members.pop((), []))
    has_cities = column == "district" and len({city for city, *_ in members}) > 1

    def tally(own: list[sa.Row]) -> Tally:
        city = max(row.city or "" for row in own) if has_cities else None
        return Tally(max(getattr(row, column) for row in own), city).add(own)

    by_size = sorted(members.values(), key=lambda own: (-tally(own).firms, str(tally(own))))
    largest, others = by_size[: MOST_GROUPS[column]], by_size[MOST_GROUPS[column] :]
    named = sorted(map(tally, largest), key=lambda t: (t.mean_score is None, t.mean_score))
    rest = Tally().add(row for own in others for row in own)
    return Grouping(column, named, len(others), rest, not_given)


def _trend(snapshot: Snapshot, now: Tally, scale: sa.Row) -> list[tuple[sa.Row, list[Tally]]]:
    """The latest editions and then the present, in runs that share a scale."""
    states = []
    for name, named_at, scale_id in reversed(snapshot.rows(_EDITIONS, most=MOST_EDITIONS)):
        rows = snapshot.rows_in_scope(_EDITION, "enterprise_id", name=name)
        if rows:
            states.append((scale_id, Tally(name, named_at).add(rows)))
    if not states:
        return []
    scales = {row.scale_id: row for row in snapshot.rows("TABLE scoring.grade_scales")}
    runs = groupby([*states, (scale.scale_id, now)], key=lambda state: state[0])
    return [(scales[scale_id], [tally for _, tally in run]) for scale_id, run in runs]
