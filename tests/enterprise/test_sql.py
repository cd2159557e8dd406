import json

import psycopg2
import pytest

from scoring.learn.regression.catalogue import FAMILIES


@pytest.mark.parametrize(
    "options",
    [
        {"method": "paper", "search": True, "time_budget": 60},
        {"families": list(FAMILIES), "subsets": "sampling", "n_subsets": 3},
        {"refit": [f"{family}_2" for family in FAMILIES]},
        {"monotone": {"lawsuits": -1, "penalties": 0, "extra.awards": 1}},
        {"monotone": {}},
    ],
)
def test_enqueue_takes_valid_options(sql, options):
    assert sql.job(sql.enqueue("train", "enterprise", json.dumps(options))).state == "queued"


def test_enqueue_refuses_invalid_options(sql):
    invalid = {
        "method": ["best", 1, None],
        "search": ["yes"],
        "families": [[], "lightgbm", ["lightgbm", "svm"], ["lightgbm", 1], [["lightgbm"]]],
        "refit": [[], ["xgboost"], "xgboost_2", [None]],
        "subsets": ["bootstrap"],
        "n_subsets": [1, 21, 2.5, "5"],
        "monotone": [["lawsuits"], {"city": 1}, {"lawsuits": 2}, {"lawsuits": "-1"}, {"x": None}],
        "time_budget": [0, "600"],
    }
    for name, values in invalid.items():
        for value in values:
            with pytest.raises(psycopg2.Error, match=f'Option "{name}" must be'):
                sql.enqueue("train", "enterprise", json.dumps({name: value}))


def test_the_views_describe_the_trained_model(trained_sql):
    learners = trained_sql("SELECT * FROM scoring.learner_diagnostics")
    chosen = trained_sql("SELECT * FROM scoring.enterprise_leaderboard WHERE is_chosen")
    assert sorted(row.learner for row in learners) == sorted(
        f"{row.family}_{subset}" for row in chosen for subset in range(1, 6)
    )
    for row in chosen:
        assert set(row.parameters) == set(FAMILIES[row.family].ladders)

    for row in learners:
        by_grade = trained_sql(
            "SELECT * FROM scoring.learner_grade_diagnostics WHERE learner = %s", row.learner
        )
        assert sum(part.firms for part in by_grade) == row.firms
        squares = sum(part.firms * part.corrected_rmse**2 for part in by_grade)
        assert squares / row.firms == pytest.approx(row.corrected_rmse**2)

    (penalties,) = trained_sql(
        "SELECT * FROM scoring.enterprise_directions WHERE feature = 'penalties'"
    )
    assert penalties.is_monotone and penalties.effect < -1 and not penalties.is_unexpected
