"""The monotone part of a subset's learners: a curve for each such column, and its interactions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scoring.inference.arrays import Floats
from scoring.inference.curve import Curve, Curves
from scoring.inference.regression.additive import Additive, Interaction
from scoring.learn.regression.additive import fit_additive, varying_columns
from scoring.learn.regression.labels import Labels

PENALTY = 10.0
# An interaction enters from this many standard errors, and grows from 0 as the evidence does. Pairs
# of two monotone columns are few and likelier, so they need less.
LEAST_EVIDENCE, LEAST_WITHIN_MONOTONE = 3.5, 2.0
# Each takes time to score.
MAX_INTERACTIONS = 12
# A gate opens between these quantiles of its column, so that outliers do not flatten it.
GATE_QUANTILES = (0.01, 0.99)


def fit_monotone_part(encoded: Floats, labels: Labels, directions: Mapping[int, int]) -> Additive:
    """Fitted jointly with curves for all the other columns, which are then left to the families."""
    if not directions:
        return Additive(0.0, ())
    fit = fit_additive(encoded, labels, PENALTY, directions)
    if candidates := _candidates(encoded, labels.less(fit.evaluate(encoded)), directions):
        fit = fit_additive(encoded, labels, PENALTY, directions, candidates)
    curves = tuple(curve for curve in fit.curves if curve.column in directions)
    return Additive(0.0, curves, fit.interactions)


def _candidates(
    encoded: Floats, errors: Labels, directions: Mapping[int, int]
) -> list[tuple[Interaction, float]]:
    """The interactions that would lower these errors and keep every direction, with their prices.

    An effect has its column's direction and a gate is never negative, so their product has that
    direction too. A gate on a monotone column may open only the way that suits that column.
    """
    columns = varying_columns(encoded)
    effects = [_ramp(encoded, column, (0, 1)) for column in columns if column in directions]
    gates = [_ramp(encoded, column, GATE_QUANTILES) for column in columns]
    if not effects:
        return []
    of_effects, of_gates = (Curves.of(each).evaluate(encoded) for each in (effects, gates))
    of_effects -= errors.mean(of_effects)[:, None]
    of_gates -= errors.mean(of_gates)[:, None]
    of_effects *= errors.weights * errors.values
    pulls, variances = of_effects @ of_gates.T, of_effects**2 @ of_gates.T**2
    least = [LEAST_WITHIN_MONOTONE if each in directions else LEAST_EVIDENCE for each in columns]
    # As a multiple of the least.
    evidence = np.abs(pulls) / np.sqrt(variances + 1e-12) / least

    found = []
    for first, second in sorted(np.argwhere(evidence > 1), key=lambda at: -evidence[*at]):
        effect, gate = effects[first], gates[second]
        own, other = directions[effect.column], directions.get(gate.column, 0)
        # 1 if the effect is stronger where the gate's column is high, and -1 if where it is low.
        opening = own * np.sign(pulls[first, second])
        # Between opposite directions, the column that lowers the prediction takes the credit.
        is_allowed = not other or (own * opening == other and own <= other)
        if is_allowed and (own != other or effect.column < gate.column):
            if opening < 0:
                gate = Curve.through(gate.column, gate.knots, 1 - gate.values, 1 - gate.if_missing)
            # The price falls as the evidence grows, so a clear interaction is hardly shrunk.
            price = abs(pulls[first, second]) / evidence[first, second] ** 2
            found.append((Interaction(effect.times(own), gate), float(price)))
    return found[:MAX_INTERACTIONS]


def _ramp(encoded: Floats, column: int, quantiles: tuple[float, float]) -> Curve:
    """From 0 to 1 between two quantiles of the column, and at its mean for a missing value."""
    known = encoded[~np.isnan(encoded[:, column]), column]
    ends = np.quantile(known, quantiles)
    if ends[0] == ends[1]:
        ends = np.array([known.min(), known.max()])
    ramp = Curve.through(column, ends, np.array([0.0, 1.0]), 0.0)
    return replace(ramp, if_missing=float(np.interp(known, ends, [0, 1]).mean()))
