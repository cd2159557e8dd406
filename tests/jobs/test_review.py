"""Holding a score job, seeing what it would move, and publishing or dropping it."""

import psycopg2
import pytest

HOLD = '{"hold": true}'
GRADES = "SELECT enterprise_id, grade, score FROM scoring.enterprise_grades ORDER BY 1"
HELD = """SELECT record_id, from_outcome, to_outcome, from_score, to_score, cause
    FROM scoring.held_changes ORDER BY 1"""
ANNOUNCED = """SELECT enterprise_id, from_grade, to_grade, from_score, to_score, cause
    FROM scoring.enterprise_grade_changes WHERE change_id > %s ORDER BY 1"""
STALE = "SELECT enterprise_id FROM scoring.enterprise_grades WHERE is_stale"
STORED = "SELECT count(*) FROM scoring_private.enterprise_results"


def penalise(firms, every=4):
    firms(
        "UPDATE scoring.enterprises SET penalties = coalesce(penalties, 0) + 30, sanctions = 9"
        " WHERE first_revision %% %s = 0",
        every,
    )


def hold(firms, every=4):
    penalise(firms, every)
    return firms.run_job("score", "enterprise", HOLD).job_id


def publish(sql, job_id):
    return sql.value("SELECT scoring.publish(%s)", job_id)


def cursor_of(sql):
    return sql.value("TABLE scoring.feed_cursor")


def actions(sql, job_id):
    logged = "SELECT action FROM scoring.audit_log WHERE details -> 'job_id' = '%s'"
    return sql.column(logged + " ORDER BY entry_id", job_id)


@pytest.mark.parametrize("options", [HOLD, '{"hold": true, "all": true}'])
def test_a_held_job_shows_nothing_and_then_what_it_promised(firms, options):
    before, cursor = firms(GRADES), cursor_of(firms)
    penalise(firms)
    job_id = firms.run_job("score", "enterprise", options).job_id
    firms("SELECT scoring.prune('0')")
    while_held, promised = firms.now(), firms(HELD)
    assert (firms(GRADES), cursor_of(firms), firms.job(job_id).review) == (before, cursor, "held")
    assert not firms("SELECT FROM scoring.enterprise_grade_history WHERE job_id = %s", job_id)
    assert {row.cause for row in promised} == {"data"}

    changed = promised[0].record_id
    firms("UPDATE scoring.enterprises SET lawsuits = 77 WHERE enterprise_id = %s", changed)
    assert [publish(firms, job_id), publish(firms, job_id)] == [True, False]
    assert firms(ANNOUNCED, cursor) == promised
    assert firms(GRADES.replace("_grades", "_grades_at(%s)"), while_held) == before
    assert (firms(HELD), firms.column(STALE)) == ([], [changed])
    assert firms.run_job("score", "enterprise").rows_done == 1
    assert actions(firms, job_id) == ["enqueue", "hold", "publish"]
    assert not firms.value("SELECT scoring.cancel(%s)", job_id)


def test_a_first_job_can_be_held(trained):
    job_id = trained.run_job("score", "enterprise", HOLD).job_id
    trained("DELETE FROM scoring.enterprises WHERE first_revision % 10 = 0")
    trained("""SELECT scoring.adopt_scale('two', '{"pass": 50, "fail": 0}')""")
    promised = trained(HELD)
    assert trained(GRADES) == []
    publish(trained, job_id)
    assert [(row.record_id, row.to_outcome, row.to_score) for row in promised] == [
        row for row in trained(GRADES) if row.grade
    ]


def test_cancel_drops_it_and_its_records_stay_stale(firms):
    before = firms(GRADES)
    job_id = hold(firms)
    assert firms.value("SELECT scoring.cancel(%s)", job_id)
    assert firms(HELD) == []
    with pytest.raises(psycopg2.Error, match="is cancelled"):
        publish(firms, job_id)
    firms.drain()
    assert (firms(GRADES), firms.value(STORED)) == (before, 400)
    assert firms.run_job("score", "enterprise").rows_done == firms.job(job_id).rows_done


def test_a_later_publication_overtakes_it_but_a_job_that_scores_nothing_does_not(firms):
    job_id = firms.run_job("score", "enterprise", '{"hold": true, "all": true}').job_id
    assert firms.run_job("score", "enterprise").rows_done == 0
    assert firms.job(job_id).review == "held"
    penalise(firms, every=100)
    later = firms.run_job("score", "enterprise")
    assert f"overtook job {job_id}" in later.notes
    with pytest.raises(psycopg2.Error, match="overtaken"):
        publish(firms, job_id)
    assert firms.value(STORED) == 400 + later.rows_done
    assert actions(firms, job_id)[-1] == "overtake"


@pytest.mark.parametrize("chosen", [0, 1])
def test_either_of_two_held_jobs_can_be_published(firms, chosen):
    jobs = [hold(firms, every=4), hold(firms, every=6)]
    publish(firms, jobs[chosen])
    firms.drain()
    assert firms.job(jobs[1 - chosen]).review == "overtaken"
    assert len(firms(GRADES)) == 400
    stale = len(firms(STALE))
    assert firms.run_job("score", "enterprise").rows_done == stale
    assert (stale > 0) == (chosen == 0)


def test_it_is_not_published_under_a_job_that_has_planned(firms):
    job_id = hold(firms)
    running = firms.enqueue("score", "enterprise")
    assert [firms.step(), firms.step()] == ["plan", "chunk"]
    with pytest.raises(psycopg2.Error, match=f"Job {running} is scoring"):
        publish(firms, job_id)
    firms("SELECT scoring.cancel(%s)", running)
    firms.drain()
    publish(firms, job_id)
    assert (len(firms(GRADES)), firms(STALE)) == (400, [])


@pytest.mark.parametrize("is_dispatcher_up", [False, True])
def test_overrides_scales_deletions_and_erasures_reach_a_held_job(firms, is_dispatcher_up):
    job_id = hold(firms)
    overridden, deleted, erased = (row.record_id for row in firms(HELD)[:3])
    firms("SELECT scoring.override_grade(%s, 'A', 'appeal upheld')", overridden)
    firms("SELECT scoring.erase('enterprise', %s)", erased)
    firms("""SELECT scoring.adopt_scale('three', '{"A": 70, "B": 45, "C": 0}')""")
    firms("DELETE FROM scoring.enterprises WHERE enterprise_id = %s", deleted)
    cursor, promised = cursor_of(firms), firms(HELD)
    assert promised and not {overridden, deleted, erased} & {row.record_id for row in promised}
    if is_dispatcher_up:
        firms.settle()
        assert firms("TABLE scoring_private.enterprise_jobs_behind") == []
        assert firms(HELD) == promised
    publish(firms, job_id)
    assert [row for row in firms(ANNOUNCED, cursor) if row.cause != "deleted"] == promised
    assert len(firms(GRADES)) == 398


@pytest.mark.parametrize(
    "meanwhile",
    [
        """SELECT scoring.set_grade_rule('fined', '{"penalties": {"min": 1}}', 'E')""",
        """SELECT scoring.adopt_scale('A-E', '{"A": 79, "B": 62, "C": 41, "D": 20, "E": 0}')""",
        "UPDATE scoring.policies SET grade_margin = 0 WHERE subject = 'enterprise'",
        "UPDATE scoring.enterprises SET enterprise_id = name WHERE first_revision % 8 = 0",
    ],
    ids=["rule", "scale", "no margin", "keys"],
)
def test_the_list_is_right_at_once_under_a_margin(firms, meanwhile):
    firms("UPDATE scoring.policies SET grade_margin = 5 WHERE subject = 'enterprise'")
    firms.train_quickly(promote=True)
    job_id = hold(firms)
    at_first = firms(HELD)
    firms(meanwhile)
    promised = firms(HELD)
    firms.settle()
    cursor = cursor_of(firms)
    publish(firms, job_id)
    assert at_first != promised == firms(ANNOUNCED, cursor)


def test_a_held_jobs_kept_grade_does_not_confuse_the_next_job(firms):
    kept = "SELECT enterprise_id, grade FROM scoring.enterprise_grades WHERE kept_grade IS NOT NULL"
    firms("UPDATE scoring.policies SET grade_margin = 5 WHERE subject = 'enterprise'")
    firms.train_quickly(promote=True)
    firms.run_job("score", "enterprise")
    before = set(firms(kept))
    firms("UPDATE scoring.enterprises SET name = 'new' WHERE enterprise_id = %s", min(before)[0])
    firms.run_job("score", "enterprise", HOLD)
    assert firms.run_job("score", "enterprise").rows_done == 1
    assert set(firms(kept)) == before


def test_under_a_budget_it_lists_the_patents_that_it_would_push_over_the_line(patents):
    flagged = "SELECT patent_id FROM scoring.patent_predictions WHERE is_emerging"
    patents("SELECT scoring.set_decision_rule('budget', 20)")
    patents("UPDATE scoring.policies SET hold_above = 0")
    before = set(patents.column(flagged))
    patents(
        """INSERT INTO scoring.patents SELECT (jsonb_populate_record(p, '{"patent_id": "US1"}')).*
        FROM scoring.patents p JOIN scoring.patent_ranking USING (patent_id) WHERE rank = 1"""
    )
    job_id = patents.run_job("score", "patent").job_id
    promised = {row.cause: row.record_id for row in patents(HELD)}
    publish(patents, job_id)
    assert set(patents.column(flagged)) == before - {promised["policy"]} | {promised["new"]}


def test_a_policy_holds_a_job_that_moves_more_than_its_share(firms):
    job_id = hold(firms)
    moves = len(firms(HELD))
    for share, review in [((moves - 0.5) / 400, "held"), (moves / 400, None)]:
        firms("SELECT scoring.cancel(%s)", job_id)
        firms("UPDATE scoring.policies SET hold_above = %s", share)
        job_id = firms.run_job("score", "enterprise").job_id
        assert firms.job(job_id).review == review
    firms("UPDATE scoring.policies SET hold_above = 0")
    firms("INSERT INTO scoring.enterprises (enterprise_id, penalties) VALUES ('new', 3)")
    assert firms.run_job("score", "enterprise").review is None


def test_automatic_jobs_wait_for_the_review(firms):
    firms("UPDATE scoring.policies SET hold_every_job = true, score_every = '1 second'")
    firms("UPDATE scoring.policies SET score_every = NULL WHERE subject = 'patent'")
    penalise(firms)
    (job_id,) = firms.apply_policies()
    assert firms.succeeded(job_id).review == "held"
    penalise(firms, every=7)
    assert firms.apply_policies() == []
    # As if the policy had looked just before the hold.
    late = firms.value("SELECT scoring_private.add_job('score', 'enterprise', '{}', true)")
    assert (firms.succeeded(late).rows_done, firms.job(job_id).review) == (0, "held")
    publish(firms, job_id)
    assert len(firms.apply_policies()) == 1


def test_rollback_restores_the_grades_whatever_the_policy(firms):
    before = firms(GRADES)
    firms.train_quickly(promote=True)
    firms.run_job("score", "enterprise")
    assert firms(GRADES) != before
    firms("UPDATE scoring.policies SET hold_every_job = true")
    firms("SELECT scoring.rollback('enterprise')")
    firms.drain()
    assert firms(GRADES) == before


def test_rollback_drops_the_models_held_job_and_publishes_nothing_else(firms):
    before = firms(GRADES)
    firms.train_quickly(promote=True)
    job_id = hold(firms)
    firms("SELECT scoring.rollback('enterprise')")
    firms.drain()
    assert (firms.job(job_id).review, firms(GRADES)) == ("cancelled", before)


def test_results_age_while_they_are_held(firms):
    job_id = firms.run_job("score", "enterprise", '{"hold": true, "all": true}').job_id
    firms("UPDATE scoring_private.jobs SET finished_at = now() - interval '31 days'")
    publish(firms, job_id)
    assert len(firms(STALE)) == 400


def test_only_a_held_job_can_be_published(firms):
    preview = firms.succeeded(firms.value("SELECT scoring.preview(1)")).job_id
    assert not publish(firms, firms.run_job("score", "enterprise", HOLD).job_id)
    queued = firms.enqueue("score", "enterprise", HOLD)
    refused = {1: "is a train job", preview: "is a preview", queued: "is queued", 999: "no job"}
    for job_id, why in refused.items():
        with pytest.raises(psycopg2.Error, match=why):
            publish(firms, job_id)
