"""Whether the grades work: the estimates, and how often their intervals hold the truth."""

import json

import pytest

from tests.support.draws import EVERYONE, RATES, draw
from tests.support.simulated_inspections import SCENARIOS, coverage

FIND = """SELECT scoring.record_inspection(draw_id, enterprise_id, grade IN ('D', 'E'))
    FROM scoring.inspections WHERE outcome IS NULL"""


@pytest.mark.parametrize("scenario", ["a draw of 68", "two unlike districts", "rare violations"])
def test_intervals_hold_the_truth(sql, scenario):
    # Two standard errors of 300 trials below 95%.
    assert min(coverage(sql, SCENARIOS[scenario], years=300).values()) > 0.925


def test_weights_undo_the_rates_of_a_draw(firms):
    draw(firms, RATES | {"A": 0.05})
    firms(FIND)
    truth = firms.value(
        "SELECT avg((grade IN ('D', 'E'))::integer)::float8 FROM scoring.draw_population"
    )
    (found,) = firms("TABLE scoring.inspection_yield")
    assert found.uniform_hit_rate == pytest.approx(truth)
    assert found.lift == pytest.approx(found.violations / found.inspected / truth)
    assert 1 < found.lift_low < found.lift <= found.lift_high
    assert found.missing_grades == []


def test_a_grade_pools_its_draws_by_their_probabilities(firms):
    for rate, found in ((1, False), (0.1, True)):
        draw_id = draw(firms, dict.fromkeys(RATES, 0) | {"C": rate})
        record = (
            "SELECT scoring.record_inspection(draw_id, enterprise_id, %s) FROM scoring.inspections"
        )
        firms(f"{record} WHERE draw_id = %s", found, draw_id)
    (grade,) = firms("TABLE scoring.inspection_hit_rates")
    assert grade.hit_rate < 0.11 and grade.weighted_hit_rate == pytest.approx(0.5)
    (year,) = firms("TABLE scoring.inspection_yield")
    assert (year.lift_low, year.lift_high) == pytest.approx((1, 1))
    assert {"A", "B", "D"} <= set(year.missing_grades)


def test_nothing_is_claimed_before_there_are_findings(firms):
    draw_id = draw(firms, EVERYONE)
    assert firms("TABLE scoring.inspection_yield") == []
    ends = "SELECT DISTINCT hit_rate_low, hit_rate_high FROM scoring.inspection_hit_rates"
    assert firms(ends) == [(None, None)]
    firms(
        "SELECT scoring.record_inspection(%s, min(enterprise_id), false) FROM scoring.inspections",
        draw_id,
    )
    (year,) = firms("TABLE scoring.inspection_yield")
    assert (year.hit_rate_low, year.lift, year.lift_low, year.lift_high) == (0, None, None, None)
    assert year.hit_rate_high > 0.75


def test_the_figures_of_some_firms(firms):
    draw(firms, EVERYONE)
    firms(FIND)
    condition = json.dumps({"penalties": {"min": 1}})
    expected = firms(
        """SELECT count(*) AS inspected, count(*) FILTER (WHERE found_violation)
        FROM scoring.inspections WHERE enterprise_id IN (SELECT scoring.firms_meeting(%s))""",
        condition,
    )
    for name in ("yield", "hit_rates"):
        totals = (
            f"SELECT sum(inspected) AS inspected, sum(violations) FROM scoring.inspection_{name}"
        )
        assert firms(f"{totals}_among(%s)", condition) == expected != firms(totals)
