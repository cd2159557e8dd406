"""The second layer of the ensemble, which corrects each family's prediction."""

import numpy as np

from scoring.inference.arrays import Floats
from scoring.inference.compiled import kernel
from scoring.inference.stored import stored, tag


@stored("residual-network")
class ResidualNetwork:
    """From each family's mean prediction to that prediction plus its residual.

    If `direct`, `hidden` and `output` hold no negative weight, no output ever falls when an input
    rises.
    """

    # Shaped (outputs, inputs), and the biases (outputs, 1).
    direct: Floats = tag(1)
    hidden: Floats = tag(2)
    hidden_biases: Floats = tag(3)
    output: Floats = tag(4)
    output_biases: Floats = tag(5)

    def corrected(self, means: Floats) -> Floats:
        """Takes and gives arrays shaped (families, rows)."""
        means = np.ascontiguousarray(means)
        activity = np.tanh(_product(self.hidden, means) + self.hidden_biases)
        return _product(self.direct, means) + _product(self.output, activity) + self.output_biases

    @property
    def steepest_slope(self) -> float:
        """A bound on how fast the mean output rises when all the inputs rise together."""
        return float((self.direct + self.output @ self.hidden).sum(axis=1).mean())

    def linear_form(self, means: Floats) -> tuple[Floats, float]:
        """A linear approximation of the mean output over these rows: slopes, and an intercept."""
        steepness = 1 - np.tanh(self.hidden @ means + self.hidden_biases) ** 2
        slopes = (self.direct + self.output * steepness.mean(axis=1) @ self.hidden).mean(axis=0)
        return slopes, float(self.corrected(means).mean() - slopes @ means.mean(axis=1))


@kernel
def _product(weights: Floats, columns: Floats) -> Floats:
    """`weights @ columns`, added up in an order that does not depend on the number of rows."""
    sums = np.zeros((len(weights), columns.shape[1]))
    for unit in range(len(weights)):
        for place, weight in enumerate(weights[unit]):
            for row in range(columns.shape[1]):
                sums[unit, row] += weight * columns[place, row]
    return sums
