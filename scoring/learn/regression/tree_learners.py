"""The families that are stored as trees.

The boosters are set up so that one more label changes them little. They draw no rows, since a new
row would shift every later draw. Their bins stay where they were, small leaves are shrunk instead
of forbidden, and they stop softly.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from scoring.inference.arrays import Floats
from scoring.inference.evaluator.trees import Trees
from scoring.learn.regression.family import LearnerFit, Trial
from scoring.learn.regression.labels import lots
from scoring.learn.regression.stopping import stopping_chances
from scoring.learn.tree_export import export_trees

MAX_ROUNDS = 1_000
PATIENCE = 70
LEAST_BINS, MOST_BINS, ROWS_IN_A_BIN = 128, 250, 20
# A leaf's value is shrunk as if it had this many more rows for each of `leaf_rows`, all at 0.
SHRINKAGE = 2.0
FOREST_TREES = 40
MAX_FOREST_LEAVES = 1_024
# A small tree is scored within vector registers, for about 0.4 of the cost of a usual one. Beyond
# the usual size, the cost grows with the leaves.
SMALL_LEAVES, USUAL_LEAVES = 16, 40

# One thread and no output, for every use of LightGBM in this package.
LIGHTGBM_BASICS = {"num_threads": 1, "verbose": -1, "deterministic": True, "force_col_wise": True}


class _Binned:
    """A task's matrices with each value replaced by the number of its bin.

    The bins end at the values of the rows with the lowest lots, which a new row is seldom among.
    """

    def __init__(self, task: LearnerFit) -> None:
        self._task = task
        count = int(np.clip(len(task.y) // ROWS_IN_A_BIN, LEAST_BINS, MOST_BINS))
        order = np.argsort(lots(task.labels.keys, task.seed), kind="stable")
        self._edges = [_edges(column[order], count) for column in task.X.T]
        self.inside, self.outside = self._bins(task.X), self._bins(task.X_outside)

    def trial(
        self, model: object, errors: Sequence[float], predict: Callable[[int], Floats], leaves: int
    ) -> Trial:
        """Takes the RMSE outside after each round, and what predicts there with so many rounds."""
        chances = stopping_chances(errors, self._task.labels_outside)
        # A tree counts by the chance that boosting has not stopped before it.
        shares = np.cumsum(chances[::-1])[::-1]
        return Trial(
            predict(round(shares.sum())),
            _scoring_cost(len(shares), leaves),
            lambda: self._on_values(_weighted(export_trees(model), shares)),
        )

    def _bins(self, matrix: Floats) -> Floats:
        bins = [np.searchsorted(*each) for each in zip(self._edges, matrix.T, strict=True)]
        return np.where(np.isnan(matrix), np.nan, np.transpose(bins))

    def _on_values(self, trees: Trees) -> Trees:
        """The same trees, with thresholds on the values and not on the bins' numbers."""
        thresholds = np.empty(len(trees.thresholds))
        for column, edges in enumerate(self._edges):
            splits = trees.columns == column
            last_left = np.floor(trees.thresholds[splits]).clip(-1, len(edges)).astype(int)
            thresholds[splits] = np.r_[-np.inf, edges, np.inf][last_left + 1]
        return replace(trees, thresholds=thresholds)


def _edges(values: Floats, count: int) -> Floats:
    """Half-way from each of the first `count` distinct values to the next larger one."""
    distinct, firsts = np.unique(values[~np.isnan(values)], return_index=True)
    chosen = np.sort(np.argsort(firsts[:-1])[:count])
    return (distinct[chosen] + distinct[chosen + 1]) / 2


def _weighted(trees: Trees, shares: Floats) -> Trees:
    """The first trees, each times its share."""
    counts = trees.leaf_counts[: len(shares)]
    leaves, splits = slice(counts.sum()), slice(counts.sum() - len(counts))
    return Trees(
        trees.bias,
        counts,
        trees.columns[splits],
        trees.thresholds[splits],
        trees.missing_right[splits],
        trees.left_leaf_counts[splits],
        trees.leaf_values[leaves] * shares[: len(counts)].repeat(counts),
        trees.leaf_weights[leaves],
    )


def fit_lightgbm(task: LearnerFit, leaves: int, leaf_rows: int) -> Trial:
    return _lightgbm(task, leaves, leaf_rows, learning_rate=_rate(task, 0.05), feature_fraction=0.5)


def fit_oblique_boosting(task: LearnerFit, leaves: int) -> Trial:
    """On few rows the thresholds are drawn at random, since the best of so many would overfit."""
    settings = {"feature_fraction": 0.25, "extra_trees": len(task.y) < 5_000}
    return _lightgbm(task, leaves, 2, learning_rate=_rate(task, 0.07), **settings)


def _lightgbm(task: LearnerFit, leaves: int, leaf_rows: int, **settings: float) -> Trial:
    binned, history = _Binned(task), dict[str, dict[str, list[float]]]()
    booster = lightgbm.train(
        {
            "num_leaves": leaves,
            "max_depth": math.ceil(math.log2(leaves)) + 1,
            "lambda_l2": SHRINKAGE * leaf_rows,
            "min_data_in_leaf": 1,
            "min_data_in_bin": 1,
            "metric": "rmse",
            "seed": task.seed,
            **LIGHTGBM_BASICS,
            **settings,
        },
        lightgbm.Dataset(binned.inside, task.y, weight=task.labels.weights),
        MAX_ROUNDS,
        [lightgbm.Dataset(binned.outside, task.y_outside, weight=task.labels_outside.weights)],
        callbacks=[
            lightgbm.record_evaluation(history),
            lightgbm.early_stopping(PATIENCE, verbose=False),
        ],
        keep_training_booster=True,
    )
    # Otherwise the trees after the best round would not be exported.
    booster.best_iteration = 0

    def predict(rounds: int) -> Floats:
        return np.asarray(booster.predict(binned.outside, num_iteration=rounds, num_threads=1))

    return binned.trial(booster, history["valid_0"]["rmse"], predict, leaves)


def fit_xgboost(task: LearnerFit, depth: int, leaf_rows: int) -> Trial:
    binned, history = _Binned(task), dict[str, dict[str, list[float]]]()
    weights = task.labels_outside.weights
    outside = xgboost.DMatrix(binned.outside, task.y_outside, weight=weights, nthread=1)
    booster = xgboost.train(
        {
            "eta": _rate(task, 0.035, most=3),
            "max_depth": depth,
            "lambda": SHRINKAGE * leaf_rows,
            "min_child_weight": 0,
            "colsample_bylevel": 0.35,
            "seed": task.seed,
            "nthread": 1,
        },
        xgboost.DMatrix(binned.inside, task.y, weight=task.labels.weights, nthread=1),
        MAX_ROUNDS,
        evals=[(outside, "outside")],
        early_stopping_rounds=PATIENCE,
        evals_result=history,
        verbose_eval=False,
    )
    booster.set_attr(best_iteration=None)

    def predict(rounds: int) -> Floats:
        return booster.predict(outside, iteration_range=(0, rounds))

    return binned.trial(booster, history["outside"]["rmse"], predict, 2**depth)


def fit_catboost(task: LearnerFit, depth: int) -> Trial:
    binned = _Binned(task)
    model = catboost.CatBoostRegressor(
        iterations=MAX_ROUNDS,
        learning_rate=_rate(task, 0.09),
        depth=depth,
        bootstrap_type="No",
        early_stopping_rounds=PATIENCE,
        use_best_model=False,
        random_seed=task.seed,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )
    inside, outside = (
        catboost.Pool(matrix, labels.values, weight=labels.weights, thread_count=1)
        for matrix, labels in ((binned.inside, task.labels), (binned.outside, task.labels_outside))
    )
    model.fit(inside, eval_set=outside)

    def predict(rounds: int) -> Floats:
        return model.predict(outside, ntree_end=rounds, thread_count=1)

    # A symmetric tree costs by its depth, so it counts as no more than a usual one.
    leaves = min(2**depth, USUAL_LEAVES)
    return binned.trial(model, model.evals_result_["validation"]["RMSE"], predict, leaves)


def fit_random_forest(task: LearnerFit, leaf_rows: int) -> Trial:
    return _forest(RandomForestRegressor, task, leaf_rows, 0.35)


def fit_extra_trees(task: LearnerFit, leaf_rows: int) -> Trial:
    return _forest(ExtraTreesRegressor, task, leaf_rows, min(0.7, 15 / task.X.shape[1] + 0.05))


def _forest(kind: type, task: LearnerFit, leaf_rows: int, column_share: float) -> Trial:
    forest = kind(
        FOREST_TREES,
        min_samples_leaf=leaf_rows,
        max_leaf_nodes=MAX_FOREST_LEAVES,
        max_features=column_share,
        random_state=task.seed,
    ).fit(task.X, task.y, task.labels.weights)
    cost = _scoring_cost(FOREST_TREES, forest.estimators_[0].get_n_leaves())
    return Trial(forest.predict(task.X_outside), cost, lambda: export_trees(forest))


def _rate(task: LearnerFit, rate: float, most: float = 2) -> float:
    """Up to `most` times the rate for many rows, so that boosting ends within `MAX_ROUNDS`."""
    return rate * float(np.clip((len(task.y) * most / 8_000) ** 0.5, 1, most))


def _scoring_cost(trees: int, leaves: int) -> float:
    return trees * (0.4 if leaves <= SMALL_LEAVES else max(1, leaves / USUAL_LEAVES)) / 400
