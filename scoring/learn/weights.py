"""The weights of training rows: reading them, their scale, and samples that follow them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats

# A row that weighs less than this share of the heaviest counts as 0, as it would in float32.
LEAST_SHARE = 1e-9


def read_weights(sample_weight: Any, rows: int) -> tuple[NDArray[np.intp], Floats]:
    """The positions of the rows that have a weight above 0, and their weights, `in_rows`."""
    if sample_weight is None:
        return np.arange(rows), np.ones(rows)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (rows,):
        raise ScoringError(f"There are {rows} rows: give one sample_weight for each.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ScoringError("Each sample_weight must be a finite number of 0 or more.")
    if not weights.any():
        raise ScoringError("Every sample_weight is zero, so there is nothing to learn from.")
    weights = weights / weights.max()
    kept = np.flatnonzero(weights >= LEAST_SHARE)
    return kept, in_rows(weights[kept])


def in_rows(weights: Floats) -> Floats:
    """Scaled to add up to the number of equal rows that would tell as much (Kish's effective size).

    So only their ratios matter, equal weights are all 1, and a penalty weighs against the data as
    it does without weights.
    """
    return weights * (weights.sum() / (weights @ weights))


def weights_in_sample(weights: Floats, cutoff: float) -> Floats:
    """The weights of rows that were drawn because lot / weight was below `cutoff`.

    With lots from 0 to 1 this is priority sampling. Heavy rows are likelier to be drawn, so a light
    one that was drawn also stands for those that were not.
    """
    return np.maximum(weights, 1 / cutoff)


def quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def deviation(values: Floats, weights: Floats) -> float:
    centred = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights)))
