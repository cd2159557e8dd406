"""The stored forms of the regression learners that are not trees.

Each has `evaluate(matrix, credits, share)`, which returns its predictions. `credits`, if given, is
shaped (columns, rows) and gains `share` times each column's contribution. A row's contributions
add up to its prediction less `baseline`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

# Rows go through BLAS in padded blocks that every tile width divides. All rows then meet the same
# instructions, so a row's result does not depend on the rows around it.
BLOCK_ROWS = 384
_ZERO, _TINY = np.float32(0), np.float32(1e-30)


@dataclass(frozen=True, eq=False)
class Curve:
    """A function of one column: straight between its knots, and level beyond them."""

    column: int
    knots: Floats
    values: Floats
    if_missing: float

    def __call__(self, matrix: Floats) -> Floats:
        inputs = np.ascontiguousarray(matrix[:, self.column])
        return _sum_ramps(inputs, self.knots, self.values, self.if_missing)


@njit(cache=True, nogil=True)
def _sum_ramps(inputs: Floats, knots: Floats, values: Floats, if_missing: float) -> Floats:
    """Several times as fast as `np.interp`, and rounding cannot spoil a monotone curve."""
    sums = np.empty(len(inputs))
    for start in range(0, len(inputs), BLOCK_ROWS):
        block, totals = inputs[start : start + BLOCK_ROWS], sums[start : start + BLOCK_ROWS]
        for row in range(len(block)):
            totals[row] = values[0]
        for knot in range(len(knots) - 1):
            low, high = knots[knot], knots[knot + 1]
            slope = (values[knot + 1] - values[knot]) / max(high - low, 1e-200)
            for row in range(len(block)):
                totals[row] += slope * (min(max(block[row], low), high) - low)
        for row in range(len(block)):
            totals[row] = if_missing if np.isnan(block[row]) else totals[row]
    return sums


@dataclass(frozen=True, eq=False)
class Additive:
    """A sum of curves, which is its own explanation."""

    baseline: float
    curves: tuple[Curve, ...]

    def evaluate(self, matrix: Floats, credits: Floats | None = None, share: float = 1) -> Floats:
        predictions = np.full(len(matrix), self.baseline)
        for curve in self.curves:
            effect = curve(matrix)
            predictions += effect
            if credits is not None:
                effect *= share
                credits[curve.column] += effect
        return predictions


@dataclass(frozen=True, eq=False)
class Network:
    """ReLU layers and one linear output, explained by DeepLIFT's rescale rule from a row of 0."""

    # Shaped (outputs, inputs) and (outputs,).
    weights: tuple[Singles, ...]
    biases: tuple[Singles, ...]

    @property
    def baseline(self) -> float:
        return float((self._reference[-1] + self.biases[-1]).item())

    def evaluate(self, matrix: Floats, credits: Floats | None = None, share: float = 1) -> Floats:
        return _in_blocks(self._evaluate_block, matrix, credits, share)

    @cached_property
    def _reference(self) -> list[Singles]:
        return self._sums(np.zeros((self.weights[0].shape[1], 1), np.float32))

    def _sums(self, block: Singles) -> list[Singles]:
        """What each layer's units receive, before their biases."""
        sums = [self.weights[0] @ block]
        for weights, biases in zip(self.weights[1:], self.biases, strict=False):
            sums.append(weights @ _relu(sums[-1], biases))
        return sums

    def _evaluate_block(self, block: Singles, explain: bool) -> tuple[Singles, Singles]:
        sums = self._sums(block)
        predictions = sums[-1][0] + self.biases[-1]
        if not explain:
            return predictions, block
        slopes = self.weights[-1].T.repeat(BLOCK_ROWS, axis=1)
        for layer in reversed(range(len(sums) - 1)):
            _scale_by_chords(slopes, sums[layer], self._reference[layer], self.biases[layer])
            slopes = self.weights[layer].T @ slopes
        slopes *= block
        return predictions, slopes


@njit(cache=True, nogil=True)
def _relu(sums: Singles, biases: Singles) -> Singles:
    activity = np.empty_like(sums)
    for unit in range(len(sums)):
        bias = biases[unit]
        for row in range(sums.shape[1]):
            activity[unit, row] = max(sums[unit, row] + bias, _ZERO)
    return activity


@njit(cache=True, nogil=True, error_model="numpy")
def _scale_by_chords(slopes: Singles, sums: Singles, reference: Singles, biases: Singles) -> None:
    """The slope of ReLU's chord between two points is the positive share of their sizes."""
    for unit in range(len(sums)):
        bias = biases[unit]
        then = reference[unit, 0] + bias
        for row in range(sums.shape[1]):
            now = sums[unit, row] + bias
            positive = max(now, _ZERO) + max(then, _ZERO)
            slopes[unit, row] *= positive / (abs(now) + abs(then) + _TINY)


@dataclass(frozen=True, eq=False)
class KernelSum:
    """A weighted sum of 1 / (1 + distance) to some centres, explained like `Network`."""

    bias: float
    # Shaped (columns, 1), (centres, columns) and (centres,). The centres are scaled already.
    scales: Singles
    centres: Singles
    weights: Singles
    # Added to each squared distance. The larger, the smoother the function.
    softness: float

    @property
    def baseline(self) -> float:
        return self.bias + float(self.weights @ (1 / (1 + self._reference[:, 0])))

    def evaluate(self, matrix: Floats, credits: Floats | None = None, share: float = 1) -> Floats:
        return self.bias + _in_blocks(self._evaluate_block, matrix, credits, share)

    @cached_property
    def _reference(self) -> Singles:
        return np.sqrt((self.centres**2).sum(axis=1, keepdims=True) + self.softness)

    @cached_property
    def _expanded_centres(self) -> Singles:
        """Times a column of (row, its square, 1), this gives the row's squared distances."""
        return np.hstack([-2 * self.centres, np.ones_like(self._reference), self._reference**2])

    def _evaluate_block(self, block: Singles, explain: bool) -> tuple[Singles, Singles]:
        rows = block * self.scales
        distances = self._expanded_centres @ np.vstack(
            [rows, (rows**2).sum(axis=0), np.ones_like(rows[0])]
        )
        np.sqrt(distances, out=distances)
        nearness = distances + 1
        np.reciprocal(nearness, out=nearness)
        sums = self.weights @ nearness
        if not explain:
            return sums, block
        # The chord's slope in the squared distance, which is a sum over the columns.
        distances += self._reference
        nearness /= distances
        weights = -self.weights / (1 + self._reference[:, 0])
        return sums, rows * (rows * (weights @ nearness) - 2 * self.centres.T * weights @ nearness)


def _in_blocks(
    evaluate: Callable[[Singles, bool], tuple[Singles, Singles]],
    matrix: Floats,
    credits: Floats | None,
    share: float,
) -> Floats:
    predictions = np.empty(len(matrix))
    block = np.zeros((matrix.shape[1], BLOCK_ROWS), np.float32)
    for start in range(0, len(matrix), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        count = len(predictions[rows])
        block[:, :count] = matrix[rows].T
        values, contributions = evaluate(block, credits is not None)
        predictions[rows] = values[:count]
        if credits is not None:
            credits[:, rows] += np.float32(share) * contributions[:, :count]
    return predictions
