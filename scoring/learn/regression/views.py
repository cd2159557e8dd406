"""Learn the scalings and the pairs of columns from which the families' matrices are made."""

from itertools import combinations

import numpy as np
from scipy.special import ndtr
from sklearn.ensemble import ExtraTreesRegressor

from scoring.inference.arrays import Floats
from scoring.inference.curve import Curve, Curves
from scoring.inference.regression.views import Views
from scoring.inference.tables.encoding import TableEncoding
from scoring.learn.normal_scores import normal_scores
from scoring.learn.regression.additive import varying_columns
from scoring.learn.regression.labels import Labels

# The quantiles at which a scaling has its knots, evenly spaced on the normal scale.
LEVELS = np.r_[0, ndtr(np.linspace(-3, 3, 41)[1:-1]), 1]
LEAST_FLAGGED_ROWS = 5
MAX_PAIRED_COLUMNS = 12
LEAST_PAIRED_VALUES = 5


def fit_views(encoding: TableEncoding, encoded: Floats, labels: Labels) -> Views:
    """A column that is constant in `encoded` gets no scaling, and so is in no pair."""
    scalings = tuple(_scaling(encoded, column) for column in varying_columns(encoded))
    missing = np.isnan(encoded).sum(axis=0)
    # A text's indicators are all missing in the same rows, so one flag is enough for them.
    is_first = np.diff(encoding.groups, prepend=-1) > 0
    flagged = np.flatnonzero(is_first & (missing >= LEAST_FLAGGED_ROWS) & (missing < len(encoded)))

    paired = np.flatnonzero([len(scaling.knots) >= LEAST_PAIRED_VALUES for scaling in scalings])
    if len(paired) > MAX_PAIRED_COLUMNS:
        # Pairs grow with the square of the columns, so a small forest picks those that matter most.
        scaled = np.nan_to_num(Curves.of([scalings[place] for place in paired]).evaluate(encoded).T)
        forest = ExtraTreesRegressor(20, max_leaf_nodes=64, max_features=0.5, random_state=0)
        forest.fit(scaled, labels.values, labels.weights)
        order = np.argsort(-forest.feature_importances_, kind="stable")
        paired = np.sort(paired[order[:MAX_PAIRED_COLUMNS]])
    pairs = np.array(list(combinations(paired, 2)), np.int64).reshape(-1, 2)
    return Views(encoded.shape[1], scalings, flagged, pairs)


def _scaling(encoded: Floats, column: int) -> Curve:
    """The mean of two scales, each standardised. A column of two values is only centred.

    Normal scores tame any skew or outlier. The values themselves, with their tails drawn in, keep
    the distances between them.
    """
    known = encoded[~np.isnan(encoded[:, column]), column]
    distinct = np.unique(known)
    if len(distinct) == 2:
        return Curve.through(
            column, distinct, np.array([0, 1]) - np.mean(known == distinct[1]), np.nan
        )
    knots, scores = normal_scores(known, LEVELS)
    low, middle, high = np.quantile(known, [0.1, 0.5, 0.9])
    spacing = np.arcsinh((knots - middle) / (high - low or np.ptp(knots)))
    values = np.zeros(len(knots))
    for shape in (scores, spacing):
        scaled = np.interp(known, knots, shape)
        values += (shape - scaled.mean()) / scaled.std() / 2
    return Curve.through(column, knots, values, np.nan)
