"""Decision rules, and the analyst's views of patents."""

import psycopg2
import pytest

FLAGGED = "SELECT patent_id FROM scoring.patent_predictions WHERE is_emerging"


def flagged(service):
    return set(service.column(FLAGGED))


def at_least(service, threshold):
    query = "SELECT patent_id FROM scoring.patent_predictions WHERE probability >= %s"
    return set(service.column(query, threshold))


def mirrored(service):
    feed = dict(service("SELECT record_id, to_outcome FROM scoring.changes_after(0, 1000000)"))
    return {patent for patent, outcome in feed.items() if outcome == "emerging"}


def test_rules_move_the_flags_without_a_job(patents):
    points = patents("SELECT * FROM scoring.patent_operating_points")
    thresholds = {
        ("youden", None): next(point.threshold for point in points if point.is_default),
        ("cost_ratio", 19): 0.05,
        ("sensitivity", 0.95): max(p.threshold for p in points if p.sensitivity >= 0.95),
    }
    original, seen = flagged(patents), []
    assert original == at_least(patents, thresholds["youden", None])
    for rule, threshold in thresholds.items():
        patents("SELECT scoring.set_decision_rule(%s, %s)", *rule)
        assert flagged(patents) == mirrored(patents) == at_least(patents, threshold)
        seen.append((patents.now(), flagged(patents)))
    assert len({frozenset(flags) for _, flags in seen}) == 3
    for moment, flags in seen:
        query = "SELECT patent_id FROM scoring.patent_predictions_at(%s) WHERE is_emerging"
        assert set(patents.column(query, moment)) == flags
    query = "SELECT patent_id FROM scoring.patent_prediction_history WHERE is_emerging"
    assert set(patents.column(query)) == original


def test_a_budget_flags_exactly_the_top_through_ties_jobs_and_deletions(patents):
    def assert_top(budget):
        top = "SELECT patent_id FROM scoring.patent_ranking WHERE rank <= %s"
        assert flagged(patents) == mirrored(patents) == set(patents.column(top, budget))

    patents("SELECT scoring.set_decision_rule('budget', 20)")
    assert_top(20)
    best = patents.value("SELECT patent_id FROM scoring.patent_ranking WHERE rank = 1")
    patents(
        """INSERT INTO scoring.patents
        SELECT (jsonb_populate_record(p, jsonb_build_object('patent_id', 'US' || n))).*
        FROM scoring.patents p, generate_series(1, 30) n WHERE patent_id = %s""",
        best,
    )
    patents.run_job("score", "patent", '{"all": true}')
    displaced = "SELECT DISTINCT cause, detail FROM scoring.changes WHERE from_outcome = 'emerging'"
    assert patents(displaced) == [("policy", "decision rule")]
    assert flagged(patents) == set(sorted(f"US{n}" for n in range(1, 31))[:20])
    assert_top(20)
    patents("DELETE FROM scoring.patents WHERE patent_id LIKE 'US%'")
    patents.settle()
    assert_top(20)
    patents("SELECT scoring.set_decision_rule('budget', 99999)")
    assert_top(4000)


def test_bad_rules_are_refused(sql):
    for rule in (("best", 1), ("budget", 0), ("budget", 2.5), ("sensitivity", 90), ("youden", 1)):
        with pytest.raises(psycopg2.Error, match="Use youden"):
            sql("SELECT scoring.set_decision_rule(%s, %s)", *rule)
    for value in (None, "NaN", -1):
        with pytest.raises(psycopg2.Error, match="Use youden"):
            sql("SELECT scoring.set_decision_rule('cost_ratio', %s)", value)


def test_outlook_and_percentiles(patents):
    patents("""INSERT INTO scoring.patents (patent_id, cpc_codes, filed_on) VALUES
        ('US1', '{"y10s 1/00",Y10S2/00,Y02A1/00}', '1950-01-01'), ('US2', '{}', NULL)""")
    patents.run_job("score", "patent")
    total = patents.value("SELECT sum(probability) FROM scoring.patent_predictions")
    for group in ("year", "assignee"):
        query = f"SELECT sum(expected_emerging) FROM scoring.patent_outlook_by_{group}"
        assert patents.value(query) == pytest.approx(total)
    subclasses = dict(patents("SELECT subclass, patents FROM scoring.patent_outlook_by_subclass"))
    assert (subclasses["Y10S"], subclasses["Y02A"]) == (1, 1) and subclasses[None] >= 1

    ranking = patents("SELECT * FROM scoring.patent_ranking ORDER BY rank")
    assert ranking == sorted(ranking, key=lambda patent: (-patent.probability, patent.patent_id))
    one = ranking[1000]
    peers = [p.probability for p in ranking if (p.field, p.year) == (one.field, one.year)]
    assert one.percentile == pytest.approx(
        100 * sum(p <= one.probability for p in peers) / len(peers)
    )


def test_the_track_record_counts_only_labels_that_came_later(patents):
    assert patents("TABLE scoring.patent_track_record") == []
    patents("INSERT INTO scoring.patents (patent_id) VALUES ('US1'), ('US2')")
    patents.run_job("score", "patent")
    probability = patents.value(
        "SELECT probability FROM scoring.patent_predictions WHERE patent_id = 'US1'"
    )
    patents("UPDATE scoring.patents SET emerged = patent_id = 'US1' WHERE emerged IS NULL")
    patents.run_job("score", "patent")
    (record,) = patents("TABLE scoring.patent_track_record")
    assert (record.labels, record.emerged) == (2, 1)
    assert record.brier == pytest.approx(((1 - probability) ** 2 + probability**2) / 2)
