"""The regressor's `sample_weight`, and rows that share a key."""

import numpy as np
import pytest

from scoring.errors import ScoringError
from scoring.inference.storage import pack
from scoring.learn import TenrepNNRegressor
from scoring.learn.regression.catalogue import FAMILIES
from scoring.learn.regression.labels import Labels, Sampler


def two_periods(rows):
    """Old rows follow -x with much noise, and new ones +x with little."""
    random = np.random.default_rng(0)
    X, is_new = random.normal(size=(rows, 2)), np.arange(rows) % 2 == 1
    y = np.where(is_new, X[:, 0], -X[:, 0]) + random.normal(size=rows) * np.where(is_new, 0.2, 2)
    return X, y, is_new


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_and_the_interval_follow_the_heavy_rows(family):
    X, y, is_new = two_periods(2_400)
    model = TenrepNNRegressor(families=[family], parameters={family: {}}, n_subsets=2)
    model.fit(X[:1_200], y[:1_200], sample_weight=np.where(is_new[:1_200], 1, 1e-3))
    X, y = X[1_201::2], y[1_201::2]
    assert np.std(model.predict_learners(X).mean(axis=1) - y) < 0.55
    assert np.std(model.predict(X) - y) < 0.45
    low, high = model.predict_interval(X).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.05)


def test_only_ratios_matter_and_a_weight_of_0_leaves_a_row_out():
    X, y, is_new = two_periods(200)
    keys, model = np.arange(200), TenrepNNRegressor(families=["lightgbm"], n_subsets=2)
    without = pack(model.fit(X[is_new], y[is_new], keys[is_new]).ensemble_)
    assert pack(model.fit(X, y, keys, sample_weight=7 * is_new).ensemble_) == without
    assert np.array_equal(model.rows_used_, keys[is_new])
    model.refit(X, y, model.ensemble_.learners.names, keys=keys, sample_weight=~is_new)
    assert np.corrcoef(model.predict_learners(X).mean(axis=1), X[:, 0])[0, 1] < -0.5


@pytest.mark.parametrize("subsets", ["folds", "sampling"])
def test_copies_of_a_firm_do_not_vouch_for_each_other(subsets):
    random = np.random.default_rng(0)
    keys = random.permutation(np.arange(200).repeat(5))
    X, noise = random.normal(size=(200, 4))[keys], random.normal(size=200)[keys]
    model = TenrepNNRegressor(families=["lightgbm"], parameters={"lightgbm": {}}, subsets=subsets)
    assert np.diff(model.fit(X, noise).predict_interval(X)).mean() < 2
    assert np.diff(model.fit(X, noise, keys).predict_interval(X)).mean() > 2.8


def test_folds_and_samples_take_whole_keys_and_samples_stand_for_all_the_rows():
    random = np.random.default_rng(0)
    keys = random.integers(8_000, size=30_000).astype(np.uint64)
    is_heavy = keys % 10 == 0
    labels = Labels(is_heavy * 1.0, np.where(is_heavy, 9, 1) * random.uniform(1, 2, 30_000), keys)
    for some in (labels, labels[keys < 7]):
        folds = some.folds(3, 0)
        assert set(folds) == {0, 1, 2}
        assert len(set(zip(some.keys, folds, strict=True))) == len(set(some.keys))
    rows, sample = Sampler(labels, 10, 0).draw(5_000)
    assert 4_980 < len(rows) <= 5_000 and np.isin(keys, sample.keys).sum() == len(rows)
    assert is_heavy[rows].mean() > 0.4
    assert sample.mean(sample.values) == pytest.approx(labels.mean(labels.values), abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": np.ones(49)}, "one sample_weight for each"),
        ({"sample_weight": np.r_[-1, np.ones(49)]}, "0 or more"),
        ({"sample_weight": np.r_[np.nan, np.ones(49)]}, "finite"),
        ({"sample_weight": np.zeros(50)}, "is zero"),
        ({"keys": np.arange(50) % 9}, "distinct keys, and only 9"),
    ],
)
def test_wrong_weights_and_too_few_keys_are_named(arguments, message):
    with pytest.raises(ScoringError, match=message):
        TenrepNNRegressor().fit(*two_periods(50)[:2], **arguments)
