"""Standing rules cap grades in every view, from the moment at which they are set."""

import json

import psycopg2
import pytest

from tests.support.conditions import meeting, set_rule

FIRM = "SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = %s"
GRADES = "SELECT enterprise_id, grade, rule, is_excluded FROM scoring.enterprise_{} ORDER BY 1"
GOOD = """SELECT enterprise_id FROM scoring.enterprise_grades
    WHERE grade IN ('A', 'B') AND score > 65 ORDER BY 1"""
EVENT = """INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on, ended_on)
    SELECT %s, %s, day - 5, day + %s::integer FROM scoring_private.today"""
# These two zones are always on different dates.
TODAY, TOMORROW = "Pacific/Pago_Pago", "Pacific/Kiritimati"


def shown(service, firm):
    row = service(FIRM, firm)[0]
    return row.grade, row.rule


def last_change(service, firm):
    query = """SELECT to_grade, cause, detail, rule FROM scoring.enterprise_grade_changes
        WHERE enterprise_id = %s ORDER BY change_id DESC LIMIT 1"""
    return service(query, firm)[0]


def change(service, firm, assignments):
    service(f"UPDATE scoring.enterprises SET {assignments} WHERE enterprise_id = %s", firm)


def score(service):
    return service.run_job("score", "enterprise")


def assert_feed_leads_to_the_grades(service):
    followed = {}
    for row in service("SELECT * FROM scoring.changes_after(0, NULL) WHERE subject = 'enterprise'"):
        assert row.from_outcome == followed.get(row.record_id) != row.to_outcome
        followed[row.record_id] = row.to_outcome
    graded = service("SELECT enterprise_id, grade FROM scoring.enterprise_grades WHERE grade > ''")
    assert {firm: grade for firm, grade in followed.items() if grade} == dict(graded)


def test_closed_firms_keep_their_scores_and_lose_their_grades(firms):
    by_status = """SELECT DISTINCT grade, rule, is_excluded, score IS NOT NULL AS has_score
        FROM scoring.enterprise_grades JOIN scoring.enterprises USING (enterprise_id)
        WHERE status = %s"""
    assert firms(by_status, "吊销，未注销") == [("E", "revoked licence", False, True)]
    assert firms(by_status, "注销") == [(None, "deregistered", True, True)]
    totals = "SELECT DISTINCT sum(firms) FROM scoring.enterprise_grades_by_group GROUP BY dimension"
    assert firms.column(totals) == [400 - len(meeting(firms, {"status": {"in": ["注销"]}}))]
    assert firms(GRADES.format("grades")) == firms(GRADES.format("grade_history"))
    assert_feed_leads_to_the_grades(firms)

    firm = firms.column(GOOD)[0]
    for status, expected in [("吊销企业", "E"), ("吊销，已注销", None)]:
        change(firms, firm, f"status = '{status}'")
        score(firms)
        assert last_change(firms, firm)[:3] == (expected, "data", "rule")
    firms("SELECT scoring.end_grade_rule('deregistered')")
    assert last_change(firms, firm) == ("E", "policy", "rule", "revoked licence")
    assert_feed_leads_to_the_grades(firms)


def test_a_rule_acts_at_once_on_the_facts_that_were_scored_and_leaves_history(firms):
    listed, newly_listed, repaired = firms.column(GOOD)[:3]
    for firm in (listed, repaired):
        firms(EVENT, firm, "abnormal_listing", None)
    score(firms)
    firms("DELETE FROM scoring.enterprise_events WHERE enterprise_id = %s", repaired)
    firms(EVENT, newly_listed, "abnormal_listing", None)
    before, moment = firms(GRADES.format("grades")), firms.now()
    history = firms("TABLE scoring.enterprise_grade_history ORDER BY enterprise_id, job_id")
    feed = firms("TABLE scoring.changes ORDER BY 1")

    set_rule(firms, "经营异常", {"events.abnormal_listing": {"min": 1}}, "D")
    assert shown(firms, listed) == shown(firms, repaired) == ("D", "经营异常")
    assert shown(firms, newly_listed)[1] is None
    assert last_change(firms, listed) == ("D", "policy", "rule", "经营异常")
    assert firms("TABLE scoring.enterprise_grade_history ORDER BY enterprise_id, job_id") == history
    assert firms("TABLE scoring.changes ORDER BY 1")[:-2] == feed
    assert firms(GRADES.format("grades_at(%s)"), moment) == before

    assert score(firms).rows_done == 2
    assert (shown(firms, newly_listed), shown(firms, repaired)[1]) == (("D", "经营异常"), None)
    during, moment = firms(GRADES.format("grades")), firms.now()
    firms("SELECT scoring.end_grade_rule('经营异常')")
    assert last_change(firms, listed)[1:] == ("policy", "rule", "经营异常")
    assert shown(firms, listed) == (firms(FIRM, listed)[0].model_grade, None)
    assert firms(GRADES.format("grades_at(%s)"), moment) == during
    assert_feed_leads_to_the_grades(firms)
    actions = firms.column("SELECT action FROM scoring.audit_log WHERE details ? 'rule_id'")
    assert actions == ["set grade rule", "end grade rule"]


def test_a_rule_caps_an_override_and_survives_a_scale(firms):
    firm = firms.column(GOOD)[0]
    firms("SELECT scoring.override_grade(%s, 'A', 'upheld')", firm)
    first = set_rule(firms, "watched", {"enterprise_id": {"in": [firm]}}, "B")
    assert set_rule(firms, "watched", {"enterprise_id": {"in": [firm]}}, "B") == first
    set_rule(firms, "watched", {"enterprise_id": {"in": [firm]}}, "C")
    assert shown(firms, firm) == ("C", "watched")
    assert not firms("SELECT FROM scoring.audit_log WHERE strpos(details::text, %s) > 0", firm)
    firms("""SELECT scoring.adopt_scale('stars', '{"***": 70, "**": 45, "*": 0}')""")
    assert shown(firms, firm) == ("**", "watched")
    assert dict(firms("SELECT name, at_most FROM scoring.grade_rules")) == {
        "revoked licence": "*",
        "serious violation": "*",
        "deregistered": None,
        "watched": "**",
    }
    assert_feed_leads_to_the_grades(firms)
    firms("SELECT scoring.erase('enterprise', %s)", firm)
    assert firm not in str(firms("TABLE scoring_private.grade_rules"))
    firms.run_job("score", "enterprise", '{"all": true}')


def test_a_firm_that_is_not_rated_can_be_worst_and_nothing_better(firms):
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('blank'), ('blacklisted')")
    firms(EVENT, "blacklisted", "serious_violation", None)
    set_rule(firms, "both", {"enterprise_id": {"in": ["blank", "blacklisted"]}}, "B")
    score(firms)
    assert firms(FIRM, "blacklisted")[0].score is None
    assert shown(firms, "blacklisted") == ("E", "serious violation")
    assert shown(firms, "blank") == (None, None)
    assert_feed_leads_to_the_grades(firms)


def test_ages_and_expiries_come_due_on_their_day(firms):
    firms("UPDATE scoring.settings SET time_zone = %s", TODAY)
    young, younger, listed = firms.column(GOOD)[:3]
    change(firms, young, "founded_on = (SELECT day - 365 FROM scoring_private.today)")
    change(firms, younger, "founded_on = (SELECT day - 300 FROM scoring_private.today)")
    firms(EVENT, listed, "serious_violation", 1)
    score(firms)
    set_rule(firms, "new firm", {"age_days": {"max": 365}}, "D")
    assert [shown(firms, firm)[0] for firm in (young, younger, listed)] == list("DDE")
    assert score(firms).rows_done == 0

    firms("UPDATE scoring.settings SET time_zone = %s", TOMORROW)
    stale = firms.column("SELECT enterprise_id FROM scoring.enterprise_grades WHERE is_stale")
    assert set(stale) == {young, listed}
    assert score(firms).rows_done == 2
    assert [shown(firms, firm)[1] for firm in (young, younger, listed)] == [None, "new firm", None]
    assert last_change(firms, young)[1:] == ("policy", "rule", "new firm")
    firms("SELECT scoring.end_grade_rule('new firm')")
    assert not firms("SELECT FROM scoring.enterprise_grades WHERE is_stale")


CONDITIONS = [
    {"penalties": {"min": 1}},
    {"events.penalty": {"max": 0}, "complaints": {"min": 2}},
    {"capital_currency": {"in": ["CNY"]}, "capital": {"min": 1e7}},
    {"age_days": {"min": 4000}, "status": {"in": ["存续", "吊销"]}},
    {"extra.stars": {"min": 2}},
    {"name": {"in": ["100% \\ 'odd' {name}"]}},
    {"assessed_score": {"max": 60}, "founded_on": {"min": "2010-01-01"}},
]


def test_a_job_a_new_rule_and_a_supposed_result_all_find_the_same_firms(firms):
    def excluded():
        query = "SELECT enterprise_id FROM scoring.enterprise_grades WHERE is_excluded"
        return set(firms.column(query))

    supposed = """SELECT enterprise_id FROM scoring.enterprise_grades_at(now()),
        scoring_private.grade_if(enterprise_id, score, inputs, as_of) g
        WHERE enterprise_id LIKE '%0' AND g.is_excluded"""
    firms("SELECT scoring.end_grade_rule(name) FROM scoring.grade_rules")
    firms("UPDATE scoring.enterprises SET extra = jsonb_build_object('stars', first_revision % 4)")
    change(firms, firms.column(GOOD)[0], "name = '100%% \\ ''odd'' {name}'")
    for firm in firms.column(GOOD)[::3]:
        firms(EVENT, firm, "penalty", None)
    score(firms)
    for condition in CONDITIONS:
        expected = meeting(firms, condition)
        assert 0 < len(expected) < 400
        set_rule(firms, "tried", condition, None)
        assert excluded() == expected, condition
        firms.run_job("score", "enterprise", '{"all": true}')
        assert excluded() == expected, condition
        assert set(firms.column(supposed)) == {firm for firm in expected if firm.endswith("0")}


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_a_rule_that_is_set_while_a_job_runs_or_previews(trained, connect, steps):
    """In an open transaction, so that it cannot see what the job's chunks write meanwhile."""
    user = connect(trained.url)
    for job, cap in (("{}", "D"), ('{"all": true}', "E"), ('{"preview": 1}', None)):
        model = trained.value("SELECT max(model_id) FROM scoring.models WHERE subject < 'p'")
        job_id = trained.enqueue("score", "enterprise", job.replace("1", str(model)))
        for _ in range(steps):
            trained.step()
        user("BEGIN")
        set_rule(user, "fined", {"penalties": {"min": 1}}, cap)
        for _ in range(4 - steps):
            trained.step()
        user("COMMIT")
        trained.succeeded(job_id)
        fined = list(meeting(trained, {"penalties": {"min": 1}}))
        grades = "SELECT grade FROM scoring.enterprise_grades WHERE enterprise_id = ANY (%s)"
        assert min(filter(None, trained.column(grades, fined)), default=None) == cap
        assert_feed_leads_to_the_grades(trained)
    assert not trained("SELECT FROM scoring.previews WHERE would_move")


def test_a_rule_that_is_set_while_a_job_is_held(firms):
    firm = firms.column(GOOD)[0]
    firms(EVENT, firm, "abnormal_listing", None)
    job_id = firms.run_job("score", "enterprise", '{"hold": true}').job_id
    set_rule(firms, "listed", {"events.abnormal_listing": {"min": 1}}, "E")
    moves = "SELECT record_id, to_outcome, cause, detail FROM scoring.held_changes"
    assert firms(moves) == [(firm, "E", "data", "rule")]
    firms.settle()
    assert firms(moves) == [(firm, "E", "data", "rule")] and shown(firms, firm)[1] is None
    firms("SELECT scoring.publish(%s)", job_id)
    assert shown(firms, firm) == ("E", "listed")
    assert_feed_leads_to_the_grades(firms)


def test_bad_rules_are_refused(sql):
    for name, condition, grade, complaint in [
        (" ", {"penalties": {"min": 1}}, "C", "needs a name"),
        ("x", {}, "C", "every firm would meet it"),
        ("x", {"penalty": {"min": 1}}, "C", 'no key "penalty"'),
        ("deregistered", {"penalties": {"min": 1}}, "F", "no grade 'F'"),
    ]:
        with pytest.raises(psycopg2.errors.InvalidParameterValue, match=complaint):
            sql("SELECT scoring.set_grade_rule(%s, %s, %s)", name, json.dumps(condition), grade)
    with pytest.raises(psycopg2.errors.InvalidParameterValue, match="No rule named 'x'"):
        sql("SELECT scoring.end_grade_rule('x')")
    assert (
        len(sql("TABLE scoring.grade_rules")) == len(sql("TABLE scoring.grade_rule_history")) == 3
    )


def test_an_override_that_lifts_a_grade_ends_when_the_firm_falls(firms):
    query = "SELECT enterprise_id FROM scoring.enterprise_grades WHERE grade = 'B' AND score < 70"
    lifted, steady, lowered = firms.column(query + " ORDER BY score DESC LIMIT 3")
    for firm, grade in ((lifted, "A"), (steady, "A"), (lowered, "E")):
        firms("SELECT scoring.override_grade(%s, %s, 'why')", firm, grade)
    for firm in (lifted, lowered):
        change(firms, firm, "penalties = 9, sanctions = 4")
    change(firms, steady, "name = 'renamed'")
    score(firms)

    fallen = firms(FIRM, lifted)[0]
    assert fallen.grade == fallen.model_grade > "B" and fallen.override_id is None
    assert last_change(firms, lifted) == (fallen.grade, "data", "override", None)
    assert firms(GRADES.format("grades")) == firms(GRADES.format("grades_at(now())"))
    ended = "SELECT enterprise_id, ended_by FROM scoring.overrides WHERE NOT is_active"
    assert firms(ended) == [(lifted, "policy")]
    assert len(firms("SELECT FROM scoring.audit_log WHERE action = 'end override'")) == 1
    assert (shown(firms, steady)[0], shown(firms, lowered)[0]) == ("A", "E")
    firms.settle()
    assert_feed_leads_to_the_grades(firms)
