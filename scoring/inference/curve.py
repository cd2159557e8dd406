"""Piecewise-linear functions of one column. Splines and both subjects' scalers are such curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.inference.arrays import Floats, by_column
from scoring.inference.compiled import kernel
from scoring.inference.stored import stored, tag

# Rows taken at a time, so that they stay in the CPU's fastest cache.
BLOCK_ROWS = 1_024


@stored("curve")
class Curve:
    """Straight between its knots, and level before the first and after the last."""

    column: int = tag(1)
    # For each knot, in rising order: its place, the curve's value there, and the slope after it.
    knots: Floats = tag(2)
    values: Floats = tag(3)
    slopes: Floats = tag(4)
    if_missing: float = tag(5)

    @classmethod
    def through(cls, column: int, knots: Floats, values: Floats, if_missing: float) -> "Curve":
        """The curve that joins these points."""
        widths = np.diff(knots)
        slopes = np.diff(values) / np.maximum(widths, 1e-200)
        # Each segment starts exactly where the one before it ends after rounding. Otherwise a
        # rising curve could dip by one bit at a knot.
        reached = np.cumsum([values[0], *slopes * widths])
        return cls(column, knots, reached, np.append(slopes, 0.0), if_missing)

    def times(self, factor: float) -> "Curve":
        values, if_missing = factor * self.values, float(factor * self.if_missing)
        return Curve.through(self.column, self.knots, values, if_missing)


class Curves(NamedTuple):
    """Curves laid end to end, so that one call of a kernel evaluates them all."""

    columns: NDArray[np.int64]
    if_missing: Floats
    # Each curve's first knot, and then the number of knots.
    starts: NDArray[np.int64]
    knots: Floats
    values: Floats
    slopes: Floats

    @classmethod
    def of(cls, curves: Sequence[Curve]) -> "Curves":
        return cls(
            np.array([curve.column for curve in curves], np.int64),
            np.array([curve.if_missing for curve in curves], np.float64),
            np.cumsum([0, *(len(curve.knots) for curve in curves)]),
            np.concatenate([[], *(curve.knots for curve in curves)]),
            np.concatenate([[], *(curve.values for curve in curves)]),
            np.concatenate([[], *(curve.slopes for curve in curves)]),
        )

    def evaluate(self, matrix: Floats, out: Floats | None = None) -> Floats:
        """Each curve's value for each row, shaped (curves, rows)."""
        out = np.empty((len(self.columns), len(matrix))) if out is None else out
        _evaluate(self, by_column(matrix), out)
        return out


@kernel
def _evaluate(curves: Curves, columns: Floats, out: Floats) -> None:
    for curve, column in enumerate(curves.columns):
        for start in range(0, columns.shape[1], BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            interpolate(curves, curve, columns[column][rows], out[curve][rows])


@kernel
def interpolate(curves: Curves, curve: int, inputs: Floats, outputs: Floats) -> None:
    """One pass for each segment. The passes use vectors, so they beat `np.interp`'s search."""
    first, last = curves.starts[curve], curves.starts[curve + 1] - 1
    low, value, slope = curves.knots[first], curves.values[first], curves.slopes[first]
    high, last_value, if_missing = curves.knots[last], curves.values[last], curves.if_missing[curve]
    for row in range(len(inputs)):
        place = inputs[row]
        result = last_value if place >= high else value + slope * (max(place, low) - low)
        outputs[row] = if_missing if np.isnan(place) else result
    for knot in range(first + 1, last):
        low, value, slope = curves.knots[knot], curves.values[knot], curves.slopes[knot]
        for row in range(len(inputs)):
            place, before = inputs[row], outputs[row]
            result = value + slope * (place - low)
            outputs[row] = result if (place >= low) & (place < high) else before
