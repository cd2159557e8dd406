"""What a year's inspections found."""

from dataclasses import dataclass

import sqlalchemy as sa

from scoring.report.snapshot import Snapshot

_OUTCOMES = """
    SELECT i.*, label_zh FROM (
        SELECT year, outcome, count(draw_id) AS drawn, count(*) - count(draw_id) AS outside
        FROM scoring.inspections WHERE NOT is_void AND {in_scope} GROUP BY year, outcome
    ) i LEFT JOIN scoring.inspection_outcomes USING (outcome)
    ORDER BY outcome IS NULL, drawn + outside DESC, outcome
"""
_HIT_RATES = """
    SELECT h.*, s.name AS scale FROM scoring.inspection_hit_rates{among} h
    JOIN scoring.grade_scales s USING (scale_id)
    WHERE year = :year ORDER BY scale_id, array_position(s.grades, grade) DESC NULLS LAST
"""
_YIELD = "SELECT * FROM scoring.inspection_yield{among} WHERE year = :year"
_SHORTFALLS = """
    SELECT cause, sum(shortfall) AS firms FROM scoring.draw_shortfalls
    WHERE draw_id = ANY (ARRAY(
        SELECT draw_id FROM scoring.draws WHERE year = :year AND replaced_by IS NULL
    ))
    GROUP BY cause ORDER BY cause
"""


@dataclass(frozen=True)
class Inspections:
    year: int
    outcomes: list[sa.Row]
    hit_rates: list[sa.Row]
    against_uniform: sa.Row | None
    shortfalls: list[sa.Row]


def read_inspections(snapshot: Snapshot) -> Inspections | None:
    """Of the latest year that has any outcome, or else any inspection."""
    outcomes = snapshot.rows_in_scope(_OUTCOMES, "enterprise_id")
    if not outcomes:
        return None
    _, year = max((row.outcome is not None, row.year) for row in outcomes)
    condition = snapshot.condition
    among = "_among(:condition)" if condition else ""
    return Inspections(
        year,
        outcomes=[row for row in outcomes if row.year == year],
        hit_rates=snapshot.rows(_HIT_RATES.format(among=among), year=year, condition=condition),
        against_uniform=snapshot.first(_YIELD.format(among=among), year=year, condition=condition),
        # A shortfall belongs to a whole draw, and not to some of its firms.
        shortfalls=[] if condition else snapshot.rows(_SHORTFALLS, year=year),
    )
