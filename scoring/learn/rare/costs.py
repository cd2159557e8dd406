"""A forest in which a missed positive costs `cost` times as much as a false alarm.

The trees are bagged here, and not by scikit-learn's forests, because those would apply the costs
by changing the bootstrap draw. The recipe needs them in the Gini impurity.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from scoring.inference.arrays import Floats, Mask
from scoring.inference.evaluator import TreeEvaluator
from scoring.inference.evaluator.trees import Trees, constant_trees, mean_trees
from scoring.learn.tree_export import export_trees

STAGES = ("split", "leaf", "vote")
# A threshold of 0 or 1 would be a cost that is infinite, or nothing.
_LEAST_THRESHOLD = 1e-4


def weigh(share: Floats, cost: float) -> Floats:
    """The positives' share once each of them counts `cost` times."""
    return cost * share / (cost * share + 1 - share)


def cost_of(threshold: float) -> float:
    """The cost that makes a vote of `threshold` weigh exactly one half: (1 - t) / t."""
    threshold = min(max(threshold, _LEAST_THRESHOLD), 1 - _LEAST_THRESHOLD)
    return (1 - threshold) / threshold


@dataclass(frozen=True)
class Costs:
    """What a missed positive costs at each of the three stages."""

    split: float = 1.0
    leaf: float = 1.0
    vote: float = 1.0

    @classmethod
    def at(cls, stages: Collection[str], cost: float) -> "Costs":
        return cls(**dict.fromkeys(stages, cost))


def grow_tree(
    matrix: Floats,
    labels: Mask,
    draws: NDArray[np.int64],
    costs: Costs,
    seed: int,
    max_leaves: int | None = None,
) -> tuple[Trees, Floats]:
    """A tree on a bootstrap sample, and its predictions for the rows that the sample left out.

    `draws` says how often the sample has each row.
    """
    if not matrix.shape[1] or labels.all() or not labels.any():
        value = float(weigh(np.array(np.average(labels, weights=draws)), costs.leaf))
        return constant_trees(1, value), np.full(np.count_nonzero(draws == 0), value)

    def leaf_value(share: Floats) -> Floats:
        # scikit-learn's shares already carry the weights of the splits.
        return weigh(share, costs.leaf / costs.split)

    tree = DecisionTreeClassifier(max_leaf_nodes=max_leaves, random_state=seed)
    tree.fit(matrix, labels, sample_weight=draws * np.where(labels, costs.split, 1.0))
    left_out = tree.tree_.predict(np.ascontiguousarray(matrix[draws == 0], np.float32))[:, 1]
    return export_trees(tree, leaf_value), leaf_value(left_out)


@dataclass(frozen=True)
class GrownForest:
    # Gives the mean of the trees' leaf values, which the vote then weighs.
    trees: Trees
    costs: Costs
    # For each training row, that mean over the trees that did not draw it; NaN if all did.
    out_of_bag: Floats

    def shares(self, matrix: Floats) -> Floats:
        # Equal votes must tie, in whatever order their trees were added.
        return TreeEvaluator([self.trees]).predict(matrix)[:, 0].round(12).clip(0, 1)

    def votes(self, matrix: Floats) -> Floats:
        """The cost-weighted vote. One half or more is a positive."""
        return weigh(self.shares(matrix), self.costs.vote)


def grow_forest(
    matrix: Floats,
    labels: Mask,
    costs: Costs,
    *,
    trees: int,
    seed: int,
    weights: Floats | None = None,
    max_leaves: int | None = None,
    n_jobs: int | None = None,
    after_tree: Callable[[], None] = lambda: None,
) -> GrownForest:
    """Trees on bootstrap draws, with every feature open to every split.

    The draws follow the rows' `weights`, since a tree with pure leaves would ignore them otherwise.
    """
    rows = len(labels)
    chances = None if weights is None or np.ptp(weights) == 0 else weights / weights.sum()

    def grow(tree_seed: int) -> tuple[Mask, Trees, Floats]:
        draws = np.bincount(
            np.random.default_rng(tree_seed).choice(rows, rows, p=chances), None, rows
        )
        return draws == 0, *grow_tree(matrix, labels, draws, costs, tree_seed, max_leaves)

    seeds = np.random.default_rng(seed).integers(2**31, size=trees).tolist()
    # With None, joblib would inherit a blend's setting and start threads within its threads.
    in_threads = Parallel(n_jobs or 1, prefer="threads", return_as="generator")
    grown, sums, counts = [], np.zeros(rows), np.zeros(rows)
    for left_out, tree, values in in_threads(map(delayed(grow), seeds)):
        grown.append(tree)
        sums[left_out] += values
        counts += left_out
        after_tree()
    out_of_bag = np.divide(sums, counts, out=np.full(rows, np.nan), where=counts > 0)
    return GrownForest(mean_trees(grown), costs, out_of_bag)
