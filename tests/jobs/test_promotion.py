"""Which model is live, and what the service does on its own."""

import json

import psycopg2
import pytest

from scoring.cli.synthetic import load_synthetic


def live(service):
    query = "SELECT model_id FROM scoring.models WHERE subject = 'enterprise' AND is_live"
    return service.value(query)


def test_promote_preview_and_rollback(firms):
    first = live(firms)
    second = firms.train_quickly(promote=False).model_id
    assert live(firms) == first
    grades = "SELECT enterprise_id, grade FROM scoring.enterprise_grades"
    before = dict(firms(grades))

    preview = firms.succeeded(firms.value("SELECT scoring.preview(%s)", second))
    assert dict(firms(grades)) == before
    assert (
        firms("SELECT 1 FROM scoring.enterprise_grade_history WHERE job_id = %s", preview[0]) == []
    )

    firms("UPDATE scoring.enterprises SET assessed_score = 1, name = 'no feature'")
    firms("SELECT scoring.promote(%s, 'simpler')", second)
    assert firms.value("SELECT bool_and(is_stale) FROM scoring.enterprise_grades")
    firms.run_job("score", "enterprise")
    moved = sum(before[firm] != grade for firm, grade in firms(grades))
    assert 0 < moved == firms.value("SELECT sum(records) FROM scoring.previews WHERE would_move")
    assert firms.column("SELECT cause FROM scoring.enterprise_grade_changes") == ["model"] * moved

    assert firms.value("SELECT scoring.rollback('enterprise')") == first
    with pytest.raises(psycopg2.Error, match="no earlier live model"):
        firms("SELECT scoring.rollback('enterprise')")
    firms.run_job("score", "enterprise")
    assert dict(firms(grades)) == before
    log = firms("SELECT * FROM scoring.promotions WHERE subject = 'enterprise' ORDER BY live_from")
    assert [(row.model_id, row.action) for row in log] == [
        (first, "promote"),
        (second, "promote"),
        (first, "rollback"),
    ]
    assert [row.live_until for row in log] == [log[1].live_from, log[2].live_from, None]


def test_score_trains_first_and_a_retrain_keeps_the_live_recipe(empty):
    load_synthetic(empty.url, "enterprise", 300)
    assert empty.apply_policies() == [], "the first model is a person's to ask for"
    job = empty.run_job("score", "enterprise")
    assert (job.rows_done, job.model_id) == (300, live(empty))
    empty.train_quickly(promote=True)
    learner = empty.value(
        "SELECT min(learner) FROM scoring.learner_diagnostics JOIN scoring.models USING (model_id)"
        " WHERE is_live"
    )
    refit = json.dumps({"refit": [learner], "promote": True})
    chosen = empty.run_job("train", "enterprise", refit).model_id
    assert empty.apply_policies() == []

    empty("UPDATE scoring.enterprises SET assessed_score = abs(assessed_score - 0.01)")
    (retrain,) = empty.apply_policies()
    assert empty.apply_policies() == []
    job = empty.succeeded(retrain)
    kept = empty.value("SELECT options FROM scoring.models WHERE model_id = %s", job.model_id)
    assert kept == {"n_subsets": 3} and "is not live" in job.notes
    assert live(empty) == chosen
    assert empty.apply_policies() == []


def test_a_failing_retrain_does_not_loop(trained):
    trained("UPDATE scoring.enterprises SET assessed_score = 50")
    (retrain,) = trained.apply_policies()
    assert trained.ended(retrain).state == "failed"
    trained("UPDATE scoring.enterprises SET assessed_score = 51")
    assert trained.apply_policies() == [], "it rests after a failure"
    trained("UPDATE scoring_private.jobs SET finished_at = finished_at - interval '2 hours'")
    (retrain,) = trained.apply_policies()
    trained.ended(retrain)
    trained("UPDATE scoring_private.jobs SET finished_at = finished_at - interval '2 hours'")
    assert trained.apply_policies() == [], "the same labels would fail again"


def test_schedules(trained):
    trained("""UPDATE scoring.policies SET score_every = '1 hour', retrain_every = '30 days'
        WHERE subject = 'enterprise'""")
    (scheduled,) = trained.apply_policies()
    assert trained.succeeded(scheduled).rows_done == 400
    assert trained.apply_policies() == [], "nothing is stale"
    trained("UPDATE scoring.enterprises SET lawsuits = 5")
    assert trained("SELECT scoring_private.apply_policies()") == [], "the hour is not over"
    trained("UPDATE scoring_private.jobs SET finished_at = finished_at - interval '31 days'")
    assert sorted(trained.job(job).kind for job in trained.apply_policies()) == ["score", "train"]


def test_two_dispatchers_enqueue_one_job(trained, connect):
    trained("UPDATE scoring.policies SET score_every = '1 second' WHERE subject = 'patent'")
    other = connect(trained.url)
    other("BEGIN")
    assert len(other("SELECT scoring_private.apply_policies()")) == 1
    assert trained("SELECT scoring_private.apply_policies()") == []
    other("COMMIT")
    assert trained.apply_policies() == []


def test_a_damaged_live_model_can_be_replaced(trained):
    trained("UPDATE scoring_private.model_arrays SET data = data || '\\x00'::bytea")
    assert "train a new one" in trained.ended(trained.enqueue("score", "enterprise")).error
    job = trained.train_quickly()
    assert live(trained) == job.model_id
    reason = "SELECT reason FROM scoring.promotions WHERE model_id = %s"
    assert "damaged" in trained.value(reason, job.model_id)
    assert trained.run_job("score", "enterprise").rows_done == 400


def test_wrong_labels_that_only_the_serving_model_would_learn_stop_it(empty):
    load_synthetic(empty.url, "patent", 6000)
    linear = '{"members": ["linear"]}'
    first = empty.run_job("train", "patent", linear).model_id
    empty("""UPDATE scoring.patents SET emerged = NOT emerged WHERE patent_id IN (
        SELECT key FROM scoring_private.model_labels WHERE is_held_out ORDER BY key LIMIT 200)""")
    job = empty.run_job("train", "patent", linear)
    assert empty.column("SELECT model_id FROM scoring.models WHERE is_live") == [first]
    assert "label_disagreements" in job.notes


def test_rollbacks_keep_going_back(trained):
    first = live(trained)
    second, third = (trained.train_quickly(promote=True).model_id for _ in range(2))
    trained("SELECT scoring.promote(%s)", second)
    rollback = "SELECT scoring.rollback('enterprise')"
    assert [trained.value(rollback), trained.value(rollback)] == [third, first]
    with pytest.raises(psycopg2.Error, match="no earlier live model"):
        trained(rollback)
