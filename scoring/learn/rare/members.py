"""The members of a blend. Each is fitted on one thread, on some rows of a `Design`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.tree import ExtraTreeClassifier

from scoring.inference.arrays import Floats, Mask
from scoring.inference.evaluator.trees import mean_trees
from scoring.inference.rare.blend import TreeTerm
from scoring.learn.rare.costs import STAGES, Costs, grow_forest
from scoring.learn.rare.design import Design
from scoring.learn.rare.splits import Groups
from scoring.learn.rare.vocabulary import LONE_SCALE
from scoring.learn.tree_export import export_trees

Rows = NDArray[np.intp]

# A boosted member draws the larger of these numbers of negatives. More teach it little.
_ENOUGH_NEGATIVES = 15_000
_ENOUGH_NEGATIVES_PER_POSITIVE = 25
_POSITIVE_WEIGHT = 10.0


@dataclass(frozen=True)
class Coefficients:
    """A linear member, over the columns of `Design.linear`."""

    weights: Floats
    intercept: float


Member = TreeTerm | Coefficients


@dataclass(frozen=True)
class MemberFit:
    """What one member is fitted on: the `rows` of the design, with a seed."""

    design: Design
    labels: Mask
    groups: Groups
    weights: Floats
    rows: Rows
    seed: int
    # The size of a forest.
    trees: int

    def draw(self, negatives: int) -> tuple[Rows, float]:
        """All the positive rows and at most so many negatives, and the share of negatives kept."""
        positives, others = self.by_class()
        drawn = np.sort(np.r_[positives, others[:negatives]])
        return drawn, min(negatives / len(others), 1.0)

    def by_class(self) -> tuple[Rows, Rows]:
        """The positive rows, and the negative rows in random order."""
        labels = self.labels[self.rows]
        return self.rows[labels], np.random.default_rng(self.seed).permutation(self.rows[~labels])

    @property
    def positives(self) -> int:
        return int(self.labels[self.rows].sum())

    @property
    def enough_negatives(self) -> int:
        return max(_ENOUGH_NEGATIVES, _ENOUGH_NEGATIVES_PER_POSITIVE * self.positives)


def log_odds(member: Member, design: Design, rows: Rows) -> Floats:
    if isinstance(member, TreeTerm):
        return member.log_odds(design.matrix[rows])
    return (design.linear @ member.weights)[rows] + member.intercept


def _cost_forest(task: MemberFit) -> Member:
    """The published forest at 1:2, with that ratio as its cost and trees that score quickly."""
    rows, _ = task.draw(2 * task.positives)
    forest = grow_forest(
        task.design.matrix[rows],
        task.labels[rows],
        Costs.at(STAGES, 2.0),
        trees=task.trees // 2,
        seed=task.seed,
        weights=task.weights[rows],
        max_leaves=48,
    )
    return TreeTerm(forest.trees, is_vote=True)


def _balanced_ensemble(task: MemberFit) -> Member:
    """Extremely randomised trees, each on every positive and the next slice of the negatives."""
    positives, negatives = task.by_class()
    wanted = max(min(10 * len(positives), 2_000), len(positives), -(-len(negatives) // task.trees))
    size = min(wanted, len(negatives))
    trees = []
    for number in range(task.trees):
        rows = np.r_[positives, negatives.take(np.arange(size) + number * size, mode="wrap")]
        tree = ExtraTreeClassifier(
            max_features=0.5, max_leaf_nodes=128, random_state=task.seed + number
        )
        labels = task.labels[rows]
        balance = np.where(labels, size / len(positives), 1.0)
        tree.fit(task.design.matrix[rows], labels, task.weights[rows] * balance)
        trees.append(export_trees(tree))
    return TreeTerm(mean_trees(trees), is_vote=True)


def _boosting(task: MemberFit, rounds: int, **settings: Any) -> Member:
    rows, share = task.draw(task.enough_negatives)
    settings |= {"objective": "binary", "seed": task.seed, "verbose": -1}
    settings |= {"num_threads": 1, "deterministic": True, "force_col_wise": True}
    data = lightgbm.Dataset(
        task.design.matrix[rows], task.labels[rows], weight=task.weights[rows], params=settings
    )
    booster = lightgbm.train(settings, data, rounds, keep_training_booster=True)
    return TreeTerm(export_trees(booster).scaled(1.0, np.log(share)), is_vote=False)


def _linear(task: MemberFit) -> Member:
    """Remembers even the words of a single positive, which is what finds its continuations."""
    scales = np.ones(task.design.linear.shape[1])
    scales[task.design.lone_tokens] = 1 / LONE_SCALE
    return _logistic(task, scales, task.weights[task.rows], strength=3.0)


def _evidence_linear(task: MemberFit) -> Member:
    """Learns what many groups have in common, which is what carries over to new ones."""
    labels, first = task.labels[task.rows], task.design.first_token
    # A group counts once in each class, so that one large family cannot set the weights.
    parts = 2 * task.groups[task.rows] + labels
    weights = task.weights[task.rows] / np.bincount(parts)[parts]
    # As in naive-Bayes SVM: a token is penalised less the more it favours one class.
    has_token = task.design.linear.astype(bool)[task.rows]
    in_positives = (weights * labels) @ has_token
    by_chance = weights @ has_token * np.average(labels, weights=weights)
    evidence = np.abs(np.log((in_positives + 1) / (by_chance + 1)))
    return _logistic(task, np.r_[np.ones(first), 0.5 + evidence[first:]], weights, strength=1.0)


def _logistic(task: MemberFit, scales: Floats, weights: Floats, strength: float) -> Member:
    """Logistic regression on weighted rows. A column's penalty falls as its scale rises."""
    features, labels = task.design.linear[task.rows], task.labels[task.rows]
    features.data *= scales[features.indices]
    # Not liblinear's dual solver: threads share its random numbers, so fits would not repeat.
    model = LogisticRegression(
        C=strength, solver="liblinear", tol=1e-2, intercept_scaling=3, random_state=0
    )
    model.fit(features, labels, weights * np.where(labels, _POSITIVE_WEIGHT, 1.0))
    intercept = model.intercept_[0] - np.log(_POSITIVE_WEIGHT)
    return Coefficients(model.coef_[0] * scales, float(intercept))


TREE_MEMBERS: dict[str, Callable[[MemberFit], Member]] = {
    "cost_forest": _cost_forest,
    "balanced_ensemble": _balanced_ensemble,
    "deep_boosting": partial(
        _boosting, rounds=100, learning_rate=0.1, num_leaves=31, max_delta_step=30.0
    ),
    "shallow_boosting": partial(
        _boosting, rounds=100, learning_rate=0.1, num_leaves=4, lambda_l2=5.0, max_bin=63
    ),
}
MEMBERS = TREE_MEMBERS | {"linear": _linear, "evidence_linear": _evidence_linear}
