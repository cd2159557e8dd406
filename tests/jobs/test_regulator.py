"""Scales, overrides, and the feed that carries them."""

import json
import threading

import psycopg2
import pytest

from tests.support.sql import eventually

A_TO_D = 'SELECT scoring.adopt_scale(\'A-D\', \'{"A": 85, "B": 70, "C": 50, "D": 0}\')'


def grade_of(service, firm):
    return service("SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = %s", firm)[0]


def a_firm(service, grade="B"):
    query = "SELECT min(enterprise_id) FROM scoring.enterprise_grades WHERE grade = %s"
    return service.value(query, grade)


def changes_of(service, firm):
    return service(
        """SELECT from_grade, to_grade, detail FROM scoring.enterprise_grade_changes
        WHERE enterprise_id = %s ORDER BY change_id""",
        firm,
    )


def test_a_scale_regrades_at_once_and_leaves_history(firms):
    history = firms("SELECT * FROM scoring.enterprise_grade_history ORDER BY 1")
    before, cursor = firms.now(), firms.value("SELECT max(change_id) FROM scoring.changes")
    firms("LISTEN scoring_changes")
    firms(A_TO_D)
    assert json.loads(firms.connection.notifies[0].payload)["subject"] == "enterprise"

    grades = firms("SELECT * FROM scoring.enterprise_grades WHERE grade IS NOT NULL")
    for firm in grades:
        rank = 4 if firm.rule else 1 + sum(firm.score < least for least in (85, 70, 50))
        assert (firm.grade, firm.grade_rank, firm.is_stale) == ("ABCD"[rank - 1], rank, False)
    assert firms("SELECT * FROM scoring.enterprise_grade_history ORDER BY 1") == history
    assert firms("SELECT * FROM scoring.enterprise_grades_at(%s) ORDER BY 1", before) == history
    old = {firm.enterprise_id: firm.grade for firm in history}
    assert dict(firms("SELECT record_id, to_outcome FROM scoring.changes_after(%s)", cursor)) == {
        firm.enterprise_id: firm.grade for firm in grades if firm.grade != old[firm.enterprise_id]
    }


def test_a_score_on_a_bound_takes_the_better_grade(firms):
    firm = grade_of(firms, a_firm(firms))
    firms("SELECT scoring.adopt_scale('edge', %s)", json.dumps({"pass": firm.score, "fail": 0}))
    assert grade_of(firms, firm.enterprise_id).grade == "pass"


def test_bad_scales_are_refused(sql):
    for scale, complaint in {
        '{"A": 50, "B": 10}': "must start at 0",
        '{"A": 0, "B": 0}': "same score",
        '{"A": 0}': "2 to 30 grades",
        "{}": "2 to 30 grades",
        '{"A": "50", "B": 0}': "lowest score",
        '{"A": 101, "B": 0}': "lowest score",
        "[0, 50]": "lowest score",
    }.items():
        with pytest.raises(psycopg2.errors.InvalidParameterValue, match=complaint):
            sql("SELECT scoring.adopt_scale('bad', %s)", scale)


def test_an_override_holds_through_jobs_and_scales_until_it_is_ended(firms):
    firm = a_firm(firms)
    before = firms.now()
    override = firms.value("SELECT scoring.override_grade(%s, 'E', 'blacklisted')", firm)
    during = firms.now()
    with pytest.raises(psycopg2.Error, match="already covers"):
        firms("SELECT scoring.override_grade(%s, 'A', 'objection')", firm)
    firms.run_job("score", "enterprise", '{"all": true}')
    shown = grade_of(firms, firm)
    assert (shown.grade, shown.grade_rank, shown.model_grade) == ("E", 5, "B")

    firms("""SELECT scoring.adopt_scale('AAA-C', '{"AAA": 99, "B": 2, "C": 0}')""")
    assert grade_of(firms, firm).grade == "C", "the lowest grade stays the lowest"
    firms("SELECT scoring.end_override(%s, 'delisted')", override)
    assert changes_of(firms, firm) == [
        ("B", "E", "override"),
        ("E", "C", "scale"),
        ("C", "B", "override"),
    ]
    at = "SELECT grade FROM scoring.enterprise_grades_at(%s) WHERE enterprise_id = %s"
    assert [firms.value(at, moment, firm) for moment in (before, during, firms.now())] == list(
        "BEB"
    )
    actions = firms.column("SELECT action FROM scoring.audit_log ORDER BY entry_id DESC LIMIT 4")
    assert actions == ["end override", "adopt scale", "enqueue", "override"]


def test_an_override_starts_and_expires_without_a_job(firms):
    firm = a_firm(firms)
    firms(
        """SELECT scoring.override_grade(%s, 'A', 'objection upheld',
        valid_from => now() + interval '1 day', valid_until => now() + interval '10 days')""",
        firm,
    )
    for days, grade in ((0, "B"), (2, "A"), (9, "B")):
        firms(
            """UPDATE scoring_private.overrides SET valid_from = valid_from - %(by)s::interval,
            valid_until = valid_until - %(by)s::interval,
            announce_at = announce_at - %(by)s::interval""",
            by=f"{days} days",
        )
        assert grade_of(firms, firm).grade == grade, "right even before the dispatcher looks"
        firms.settle()
    assert changes_of(firms, firm) == [("B", "A", "override"), ("A", "B", "override")]


def test_bad_overrides_are_refused(firms):
    firm = a_firm(firms)
    for arguments, complaint in {
        ("nobody", "E", "why", None): "no firm 'nobody'",
        (firm, "F", "why", None): "no grade 'F'",
        (firm, "E", " ", None): "needs a reason",
        (firm, "E", "why", "2001-01-01"): "end in the future",
    }.items():
        with pytest.raises(psycopg2.errors.InvalidParameterValue, match=complaint):
            firms("SELECT scoring.override_grade(%s, %s, %s, %s)", *arguments)


def test_the_feed_cannot_skip_a_late_commit(firms, connect):
    slow, quick = connect(firms.url), connect(firms.url)
    first, second = a_firm(firms), a_firm(firms, "C")
    cursor = firms.value("SELECT max(change_id) FROM scoring.changes")
    override = "SELECT scoring.override_grade(%s, 'E', 'blacklisted')"
    slow("BEGIN")
    slow(override, first)
    overtaking = threading.Thread(target=quick, args=(override, second))
    overtaking.start()
    eventually(lambda: firms("SELECT 1 FROM pg_locks WHERE NOT granted"), "the second to wait")
    assert firms("SELECT * FROM scoring.changes_after(%s)", cursor) == []
    slow("COMMIT")
    overtaking.join()
    assert firms.column("SELECT record_id FROM scoring.changes_after(%s)", cursor) == [
        first,
        second,
    ]


def test_a_policy_change_on_an_old_snapshot_fails(trained, connect):
    other = connect(trained.url)
    other("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    trained.run_job("score", "enterprise")
    with pytest.raises(psycopg2.errors.SerializationFailure):
        other(A_TO_D)


def test_groups_cover_every_firm_and_every_held_out_label(firms):
    totals = "SELECT sum({}) FROM scoring.enterprise_{}_by_group GROUP BY dimension"
    counted = firms.value("SELECT count(*) FROM scoring.enterprise_grades WHERE NOT is_excluded")
    firms("UPDATE scoring.enterprises SET industry = NULL, district = NULL")
    assert firms.column(totals.format("firms", "grades")) == [counted] * 3
    firms("UPDATE scoring.enterprises SET industry = status, district = city")
    assert firms.column(totals.format("firms", "grades")) == [counted] * 5
    revoked = """SELECT grade, share FROM scoring.enterprise_grades_by_group
        WHERE (dimension, category) = ('industry', '吊销，未注销')"""
    assert firms(revoked) == [("E", 1)]
    held_out = firms.value(
        "SELECT count(twin_prediction) FROM scoring_private.model_labels"
        " JOIN scoring.enterprises ON key = enterprise_id"
    )
    assert firms.column(totals.format("labels", "errors")) == [held_out] * 5
    rmse = firms.value("""SELECT value FROM scoring.model_metrics
        JOIN scoring.models USING (model_id)
        WHERE (subject, split, metric) = ('enterprise', 'test', 'rmse')""")
    pooled = "sqrt(sum(labels * rmse ^ 2) / sum(labels))"
    query = f"SELECT {pooled} FROM scoring.enterprise_errors_by_group WHERE dimension = 'size'"
    assert firms.value(query) == pytest.approx(rmse)


def test_a_publication_gives_way_to_an_open_cancel(trained, connect):
    job_id = trained.enqueue("score", "enterprise")
    assert [trained.step() for _ in range(4)][-1] == "chunk"
    user = connect(trained.url)
    user("BEGIN; SELECT FROM scoring_private.jobs FOR NO KEY UPDATE")
    publishing = threading.Thread(target=trained.step)
    publishing.start()
    eventually(lambda: trained("SELECT 1 FROM pg_locks WHERE NOT granted"), "it to reach its fence")
    user(A_TO_D)
    user("SELECT scoring.cancel(%s); COMMIT", job_id)
    publishing.join()
    assert trained.job(job_id).state == "cancelled"
    assert trained("TABLE scoring.enterprise_grades") == []


def test_the_track_record_forgets_a_label_that_was_corrected(firms):
    def assess(label, day):
        update = "UPDATE scoring.enterprises SET assessed_score = %s, assessed_on = %s"
        firms(update + " WHERE enterprise_id = %s", label, day, firm.enterprise_id)
        return firms("SELECT labels, mean_error FROM scoring.enterprise_track_record")

    firm = grade_of(firms, a_firm(firms))
    assert assess(firm.score - 50, "2025-01-01") == [(1, pytest.approx(50))]
    assert assess(firm.score - 2, "2025-01-01") == [(1, pytest.approx(2))]
    assert assess(firm.score - 4, "2025-07-01") == [(2, pytest.approx(3))]
