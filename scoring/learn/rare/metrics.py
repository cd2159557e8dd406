"""Thresholds and metrics for a rare positive class. A row is flagged if score >= threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from scoring.inference.arrays import Floats, Mask

CURVE_POINTS = 200
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class OperatingPoints:
    """What each threshold flags, from nothing to everything. Scores are from 0 to 1."""

    thresholds: Floats
    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, labels: Mask, scores: Floats, weights: Floats | int = 1) -> "OperatingPoints":
        distinct, position = np.unique(scores, return_inverse=True)
        # Half-way between two scores, where rounding cannot move a row across.
        thresholds = np.r_[0.0, (distinct[1:] + distinct[:-1]) / 2, 1.0][::-1]
        hits, false_alarms = (
            np.r_[0, np.cumsum(np.bincount(position, side * weights)[::-1])]
            for side in (labels, ~labels)
        )
        return cls(thresholds, hits, false_alarms)

    @property
    def sensitivity(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def specificity(self) -> Floats:
        return 1 - self.false_alarms / self.false_alarms[-1]

    def youden(self) -> float:
        """The highest threshold that maximises sensitivity + specificity."""
        # Without weights these are whole numbers, so that ties are exact.
        index = self.hits * self.false_alarms[-1] - self.false_alarms * self.hits[-1]
        return float(self.thresholds[np.argmax(index)])

    def equal_error(self) -> float:
        """The threshold at which sensitivity is nearest to specificity."""
        return float(self.thresholds[np.argmin(np.abs(self.sensitivity - self.specificity))])

    def auc(self) -> float:
        return float(np.trapezoid(self.sensitivity, 1 - self.specificity))

    def average_precision(self) -> float:
        precision = self.hits[1:] / (self.hits[1:] + self.false_alarms[1:])
        return float(np.diff(self.sensitivity) @ precision)


def ranking_metrics(labels: Mask, scores: Floats, weights: Floats | int = 1) -> dict[str, float]:
    points = OperatingPoints.of(labels, scores, weights)
    return {"auc": points.auc(), "average_precision": points.average_precision()}


def decision_metrics(labels: Mask, flags: Mask, weights: Floats | int = 1) -> dict[str, float]:
    """Needs both classes. Precision is left out when nothing is flagged."""

    def share(of: Mask, among: Mask | bool = True) -> float:
        return np.average(of, weights=np.ones(len(of)) * among * weights)

    sensitivity, specificity = share(flags, labels), 1 - share(flags, ~labels)
    metrics = {
        "accuracy": share(flags == labels),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "g_mean": np.sqrt(sensitivity * specificity),
        "flagged_share": share(flags),
    }
    if flags.any():
        metrics["precision"] = share(labels, flags)
    return {name: float(value) for name, value in metrics.items()}


def log_losses(labels: NDArray, probabilities: Floats) -> Floats:
    return -np.log(np.where(labels > 0, probabilities, 1 - probabilities))


def probability_metrics(labels: Mask, probabilities: Floats) -> dict[str, float]:
    predicted, observed, shares = calibration_bins(labels, probabilities)
    return {
        "brier": float(np.mean((probabilities - labels) ** 2)),
        "log_loss": float(log_losses(labels, probabilities).mean()),
        "calibration_error": float(shares @ np.abs(predicted - observed)),
        "expected_positives": float(probabilities.sum()),
    }


def calibration_bins(labels: Mask, probabilities: Floats) -> tuple[Floats, Floats, Floats]:
    """Mean probability, observed rate and share of the rows, in bins of equal expected positives.

    With a rare class, bins of equal width would be nearly empty but for the first, and bins of
    equal count would have hardly a positive but for the last.
    """
    distinct, position = np.unique(probabilities, return_inverse=True)
    mass = distinct * np.bincount(position)
    middle = (np.cumsum(mass) - mass / 2) / mass.sum()
    bins = np.unique((middle * CALIBRATION_BINS).astype(int), return_inverse=True)[1][position]
    rows = np.bincount(bins)
    predicted, observed = (np.bincount(bins, values) / rows for values in (probabilities, labels))
    return predicted, observed, rows / len(labels)


def precision_at(labels: Mask, scores: Floats, k: int) -> float:
    """The positive share of the top k. Rows that tie for the last places count pro rata."""
    points = OperatingPoints.of(labels, scores)
    return float(np.interp(k, points.hits + points.false_alarms, points.hits) / k)


def curves(labels: Mask, scores: Floats) -> dict[str, tuple[Floats, Floats]]:
    """The ROC and precision-recall curves, thinned for storage."""
    false_alarm_rate, sensitivity, _ = roc_curve(labels, scores)
    precision, recall, _ = precision_recall_curve(labels, scores, drop_intermediate=True)
    whole = {
        "roc": (false_alarm_rate, sensitivity),
        # scikit-learn ends on precision 1 at recall 0, which no threshold gives.
        "precision_recall": (recall[-2::-1], precision[-2::-1]),
    }
    return {name: (thin(x, CURVE_POINTS), thin(y, CURVE_POINTS)) for name, (x, y) in whole.items()}


def thin(values: NDArray, most: int) -> NDArray:
    """Evenly spaced values, the first and last among them."""
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]
