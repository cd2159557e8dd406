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


def verdict_after(remark):
    """Of a new twin that has learnt all that it can from a later, differently marked batch."""
    rng = np.random.default_rng(0)
    size, penalties, noise, known_noise = rng.normal(size=(4, 400))
    live = 65 + 9 * size - 6 * (penalties > 0.8)
    new, unpredictable = remark(live, penalties > 0.8, rng)
    even = np.ones(400)
    later = gate.Trial(new + 3 * noise + unpredictable, new, live, even)
    known = gate.Trial(live + 3 * known_noise, new, live, even)
    return gate.decide(gate.compare(SQUARED, later, known, 0.05, later))[0]


def test_a_model_that_has_learnt_new_marking_rules_passes():
    assert verdict_after(lambda old, penalised, _: (old - 20 * penalised, 0)) == "passed"
    assert verdict_after(lambda old, *_: (old - 4, 0)) == "passed"


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda old, *_: (100 - old, 0),
        lambda old, *_: (old / 10, 0),
        lambda old, *_: (old - 12, 0),
        lambda old, *_: (np.full(400, 60.0), 0),
        lambda old, penalised, _: (old * ~penalised, 0),
        lambda old, _, rng: (np.full(400, old.mean()), rng.permutation(old) - old.mean()),
        lambda old, _, rng: (0.8 * old, old * ((rng.random(400) < 0.8) - 0.8)),
    ],
    ids=["inverted", "rescaled", "shifted", "constant", "one group zero", "shuffled", "some zero"],
)
def test_a_model_that_has_learnt_a_corrupted_batch_does_not(corrupt):
    assert verdict_after(corrupt) == "rejected"
