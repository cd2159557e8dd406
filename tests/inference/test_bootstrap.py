import numpy as np
import pytest

from scoring.learn.bootstrap import paired_bootstrap


def bias(labels, predictions):
    return {"bias": np.mean(predictions - labels)}


def test_the_interval_of_a_mean_is_the_normal_one():
    errors = np.random.default_rng(0).normal(size=400)
    value, low, high = paired_bootstrap(bias, np.zeros(400), {"a": errors}).intervals("a")["bias"]

    margin = 1.96 * errors.std() / 20
    assert value == errors.mean()
    assert (low, high) == pytest.approx((value - margin, value + margin), abs=margin / 8)


def test_pairing_shows_a_difference_far_smaller_than_either_interval():
    errors = np.random.default_rng(0).normal(size=50)
    result = paired_bootstrap(bias, np.zeros(50), {"a": errors, "b": errors + 0.001}, rounds=50)
    assert result.differences("b", "a")["bias"] == pytest.approx((0.001,) * 3)


def test_stratified_resamples_keep_a_rare_class():
    labels = np.arange(100) < 2

    def positives(stratify):
        result = paired_bootstrap(
            lambda y, _: {"n": y.sum()}, labels, {"a": labels}, stratify=stratify
        )
        return result.intervals("a")["n"]

    assert positives(stratify=True) == (2, 2, 2)
    assert positives(stratify=False).low == 0
