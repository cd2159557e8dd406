"""What the held-out labels say of a model and of each of its learners."""

from typing import Any

import numpy as np
import pyarrow as pa

from scoring.enterprise.model.events import EVENTS_PREFIX
from scoring.enterprise.model.features import CONDUCT
from scoring.enterprise.model.fitted import EnterpriseModel, interval, to_score
from scoring.inference.arrays import Floats
from scoring.inference.regression.ensemble import Estimates
from scoring.inference.tables.columns import as_numbers
from scoring.subjects.modelling import Metric

Rows = list[dict[str, Any]]

GRADES = "EDCBA"
GRADE_BOUNDS = (20, 40, 60, 80)
# A learner is weak if its RMSE is this many times the median learner's, and its mean squared error
# is above that learner's by this many standard errors.
WEAK_RATIO, WEAK_STANDARD_ERRORS = 1.05, 2

EXPECTED_DIRECTIONS = CONDUCT | {"licences": 1}
# Directions are measured on this many firms, and an effect of fewer points than this is ignored.
DIRECTION_ROWS = 1_000
NOTABLE_POINTS = 0.25


def accuracy(labels: Floats, scores: Floats) -> dict[str, float]:
    same_grade = np.digitize(labels, GRADE_BOUNDS) == np.digitize(scores, GRADE_BOUNDS)
    return {"rmse": _rmse(scores - labels), "grade_accuracy": float(same_grade.mean())}


def metrics(labels: Floats, estimates: Estimates, training_mean: float) -> list[Metric]:
    if not len(labels):
        return []
    scores, (low, high) = to_score(estimates.predictions), interval(estimates)
    values = accuracy(labels, scores) | {
        "mae": np.abs(scores - labels).mean(),
        "bias": (scores - labels).mean(),
        "interval_coverage": ((low <= labels) & (labels <= high)).mean(),
        "interval_width": (high - low).mean(),
        "plain_mean_rmse": _rmse(to_score(estimates.base.mean(axis=1)) - labels),
        "constant_rmse": _rmse(training_mean - labels),
        "rows": len(labels),
    }
    return [Metric("test", name, float(value)) for name, value in values.items()]


def learner_reports(names: list[str], labels: Floats, estimates: Estimates) -> dict[str, Rows]:
    """Each learner's errors before and after correction: overall, and by the label's grade."""
    errors = estimates.base - labels[:, None]
    corrected = errors + estimates.residuals
    grades, weak = np.digitize(labels, GRADE_BOUNDS), weak_learners(errors)
    overall, by_grade = [], []
    for place, name in enumerate(names):
        learner = {"position": place + 1, "learner": name, "family": name.rpartition("_")[0]}
        summary = _summary(errors[:, place], corrected[:, place])
        overall.append(learner | summary | {"is_weak": weak[place]})
        for grade in np.unique(grades):
            summary = _summary(errors[grades == grade, place], corrected[grades == grade, place])
            by_grade.append(learner | {"grade": GRADES[grade]} | summary)
    return {"learners": overall, "learner_grades": by_grade}


def weak_learners(errors: Floats) -> list[bool]:
    """Judged before correction, since the network corrects a family's learners all alike."""
    if len(errors) < 2:
        return [False] * errors.shape[1]
    losses = errors**2
    means = losses.mean(axis=0)
    median = np.argsort(means, kind="stable")[(len(means) - 1) // 2]
    excess = losses - losses[:, [median]]
    is_clear = excess.mean(axis=0) > WEAK_STANDARD_ERRORS * excess.std(axis=0) / len(errors) ** 0.5
    return (is_clear & (means > WEAK_RATIO**2 * means[median])).tolist()


def directions(model: EnterpriseModel, readings: pa.Table) -> Rows:
    """How the mean score moves when every firm's value goes from a low one to a high one."""
    sample = readings.take(np.arange(0, len(readings), -(-len(readings) // DIRECTION_ROWS)))

    def mean_score(name: str, value: float) -> float:
        place, column = sample.column_names.index(name), pa.repeat(value, len(sample))
        features = model.features.table(sample.set_column(place, name, column))
        return float(to_score(model.ensemble.estimate(features).predictions).mean())

    rows, monotone = [], model.features.monotone
    of_kinds = {name: sign for name, sign in monotone.items() if name.startswith(EVENTS_PREFIX)}
    for name, expected in (EXPECTED_DIRECTIONS | of_kinds).items():
        values = as_numbers(readings[name].drop_null())
        if name in model.inputs and name not in model.features.unvaried and len(values):
            low = float(values.min())
            higher = values[values > low]
            high = float(np.quantile(higher, 0.75, method="lower")) if len(higher) else low
            effect = mean_score(name, high) - mean_score(name, low)
            rows.append(
                {
                    "feature": name,
                    "expected_direction": expected,
                    "is_monotone": name in monotone,
                    "low_value": low,
                    "high_value": high,
                    "effect": effect,
                    "is_unexpected": effect * expected < -NOTABLE_POINTS,
                }
            )
    return rows


def _summary(errors: Floats, corrected: Floats) -> dict[str, Any]:
    if not len(errors):
        return {"firms": 0}
    return {
        "firms": len(errors),
        "rmse": _rmse(errors),
        "bias": float(errors.mean()),
        "corrected_rmse": _rmse(corrected),
        "corrected_bias": float(corrected.mean()),
    }


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
