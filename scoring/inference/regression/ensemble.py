"""A fitted TenrepNN: base learners, the network that corrects them, and the intervals."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa

from scoring.inference.arrays import Floats, Mask
from scoring.inference.regression.learners import BaseLearners
from scoring.inference.regression.residual_network import ResidualNetwork
from scoring.inference.regression.spread import Spread
from scoring.inference.stored import stored, tag


@dataclass(frozen=True)
class Estimates:
    """In the label's units. A prediction is the mean of its row of `base + residuals`."""

    predictions: Floats
    half_widths: Floats
    # Shaped (rows, learners), and (rows, families): a family's learners share their residual.
    base: Floats
    family_residuals: Floats
    # Shaped (rows, 1 + inputs): the baseline, then each input's contribution. They add up to the
    # network's linear approximation, which is close to the prediction but not equal to it.
    reasons: Floats

    @property
    def residuals(self) -> Floats:
        subsets = self.base.shape[1] // self.family_residuals.shape[1]
        return self.family_residuals.repeat(subsets, axis=1)

    def of(self, rows: Mask) -> "Estimates":
        return Estimates(*(values[rows] for values in vars(self).values()))


@stored("ensemble")
class Ensemble:
    learners: BaseLearners = tag(1)
    network: ResidualNetwork = tag(2)
    spread: Spread = tag(3)
    # A label is this mean, plus this scale times its value in the learners' standard units.
    label_mean: float = tag(4)
    label_scale: float = tag(5)
    # The network's linear approximation, in the families' means. It is what the reasons explain.
    weights: Floats = tag(6)
    intercept: float = tag(7)

    @property
    def families(self) -> list[str]:
        return [member.family for member in self.learners.members]

    def largest_effect(self, name: str) -> float:
        """A bound on how far this monotone input can move any prediction, in the label's units."""
        encoding = self.learners.encoding
        column = np.searchsorted(encoding.groups, encoding.inputs.index(name))
        parts, curves = self.learners.monotone_parts, []
        for part in parts:
            curves += [curve for curve in part.curves if curve.column == column]
            curves += [
                each.effect
                for each in part.interactions
                if column in (each.effect.column, each.gate.column)
            ]
        mean_range = float(np.sum([np.ptp(curve.values) for curve in curves])) / len(parts)
        return self.label_scale * self.network.steepest_slope * mean_range

    def estimate(self, table: pa.Table, explain: bool = False) -> Estimates:
        """Everything about each row. Without `explain` the reasons have no columns."""
        rows, scale, encoding = table.num_rows, self.label_scale, self.learners.encoding
        predictions, half_widths = np.empty((2, rows))
        base = np.empty((len(self.learners.names), rows))
        residuals = np.empty((len(self.families), rows))
        reasons = np.empty((1 + len(encoding.inputs) if explain else 0, rows))
        for batch, encoded in encoding.batches(table):
            credits = np.zeros((len(reasons), len(encoded)))
            values = self.learners.evaluate(
                encoded, credits if explain else None, scale * self.weights
            )
            means = _mean(values.swapaxes(0, 1))
            corrected = self.network.corrected(means)
            predictions[batch] = self.label_mean + scale * _mean(corrected)
            half_widths[batch] = scale * self.spread.half_widths(encoded)
            base[:, batch] = self.label_mean + scale * values.reshape(-1, len(encoded))
            residuals[:, batch] = scale * (corrected - means)
            reasons[:, batch] = credits
        reasons[:1] += self.label_mean + scale * self.intercept
        return Estimates(predictions, half_widths, base.T, residuals.T, reasons.T)


def _mean(layers: Floats) -> Floats:
    """Over the first axis. `np.mean` would add up a batch of one row in another order."""
    return reduce(np.add, layers) / len(layers)
