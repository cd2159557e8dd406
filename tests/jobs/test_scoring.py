"""Which records a score job takes, and what it publishes."""

import math

import pytest

SOME_FIRMS = "(SELECT enterprise_id FROM scoring.enterprises ORDER BY 1 OFFSET 20 LIMIT 10)"


def scored_by(service, job):
    query = (
        "SELECT enterprise_id FROM scoring.enterprise_grade_history WHERE job_id = %s ORDER BY 1"
    )
    return service.column(query, job.job_id)


def stale(service):
    query = "SELECT enterprise_id FROM scoring.enterprise_grades WHERE is_stale ORDER BY 1"
    return service.column(query)


def test_only_changed_records_are_scored_again(firms):
    firms("UPDATE scoring.enterprises SET name = name")
    assert firms.run_job("score", "enterprise").rows_total == 0
    firms(f"UPDATE scoring.enterprises SET lawsuits = 77 WHERE enterprise_id IN {SOME_FIRMS}")
    changed = firms.column(SOME_FIRMS)
    assert stale(firms) == changed
    assert scored_by(firms, firms.run_job("score", "enterprise")) == changed
    assert stale(firms) == []
    assert firms.run_job("score", "enterprise", '{"all": true}').rows_done == 400


def test_nothing_shows_before_publication(trained):
    job_id = trained.enqueue("score", "enterprise")
    assert [trained.step() for _ in range(4)] == ["plan", "chunk", "chunk", "chunk"]
    for view in ("grades", "grade_history", "residuals", "reasons"):
        assert trained(f"SELECT 1 FROM scoring.enterprise_{view}") == []
    assert trained.step() == "publish"
    assert len(scored_by(trained, trained.job(job_id))) == 400


def test_a_cancelled_job_leaves_nothing(trained):
    job_id = trained.enqueue("score", "enterprise")
    assert [trained.step(), trained.step()] == ["plan", "chunk"]
    trained("SELECT scoring.cancel(%s)", job_id)
    assert trained.drain() == ["discard"]
    assert trained("SELECT 1 FROM scoring_private.enterprise_results") == []


def test_scores_do_not_depend_on_the_chunks(firms):
    query = "SELECT enterprise_id, score, score_low, warnings FROM scoring.enterprise_grades"
    before = sorted(firms(query))
    firms.settings.chunk_rows = 33
    firms.run_job("score", "enterprise", '{"all": true}')
    assert sorted(firms(query)) == before


def test_a_deleted_record_has_no_result_until_it_is_scored_anew(firms):
    firms(
        f"CREATE TEMP TABLE kept AS SELECT * FROM scoring.enterprises"
        f" WHERE enterprise_id IN {SOME_FIRMS}"
    )
    deleted = firms.column(SOME_FIRMS)
    firms("DELETE FROM scoring.enterprises USING kept WHERE enterprises.revision = kept.revision")
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grades") == 390
    firms("INSERT INTO scoring.enterprises TABLE kept")
    assert firms("SELECT stale FROM scoring.stale_counts WHERE subject = 'enterprise'") == [(10,)]
    assert scored_by(firms, firms.run_job("score", "enterprise")) == deleted
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grades WHERE NOT is_stale") == 400


def test_a_record_deleted_after_its_chunk_is_not_published(trained):
    trained.enqueue("score", "enterprise")
    assert [trained.step(), trained.step()] == ["plan", "chunk"]
    trained("DELETE FROM scoring.enterprises")
    trained.settle()
    assert trained.drain() == ["chunk", "chunk", "publish"]
    assert trained("TABLE scoring.enterprise_grades") == trained("TABLE scoring.changes") == []


def test_a_rate_makes_only_its_currency_stale(firms):
    firms("UPDATE scoring.enterprises SET capital_currency = NULL")
    firms(
        f"UPDATE scoring.enterprises SET capital = 5e6, capital_currency = 'USD'"
        f" WHERE enterprise_id IN {SOME_FIRMS}"
    )
    firms.run_job("score", "enterprise")
    firms("UPDATE scoring.exchange_rates SET yuan = CASE currency WHEN 'USD' THEN yuan ELSE 2 END")
    assert stale(firms) == []
    for edit in (
        "UPDATE scoring.exchange_rates SET yuan = 8 WHERE currency = 'USD'",
        "DELETE FROM scoring.exchange_rates",
        "INSERT INTO scoring.exchange_rates VALUES ('USD', 6)",
    ):
        firms(edit)
        assert stale(firms) == firms.column(SOME_FIRMS)
        assert firms.run_job("score", "enterprise").rows_done == 10


def test_results_turn_stale_with_age(firms):
    firms("UPDATE scoring_private.publications SET published_at = now() - interval '31 days'")
    assert len(stale(firms)) == 400
    firms("UPDATE scoring.policies SET stale_after = NULL")
    assert stale(firms) == []


def test_a_citation_makes_its_patents_stale(patents):
    citing, cited = patents.column("SELECT patent_id FROM scoring.patents ORDER BY 1 LIMIT 2")
    patents(
        "UPDATE scoring.patents SET backward_citations = NULL WHERE patent_id IN %s",
        (citing, cited),
    )
    patents.run_job("score", "patent")
    patents("INSERT INTO scoring.patent_citations VALUES (%s, %s)", citing, cited)
    query = "SELECT patent_id FROM scoring.patent_predictions WHERE is_stale ORDER BY 1"
    assert patents.column(query) == [citing, cited]
    assert patents.run_job("score", "patent").rows_done == 2
    query = "SELECT inputs -> 'backward_citations' FROM scoring.patent_predictions_at(now())"
    assert patents.value(query + " WHERE patent_id = %s", citing) == 1


def test_a_model_that_is_damaged_after_it_was_used_is_refused(firms):
    firms(
        "UPDATE scoring_private.model_arrays SET data = set_bit(data, 400, 1 - get_bit(data, 400))"
    )
    job = firms.ended(firms.enqueue("score", "enterprise", '{"all": true}'))
    assert "its checksum does not match" in job.error


def test_residuals_and_reasons_add_up_to_the_score(firms):
    rows = firms("""
        SELECT score, grade, grade_rank,
            (SELECT least(100, greatest(0, avg(base_score + predicted_residual)))
             FROM scoring.enterprise_residuals r
             WHERE r.enterprise_id = g.enterprise_id) AS learners,
            (SELECT sum(contribution)
             FROM scoring.enterprise_reasons r WHERE r.enterprise_id = g.enterprise_id) AS reasons
        FROM scoring.enterprise_grades g WHERE score IS NOT NULL AND rule IS NULL""")
    assert len(rows) > 350
    for firm in rows:
        assert (firm.learners, firm.reasons) == pytest.approx((firm.score, firm.score), abs=1e-3)
        rank = 5 - min(int(firm.score // 20), 4)
        assert (firm.grade, firm.grade_rank) == ("ABCDE"[rank - 1], rank)


def test_patent_reasons_add_up_to_the_log_odds(patents):
    rows = patents("""SELECT min(probability), sum(contribution) FROM scoring.patent_predictions
        JOIN scoring.patent_reasons USING (patent_id) GROUP BY patent_id""")
    assert len(rows) == 4000
    assert all(abs(math.log(p / (1 - p)) - total) < 1e-3 for p, total in rows)


def test_reasons_show_the_value_that_was_scored(firms):
    firm = firms("SELECT * FROM scoring.enterprises WHERE penalties > 0 AND city > '' LIMIT 1")[0]
    firms("UPDATE scoring.enterprises SET penalties = 99, city = NULL")
    rows = firms("SELECT * FROM scoring.enterprise_reasons WHERE enterprise_id = %s", firm[0])
    reasons = {row.feature: row for row in rows}
    assert (reasons["penalties"].value, reasons["city"].value) == (str(firm.penalties), firm.city)
    assert (reasons["penalties"].label, reasons["penalties"].label_zh) == (
        "Penalties",
        "行政处罚量",
    )


def test_every_input_has_labels_in_both_languages(firms):
    firms.run_job("score", "patent")
    for subject in ("enterprise", "patent"):
        labels = firms(f"SELECT DISTINCT feature, label, label_zh FROM scoring.{subject}_reasons")
        assert not [
            r for r in labels if r.label == r.label_zh and not r.feature.startswith("extra.")
        ]


def test_thin_and_odd_records_get_a_result_and_a_warning(trained):
    trained("""INSERT INTO scoring.enterprises (enterprise_id) VALUES (E'only a key,"\\n');
        INSERT INTO scoring.patents (patent_id, filed_on, granted_on)
        VALUES ('US1', NULL, NULL), ('US2', '2020-01-01', '2010-01-01')""")
    trained.run_job("score", "enterprise")
    trained.run_job("score", "patent")
    (firm,) = trained("SELECT * FROM scoring.enterprise_grades WHERE enterprise_id LIKE 'only%'")
    assert (firm.enterprise_id, firm.score, firm.grade) == ('only a key,"\n', None, None)
    assert "not rated" in firm.warnings.lower()
    odd = trained("SELECT * FROM scoring.patent_predictions WHERE patent_id IN ('US1', 'US2')")
    assert [0 < patent.probability < 1 and bool(patent.warnings) for patent in odd] == [True, True]


@pytest.mark.parametrize("subject", ["enterprise", "patent"])
@pytest.mark.parametrize("kind", ["train", "score", "study"])
def test_too_little_data_fails_with_advice_and_no_retry(empty, kind, subject):
    for _ in ("with no record", "with no label"):
        job = empty.ended(empty.enqueue(kind, subject))
        assert job.state == "failed" and "label" in job.error and "Gave up" not in job.error
        empty(f"INSERT INTO scoring.{subject}s VALUES ('US1') ON CONFLICT DO NOTHING")


def test_score_waits_for_an_earlier_train_and_outlives_its_failure(trained):
    live = trained.value("SELECT model_id FROM scoring.models WHERE subject = 'enterprise'")
    trained("UPDATE scoring.enterprises SET assessed_score = 50")
    train, score = (trained.enqueue(kind, "enterprise") for kind in ("train", "score"))
    assert trained.drain()[:2] == ["train", "plan"]
    assert trained.job(train).state == "failed"
    assert (trained.job(score).state, trained.job(score).model_id) == ("succeeded", live)


def test_a_chunk_of_wide_records_is_scored_whole(trained):
    trained.settings.chunk_rows = 5000
    trained("UPDATE scoring.patents SET extra = jsonb_build_object('note', repeat('x', 4000))")
    assert trained.run_job("score", "patent").rows_done == 4000
    assert set(trained.column("SELECT records FROM scoring.drift")) == {4000}
