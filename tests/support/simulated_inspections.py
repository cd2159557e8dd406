"""Many years of draws from populations whose rates of violation are known."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Design:
    """One draw. Each list has a number for each grade."""

    firms: list[int]
    drawn: list[int]
    violation_rates: list[float]
    # The share of the drawn inspections that have a finding, if not all do.
    finished: list[float] | None = None


FIRMS, DRAWN = [4000, 3000, 2000, 800, 200], [80, 120, 200, 176, 100]
USUAL = [0.02, 0.05, 0.1, 0.25, 0.5]
SCENARIOS = {
    "grades that work": [Design(FIRMS, DRAWN, USUAL)],
    "grades that say nothing": [Design(FIRMS, DRAWN, [0.1] * 5)],
    "grades the wrong way round": [Design(FIRMS, DRAWN, USUAL[::-1])],
    "a draw of 68": [Design(FIRMS, [8, 12, 20, 18, 10], USUAL)],
    "rare violations": [Design(FIRMS, [20, 30, 50, 44, 25], [0.005, 0.01, 0.02, 0.05, 0.1])],
    "the worst inspected first": [Design(FIRMS, DRAWN, USUAL, [0.1, 0.2, 0.4, 0.8, 1])],
    "two unlike districts": [
        Design(FIRMS, [8, 12, 20, 18, 10], [0.01, 0.02, 0.04, 0.1, 0.2]),
        Design([200, 300, 300, 100, 30], [20, 30, 60, 50, 30], [0.1, 0.15, 0.3, 0.5, 0.7]),
    ],
}

_STORE = """
    WITH added AS (
        INSERT INTO scoring_private.draws
            (drawn_by, year, seed, is_seed_chosen, scale_id, rates, yearly_cap, roster, team_size)
        SELECT 'simulation', year, '', false, 1, '{}', 2, '{}', 0
        FROM generate_series(0, %(years)s - 1) year
        RETURNING draw_id, year
    )
    INSERT INTO scoring_private.inspections
        (draw_id, enterprise_id, inspectors, stratum, probability, found_violation)
    SELECT draw_id, grade || '-' || n, '{}', grade, drawn::float8 / firms,
        CASE WHEN n <= finished THEN n <= (%(found)s::integer[])[year + 1][grade] END
    FROM added, unnest(%(firms)s, %(drawn)s, %(finished)s)
        WITH ORDINALITY AS g (firms, drawn, finished, grade),
        generate_series(1, drawn) n
"""


def coverage(sql, designs, years, seed=0):
    """How often each of the views' intervals held the truth, with a year as one trial."""
    rng = np.random.default_rng(seed)
    sql("TRUNCATE scoring_private.draws CASCADE")
    firms, drawn, rates = (
        np.array([getattr(design, name) for design in designs])
        for name in ("firms", "drawn", "violation_rates")
    )
    finished = np.round(drawn * [design.finished or [1] * 5 for design in designs]).astype(int)
    for each in range(len(designs)):
        found = rng.binomial(finished[each], rates[each], (years, 5))
        lists = {"firms": firms[each], "drawn": drawn[each], "finished": finished[each]}
        sql(_STORE, years=years, found=found.tolist(), **{k: v.tolist() for k, v in lists.items()})
    sql("ANALYZE scoring_private.draws, scoring_private.inspections")

    by_grade = np.average(rates, axis=0, weights=firms)
    hit_rate = np.average(rates, weights=finished)
    uniform = np.average(np.average(rates, axis=1, weights=firms), weights=finished.sum(axis=1))
    grades = sql(
        "SELECT grade::integer - 1, hit_rate_low, hit_rate_high FROM scoring.inspection_hit_rates"
    )
    yields = sql("TABLE scoring.inspection_yield")

    def share(intervals, truth):
        return np.mean([low <= truth <= high for low, high in intervals if low is not None])

    return {
        "least of the grades": min(
            share([row[1:] for row in grades if row[0] == n], by_grade[n]) for n in range(5)
        ),
        "hit rate": share([(y.hit_rate_low, y.hit_rate_high) for y in yields], hit_rate),
        "uniform": share(
            [(y.uniform_hit_rate_low, y.uniform_hit_rate_high) for y in yields], uniform
        ),
        "lift": share([(y.lift_low, y.lift_high) for y in yields], hit_rate / uniform),
    }
