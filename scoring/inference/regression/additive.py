"""A sum of curves: the stored form of splines, and of the monotone part of every learner."""

from functools import cached_property

import numpy as np

from scoring.inference.arrays import NO_CREDITS, Floats, by_column
from scoring.inference.compiled import kernel
from scoring.inference.curve import BLOCK_ROWS, Curve, Curves, interpolate
from scoring.inference.stored import stored, tag


@stored("interaction")
class Interaction:
    """One column's effect times a gate, from 0 to 1, on another. The first gets all the credit."""

    effect: Curve = tag(1)
    gate: Curve = tag(2)


@stored("additive")
class Additive:
    """The baseline plus each curve and interaction, whose value is its column's contribution."""

    baseline: float = tag(1)
    curves: tuple[Curve, ...] = tag(2)
    interactions: tuple[Interaction, ...] = tag(3, default=(), if_absent=())

    def evaluate(self, matrix: Floats, credits: Floats = NO_CREDITS, share: float = 1) -> Floats:
        predictions = np.full(len(matrix), self.baseline, np.float64)
        _add_curves(
            self._curves, self._gates, by_column(matrix), predictions, credits, float(share)
        )
        return predictions

    @cached_property
    def _curves(self) -> Curves:
        return Curves.of([*(each.effect for each in self.interactions), *self.curves])

    @cached_property
    def _gates(self) -> Curves:
        """One for each of the first curves."""
        return Curves.of([each.gate for each in self.interactions])


@kernel
def _add_curves(
    curves: Curves,
    gates: Curves,
    columns: Floats,
    predictions: Floats,
    credits: Floats,
    share: float,
) -> None:
    effects, openings = np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS)
    for start in range(0, len(predictions), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        sums = predictions[rows]
        for curve, column in enumerate(curves.columns):
            interpolate(curves, curve, columns[column][rows], effects)
            if curve < len(gates.columns):
                interpolate(gates, curve, columns[gates.columns[curve]][rows], openings)
                for row in range(len(sums)):
                    effects[row] *= openings[row]
            for row in range(len(sums)):
                sums[row] += effects[row]
            if len(credits):
                credited = credits[column][rows]
                for row in range(len(credited)):
                    credited[row] += effects[row] * share
