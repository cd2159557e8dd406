import numpy as np
import pytest

from scoring.enterprise.model.labelled import is_held_out
from scoring.enterprise.model.study import study
from scoring.errors import ScoringError
from scoring.learn.regression.catalogue import FAMILIES
from tests.enterprise.firms import firms, request

BOOSTERS = {"CatBoost", "LightGBM", "XGBoost"}


@pytest.fixture(scope="module")
def findings(records):
    return {(f.experiment, f.variant, f.metric): f for f in study(request(records)).findings}


def test_it_holds_every_comparison_of_the_paper(findings):
    variants = {}
    for experiment, variant, _ in findings:
        variants.setdefault(experiment, set()).add(variant)
        assert {(experiment, variant, m) for m in ("rmse", "grade_accuracy")} <= set(findings)
    networks = {"plain network", "residual network", "residual network, in sample"}
    assert variants == {
        "leaderboard": set(FAMILIES),
        "single_model": {"logistic regression", "ridge", "random forest", "neural network"}
        | BOOSTERS,
        "second_layer": {"linear regression"} | BOOSTERS | networks,
        "ablation": {"plain mean", "residual network"},
        "ensemble": {
            "Stacking",
            "Bagging",
            "AdaBoost",
            "GBDT",
            "TenrepNN, paper",
            "TenrepNN, default",
        },
    }


def test_every_variant_learns_and_has_a_paired_interval(findings, records):
    spread = np.std(records["assessed_score"].to_numpy()[is_held_out(records)])
    reference = findings["second_layer", "residual network", "rmse"].value
    for (experiment, variant, metric), finding in findings.items():
        assert finding.low <= finding.value <= finding.high
        if metric == "rmse_difference":
            own = findings[experiment, variant, "rmse"].value
            assert own < 0.7 * spread
            assert finding.value == pytest.approx(own - reference)


def test_it_tests_the_model_that_training_tests(findings, version):
    (rmse,) = [m.value for m in version.metrics if (m.split, m.metric) == ("test", "rmse")]
    assert findings["ensemble", "TenrepNN, default", "rmse"].value == pytest.approx(rmse)


def test_too_few_test_rows_are_refused():
    with pytest.raises(ScoringError, match="needs 10 such firms"):
        study(request(firms(30)))
