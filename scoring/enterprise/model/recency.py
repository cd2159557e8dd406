"""How much less the assessments of earlier quarters weigh."""

from dataclasses import dataclass
from datetime import date

import lightgbm
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.enterprise.model.labelled import Labelled
from scoring.inference.arrays import Floats
from scoring.inference.tables.columns import as_numbers
from scoring.inference.tables.encoding import TableEncoding
from scoring.learn.regression.labels import hashed_keys
from scoring.learn.regression.tree_learners import LIGHTGBM_BASICS

# The latest period is the last calendar quarter, and earlier ones until it has this many rows.
LEAST_IN_LATEST = 150
# So little that it moves no score, and yet every assessment trains.
LEAST_WEIGHT = 0.001
# Weights are used only if they beat equal ones by this many standard errors.
CLEARLY = 2.5
MOST_TRIAL_ROWS = 30_000
FOLDS = 3

Quarters = NDArray[np.int64]


@dataclass(frozen=True)
class Fading:
    """The latest `window` quarters weigh 1, and each earlier one `rate` times its successor."""

    window: int = 1
    rate: float = 1.0

    def weights(self, quarters_back: Quarters) -> Floats:
        return np.maximum(self.rate ** np.maximum(quarters_back - self.window + 1, 0), LEAST_WEIGHT)

    @property
    def note(self) -> str:
        period = "period" if self.window == 1 else f"{self.window} quarters"
        older = (
            f"each quarter before the latest weighs {self.rate:g} times the next"
            if self.rate
            else f"those before the latest {period} weigh {LEAST_WEIGHT:g} each"
        )
        return f"Recent assessments predict the latest ones clearly better, so {older}."


EVEN = Fading()
CANDIDATES = (Fading(1, 0.7), Fading(1, 0.3), Fading(4, 0), Fading(2, 0), Fading(1, 0))


def quarters_back(records: pa.Table) -> Quarters:
    """0 for the latest period, and for a label with no date."""
    days = as_numbers(records["assessed_on"])
    is_dated = ~np.isnan(days)
    quarters = days[is_dated].astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) // 3
    back = np.zeros(len(days), np.int64)
    if len(quarters):
        latest = np.sort(quarters)[-min(LEAST_IN_LATEST, len(quarters))]
        back[is_dated] = np.maximum(latest - quarters, 0)
    return back


def choose_fading(records: pa.Table, as_of: date, seed: int) -> Fading:
    """The weights under which quick trees best predict other firms' latest assessments."""
    if np.count_nonzero(records["quarters_back"]) < LEAST_IN_LATEST:
        return EVEN
    lots = hashed_keys(records["enterprise_id"].to_numpy())
    sample = records.take(np.sort(np.argsort(lots, kind="stable")[:MOST_TRIAL_ROWS]))
    firms = Labelled.for_new_model(sample, as_of, "default", {})
    back, labels, table = firms.records["quarters_back"].to_numpy(), firms.labels, firms.table
    if (back == 0).sum() < LEAST_IN_LATEST // 2:
        return EVEN
    features = TableEncoding.fit(table).transform(table)
    folds = hashed_keys(firms.keys) % np.uint64(FOLDS)

    def losses(fading: Fading) -> Floats:
        weights, predictions = fading.weights(back), np.zeros(len(back))
        for fold in range(FOLDS):
            tested = (folds == fold) & (back == 0)
            fitted = (folds != fold) & (weights > LEAST_WEIGHT)
            if tested.any() and fitted.any():
                booster = lightgbm.train(
                    {"num_leaves": 12, "learning_rate": 0.15, "max_bin": 63, "seed": seed}
                    | LIGHTGBM_BASICS,
                    lightgbm.Dataset(features[fitted], labels[fitted], weight=weights[fitted]),
                    120,
                )
                predictions[tested] = booster.predict(features[tested], num_threads=1)
        return (predictions - labels)[back == 0] ** 2

    even = losses(EVEN)
    gains = {each: even - losses(each) for each in CANDIDATES if each.window <= back.max()}
    best = max(gains, key=lambda each: gains[each].mean(), default=EVEN)
    gain = gains.get(best, np.zeros(2))
    return best if gain.mean() > CLEARLY * gain.std(ddof=1) / np.sqrt(len(gain)) else EVEN
