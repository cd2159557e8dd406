"""Conformal intervals whose width follows each row's expected error."""

import lightgbm
import numpy as np

from scoring.inference.arrays import Floats
from scoring.inference.evaluator.trees import mean_trees
from scoring.inference.regression.ensemble import Spread
from scoring.learn.regression.labels import Labels
from scoring.learn.regression.tree_learners import LIGHTGBM_BASICS
from scoring.learn.tree_export import export_trees
from scoring.learn.weights import quantile

COVERAGE = 0.9
FOLDS = 3
ROUNDS = 40
# No row is expected to err by less than this share of the mean error.
FLOOR = 0.25


def fit_spread(encoded: Floats, errors: Labels, seed: int) -> Spread:
    """Fit trees to the size of the ensemble's out-of-fold errors, and scale them to `COVERAGE`.

    The scale comes from comparing each error with the prediction of trees that did not see it.
    """
    sizes, weights, folds = np.abs(errors.values), errors.weights, errors.folds(FOLDS, seed, 3)
    settings = {
        "num_leaves": 8,
        "learning_rate": 0.05,
        "min_data_in_leaf": int(np.clip(len(sizes) // 10, 3, 50)),
        "feature_fraction": 0.6,
        "seed": seed,
        **LIGHTGBM_BASICS,
    }
    expected, models = np.empty(len(sizes)), []
    for fold in np.unique(folds):
        inside = folds != fold
        known = lightgbm.Dataset(encoded[inside], sizes[inside], weight=weights[inside])
        booster = lightgbm.train(settings, known, ROUNDS)
        expected[folds == fold] = booster.predict(encoded[folds == fold], num_threads=1)
        models.append(export_trees(booster))
    floor = FLOOR * float(errors.mean(sizes)) or 1.0
    ratios = sizes / np.maximum(expected, floor)
    # The row to come counts as one more, whose error may be the largest.
    share = min(COVERAGE * (1 + 1 / weights.sum()), 1)
    return Spread(mean_trees(models), floor, quantile(ratios, weights, share))
