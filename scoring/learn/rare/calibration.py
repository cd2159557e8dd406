"""Blend weights and the sigmoid, both fitted on rows that the models did not see."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from scoring.inference.arrays import Floats, Mask

# Spreads the weight over similar members. With few positives, chance would otherwise pick one.
_BLEND_PENALTY = 4.0
_SIGMOID_PENALTY = 0.01
# A member below this share of the blend is not worth its scoring time.
_LEAST_SHARE = 0.06
# A slope of zero or less would erase or reverse the ranking.
_LEAST_SLOPE = 1e-3


def fit_blend(log_odds: Floats, labels: Mask, row_weights: Floats) -> Floats:
    """A weight of zero or more for each column, by penalised logistic regression."""
    spreads = _spreads(log_odds)
    weights, _ = _fit_logistic(log_odds, labels, row_weights, _BLEND_PENALTY)
    kept = weights * spreads >= _LEAST_SHARE * (weights @ spreads)
    weights[~kept] = 0
    weights[kept], _ = _fit_logistic(log_odds[:, kept], labels, row_weights, _BLEND_PENALTY)
    return weights


def fit_sigmoid(log_odds: Floats, labels: Mask, row_weights: Floats) -> tuple[float, float]:
    """The slope and intercept of Platt scaling.

    As in Platt's method, the labels are moved slightly away from 0 and 1, so that the slope stays
    finite when the classes are perfectly separated.
    """
    positives, negatives = row_weights[labels].sum(), row_weights[~labels].sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    slope, intercept = _fit_logistic(log_odds[:, None], targets, row_weights, _SIGMOID_PENALTY)
    return float(slope[0]), intercept


def youden_of_calibrated(labels: Mask, probabilities: Floats, row_weights: Floats) -> float:
    """The threshold that maximises sensitivity + specificity, which is the base rate.

    Flagging a row gains p / rate in sensitivity for (1 - p) / (1 - rate) in specificity. The top of
    the empirical ROC curve aims at the same point, but a few positives move it a long way.
    """
    rate = float(np.average(labels, weights=row_weights))
    flags = probabilities >= rate
    hits, false_alarms = (np.average(flags, weights=row_weights * s) for s in (labels, ~labels))
    # A model that tells nothing apart flags nothing.
    return rate if hits > false_alarms else 1.0


def _spreads(columns: Floats) -> Floats:
    spreads = columns.std(axis=0)
    return np.where(spreads > 1e-9, spreads, 1.0)


def _fit_logistic(
    columns: Floats, targets: Floats | Mask, row_weights: Floats, penalty: float
) -> tuple[Floats, float]:
    centres, spreads = columns.mean(axis=0), _spreads(columns)
    standard = (columns - centres) / spreads

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[1:]
        margins = parameters[0] + standard @ weights
        errors = row_weights * (expit(margins) - targets)
        loss = np.sum(row_weights * (np.logaddexp(0, margins) - targets * margins))
        return (
            loss + penalty * (weights @ weights) / 2,
            np.r_[errors.sum(), errors @ standard + penalty * weights],
        )

    fitted = minimize(
        loss_and_gradient,
        np.r_[logit(np.average(targets, weights=row_weights)), np.full(len(centres), _LEAST_SLOPE)],
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] + [(_LEAST_SLOPE, None)] * len(centres),
    ).x
    weights = fitted[1:] / spreads
    return weights, float(fitted[0] - weights @ centres)
