"""The steps of TenrepNN's training, which its paper calls the Adjusting paradigm.

Rank the candidate families, tune the chosen ones, fit each on every subset, and then fit a network
that predicts their residuals.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.inference.regression.additive import Additive
from scoring.inference.regression.ensemble import Ensemble
from scoring.inference.regression.learners import BaseLearners, Member
from scoring.inference.regression.views import Views
from scoring.inference.tables.encoding import BATCH_ROWS, TableEncoding
from scoring.learn.regression import budget
from scoring.learn.regression.categories import fit_effects, plan_encoding
from scoring.learn.regression.conformal import fit_spread
from scoring.learn.regression.family import Family, Parameters
from scoring.learn.regression.labels import Labels, Sampler
from scoring.learn.regression.monotone import fit_monotone_part
from scoring.learn.regression.residual_network import fit_residual_network
from scoring.learn.regression.search import Standing, rank_families, tune
from scoring.learn.regression.subsets import (
    Cut,
    Subsets,
    without_columns,
)
from scoring.learn.regression.views import fit_views
from scoring.learn.weights import deviation
from scoring.progress import Progress, within


@dataclass(frozen=True)
class Settings:
    subset_kind: str
    subset_count: int
    # By input: 1 if the prediction must never fall when it rises, and -1 for the opposite.
    monotone: Mapping[str, int]
    monotone_network: bool
    steadiness: float
    seconds: float
    seed: int
    n_jobs: int | None


class Adjusting:
    """One table of labelled rows, and the steps that make an ensemble of it.

    With `earlier`, the rows are encoded and assigned to the subsets as they were for that ensemble,
    so that its learners can be kept.
    """

    def __init__(
        self,
        table: pa.Table,
        labels: Labels,
        settings: Settings,
        earlier: tuple[Ensemble, Cut] | None = None,
    ) -> None:
        self._table, self._settings = table, settings
        self._earlier = earlier[0] if earlier else None
        self._sampler = Sampler(labels, 2 * settings.subset_count, settings.seed, 0)
        self._subsets: dict[int, Subsets] = {}
        if earlier:
            ensemble, self.cut = earlier
            self._encoding = ensemble.learners.encoding
            self._mean, self._scale = ensemble.label_mean, ensemble.label_scale
            if not self.cut.suits(labels.keys):
                raise ScoringError("Too few labels are left to refit single learners. Train anew.")
        else:
            smallest_sample = labels.keys[self._sampler.rows(budget.LEAST_ROWS)]
            self.cut = Cut.draw(
                smallest_sample, settings.subset_kind, settings.subset_count, settings.seed
            )
            self._encoding = plan_encoding(table)
            self._mean = float(labels.mean(labels.values))
            self._scale = deviation(labels.values, labels.weights) or 1.0
        self._directions = _column_directions(self._encoding, settings.monotone)
        with_effects, self._effects = fit_effects(
            self._encoding,
            table,
            self._standard(labels),
            replace(self.cut, kind="folds").outside(labels.keys),
            self._sampler.rows(budget.MAX_SEARCH_ROWS),
        )
        if not earlier:
            self._encoding = with_effects

    def rank(self, candidates: Sequence[Family], progress: Progress) -> list[Standing]:
        subsets = self._search_subsets(candidates)
        standings = rank_families(subsets, candidates, self._charges(candidates), progress)
        return [replace(standing, rmse=standing.rmse * self._scale) for standing in standings]

    def tune(self, family: Family, candidates: Sequence[Family], progress: Progress) -> Parameters:
        return tune(self._search_subsets(candidates), family, progress)

    def training_rows(self, families: Sequence[Family]) -> NDArray[np.intp]:
        """All the rows, or the sample that the budget pays for."""
        limit = budget.training_rows(
            self._settings.seconds, families, self._views, self.cut.subsets
        )
        return self._sampler.rows(limit)

    def fit(
        self,
        plan: Sequence[tuple[Family, Parameters]],
        progress: Progress,
        only: Collection[str] | None = None,
    ) -> Ensemble:
        """Fit the learners, or `only` those named, and then the network and the intervals."""
        families = [family for family, _ in plan]
        subsets = self._sample(len(self.training_rows(families)))
        members = []
        for place, (family, parameters) in enumerate(plan):
            forms = dict(
                enumerate(self._earlier.learners.members[place].forms if self._earlier else ())
            )
            wanted = [
                subset
                for subset in range(self.cut.subsets)
                if only is None or f"{family.name}_{subset + 1}" in only
            ]
            step = within(progress, 0.9 * place / len(plan), 0.9 * (place + 1) / len(plan))
            trials = subsets.fit([(family, parameters, subset) for subset in wanted], step)
            forms |= {subset: trial.store() for subset, trial in zip(wanted, trials, strict=True)}
            members.append(Member(family.name, parameters, family.view, tuple(forms.values())))
        learners = BaseLearners(self._encoding, self._views, subsets.monotone_parts, tuple(members))

        rows, predictions = out_of_fold(learners, subsets.encoded, subsets.outside)
        labels, seed = subsets.labels[rows], self._settings.seed
        progress(0.93)
        monotone, charges = self._settings.monotone_network, self._charges(families)
        network = fit_residual_network(predictions, labels, monotone, seed, charges)
        progress(0.97)
        errors = labels.less(network.corrected(predictions).mean(axis=0))

        def predict(encoded: Floats) -> Floats:
            return network.corrected(learners.evaluate(encoded).mean(axis=1)).mean(axis=0)

        spread = fit_spread(subsets.encoded[rows], self._encoding.groups, errors, predict, seed)
        progress(1)
        weights, intercept = network.linear_form(predictions)
        return Ensemble(learners, network, spread, self._mean, self._scale, weights, intercept)

    @cached_property
    def _views(self) -> Views:
        if self._earlier:
            return self._earlier.learners.views
        encoded, labels = self._draw(budget.MAX_SEARCH_ROWS)
        return fit_views(self._encoding, without_columns(encoded, self._directions), labels)

    def _charges(self, families: Sequence[Family]) -> Floats:
        return np.array([self._settings.steadiness * each.unsteadiness**2 for each in families])

    def _search_subsets(self, candidates: Sequence[Family]) -> Subsets:
        seconds = self._settings.seconds
        limit = budget.search_rows(seconds, candidates, self._views, self.cut.subsets)
        return self._sample(len(self._sampler.rows(limit)))

    def _draw(self, size: int) -> tuple[Floats, Labels]:
        """A sample's encoded rows, with out-of-fold effects, and its labels in standard units."""
        rows, labels = self._sampler.draw(size)
        encoded = self._encoding.transform(self._table.take(rows))
        encoded[:, self._encoding.effect_columns] = self._effects[rows]
        return encoded, self._standard(labels)

    def _standard(self, labels: Labels) -> Labels:
        return replace(labels, values=(labels.values - self._mean) / self._scale)

    def _sample(self, size: int) -> Subsets:
        """The subsets of a sample of `size` rows.

        The last sample is kept. If the search used as many rows as training does, the learners that
        it fitted are then not fitted again.
        """
        if size not in self._subsets:
            (encoded, labels), settings = self._draw(size), self._settings
            outside = self.cut.outside(labels.keys)
            parts: tuple[Additive, ...] = (
                self._earlier.learners.monotone_parts
                if self._earlier
                else tuple(
                    fit_monotone_part(encoded[~out], labels[~out], self._directions)
                    for out in outside
                )
            )
            subsets = Subsets(
                encoded,
                labels,
                outside,
                self._views,
                self._directions,
                parts,
                settings.seed,
                settings.n_jobs,
            )
            self._subsets = {size: subsets}
        return self._subsets[size]


def out_of_fold(
    learners: BaseLearners, encoded: Floats, outside: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], Floats]:
    """The rows that some subset left out, and each family's prediction from those subsets."""
    batches = [slice(start, start + BATCH_ROWS) for start in range(0, len(encoded), BATCH_ROWS)]
    sums = np.hstack(
        [
            (learners.evaluate(np.asfortranarray(encoded[rows])) * outside[:, rows]).sum(axis=1)
            for rows in batches
        ]
    )
    counts = outside.sum(axis=0)
    return counts > 0, sums[:, counts > 0] / counts[counts > 0]


def _column_directions(encoding: TableEncoding, monotone: Mapping[str, int]) -> dict[int, int]:
    numbers = {
        encoding.inputs[group]: column
        for column, group in enumerate(encoding.groups)
        if not encoding.is_indicator[column]
    }
    for name, direction in monotone.items():
        if name not in numbers or direction not in (-1, 0, 1):
            raise ScoringError(
                f"Cannot make {name} monotone with direction {direction!r}. Give 1, -1 or 0 for "
                f"a column of numbers: {', '.join(numbers)}."
            )
    return {numbers[name]: int(direction) for name, direction in monotone.items() if direction}
