"""`scoring.what_if` with changes, and as a job."""

import random

import psycopg2
import pytest

from scoring.db.connection import open_engine
from tests.support.appeals import TODAY, add_events, ask, firms_graded, grade_of, make_real

VALUES = {
    "penalties": [0, 1, 7, None],
    "sanctions": [None, None, 2],
    "lawsuits": [0, 30],
    "commendations": [3, None],
    "complaint_reply_rate": [0, 0.55, None],
    "capital": [5e4, 2.5e8, None],
    "capital_currency": ["USD", "XXX", None],
    "city": ["成都市", "nowhere"],
    "status": ["注销", "存续"],
    "founded_on": ["2001-02-03", None],
    "extra.shops": [4, None],
    "add": [
        [{"kind": "sanction"}],
        [{"kind": "penalty", "occurred_on": "2026-06-01", "amount": 9}],
    ],
}
PUBLISHED = """
    SELECT count(*) FROM scoring.changes
    UNION ALL SELECT count(*) FROM scoring.enterprise_grade_history
    UNION ALL SELECT count(*) FROM scoring.enterprise_grades WHERE is_stale
"""


@pytest.mark.parametrize("database", ["bureau", "flat"])
def test_the_answer_is_what_a_real_change_gives(request, database):
    sql, rng = request.getfixturevalue(database), random.Random(0)
    firms = rng.sample(firms_graded(sql, "ABCDE"), 30)
    sql("""SELECT scoring.set_grade_rule('sanctioned', '{"sanctions": {"min": 1}}', 'D')""")
    sql("""SELECT scoring.set_grade_rule('shops', '{"extra.shops": {"min": 2}}', 'C')""")
    sql("SELECT scoring.override_grade(firm, 'B', 'why') FROM unnest(%s) firm", firms[:4])
    # The first event of a kind changes every firm, so among flat rows only one firm adds any.
    for group in (firms[:-1], firms[-1:]):
        before, asked = sql(PUBLISHED), {}
        for firm in group:
            names = [name for name in VALUES if name != "add" or database == "bureau"]
            changes = {name: rng.choice(VALUES[name]) for name in rng.sample(names, 3)}
            if len(group) == 1:
                changes["add"] = VALUES["add"][1]
            if events := sql(
                f"""SELECT event_id, reference FROM scoring_private.events_in_force({TODAY})
                WHERE enterprise_id = %s ORDER BY 1 LIMIT 2""",
                firm,
            ):
                changes = {"repair": [events[0][0], events[-1][1] or events[-1][0]]} | changes
            (asked[firm],) = ask(sql, firm, changes)[1]
            assert asked[firm].changes == changes
            assert asked[firm].from_score == grade_of(sql, firm).score
        assert sql(PUBLISHED) == before
        for firm, answer in asked.items():
            make_real(sql, firm, dict(sorted(answer.changes.items(), reverse=True)))
        sql.run_job("score", "enterprise")
        for firm, answer in asked.items():
            real = grade_of(sql, firm)
            for column in ("score", "score_low", "grade", "rule", "override_id", "warnings"):
                assert getattr(answer, column) == getattr(real, column), (column, answer.changes)
        assert len(group) == 1 or len({answer.rule for answer in asked.values()}) > 2


def test_a_wrong_question_is_refused_by_name(bureau):
    firm, other = firms_graded(bureau, "C")[:2]
    (foreign,) = add_events(bureau, other, "penalty")
    jobs = bureau.value("SELECT count(*) FROM scoring.jobs")
    for changes, message in [
        ([1], "must be a JSON object"),
        ({"penalty": 1}, "no input 'penalty'. Change any of .*penalties"),
        ({"assessed_score": 99}, "no input 'assessed_score'"),
        ({"penalties": "two"}, 'penalties must be a whole number, not "two"'),
        ({"penalties": 1.5}, "penalties must be a whole number"),
        ({"penalties": 10**12}, "penalties must be a whole number"),
        ({"penalties": -1}, "penalties_is_not_negative"),
        ({"complaint_reply_rate": 85}, "complaint_reply_rate_is_from_0_to_1"),
        ({"city": 3}, "city must be text"),
        ({"founded_on": "01/02/2020"}, "founded_on must be a date"),
        ({"founded_on": "2020-02-30"}, "founded_on must be a date"),
        ({"extra": [1]}, "extra must be a JSON object"),
        ({"extra.a": "x" * 9000}, "extra_is_at_most"),
        ({"repair": foreign}, '"repair" takes a list'),
        ({"repair": [foreign]}, f"no event with the id or reference {foreign}"),
        ({"repair": [None]}, "no event with the id or reference null"),
        ({"add": {"kind": "penalty"}}, '"add" takes a list'),
        ({"add": ["penalty"]}, "needs its kind"),
        ({"add": [{"kind": "fine"}]}, "no kind of event 'fine'"),
        ({"add": [{"kind": "penalty", "sum": 1}]}, "and no 'sum'"),
        ({"add": [{"kind": "penalty", "amount": -1}]}, "amount_is_from_0"),
        ({"on": "2020-01-01"}, '"on" must be a date from today'),
        ({"on": "soon"}, '"on" must be a date from today'),
        ({"city": "x" * 70_000}, "at most 65536 bytes"),
    ]:
        with pytest.raises(psycopg2.Error, match=message):
            ask(bureau, firm, changes)
    with pytest.raises(psycopg2.Error, match="There is no firm 'nobody'"):
        ask(bureau, "nobody")
    with pytest.raises(psycopg2.Error, match="no job kind 'what_if'"):
        bureau.enqueue("what_if", "enterprise")
    assert bureau.value("SELECT count(*) FROM scoring.jobs") == jobs


def test_it_needs_a_model(sql):
    sql("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('F1')")
    with pytest.raises(psycopg2.Error, match="no live model"):
        sql("SELECT scoring.what_if('F1')")


def test_it_goes_ahead_of_chunks_and_of_training(bureau):
    firm = firms_graded(bureau, "C")[0]
    bureau.enqueue("score", "enterprise", '{"all": true}')
    assert [bureau.step(), bureau.step()] == ["plan", "chunk"]
    bureau.enqueue("train", "enterprise")
    bureau("SELECT scoring.what_if(%s) FROM generate_series(1, 2)", firm)
    assert [bureau.step() for _ in range(3)] == ["answer", "answer", "chunk"]


def test_it_is_audited_without_the_key_and_erased_with_the_firm(bureau):
    firm, other = firms_graded(bureau, "C")[:2]
    job, _ = ask(bureau, firm, {"city": "某某市"})
    ask(bureau, firm)
    ask(bureau, other, {})
    details = bureau.column("SELECT details FROM scoring.audit_log WHERE action = 'what if'")
    assert details[0] == {"job_id": job.job_id, "changed": ["city"]}
    queued = bureau.value("SELECT scoring.what_if(%s)", firm)
    bureau("SELECT scoring.erase('enterprise', %s)", firm)
    assert "deleted" in bureau.ended(queued).error
    tables = ("scoring.audit_log", "scoring.jobs", "scoring_private.what_if_questions")
    kept = str([bureau(f"TABLE {table}") for table in (*tables, "scoring_private.what_if_answers")])
    assert firm not in kept
    assert "某某市" not in kept
    assert bureau.column("SELECT enterprise_id FROM scoring.what_ifs") == [other]


def test_prune_keeps_only_the_questions_that_await_an_answer(bureau):
    firm = firms_graded(bureau, "C")[0]
    ask(bureau, firm, {})
    bureau("SELECT scoring.prune('1 day')")
    assert len(bureau("TABLE scoring.what_ifs")) == 1
    cancelled = bureau.value("SELECT scoring.what_if(%s, '{}')", firm)
    bureau("SELECT scoring.cancel(%s)", cancelled)
    again = bureau.value("SELECT scoring.retry(%s)", cancelled)
    bureau("SELECT scoring.prune('0')")
    bureau.succeeded(again)
    assert bureau.column("SELECT job_id FROM scoring.what_ifs") == [again]


def test_a_worker_and_an_operator_need_no_other_rights(bureau, connect):
    firm, name = firms_graded(bureau, "D")[0], bureau.value("SELECT current_database()")
    for kind in ("worker", "operator"):
        bureau(f"CREATE ROLE {kind}_{name}; SELECT scoring.grant_role('{kind}', '{kind}_{name}')")
    operator = connect(f"{bureau.url}&options=-c%20role%3Doperator_{name}")
    job_id = operator.value("SELECT scoring.what_if(%s)", firm)
    bureau.engine.dispose()
    bureau.engine = open_engine(f"{bureau.url}&options=-c%20role%3Dworker_{name}", "test")
    bureau.drain()
    assert operator.job(job_id).state == "succeeded", operator.job(job_id).last_error
    assert operator("TABLE scoring.what_if_questions")
