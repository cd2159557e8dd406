"""The gate's verdicts."""

from types import SimpleNamespace

import numpy as np
import pytest

from scoring.jobs import gate

SQUARED = SimpleNamespace(losses=lambda y, p: (y - p) ** 2, can_compare=lambda y: len(y) >= 30)


def trial(new_errors, live_errors):
    new, live = np.array(new_errors, float), np.array(live_errors, float)
    return gate.Trial(np.zeros(len(new)), new, live, np.ones(len(new)))


EVEN = trial([1] * 40, [1] * 40)


def on_held_out(new_errors, live_errors):
    return gate.compare(SQUARED, trial(new_errors, live_errors), EVEN, margin=0.05)[0]


def test_verdicts():
    assert on_held_out([1.02] * 40, [1] * 40).verdict == "passed"
    worse = on_held_out([1.1] * 40, [1] * 40)
    assert (worse.verdict, worse.change) == ("rejected", pytest.approx(0.21))
    assert on_held_out([1] * 39 + [3], [1] * 40).verdict == "undecided", "one row may be noise"
    assert on_held_out([0] * 29, [1] * 29).verdict == "undecided"
    assert on_held_out([0] * 40, [0] * 40).verdict == "passed"


def test_only_rows_that_both_rated_are_compared():
    assert on_held_out([1] * 40 + [np.nan, 9], [1] * 40 + [0, np.nan]).labels == 40


def test_the_worst_comparison_decides():
    better, worse = trial([0] * 40, [1] * 40), trial([2] * 40, [1] * 40)
    verdict, reason = gate.decide(gate.compare(SQUARED, better, worse, margin=0.05))
    assert verdict == "rejected" and "already knew" in reason and "300%" in reason


def test_labels_that_surprise_both_twins_wait_for_a_person():
    assert gate.decide(gate.compare(SQUARED, EVEN, EVEN, margin=0.05))[0] == "passed"
    surprising = trial([2] * 40, [2] * 40)
    assert gate.decide(gate.compare(SQUARED, surprising, EVEN, margin=0.05))[0] == "undecided"
