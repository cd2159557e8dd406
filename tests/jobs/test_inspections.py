"""Recording what inspections found."""

from datetime import timedelta

import psycopg2
import pytest

from tests.support.draws import EVERYONE, draw, drawn

VIOLATIONS = """SELECT enterprise_id, occurred_on, ended_on FROM scoring.enterprise_events
    WHERE kind = 'violation' AND reference LIKE 'INSPECTION-%' ORDER BY 1, 2"""


def record(service, draw_id, firm, **arguments):
    named = "".join(f", {name} => %({name})s" for name in arguments)
    statement = f"SELECT scoring.record_inspection(%(draw)s, %(firm)s{named})"
    service(statement, draw=draw_id, firm=firm, **arguments)


@pytest.fixture
def operator(firms, connect):
    name = firms.value("SELECT 'operator_of_' || current_database()")
    firms(f"CREATE ROLE {name}; SELECT scoring.grant_role('operator', '{name}')")
    session = connect(firms.url)
    session(f"SET ROLE {name}")
    return session


@pytest.fixture
def today(firms):
    return firms.value("SELECT day FROM scoring_private.today")


def test_impossible_dates_are_refused(operator, today):
    draw_id = draw(operator)
    firm = min(drawn(operator, draw_id))
    for its_draw, day, message in (
        (draw_id, "2019-05-01", f"draw {draw_id} was made on {today}"),
        (draw_id, today - timedelta(1), "was made on"),
        (draw_id, today + timedelta(1), "in the future"),
        (None, "infinity", "in the future"),
        (None, "1901-01-01", "was founded on"),
    ):
        with pytest.raises(psycopg2.Error, match=message):
            record(operator, its_draw, firm, found_violation=True, inspected_on=day)
    assert operator("SELECT FROM scoring.inspections WHERE recorded_at IS NOT NULL") == []
    assert operator(VIOLATIONS) == []


def test_outcomes_beyond_yes_and_no(operator):
    draw_id = draw(operator, EVERYONE)
    a, b, c, *_ = sorted(drawn(operator, draw_id))
    operator("INSERT INTO scoring.inspection_outcomes VALUES ('false_report', true, '弄虚作假')")
    record(operator, draw_id, a, outcome="无法联系")
    record(operator, draw_id, b, outcome="false_report", found_violation=True)
    record(operator, draw_id, c, found_violation=False)
    for arguments, message in (
        ({}, "Say whether"),
        ({"outcome": "lost"}, r"no outcome 'lost'.*unreachable \(无法联系\)"),
        ({"outcome": "unreachable", "found_violation": False}, "does not go with"),
        ({"found_violation": True, "inspectors": ["i1"]}, "only outside a draw"),
    ):
        with pytest.raises(psycopg2.Error, match=message):
            record(operator, draw_id, c, **arguments)

    draw(operator, replaces=draw_id)
    standing = """SELECT outcome, found_violation FROM scoring.inspections
        WHERE draw_id = %s AND NOT is_void ORDER BY enterprise_id"""
    expected = [("unreachable", None), ("false_report", True), ("no_violation", False)]
    assert operator(standing, draw_id) == expected
    totals = """SELECT sum(inspected) AS a, sum(violations) AS b, sum(undecided) AS c
        FROM scoring.inspection_hit_rates"""
    assert operator(totals) == [(2, 1, 1)]
    assert [event.enterprise_id for event in operator(VIOLATIONS)] == [b]


def test_a_violation_reaches_the_next_score_and_so_does_its_correction(firms, operator, today):
    def counted():
        assert firms.run_job("score", "enterprise").rows_done == 1
        query = """SELECT inputs -> 'events.violation' FROM scoring.enterprise_grades_at(now())
            WHERE enterprise_id = %s"""
        return firms.value(query, firm) or 0

    draw_id = draw(operator)
    firm, earlier = min(drawn(operator, draw_id)), today - timedelta(2)
    firms("UPDATE scoring_private.draws SET drawn_at = drawn_at - interval '9 days'")
    for _ in range(2):
        record(operator, draw_id, firm, found_violation=True)
    assert operator(VIOLATIONS) == [(firm, today, None)]
    assert counted() == 1
    record(operator, draw_id, firm, found_violation=False)
    assert operator(VIOLATIONS) == []
    assert counted() == 0

    record(operator, draw_id, firm, found_violation=True)
    firms("UPDATE scoring.enterprise_events SET ended_on = %s WHERE reference ~ '^INSP'", today)
    record(operator, draw_id, firm, outcome="ordered_to_correct", inspected_on=earlier)
    assert operator(VIOLATIONS) == [(firm, earlier, today)]

    retract = (
        "SELECT scoring.retract_inspection(inspection_id, 'Wrong firm') FROM scoring.inspections"
    )
    operator(f"{retract} WHERE outcome IS NOT NULL")
    (row,) = operator("SELECT * FROM scoring.inspections WHERE corrected IS NOT NULL")
    assert (row.outcome, row.inspected_on, row.is_void) == (None, None, False)
    assert [each["found_violation"] for each in row.corrected] == [True, True, False, True, True]
    assert operator(VIOLATIONS) == []
    assert "retract inspection" in operator.column("SELECT action FROM scoring.audit_log")


def test_a_finding_holds_up_no_draw_but_a_changed_record_does(firms):
    draw_id = draw(firms)
    firm = min(drawn(firms, draw_id))
    record(firms, draw_id, firm, found_violation=True)
    draw(firms)
    firms("UPDATE scoring.enterprises SET lawsuits = 77 WHERE enterprise_id = %s", firm)
    with pytest.raises(psycopg2.Error, match="1 firms have a stale result"):
        draw(firms)


def test_inspections_outside_a_draw(firms, operator, today):
    firm, yesterday = "91350100M000100Y43", today - timedelta(1)
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES (%s)", firm)
    firms.run_job("score", "enterprise")
    operator("INSERT INTO scoring.inspectors (inspector_id) VALUES ('i1'), ('i2')")
    record(operator, None, firm.lower(), found_violation=False, inspectors=["i1"])
    record(operator, None, firm, found_violation=True)
    record(operator, None, firm, found_violation=True, inspected_on=yesterday)
    query = "SELECT inspected_on, inspectors, found_violation FROM scoring.inspections ORDER BY 1"
    assert operator(query) == [(yesterday, [], True), (today, ["i1"], True)]
    assert operator(VIOLATIONS) == [(firm, yesterday, None), (firm, today, None)]
    with pytest.raises(psycopg2.Error, match="no firm 'nobody'"):
        record(operator, None, "nobody", found_violation=True)
    with pytest.raises(psycopg2.Error, match="no inspector 'i3'"):
        record(operator, None, firm, found_violation=True, inspectors=["i3"])

    # They were not random, so they say nothing of the grades, and use up no draw.
    assert operator("TABLE scoring.inspection_hit_rates") == []
    assert operator("TABLE scoring.inspection_yield") == []
    assert list(drawn(operator, draw(operator, EVERYONE, scope=[firm]))) == [firm]


def test_erase_leaves_no_trace_in_draws_or_inspections(firms):
    firms("INSERT INTO scoring.inspectors (inspector_id) VALUES ('i1'), ('i2'), ('i3')")
    firm, other, *_ = sorted(drawn(firms, draw(firms)))
    firms("INSERT INTO scoring.recusals VALUES ('i1', %s)", firm)
    for scope in ([firm, other], {"enterprise_id": {"in": [firm, other]}}):
        draw_id = draw(firms, EVERYONE, scope=scope, yearly_cap=9)
    record(firms, draw_id, firm, found_violation=True)
    record(firms, None, firm, found_violation=True)
    firms("SELECT scoring.erase('enterprise', %s)", firm)

    tables = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ '^scoring'"
    found = "SELECT FROM {} t WHERE strpos(t::text, %s) > 0"
    traces = [table for table in firms.column(tables) if firms(found.format(table), firm)]
    assert traces == ["scoring_private.changes"]
    assert firms.column("SELECT enterprise_id FROM scoring.replay_draw(%s)", draw_id) == [other]


def test_a_violation_costs_points_although_the_model_never_saw_an_event(firms, operator):
    of_events = "SELECT enterprise_id, contribution FROM scoring.enterprise_reasons"
    of_events += " WHERE starts_with(feature, 'events.')"
    best = "SELECT enterprise_id, score FROM scoring.enterprise_grades ORDER BY score DESC"
    firm, before = firms(best)[5]
    assert firms(of_events) == []
    record(operator, None, firm, found_violation=True)
    firms.run_job("score", "enterprise")
    lost = before - dict(firms(best))[firm]
    assert lost > 1 and firms(of_events) == [(firm, pytest.approx(-lost, abs=1e-3))]
