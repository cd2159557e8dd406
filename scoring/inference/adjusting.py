"""A fitted Adjusting ensemble: N families on K subsets, and the network that corrects them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from scoring.inference.adjusting_forms import Additive, Floats, KernelSum, Network
from scoring.inference.adjusting_views import View, Views
from scoring.inference.encoding import TableEncoding
from scoring.inference.evaluator import TreeEvaluator
from scoring.inference.trees import Trees

Form = Trees | Additive | Network | KernelSum

# Rows taken at a time, which keeps the matrices small.
BATCH_ROWS = 12_288


@dataclass(frozen=True, eq=False)
class Member:
    """One family's learners, in the order of the subsets."""

    family: str
    parameters: dict[str, float]
    view: View
    forms: tuple[Form, ...]


@dataclass(frozen=True, eq=False)
class BaseLearners:
    """A learner predicts its subset's monotone part plus its own form, in standard units.

    No form sees a monotone column, so each learner is monotone whatever its family.
    """

    encoding: TableEncoding
    views: Views
    monotone_parts: tuple[Additive, ...]
    members: tuple[Member, ...]

    @property
    def names(self) -> list[str]:
        subsets = range(1, len(self.monotone_parts) + 1)
        return [f"{member.family}_{subset}" for member in self.members for subset in subsets]

    def evaluate(self, encoded: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Predictions shaped (families, subsets, rows), and reasons shaped (1 + inputs, rows).

        The reasons are the baseline and each input's contribution to the sum of the families'
        means, each times its weight. Without weights they are 0.
        """
        subsets, rows = len(self.monotone_parts), len(encoded)
        shares = np.zeros(len(self.members)) if weights is None else weights / subsets
        predictions = np.zeros((len(self.members), subsets, rows))
        reasons = np.zeros((1 + len(self.encoding.inputs), rows))
        places = 1 + self.encoding.groups
        for subset, part in enumerate(self.monotone_parts):
            for curve in part.curves:
                effect = curve(encoded)
                predictions[:, subset] += effect
                reasons[places[curve.column]] += shares.sum() * effect

        for view in dict.fromkeys(member.view for member in self.members):
            matrix = self.views.matrix(view, encoded)
            # Columns that stand for the same inputs are explained as one.
            owners, groups = np.unique(
                places[self.views.sources(view)], axis=0, return_inverse=True
            )
            credits = np.zeros((len(owners), rows if shares.any() else 0))
            trees = self._tree_places(view)
            if trees:
                families, tree_subsets = np.array(trees).T
                evaluator = self._evaluators[view]
                if shares.any():
                    values, baseline, paths = evaluator.explain(matrix, shares[families], groups)
                    reasons[0] += baseline
                    credits += paths.T
                else:
                    values = evaluator.predict(matrix)
                predictions[families, tree_subsets] += values.T
            for family, member in enumerate(self.members):
                for subset, form in enumerate(member.forms):
                    if member.view == view and not isinstance(form, Trees):
                        values, columns = form.evaluate(matrix, explain=shares[family] != 0)
                        predictions[family, subset] += values
                        reasons[0] += shares[family] * form.baseline
                        for group, column in zip(groups, columns.T, strict=False):
                            credits[group] += shares[family] * column
            if shares.any():
                for (first, second), credit in zip(owners, credits / 2, strict=True):
                    reasons[first] += credit
                    reasons[second] += credit
        return predictions, reasons

    def _tree_places(self, view: View) -> list[tuple[int, int]]:
        return [
            (family, subset)
            for family, member in enumerate(self.members)
            for subset, form in enumerate(member.forms)
            if member.view == view and isinstance(form, Trees)
        ]

    @cached_property
    def _evaluators(self) -> dict[View, TreeEvaluator]:
        """The trees of a view share one evaluator, which bins the matrix once."""
        trees: dict[View, list[Trees]] = {}
        for member in self.members:
            trees.setdefault(member.view, []).extend(
                form for form in member.forms if isinstance(form, Trees)
            )
        return {view: TreeEvaluator(models) for view, models in trees.items() if models}


@dataclass(frozen=True, eq=False)
class ResidualNetwork:
    """From each family's mean prediction to that prediction plus its residual.

    If `direct`, `hidden` and `output` hold no negative weight, no output ever falls when an input
    rises.
    """

    # Shaped (outputs, inputs), and the biases (outputs, 1).
    direct: Floats
    hidden: Floats
    hidden_biases: Floats
    output: Floats
    output_biases: Floats

    def corrected(self, means: Floats) -> Floats:
        activity = np.tanh(self.hidden @ means + self.hidden_biases)
        return self.direct @ means + self.output @ activity + self.output_biases


@dataclass(frozen=True, eq=False)
class Spread:
    """Half the width of the conformal interval: `factor` times a row's expected error."""

    expected_error: Trees
    floor: float
    factor: float

    def half_widths(self, encoded: Floats) -> Floats:
        return self.factor * np.maximum(self._evaluator.predict(encoded)[:, 0], self.floor)

    @cached_property
    def _evaluator(self) -> TreeEvaluator:
        return TreeEvaluator([self.expected_error])


@dataclass(frozen=True)
class Estimates:
    """In the label's units. A prediction is the mean of its row of `base + residuals`."""

    predictions: Floats
    half_widths: Floats
    # Shaped (rows, learners).
    base: Floats
    residuals: Floats
    # Shaped (rows, 1 + inputs): the baseline, then each input's contribution to the learners'
    # weighted sum. The network's hidden layer adds the rest of the prediction.
    reasons: Floats


@dataclass(frozen=True, eq=False)
class Ensemble:
    learners: BaseLearners
    network: ResidualNetwork
    spread: Spread
    label_mean: float
    label_scale: float

    @property
    def families(self) -> list[str]:
        return [member.family for member in self.learners.members]

    @property
    def weights(self) -> Floats:
        """Each family's weight on the network's direct path."""
        return self.network.direct.mean(axis=0)

    def estimate(self, table: pa.Table, explain: bool = False) -> Estimates:
        """Everything about each row. Without `explain` the reasons have no columns."""
        rows, scale = table.num_rows, self.label_scale
        predictions, half_widths = np.empty((2, rows))
        base, residuals = np.empty((2, rows, len(self.learners.names)))
        reasons = np.empty((rows, 1 + len(self.learners.encoding.inputs) if explain else 0))
        for start in range(0, rows, BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            encoded = self.learners.encoding.transform(table[batch])
            values, credits = self.learners.evaluate(encoded, self.weights if explain else None)
            means = values.mean(axis=1)
            corrected = self.network.corrected(means)
            predictions[batch] = self.label_mean + scale * corrected.mean(axis=0)
            half_widths[batch] = scale * self.spread.half_widths(encoded)
            base[batch] = (self.label_mean + scale * values.reshape(-1, len(encoded))).T
            residuals[batch] = (scale * (corrected - means)).repeat(values.shape[1], axis=0).T
            if explain:
                credits[0] += self.label_mean / scale + self.network.output_biases.mean()
                reasons[batch] = scale * credits.T
        return Estimates(predictions, half_widths, base, residuals, reasons)
