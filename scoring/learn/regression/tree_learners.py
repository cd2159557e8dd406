"""The families that are stored as trees."""

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from scoring.learn.regression.family import LearnerFit, Trial
from scoring.learn.tree_export import export_trees

MAX_ROUNDS = 1_000
PATIENCE = 40
FOREST_TREES = 40
MAX_FOREST_LEAVES = 1_024
# A small tree is scored within vector registers, for about 0.4 of the cost of a usual one. Beyond
# the usual size, the cost grows with the leaves.
SMALL_LEAVES, USUAL_LEAVES = 16, 40

# One thread and no output, for every use of LightGBM in this package.
LIGHTGBM_BASICS = {"num_threads": 1, "verbose": -1, "deterministic": True, "force_col_wise": True}


def fit_lightgbm(task: LearnerFit, leaves: int, leaf_rows: int) -> Trial:
    return _lightgbm(task, leaves, leaf_rows, learning_rate=_rate(task, 0.05), feature_fraction=0.7)


def fit_oblique_boosting(task: LearnerFit, leaves: int) -> Trial:
    """On few rows the thresholds are drawn at random, since the best of so many would overfit."""
    settings = {"feature_fraction": 0.25, "extra_trees": len(task.y) < 5_000}
    return _lightgbm(task, leaves, 5, learning_rate=_rate(task, 0.07), **settings)


def _lightgbm(task: LearnerFit, leaves: int, leaf_rows: int, **settings: float) -> Trial:
    booster = lightgbm.train(
        {
            "num_leaves": leaves,
            "min_data_in_leaf": leaf_rows,
            # A draw from a handful of rows may be empty.
            "bagging_fraction": 0.8 if len(task.y) > 10 else 1,
            "bagging_freq": 1,
            "seed": task.seed,
            **LIGHTGBM_BASICS,
            **settings,
        },
        lightgbm.Dataset(task.X, task.y, weight=task.labels.weights),
        MAX_ROUNDS,
        [lightgbm.Dataset(task.X_outside, task.y_outside, weight=task.labels_outside.weights)],
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
    predictions = np.asarray(booster.predict(task.X_outside, num_threads=1))
    return _trial(booster, predictions, booster.best_iteration, leaves)


def fit_xgboost(task: LearnerFit, depth: int, leaf_rows: int) -> Trial:
    outside = xgboost.DMatrix(
        task.X_outside, task.y_outside, weight=task.labels_outside.weights, nthread=1
    )
    booster = xgboost.train(
        {
            "eta": _rate(task, 0.05),
            "max_depth": depth,
            "min_child_weight": leaf_rows,
            "subsample": 0.7,
            "colsample_bynode": 0.5,
            "seed": task.seed,
            "nthread": 1,
        },
        xgboost.DMatrix(task.X, task.y, weight=task.labels.weights, nthread=1),
        MAX_ROUNDS,
        evals=[(outside, "outside")],
        callbacks=[xgboost.callback.EarlyStopping(rounds=PATIENCE, save_best=True)],
        verbose_eval=False,
    )
    return _trial(booster, booster.predict(outside), booster.num_boosted_rounds(), 2**depth)


def fit_catboost(task: LearnerFit, depth: int) -> Trial:
    model = catboost.CatBoostRegressor(
        iterations=MAX_ROUNDS,
        learning_rate=_rate(task, 0.09),
        depth=depth,
        border_count=254 if len(task.y) > 5_000 else 96,
        early_stopping_rounds=PATIENCE,
        random_seed=task.seed,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )
    outside = catboost.Pool(
        task.X_outside, task.y_outside, weight=task.labels_outside.weights, thread_count=1
    )
    inside = catboost.Pool(task.X, task.y, weight=task.labels.weights, thread_count=1)
    model.fit(inside, eval_set=outside)
    # A symmetric tree costs by its depth, so it counts as no more than a usual one.
    leaves = min(2**depth, USUAL_LEAVES)
    return _trial(model, model.predict(outside, thread_count=1), model.tree_count_, leaves)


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
    leaves = forest.estimators_[0].get_n_leaves()
    return _trial(forest, forest.predict(task.X_outside), FOREST_TREES, leaves)


def _rate(task: LearnerFit, rate: float) -> float:
    """The learning rate, up to doubled for many rows, so that boosting ends within `MAX_ROUNDS`."""
    return rate * float(np.clip((len(task.y) / 4_000) ** 0.4, 1, 2))


def _trial(model: object, predictions: np.ndarray, trees: int, leaves: int) -> Trial:
    size = 0.4 if leaves <= SMALL_LEAVES else max(1, leaves / USUAL_LEAVES)
    return Trial(predictions, trees * size / 400, lambda: export_trees(model))
