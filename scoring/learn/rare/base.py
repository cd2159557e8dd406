"""What the two classifiers share: reading their input, probabilities, and reporting progress."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats, Mask
from scoring.inference.rare.blend import Blend, to_probability
from scoring.learn.rare.splits import Groups, number_groups
from scoring.learn.tables import read_table, reasons_frame
from scoring.learn.weights import read_weights
from scoring.progress import Progress


class Steps:
    """Reports the finished share of a known number of steps."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self._total, self._done, self._progress = total, 0, progress

    def __call__(self) -> None:
        self._done += 1
        if self._progress is not None:
            self._progress(min(self._done / self._total, 1.0))


class Validation(NamedTuple):
    """Training rows, with the probabilities that they got from models fitted without them."""

    labels: Mask
    probabilities: Floats


class RareClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of two classes, of which the later in sorted order is the rare event."""

    random_state: Any
    blend_: Blend

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probability of each of `classes_`, for each row."""
        probabilities = to_probability(self._log_odds(X))
        return np.column_stack([1 - probabilities, probabilities])

    def explain(self, X: Any) -> pd.DataFrame:
        """Each row's reasons: the column `baseline`, then what each column of `X` adds to it.

        They are in log-odds, and a row adds up to the log-odds of its probability. The baseline is
        the mean of the training rows.
        """
        table = self._read(X)
        explanation = self.blend_.explain(table)
        return reasons_frame(X, table.column_names, self.blend_.baseline, explanation.contributions)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def _read_labels(
        self, targets: NDArray[Any], groups: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> tuple[NDArray[np.intp], Mask, Groups, Floats]:
        """The rows that have a weight; which of them are events, their groups and their weights.

        Sets `classes_`.
        """
        check_classification_targets(targets)
        rows, weights = read_weights(sample_weight, len(targets))
        self.classes_, codes = np.unique(targets[rows], return_inverse=True)
        if len(self.classes_) == 1:
            raise ScoringError("y has one class. Give rows of both classes, with weights above 0.")
        if len(self.classes_) > 2:
            raise ScoringError("Only binary classification is supported. Give y two classes.")
        if groups is not None and np.shape(groups) != targets.shape:
            raise ScoringError(f"There are {len(targets)} rows: give one group for each.")
        numbers = number_groups(rows if groups is None else np.asarray(groups)[rows], codes == 1)
        return rows, codes == 1, numbers, weights

    def _read(self, X: Any) -> pa.Table:
        check_is_fitted(self, "blend_")
        return read_table(self, X)

    def _log_odds(self, X: Any) -> Floats:
        table = self._read(X)
        return self.blend_.explain(table).log_odds

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))
