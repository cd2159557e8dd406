"""`scoring.what_if` with no changes: the ways to the next grade."""

import pytest

from tests.support.appeals import add_events, ask, firms_graded, grade_of, make_real

ACTIONABLE = {"penalties", "sanctions", "commendations", "complaint_reply_rate"}


def question(sql, job):
    return sql("SELECT * FROM scoring.what_if_questions WHERE job_id = %s", job.job_id)[0]


@pytest.mark.parametrize("database", ["bureau", "flat"])
def test_each_way_really_leads_up(request, database):
    sql = request.getfixturevalue(database)
    taken, actions = {}, set()
    for number, firm in enumerate(firms_graded(sql, "BCDE")[:24]):
        job, ways = ask(sql, firm)
        assert len(ways) <= 3
        assert (question(sql, job).obstacle is None) == bool(ways)
        for way in ways:
            assert way.grade_rank < grade_of(sql, firm).grade_rank
            assert set(way.changes) <= ACTIONABLE | {"repair", "add", "on"}
            actions |= {step["action"] for step in way.steps}
        if ways:
            taken[firm] = ways[number % len(ways)]
    assert actions >= {"repair", "earn"} | ({"wait"} if database == "bureau" else set())
    for firm, way in taken.items():
        assert ask(sql, firm, way.changes)[1][0].score == way.score
        make_real(sql, firm, way.changes)
    sql.run_job("score", "enterprise")
    for firm, way in taken.items():
        real = grade_of(sql, firm)
        assert (real.score, real.grade) == (way.score, way.grade), way.changes


def test_no_smaller_change_would_do(flat):
    """Every smaller firm is made and scored for real."""
    flat("UPDATE scoring.enterprises SET complaint_reply_rate = NULL")
    flat.run_job("score", "enterprise")
    firms = flat(
        """SELECT e.*, grade_rank
        FROM scoring.enterprises e JOIN scoring.enterprise_grades USING (enterprise_id)
        WHERE penalties BETWEEN 1 AND 6 AND sanctions < 3 AND commendations >= 0 AND grade_rank > 1
        ORDER BY enterprise_id LIMIT 8"""
    )
    least = {}
    for firm in firms:
        ways = ask(flat, firm.enterprise_id)[1]
        least[firm.enterprise_id] = ways and sum(step["count"] for step in ways[0].steps)
        flat(
            """INSERT INTO scoring.enterprises
            SELECT (jsonb_populate_record(e, jsonb_build_object(
                'enterprise_id', concat_ws('/', enterprise_id, a + b + c, a, b),
                'assessed_score', NULL, 'penalties', penalties - a, 'sanctions', sanctions - b,
                'commendations', commendations + c
            ))).*
            FROM scoring.enterprises e, generate_series(0, penalties) a,
                generate_series(0, sanctions) b, generate_series(0, 10) c
            WHERE enterprise_id = %s""",
            firm.enterprise_id,
        )
    flat.run_job("score", "enterprise")
    assert any(least.values())
    for firm in firms:
        assert (least[firm.enterprise_id] or None) == flat.value(
            """SELECT min(split_part(enterprise_id, '/', 2)::integer) FROM scoring.enterprise_grades
            WHERE starts_with(enterprise_id, %s || '/') AND grade_rank < %s""",
            *(firm.enterprise_id, firm.grade_rank),
        )


def test_a_count_in_the_firms_own_column_falls_with_its_events(bureau):
    firm = firms_graded(bureau, "A")[0]
    bureau(
        "DELETE FROM scoring.enterprise_events WHERE enterprise_id = %s AND kind = 'penalty'", firm
    )
    events = add_events(bureau, firm, "penalty", 2)
    make_real(bureau, firm, {"penalties": 3})
    bureau("""SELECT scoring.set_grade_rule('fined', '{"penalties": {"min": 2}}', 'E')""")
    way = ask(bureau, firm)[1][0]
    assert way.changes["penalties"] == 1
    assert set(way.changes["repair"]) <= set(events)
    assert way.steps == [{"action": "repair", "kind": "penalty", "count": 2}]


def test_it_says_what_stands_in_the_way(bureau):
    best, (listed, capped, overridden) = firms_graded(bureau, "A")[0], firms_graded(bureau, "B")[:3]
    (listing,) = add_events(bureau, listed, "abnormal_listing")
    make_real(bureau, capped, {"district": "某区"})
    bureau(
        """SELECT scoring.set_grade_rule('listed', '{"events.abnormal_listing": {"min": 1}}', 'E'),
            scoring.set_grade_rule('某区', '{"district": {"in": ["某区"]}}', 'D'),
            scoring.override_grade(%s, 'C', 'why');
        INSERT INTO scoring.enterprises (enterprise_id) VALUES ('unknown')""",
        overridden,
    )
    job, ways = ask(bureau, listed)
    assert ways[0].changes == {"repair": [listing]}
    assert "The rule 'listed' stands in the way. Each way lifts it." in job.notes
    for firm, obstacle, note in [
        (best, "best", "best grade already"),
        (capped, "rule", "The rule '某区' stands in the way."),
        (overridden, "override", "An override"),
    ]:
        job, ways = ask(bureau, firm)
        assert (ways, question(bureau, job).obstacle) == ([], obstacle)
        assert note in job.notes
    bureau("""SELECT scoring.adopt_scale('steep', '{"A": 100, "B": 0}')""")
    job, ways = ask(bureau, "unknown")
    assert (ways, question(bureau, job).obstacle) == ([], "none")


def test_an_unrated_firm_has_no_way(flat):
    flat("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('unknown')")
    job, ways = ask(flat, "unknown")
    assert (ways, question(flat, job).obstacle) == ([], "unrated")
