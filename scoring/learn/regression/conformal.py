"""Conformal intervals whose width follows each row's expected error, and grows with its blanks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from scoring.inference.arrays import Floats
from scoring.inference.curve import Curves
from scoring.inference.regression.additive import Additive
from scoring.inference.regression.spread import Blanks, Spread
from scoring.learn.regression.additive import fit_additive
from scoring.learn.regression.labels import Labels, Sampler
from scoring.learn.weights import quantile

COVERAGE = 0.9
FOLDS = 3
PENALTY = 100.0
# No row is expected to err by less than this share of the mean error.
FLOOR = 0.4
# The cost of a blank is measured on this many rows.
BLANKED_ROWS = 500
# An input that this share of the rows lack is no *usual* one, and its blanks are nothing special.
MOST_BLANKS = 0.5


def fit_spread(
    encoded: Floats,
    inputs: NDArray[np.intp],
    errors: Labels,
    predict: Callable[[Floats], Floats],
    seed: int,
) -> Spread:
    """Fit curves to the size of the ensemble's out-of-fold errors, and scale them to `COVERAGE`.

    The scale comes from comparing each error with the prediction of curves that did not see it.
    `inputs` gives the input of each column, and `predict` is the ensemble.
    """
    sizes, folds = replace(errors, values=np.abs(errors.values)), errors.folds(FOLDS, seed, 3)
    expected = np.empty(len(sizes))
    for fold in np.unique(folds):
        curves = _fit_sizes(encoded[folds != fold], sizes[folds != fold])
        expected[folds == fold] = curves.evaluate(encoded[folds == fold])
    floor = FLOOR * float(sizes.mean(sizes.values)) or 1.0
    # The row to come counts as one more, whose error may be the largest.
    share = min(COVERAGE * (1 + 1 / sizes.weights.sum()), 1)
    factor = quantile(sizes.values / np.maximum(expected, floor), sizes.weights, share)

    firsts = np.unique(inputs, return_index=True)[1]
    blank_shares = errors.mean(np.isnan(encoded[:, firsts]).T)
    usual = np.flatnonzero(blank_shares < MOST_BLANKS)
    rows, sample = Sampler(errors, 1, seed, 6).draw(BLANKED_ROWS)
    moves = _moves(np.asfortranarray(encoded[rows]), inputs == usual[:, None], predict)
    # The commoner a blank is in training, the more of its cost is in the errors already.
    moves *= np.sqrt(1 - blank_shares[usual, None] / MOST_BLANKS)
    variances = (moves * sample.weights) @ moves.T / sample.weights.sum()
    blanks = Blanks(firsts[usual], ndtri((1 + COVERAGE) / 2) ** 2 * variances.clip(0))
    curves = _widest_when_blank(_fit_sizes(encoded, sizes), encoded, inputs, usual)
    return Spread(curves, floor, factor, blanks)


def _fit_sizes(encoded: Floats, sizes: Labels) -> Additive:
    return fit_additive(encoded, sizes, PENALTY, {})


def _moves(
    encoded: Floats, inputs: NDArray[np.bool_], predict: Callable[[Floats], Floats]
) -> Floats:
    """Shaped (inputs, rows): how each prediction moves when the columns of one input are blank."""
    moves = [predict(np.where(columns, np.nan, encoded)) for columns in inputs]
    return np.reshape(moves, (len(inputs), len(encoded))) - predict(encoded)


def _widest_when_blank(
    fit: Additive, encoded: Floats, inputs: NDArray[np.intp], usual: NDArray[np.intp]
) -> Additive:
    """The curves, so that a blank in a usual input gives no less than any of its values does."""
    curves = list(fit.curves)
    for position in usual:
        places = [place for place, curve in enumerate(curves) if inputs[curve.column] == position]
        if places:
            widest = Curves.of([curves[place] for place in places]).evaluate(encoded).sum(0).max()
            for place in places:
                curves[place] = replace(curves[place], if_missing=float(widest / len(places)))
    return replace(fit, curves=tuple(curves))
