"""Splits that keep every group on one side, and samples of large classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats, Mask
from scoring.learn.weights import weights_in_sample

# Each row's group, numbered from 0.
Groups = NDArray[np.int64]


def number_groups(groups: NDArray[Any], labels: Mask) -> Groups:
    """Each row's group as a number. Each class must be in at least two groups."""
    numbers = np.unique(groups, return_inverse=True)[1]
    if groups_in_rarer_class(labels, numbers) < 2:
        raise ScoringError(
            "One class has 1 sample or group, which leaves none for validation. Label more rows."
        )
    return numbers


def groups_in_rarer_class(labels: Mask, groups: Groups) -> int:
    return min(int(np.count_nonzero(np.bincount(groups[side]))) for side in (labels, ~labels))


def assign_folds(
    labels: Mask, groups: Groups, folds: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Each row's fold. Groups are dealt out in turn, so each class is spread evenly.

    The groups with a positive come first, so fold 0 has one. scikit-learn's
    StratifiedGroupKFold loops over groups in Python, which takes longer than our fits.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    has_positive = np.bincount(groups, labels) > 0
    has_negative = np.bincount(groups, ~labels) > 0
    order = np.lexsort((random.random(len(has_positive)), has_negative, ~has_positive))
    return (np.argsort(order) % folds)[groups]


def draw_fifth(labels: Mask, groups: Groups, random: np.random.Generator) -> Mask:
    """A stratified fifth of the groups, with both classes on both sides."""
    drawn = assign_folds(labels, groups, 5, random) == 0
    if labels[drawn].all():
        # Add a group with a negative: the one that takes the fewest positives from training.
        others = groups[~labels]
        drawn |= groups == others[np.argmin(np.bincount(groups, labels)[others])]
    return drawn


@dataclass(frozen=True)
class ClassSample:
    """At most so many random rows of each class. A rare class is nearly always kept whole."""

    labels: Mask
    rows: NDArray[np.intp]
    # Those of the sampled rows.
    weights: Floats
    # What to add to log-odds that are calibrated on the sample, to suit all the rows.
    correction: float

    @classmethod
    def draw(
        cls, labels: Mask, groups: Groups, weights: Floats, most: int, random: np.random.Generator
    ) -> "ClassSample":
        """Within its class, a heavier row is likelier to be drawn."""
        drawn = np.zeros(len(labels))
        for side in (labels, ~labels):
            members = random.permutation(np.flatnonzero(side))
            priorities = np.arange(1, len(members) + 1) / len(members) / weights[members]
            order = np.argsort(priorities, kind="stable")
            kept = members[order[:most]]
            drawn[kept] = weights[kept]
            if len(kept) < len(members):
                standing_for = weights_in_sample(weights[kept], priorities[order[most]])
                drawn[kept] = standing_for * (weights[kept].mean() / standing_for.mean())
        rows = np.flatnonzero(drawn)
        # A class that is nearly all one group could lose its others, and folds need two.
        if groups_in_rarer_class(labels[rows], groups[rows]) < 2:
            return cls(labels, np.arange(len(labels)), weights, 0.0)
        whole, sampled = (logit(np.average(labels, weights=each)) for each in (weights, drawn))
        return cls(labels, rows, drawn[rows], float(whole - sampled))

    def to_every_row(self, values: Floats) -> Floats:
        """The sampled rows' values, repeated within each class to fill the rows left out."""
        filled, is_sampled = np.empty(len(self.labels)), np.zeros(len(self.labels), bool)
        filled[self.rows], is_sampled[self.rows] = values, True
        for side in (self.labels, ~self.labels):
            left_out = side & ~is_sampled
            filled[left_out] = np.resize(filled[side & is_sampled], left_out.sum())
        return filled
