"""The width of a prediction's interval."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.inference.arrays import Floats, by_column
from scoring.inference.compiled import kernel
from scoring.inference.evaluator import TreeEvaluator
from scoring.inference.evaluator.trees import Trees
from scoring.inference.regression.additive import Additive
from scoring.inference.stored import stored, tag


@stored("blanks")
class Blanks:
    """What missing inputs add to the square of an interval's half-width."""

    # One column of the encoded matrix for each input.
    columns: NDArray[np.int64] = tag(1)
    # Shaped (inputs, inputs), and never negative. A row gets the sum over its pairs of blanks.
    squares: Floats = tag(2)


@stored("spread")
class Spread:
    """Half the width of the conformal interval: `factor` times a row's expected error."""

    # Trees in the models of format 1.
    expected_error: Additive | Trees = tag(1)
    # The least that an expected error counts as.
    floor: float = tag(2)
    factor: float = tag(3)
    blanks: Blanks | None = tag(4, if_absent=None)

    def half_widths(self, encoded: Floats) -> Floats:
        if isinstance(self.expected_error, Trees):
            expected = self._evaluator.predict(encoded)[:, 0]
        else:
            expected = self.expected_error.evaluate(encoded)
        half_widths = self.factor * np.maximum(expected, self.floor)
        if self.blanks:
            _widen(half_widths, by_column(encoded), self.blanks.columns, self.blanks.squares)
        return half_widths

    @cached_property
    def _evaluator(self) -> TreeEvaluator:
        assert isinstance(self.expected_error, Trees)
        return TreeEvaluator([self.expected_error])


@kernel
def _widen(
    half_widths: Floats, values: Floats, columns: NDArray[np.int64], squares: Floats
) -> None:
    blanks = np.empty(len(columns), np.int64)
    for row in range(len(half_widths)):
        count, square = 0, half_widths[row] ** 2
        for place, column in enumerate(columns):
            blanks[count] = place
            count += np.isnan(values[column, row])
        for first in blanks[:count]:
            for second in blanks[:count]:
                square += squares[first, second]
        half_widths[row] = np.sqrt(square)
