"""The stored form of the family `network`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.inference.arrays import NO_CREDITS, Floats, Singles, by_column
from scoring.inference.compiled import kernel
from scoring.inference.curve import Curve, Curves
from scoring.inference.regression.blocks import (
    BLOCK_ROWS,
    ZERO,
    credit_block,
    new_block,
    product,
    read_block,
)
from scoring.inference.stored import stored, tag

# Keeps 0 / 0 out of a chord's slope.
_TINY = np.float32(1e-30)


class _Layers(NamedTuple):
    """A network in the form that its kernels take. Units are numbered through all the layers."""

    weights: tuple[Singles, ...]
    transposed: tuple[Singles, ...]
    # The first unit of each layer, and then the number of units.
    starts: NDArray[np.int64]
    biases: Singles


@stored("network")
class Network:
    """ReLU layers and one linear output, explained by DeepLIFT's rescale rule from a row of 0."""

    # For each layer, shaped (outputs, inputs) and (outputs,).
    weights: tuple[Singles, ...] = tag(1)
    biases: tuple[Singles, ...] = tag(2)
    # The first layer takes these curves in place of their columns. Each is 0 at 0.
    embeddings: tuple[Curve, ...] = tag(3, if_absent=())

    @property
    def baseline(self) -> float:
        return float(self._reference[-1])

    def evaluate(self, matrix: Floats, credits: Floats = NO_CREDITS, share: float = 1) -> Floats:
        columns = by_column(matrix)
        if self.embeddings:
            columns = columns.copy()
            columns[self._embeddings.columns] = self._embeddings.evaluate(matrix)
        return _evaluate(self._layers, self._reference, columns, credits, float(share))

    @cached_property
    def _embeddings(self) -> Curves:
        return Curves.of(self.embeddings)

    @cached_property
    def _layers(self) -> _Layers:
        return _Layers(
            tuple(np.array(layer, np.float32, order="C") for layer in self.weights),
            tuple(np.array(layer.T, np.float32, order="C") for layer in self.weights),
            np.cumsum([0, *map(len, self.biases)]),
            np.concatenate(self.biases, dtype=np.float32),
        )

    @cached_property
    def _reference(self) -> Singles:
        """Each unit's sum for a row of zeros."""
        units = len(self._layers.biases)
        sums, activity = np.empty((2, units, BLOCK_ROWS), np.float32)
        zeros = np.zeros((self.weights[0].shape[1], BLOCK_ROWS), np.float32)
        _forward(self._layers, zeros, sums, activity)
        return sums[:, 0].copy()


@kernel
def _evaluate(
    layers: _Layers, reference: Singles, columns: Floats, credits: Floats, share: float
) -> Floats:
    predictions, units = np.empty(columns.shape[1]), len(layers.biases)
    block, contributions = new_block(len(columns)), new_block(len(columns))
    sums, scratch = new_block(units), new_block(units)
    for start in range(0, len(predictions), BLOCK_ROWS):
        rows = read_block(columns, start, block)
        _forward(layers, block, sums, scratch)
        for row in range(rows):
            predictions[start + row] = sums[units - 1, row]
        if len(credits):
            _backward(layers, reference, sums, scratch, contributions)
            for column in range(len(block)):
                for row in range(block.shape[1]):
                    contributions[column, row] *= block[column, row]
            credit_block(contributions, share, credits, start, rows)
    return predictions


@kernel
def _forward(layers: _Layers, block: Singles, sums: Singles, activity: Singles) -> None:
    """Fill in each unit's sum, with its bias, and that sum after ReLU."""
    for layer, weights in enumerate(layers.weights):
        first = layers.starts[layer]
        product(weights, activity[layers.starts[layer - 1] :] if layer else block, sums[first:])
        for unit in range(np.uint64(first), np.uint64(layers.starts[layer + 1])):
            bias = layers.biases[unit]
            for row in range(sums.shape[1]):
                sums[unit, row] += bias
                activity[unit, row] = max(sums[unit, row], ZERO)


@kernel
def _backward(
    layers: _Layers, reference: Singles, sums: Singles, slopes: Singles, input_slopes: Singles
) -> None:
    """Back-propagate, with each ReLU's slope taken along the chord from its reference sum."""
    slopes[-1] = 1
    for layer in range(len(layers.weights) - 1, 0, -1):
        first, end = layers.starts[layer - 1], layers.starts[layer]
        product(layers.transposed[layer], slopes[end:], slopes[first:])
        for unit in range(np.uint64(first), np.uint64(end)):
            then = reference[unit]
            for row in range(sums.shape[1]):
                # The chord's slope is the share of the two sums' sizes that is positive.
                now = sums[unit, row]
                positive = max(now, ZERO) + max(then, ZERO)
                slopes[unit, row] *= positive / (abs(now) + abs(then) + _TINY)
    product(layers.transposed[0], slopes, input_slopes)
