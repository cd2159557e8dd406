"""Ridge regression on piecewise-linear curves, some of which may only rise or only fall."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular
from scipy.optimize import nnls
from scipy.special import ndtr

from scoring.inference.arrays import Floats
from scoring.inference.curve import Curve, Curves
from scoring.inference.regression.additive import Additive, Interaction
from scoring.learn.regression.labels import Labels

MAX_INNER_KNOTS = 8
MAX_TERMS = 600
BATCH_ROWS = 8_192


@dataclass(frozen=True)
class _Terms:
    """The regressors that are made from one column.

    They are a ramp from 0 to 1 between each two knots, a straight line over all the knots, and a
    flag for a missing value. A curve is monotone if its ramps and line all have the same sign.
    """

    column: int
    knots: Floats
    # Shaped (terms, knots): each ramp's and the line's values, centred on the training rows.
    shapes: Floats

    @classmethod
    def fit(cls, matrix: Floats, column: int, inner_knots: int) -> "_Terms":
        known = matrix[~np.isnan(matrix[:, column]), column]
        knots = np.unique(known)
        if len(knots) > inner_knots + 4:
            # Counts are mostly 0 and their first steps matter most. So the three lowest values are
            # knots, and the quantiles are taken among the values above the lowest.
            shares = [*ndtr(np.linspace(-1.5, 2, inner_knots)), 1]
            upper = np.quantile(known[known > knots[0]], shares, method="inverted_cdf")
            knots = np.union1d(knots[: 3 if inner_knots else 1], upper)
        shapes = np.triu(np.ones((len(knots) - 1, len(knots))), 1)
        if len(knots) > 2:
            # On so large a scale the line needs a small coefficient, which is barely penalised.
            shapes = np.vstack([shapes, 3 * (knots - knots[0]) / known.std()])
        means = [[np.interp(known, knots, shape).mean()] for shape in shapes]
        return cls(column, knots, shapes - means)

    def design(self, matrix: Floats) -> Floats:
        curves = [Curve.through(self.column, self.knots, shape, 0.0) for shape in self.shapes]
        return np.vstack([Curves.of(curves).evaluate(matrix), np.isnan(matrix[:, self.column])])

    def curve(self, coefficients: Floats, direction: int) -> Curve:
        values, if_missing = coefficients[:-1] @ self.shapes, coefficients[-1]
        if direction:
            # Measured from the lowest value, so that having none of something contributes 0.
            values, if_missing = values - values[0], if_missing - values[0]
            values = direction * np.maximum.accumulate(direction * values)
            if_missing = np.clip(if_missing, values.min(), values.max())
        return Curve.through(self.column, self.knots, values, float(if_missing))


def varying_columns(matrix: Floats) -> list[int]:
    """The columns with two known values that differ in float32, as most libraries read them."""
    low, high = (ends.reduce(matrix).astype(np.float32) for ends in (np.fmin, np.fmax))
    return np.flatnonzero(low < high).tolist()


def fit_additive(
    matrix: Floats,
    labels: Labels,
    penalty: float,
    directions: Mapping[int, int],
    candidates: Sequence[tuple[Interaction, float]] = (),
) -> Additive:
    """`directions` gives, by column, 1 for a curve that never falls and -1 for the opposite.

    Each of the `candidates` is multiplied by a coefficient of 0 or more, which is penalised at the
    price that comes with it, as in the lasso.
    """
    columns = varying_columns(matrix)
    if not columns:
        return Additive(float(labels.mean(labels.values)), ())
    inner_knots = int(np.clip(MAX_TERMS // len(columns) - 4, 0, MAX_INNER_KNOTS))
    terms = [
        _Terms.fit(matrix, column, MAX_INNER_KNOTS if column in directions else inner_knots)
        for column in columns
    ]
    signs = [[directions.get(term.column, 0)] * len(term.shapes) + [0] for term in terms]
    signs.append([1] * len(candidates))
    sizes = [len(of_column) for of_column in signs]

    # The last row of the design holds the labels, so one product gives both sides of the equations.
    products, sums = np.zeros((sum(sizes) + 1,) * 2), np.zeros(sum(sizes) + 1)
    for start in range(0, len(matrix), BATCH_ROWS):
        rows = slice(start, start + BATCH_ROWS)
        batch = np.asfortranarray(matrix[rows])
        gated = [Additive(0.0, (), (each,)).evaluate(batch) for each, _ in candidates]
        design = np.vstack([*(term.design(batch) for term in terms), *gated, labels.values[rows]])
        sums += design @ labels.weights[rows]
        design *= np.sqrt(labels.weights[rows])
        products += design @ design.T
    products -= np.outer(sums, sums) / labels.weights.sum()
    # An interaction has its price, so its ridge only keeps the equations solvable.
    ridges = np.r_[np.full(sum(sizes[:-1]), penalty), np.full(len(candidates), penalty / 1_000)]
    prices = np.r_[np.zeros(sum(sizes[:-1])), [price for _, price in candidates]]
    coefficients = _solve_with_signs(
        products[:-1, :-1] + np.diag(ridges), products[:-1, -1] - prices, np.concatenate(signs)
    )

    *of_columns, of_candidates = np.split(coefficients, np.cumsum(sizes[:-1]))
    curves = tuple(
        term.curve(of_column, directions.get(term.column, 0))
        for term, of_column in zip(terms, of_columns, strict=True)
    )
    interactions = tuple(
        replace(each, effect=each.effect.times(factor))
        for (each, _), factor in zip(candidates, of_candidates, strict=True)
        if factor
    )
    fit = Additive(0.0, curves, interactions)
    return replace(fit, baseline=float(labels.mean(labels.values - fit.evaluate(matrix))))


def _solve_with_signs(gram: Floats, moments: Floats, signs: Floats) -> Floats:
    """Least squares in which each coefficient has its sign, unless that is 0."""
    free, bound = signs == 0, signs != 0
    coefficients = np.zeros(len(signs))
    cross = gram[free][:, bound]
    solved = solve(gram[free][:, free], np.column_stack([moments[free], cross]), assume_a="pos")
    if bound.any():
        # With the free coefficients eliminated, the rest is non-negative least squares.
        root = cholesky(gram[bound][:, bound] - cross.T @ solved[:, 1:])
        target = solve_triangular(root, moments[bound] - cross.T @ solved[:, 0], trans="T")
        coefficients[bound] = signs[bound] * nnls(root * signs[bound], target)[0]
    coefficients[free] = solved[:, 0] - solved[:, 1:] @ coefficients[bound]
    return coefficients
