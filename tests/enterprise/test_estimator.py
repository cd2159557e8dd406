import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from scoring.errors import ScoringError
from scoring.inference.regression.additive import Additive
from scoring.learn import TenrepNNRegressor
from scoring.learn.regression.catalogue import FAMILIES
from scoring.learn.regression.family import Family, Trial
from scoring.learn.regression.labels import Labels
from scoring.learn.regression.residual_network import fit_residual_network
from scoring.learn.regression.subsets import Cut
from tests.support.docstrings import check_docstring


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "noise"])
    X["kind"] = random.choice(["x", "y", None], rows)
    y = 3 * X["a"] + X["b"] ** 2 + 2 * (X["kind"] == "x") + random.normal(0, 0.3, rows)
    X.loc[random.random(rows) < 0.05, "b"] = np.nan
    return X, y


def test_it_passes_the_estimator_checks():
    excused = {"check_sample_weight_equivalence_on_dense_data": "copies fall into other subsets"}
    model = TenrepNNRegressor(families=["lightgbm", "spline_ridge"], n_subsets=2)
    check_estimator(model, expected_failed_checks=excused)


def test_reasons_are_a_frame_that_adds_up():
    X, y = table(400)
    model, new = TenrepNNRegressor(families=["lightgbm"], n_subsets=2).fit(X, y), X[300:]
    reasons = model.explain(new)
    assert list(reasons) == ["baseline", *X, "correction"] and reasons.index.equals(new.index)
    np.testing.assert_allclose(reasons.sum(axis=1), model.predict(new))
    assert reasons["a"].corr(new["a"]) > 0.9 and reasons["correction"].abs().mean() < 0.5


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_learns_and_explains_itself(family):
    (X, y), (X_new, y_new) = table(400), table(400, seed=1)
    model = TenrepNNRegressor(families=[family], n_subsets=2).fit(X, y)
    assert model.score(X_new, y_new) > 0.75

    ensemble = model.ensemble_
    estimates = ensemble.estimate(pa.Table.from_pandas(X_new), explain=True)
    standard = (estimates.base.mean(axis=1) - ensemble.label_mean) / ensemble.label_scale
    linear = ensemble.weights[0] * standard + ensemble.intercept
    expected = ensemble.label_mean + ensemble.label_scale * linear
    assert estimates.reasons.sum(axis=1) == pytest.approx(expected, abs=1e-3)
    a, _, noise, _ = np.abs(estimates.reasons[:, 1:]).mean(axis=0)
    assert a > 3 * noise


# scikit-learn's forests add up the largest float32 values while they look for NaN.
@pytest.mark.filterwarnings("ignore:.* encountered in reduce")
def test_every_family_takes_awkward_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(10, 6)) * [1, 1e-320, 1e-30, 1e300, 0, np.nan]
    X[1:, 0] = 0
    model = TenrepNNRegressor(n_subsets=2, monotone={"x1": 1, "x5": -1}).fit(X, np.arange(10.0))
    assert len(model.leaderboard_) == len(FAMILIES)
    assert np.isfinite(model.predict_interval(np.vstack([X, -X, np.ones(6)]))).all()


def test_the_grid_is_coarse_then_fine_and_takes_any_family():
    tried = []

    def fit(task, level):
        tried.append(level)
        return Trial(
            np.full(len(task.y_outside), level - 5.0), 0, lambda: Additive(level - 5.0, ())
        )

    family = Family("constant", fit, "plain", {"level": (9, 8, 7, 6.5, 6, 5.9, 5)}, 1, 0)
    model = TenrepNNRegressor(families=[family], n_subsets=2).fit(*table(500))
    assert list(dict.fromkeys(tried)) == [6.5, 8, 5.9, 6, 5]
    assert model.parameters_ == {"constant": {"level": 5}}


def test_the_network_never_learns_from_predictions_made_in_sample():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(400, 4)), random.normal(size=400)
    memorising = {"extra_trees": {"leaf_rows": 1}}
    for subsets in ("folds", "sampling"):
        model = TenrepNNRegressor(families=memorising, parameters=memorising, subsets=subsets)
        model.fit(X, noise)
        assert np.corrcoef(model.predict_learners(X).mean(axis=1), noise)[0, 1] > 0.9
        assert model.ensemble_.weights[0] < 0.7
        assert np.diff(model.predict_interval(X)).mean() > 3


@settings(derandomize=True, deadline=None, max_examples=8)
@given(seed=st.integers(0, 1_000), families=st.integers(1, 5))
def test_no_output_of_the_network_falls_when_an_input_rises(seed, families):
    random = np.random.default_rng(seed)
    predictions = random.normal(size=(families, 300))
    # The labels ask for a fall, both in one input and along the way.
    labels = np.sin(2 * predictions[0]) + np.tanh(4 * predictions[0]) - predictions[-1] / 2
    network = fit_residual_network(predictions, Labels.of(labels), True, seed)
    rises = random.exponential(size=(families, 300)) * (random.random((families, 300)) < 0.4)
    assert np.all(network.corrected(3 * predictions + rises) >= network.corrected(3 * predictions))


@pytest.mark.parametrize("monotone", [True, False])
def test_the_network_corrects_a_bend_that_no_blend_can(monotone):
    truth = np.random.default_rng(0).normal(size=2_000)
    predictions, labels = np.array([truth, truth]), np.tanh(2 * truth)
    network = fit_residual_network(predictions, Labels.of(labels), monotone, 0)
    corrected = network.corrected(predictions)
    line = np.polyval(np.polyfit(truth, labels, 1), truth)
    assert np.std(corrected.mean(axis=0) - labels) < 0.8 * np.std(line - labels)


def test_a_row_keeps_its_subsets_and_is_outside_one_fold():
    keys = np.arange(1_000, dtype=np.uint64)
    folds, samples = (Cut.draw(keys, kind, 5, seed=0) for kind in ("folds", "sampling"))
    assert np.all(folds.outside(keys).sum(axis=0) == 1)
    assert samples.outside(keys).mean() == pytest.approx(0.37, abs=0.03)
    for cut in (folds, samples):
        assert np.array_equal(cut.outside(keys[::7]), cut.outside(keys)[:, ::7])


def test_intervals_widen_where_the_noise_does():
    random = np.random.default_rng(0)
    X = random.uniform(size=(6_000, 2))
    y = X[:, 0] + random.normal(size=6_000) * np.where(X[:, 1] > 0.5, 1, 0.3)
    model = TenrepNNRegressor(families=["spline_ridge"]).fit(X[:3_000], y[:3_000])
    (low, high), noisy = model.predict_interval(X[3_000:]).T, X[3_000:, 1] > 0.5
    assert np.mean((low <= y[3_000:]) & (y[3_000:] <= high)) == pytest.approx(0.9, abs=0.02)
    assert np.mean((high - low)[noisy]) > 2 * np.mean((high - low)[~noisy])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"families": ["svm"]}, "no family 'svm'"),
        ({"families": []}, "at least one family"),
        ({"method": "best"}, "method is 'best'"),
        ({"subsets": "bags"}, "subsets is 'bags'"),
        ({"monotone": {"kind": 1}}, "Cannot make kind monotone"),
        ({"monotone": {"a": 2}}, "direction 2"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(ScoringError, match=message):
        TenrepNNRegressor(**settings).fit(*table(50))


def test_the_docstring_is_complete_and_its_example_runs():
    X = pd.DataFrame({"size": np.arange(20.0)})
    check_docstring(TenrepNNRegressor(families=["spline_ridge"]).fit(X, X["size"]))
