"""Labels with their weights and keys. Rows that share a key stay on one side of every split."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pandas.util import hash_array

from scoring.inference.arrays import Floats
from scoring.learn.weights import in_rows, weights_in_sample

Keys = NDArray[np.uint64]

# Fewer keys than this are dealt to folds in turn, since chance could leave a fold empty.
LEAST_KEYS_TO_DRAW = 60


def hashed_keys(keys: ArrayLike) -> Keys:
    return hash_array(np.asarray(keys, object), categorize=False)


def lots(keys: Keys, *salt: int) -> Floats:
    """For each key a pseudo-random number from 0 to 1, which depends only on it and the salt."""
    return hash_array(keys ^ np.random.SeedSequence(salt).generate_state(1, np.uint64)) / 2.0**64


@dataclass(frozen=True)
class Labels:
    values: Floats
    weights: Floats
    keys: Keys

    @classmethod
    def of(cls, values: Floats) -> "Labels":
        """With equal weights, and each row's position as its key."""
        return cls(values, np.ones(len(values)), np.arange(len(values), dtype=np.uint64))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.values[rows], self.weights[rows], self.keys[rows])

    def less(self, predictions: Floats | float) -> "Labels":
        return replace(self, values=self.values - predictions)

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """Each row's key as a number from 0."""
        return np.unique(self.keys, return_inverse=True)[1]

    def mean(self, values: Floats) -> Any:
        """The weighted mean along the last axis, which has a value for each row."""
        return values @ self.weights / self.weights.sum()

    def rmse(self, predictions: Floats | float) -> float:
        return float(np.sqrt(self.mean((self.values - predictions) ** 2)))

    def standard_error(self, values: Floats) -> float:
        """That of `mean(values)`, in which the rows of one key are not independent."""
        sums = np.bincount(self.groups, self.weights * (values - self.mean(values)))
        return float(np.sqrt(sums @ sums) / self.weights.sum())

    def folds(self, count: int, *salt: int) -> NDArray[np.intp]:
        """Each row's fold. Unless keys are few, a key keeps it when other rows come and go."""
        distinct, groups = np.unique(lots(self.keys, *salt), return_inverse=True)
        if len(distinct) < LEAST_KEYS_TO_DRAW:
            return groups % count
        return (distinct * count).astype(np.intp)[groups]


class Sampler:
    """Samples of whole keys, heavy ones first by chance. A larger one holds every smaller one."""

    def __init__(self, labels: Labels, least_keys: int, *salt: int) -> None:
        groups = labels.groups
        self._labels, self._least_keys = labels, least_keys
        self._key_weights = (np.bincount(groups, labels.weights) / np.bincount(groups))[groups]
        self._priorities = lots(labels.keys, *salt) / self._key_weights
        self._order = np.argsort(self._priorities, kind="stable")
        self._key_ends = np.flatnonzero(np.diff(groups[self._order], append=-1)) + 1

    def rows(self, most: int) -> NDArray[np.intp]:
        """At most so many rows, or more where that would give fewer than `least_keys` keys."""
        keys = max(int(np.searchsorted(self._key_ends, most, "right")), self._least_keys)
        return self._order[: self._key_ends[min(keys, len(self._key_ends)) - 1]]

    def draw(self, most: int) -> tuple[NDArray[np.intp], Labels]:
        """Those rows and their labels, weighted so that they stand for all the rows."""
        rows = self.rows(most)
        labels = self._labels[rows]
        if len(rows) == len(self._order):
            return rows, labels
        before, cutoff = self._key_weights[rows], self._priorities[self._order[len(rows)]]
        weights = labels.weights / before * weights_in_sample(before, cutoff)
        return rows, replace(labels, weights=in_rows(weights / weights.max()))
