"""The families that fit smooth functions, and so err differently from trees."""

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from scoring.inference.arrays import Floats
from scoring.inference.regression.additive import Additive
from scoring.inference.regression.kernel_sum import KernelSum
from scoring.learn.regression.additive import fit_additive
from scoring.learn.regression.family import LearnerFit, Trial
from scoring.learn.regression.labels import lots

CENTRES = 96
RELEVANCE_ROWS = 600
BATCH_ROWS = 8_192


def fit_spline_ridge(task: LearnerFit, penalty: float) -> Trial:
    form = fit_additive(task.X, task.labels, penalty, {})
    return _trial(form, task, 0.003 * len(form.curves))


def fit_kernel_ridge(task: LearnerFit, penalty: float) -> Trial:
    """Nyström kernel ridge, with each column scaled by how much a first fit depends on it."""
    labels = task.labels
    order = np.argsort(lots(labels.keys, task.seed) / labels.weights, kind="stable")
    bias, softness = float(labels.mean(task.y)), 0.01
    sample = order[:RELEVANCE_ROWS]
    scales = _relevance(task.X[sample], task.y[sample] - bias, softness)
    scales /= 3 * np.sqrt((task.X * scales).var(axis=0).sum())
    rows = task.X * scales
    centres = np.unique(rows[order[:CENTRES]], axis=0)

    gram = penalty * (_nearness(centres, centres, softness) + 1e-6 * np.eye(len(centres)))
    moments = np.zeros(len(centres))
    for start in range(0, len(rows), BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        roots = np.sqrt(labels.weights[batch])
        nearness = roots[:, None] * _nearness(rows[batch], centres, softness)
        gram += nearness.T @ nearness
        moments += nearness.T @ (roots * (task.y[batch] - bias))
    weights = np.linalg.solve(gram, moments)
    arrays = (
        values.astype(np.float32, order="C") for values in (scales[:, None], centres, weights)
    )
    form = KernelSum(bias, next(arrays), next(arrays), next(arrays), softness)
    return _trial(form, task, len(centres) * (2 + centres.shape[1] / 10) / 1_000)


def _relevance(X: Floats, y: Floats, softness: float) -> Floats:
    """How much each column matters, from 0.01 to 1.01: how steep a first kernel fit is along it."""
    rows = X / (3 * np.sqrt(X.var(axis=0).sum()) or 1)
    nearness = _nearness(rows, rows, softness)
    weights = solve(nearness + 0.1 * np.eye(len(y)), y, assume_a="pos")
    pulls = weights * nearness**3 / (1 - nearness)
    slopes = pulls @ rows - pulls.sum(axis=1, keepdims=True) * rows
    sizes = np.sqrt((slopes**2).mean(axis=0))
    return sizes / (sizes.max() or 1) + 0.01


def _nearness(rows: Floats, centres: Floats, softness: float) -> Floats:
    return 1 / (1 + np.sqrt(cdist(rows, centres, "sqeuclidean") + softness))


def _trial(form: Additive | KernelSum, task: LearnerFit, scoring_cost: float) -> Trial:
    return Trial(form.evaluate(task.X_outside), scoring_cost, lambda: form)
