"""The gate's verdicts."""

from types import SimpleNamespace

import numpy as np
import pytest

from scoring.jobs import gate

SQUARED = SimpleNamespace(losses=lambda y, p: (y - p) ** 2, can_compare=lambda y: len(y) >= 30)


def compare(new_errors, live_errors, name="held_out"):
    new, live = np.array(new_errors, float), np.array(live_errors, float)
    return gate.compare(name, SQUARED, np.zeros(len(new)), new, live, margin=0.05)


def test_verdicts():
    assert compare([1.02] * 40, [1] * 40).verdict == "passed"
    worse = compare([1.1] * 40, [1] * 40)
    assert (worse.verdict, worse.change) == ("rejected", pytest.approx(0.21))
    assert compare([1] * 39 + [3], [1] * 40).verdict == "undecided", "one row may be noise"
    assert compare([0] * 29, [1] * 29).verdict == "undecided"
    assert compare([0] * 40, [0] * 40).verdict == "passed"


def test_only_rows_that_both_rated_are_compared():
    assert compare([1] * 40 + [np.nan, 9], [1] * 40 + [0, np.nan]).labels == 40


def test_the_worse_comparison_decides():
    verdict, reason = gate.decide(
        [compare([0] * 40, [1] * 40), compare([2] * 40, [1] * 40, "known")]
    )
    assert verdict == "rejected" and "already knew" in reason and "300%" in reason
