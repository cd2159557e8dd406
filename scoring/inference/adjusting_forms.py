"""The stored forms of the regression learners that are not trees.

Each has `evaluate(matrix, explain)`, which gives its predictions and, if asked, each column's
contribution. A row's contributions add up to its prediction less `baseline`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

# Rows go through BLAS in padded blocks that every tile width divides. All rows then meet the same
# instructions, so a row's result does not depend on the rows around it.
BLOCK_ROWS = 384


@dataclass(frozen=True, eq=False)
class Curve:
    """A function of one column: straight between its knots, and level beyond them."""

    column: int
    knots: Floats
    values: Floats
    if_missing: float

    def __call__(self, matrix: Floats) -> Floats:
        inputs = matrix[:, self.column]
        return np.where(
            np.isnan(inputs), self.if_missing, np.interp(inputs, self.knots, self.values)
        )


@dataclass(frozen=True, eq=False)
class Additive:
    """A sum of curves, which is its own explanation."""

    baseline: float
    curves: tuple[Curve, ...]

    def evaluate(self, matrix: Floats, explain: bool = False) -> tuple[Floats, Floats]:
        predictions = np.full(len(matrix), self.baseline)
        contributions = np.zeros((matrix.shape[1] if explain else 0, len(matrix)))
        for curve in self.curves:
            effect = curve(matrix)
            predictions += effect
            if explain:
                contributions[curve.column] = effect
        return predictions, contributions.T


@dataclass(frozen=True, eq=False)
class Network:
    """ReLU layers and one linear output, explained by DeepLIFT's rescale rule from a row of 0."""

    # Shaped (outputs, inputs) and (outputs, 1).
    weights: tuple[Singles, ...]
    biases: tuple[Singles, ...]

    @property
    def baseline(self) -> float:
        return float(self._reference[-1].item())

    def evaluate(self, matrix: Floats, explain: bool = False) -> tuple[Floats, Floats]:
        return _in_blocks(self._evaluate_block, matrix, explain)

    @cached_property
    def _reference(self) -> list[Singles]:
        return self._sums(np.zeros((self.weights[0].shape[1], 1), np.float32))

    def _sums(self, block: Singles) -> list[Singles]:
        sums: list[Singles] = []
        for weights, biases in zip(self.weights, self.biases, strict=True):
            sums.append(weights @ (np.maximum(sums[-1], 0) if sums else block))
            sums[-1] += biases
        return sums

    def _evaluate_block(self, block: Singles, explain: bool) -> tuple[Singles, Singles]:
        sums = self._sums(block)
        if not explain:
            return sums[-1][0], block[:0]
        slopes = self.weights[-1].T
        for layer in reversed(range(len(sums) - 1)):
            now, then = sums[layer], self._reference[layer]
            # The slope of ReLU's chord between the two: the share of their sizes that is positive.
            chord = np.maximum(now, 0)
            chord += np.maximum(then, 0)
            np.abs(now, out=now)
            now += np.abs(then) + np.finfo(np.float32).tiny
            chord /= now
            chord *= slopes
            slopes = self.weights[layer].T @ chord
        return sums[-1][0], slopes * block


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

    def evaluate(self, matrix: Floats, explain: bool = False) -> tuple[Floats, Floats]:
        sums, contributions = _in_blocks(self._evaluate_block, matrix, explain)
        return self.bias + sums, contributions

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
            return sums, block[:0]
        # The chord's slope in the squared distance, which is a sum over the columns.
        distances += self._reference
        nearness /= distances
        weights = -self.weights / (1 + self._reference[:, 0])
        return sums, rows * (rows * (weights @ nearness) - 2 * self.centres.T * weights @ nearness)


def _in_blocks(
    evaluate: Callable[[Singles, bool], tuple[Singles, Singles]], matrix: Floats, explain: bool
) -> tuple[Floats, Floats]:
    predictions = np.empty(len(matrix))
    contributions = np.empty((matrix.shape[1] if explain else 0, len(matrix)))
    block = np.zeros((matrix.shape[1], BLOCK_ROWS), np.float32)
    for start in range(0, len(matrix), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        count = len(predictions[rows])
        block[:, :count] = matrix[rows].T
        values, shares = evaluate(block, explain)
        predictions[rows], contributions[:, rows] = values[:count], shares[:, :count]
    return predictions, contributions.T
