"""A fitted enterprise model, and the result rows that it gives."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.enterprise.model.events import Events
from scoring.enterprise.model.features import Features
from scoring.enterprise.model.readings import DETAILS, day_number
from scoring.enterprise.model.safeguards import Guarded, Safeguard, apply_safeguards
from scoring.inference.arrays import Floats
from scoring.inference.reasons import reason_lists
from scoring.inference.regression.ensemble import Ensemble, Estimates
from scoring.inference.stored import stored, tag
from scoring.inference.tables.columns import as_lists, as_numbers
from scoring.inference.tables.profile import Profile
from scoring.inference.tables.warnings import Importance, Warnings
from scoring.subjects.modelling import Scores


def to_score(predictions: Floats) -> Floats:
    """Rounded, or an error in the last bit could move a score against a monotone column."""
    return predictions.clip(0, 100).round(6)


def interval(estimates: Estimates) -> tuple[Floats, Floats]:
    scores = to_score(estimates.predictions)
    return to_score(scores - estimates.half_widths), to_score(scores + estimates.half_widths)


@stored("enterprise-model")
class EnterpriseModel:
    features: Features = tag(1)
    ensemble: Ensemble = tag(2)
    profile: Profile = tag(3)
    # The median number of known inputs in training.
    usual_inputs: float = tag(4)
    # For a refit: the fields of the `Cut` that assigned the firms to the subsets, and the number of
    # refits so far.
    cut: tuple[str, int, int, int] = tag(5)
    refits: int = tag(6)
    safeguards: tuple[Safeguard, ...] = tag(7, if_absent=())

    @property
    def inputs(self) -> Sequence[str]:
        return self.features.inputs

    @property
    def training_counts(self) -> Mapping[str, Sequence[int]]:
        return self.profile.training_counts

    def predict(self, records: pa.Table, as_of: date) -> Floats:
        readings = self.features.reader.read_labelled(records, as_of)
        return to_score(self.ensemble.estimate(self.features.table(readings)).predictions)

    def score(self, records: pa.Table, as_of: date) -> Scores:
        return self.score_on(records, day_number(as_of))

    def score_on(self, records: pa.Table, days: Floats | float) -> Scores:
        """On one day or on each record's own, counted from 1970."""
        warnings = Warnings(records.num_rows)
        events = Events.of(records)
        readings = self.features.reader.read(records, days, warnings, events)
        guarded = self._check_support(records, readings, warnings)
        unrated, (estimates, low, high) = guarded.is_unrated, self._estimate(readings, guarded)
        scores = to_score(estimates.predictions)
        baseline, contributions = estimates.reasons[:, 0], estimates.reasons[:, 1:]
        sources = list(self.features.sources.values())
        rows = {
            "score": pa.array(scores, mask=unrated),
            "score_low": pa.array(low, mask=unrated),
            "score_high": pa.array(high, mask=unrated),
            "base_scores": as_lists(estimates.base, unrated),
            "family_residuals": as_lists(estimates.family_residuals, unrated),
            "contributions": reason_lists(
                scores, baseline, contributions, sources, is_null=unrated
            ),
            "warnings": warnings.column(),
            "operating": pc.equal(readings["status"], "operating"),
            "city_tier": readings["city"].cast(pa.string()),
            "size_class": readings["staff_size"].cast(pa.int16()),
            "ownership_class": readings["ownership"].cast(pa.string()),
        }
        return Scores(
            pa.table(rows | events.provenance(records)),
            self.profile.counts(self.features.by_input(readings, records)),
        )

    def _estimate(self, readings: pa.Table, guarded: Guarded) -> tuple[Estimates, Floats, Floats]:
        """The estimates under the safeguards, and the ends of their intervals.

        An interval also holds the one that the learners alone would give.
        """
        estimates = self.ensemble.estimate(self.features.table(guarded.readings), explain=True)
        low, high = interval(estimates)
        if len(rows := np.flatnonzero(guarded.is_assumed)):
            likely = self.ensemble.estimate(self.features.table(readings.take(rows)))
            half_widths = np.maximum(likely.half_widths, estimates.half_widths[rows])
            low[rows] = to_score(to_score(estimates.predictions[rows]) - half_widths)
            high[rows] = np.maximum(high[rows], interval(likely)[1])
        for name, cost in guarded.costs.items():
            estimates.predictions[:] -= cost
            estimates.base[:] -= cost[:, None]
            estimates.reasons[:, 1 + list(self.features.sources).index(name)] -= cost
            # It may cost as much again, or nothing.
            low = to_score(low - 2 * cost)
        return estimates, low, high

    def _check_support(self, records: pa.Table, readings: pa.Table, warnings: Warnings) -> Guarded:
        """Warn of what the model cannot use, and find the firms that are not rated."""
        unseen = self.ensemble.learners.encoding.unseen(readings)
        for name, where in unseen.items():
            source = self.features.sources[name]
            typed = records if source in records.column_names else readings
            if name not in DETAILS:
                warnings.add_unseen(typed, {source: where})
            elif name == "city name":
                ending = '" was not seen in training, so only its tier counts'
                warnings.add(
                    where & ~unseen.get("city", np.False_), 'city "', typed["city"], ending
                )
        warn = partial(warnings.add, importance=Importance.MAJOR)
        for name in ("penalties", "sanctions", "commendations"):
            if name not in self.inputs:
                ending = " does not count, because it never varied in training"
                warn(as_numbers(readings[name]) > 0, name + ending)

        known, least = self.features.known_inputs(readings, unseen), self.features.least_inputs
        usable = len(self.inputs) - len(self.features.unvaried)
        unrated, among = known < least, f" of the model's {usable} inputs known"
        warn(unrated, "not rated: ", known, f"{among}, and a rating needs {least}")
        guarded = apply_safeguards(
            self.safeguards, self.features, records, readings, ~unrated, warnings
        )
        is_thin = ~guarded.is_unrated & (2 * known <= self.usual_inputs)
        warn(is_thin, "thinly supported: ", known, among)
        return guarded
