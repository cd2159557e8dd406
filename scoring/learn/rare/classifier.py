"""A calibrated blend of forests, boosted trees and sparse linear models, for rare events."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data
from threadpoolctl import threadpool_limits

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats, Mask
from scoring.inference.rare.blend import Blend, TreeTerm, to_probability
from scoring.inference.tables.columns import is_text
from scoring.learn.rare.base import RareClassifier, Steps, Validation
from scoring.learn.rare.calibration import fit_blend, fit_sigmoid, youden_of_calibrated
from scoring.learn.rare.design import Design
from scoring.learn.rare.members import MEMBERS, TREE_MEMBERS, Member, MemberFit, log_odds
from scoring.learn.rare.metrics import ranking_metrics
from scoring.learn.rare.sparse_input import SparseInput
from scoring.learn.rare.splits import ClassSample, Groups, assign_folds, groups_in_rarer_class
from scoring.learn.rare.vocabulary import TextColumn
from scoring.learn.tables import read_training_table
from scoring.progress import Progress

FOREST_TREES = 120
# With fewer positives than this, the cross-validation is repeated to steady its predictions.
_ENOUGH_POSITIVES = 400
_MOST_REPEATS = 2
# A larger class is sampled down to about so many bytes, within these numbers of rows.
_BYTES_OF_A_CLASS = 20_000_000
_ROWS_OF_A_CLASS = (15_000, 60_000)


class RareEventClassifier(RareClassifier):
    """A calibrated blend of forests, boosted trees and linear models, for a rare class.

    Each member predicts the training rows out of fold. Those predictions give the members'
    weights, a sigmoid that turns the blend into a probability, and the threshold. Members that
    earn no weight are dropped, and the others are fitted again on all the rows.

    `X` may have text and missing values. A text is read as words, Chinese and CPC codes included,
    and also as a category if it has at most 64 values. Of the two classes, the later in sorted
    order is the event. `predict` flags a row from `threshold_`, and not from one half.

    `X` may also be sparse, as after a `TfidfVectorizer`. The linear members then read all its
    columns, and the trees the fullest, at most 64.

    A class of more than 60,000 rows, or of more than 15,000 if texts are long, is learnt from a
    random sample of that size. The probabilities are corrected for the sampling.

    Parameters
    ----------
    members : collection of str, default=None
        The models that may take part, of "cost_forest", "balanced_ensemble", "deep_boosting",
        "shallow_boosting", "linear" and "evidence_linear". None allows all.
    n_folds : int, default=4
        The folds of the cross-validation. Fewer are used if a class has fewer groups than this.
    n_repeats : int, default=None
        How often the cross-validation is repeated. None is twice, or once from 400 events.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the members. An int gives the same model for any `n_jobs`.
    n_jobs : int, default=None
        How many members are fitted at once, in threads. None is one, and -1 is one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The two labels. The second is the event.
    threshold_ : float
        The probability from which `predict` flags a row. It maximises sensitivity + specificity.
    members_ : list of dict
        For each member: `member` (its name), `weight`, `share` (of the blend's spread), and its
        out-of-fold `auc` and `average_precision`.
    validation_ : Validation
        The `labels` and out-of-fold `probabilities` of the training rows that have a weight. A row
        that was not sampled has the probability of one of its class that was.
    blend_ : Blend
        The fitted model as plain arrays, as the service stores it.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from scoring.learn import RareEventClassifier
    >>> X, y = make_classification(3000, n_features=6, weights=[0.97], random_state=0)
    >>> model = RareEventClassifier(random_state=0).fit(X[:1500], y[:1500])
    >>> expected = model.predict_proba(X[1500:])[:, 1].sum()
    >>> print(0.75 < expected / y[1500:].sum() < 1.25)
    True
    >>> list(model.explain(X[:3]).columns)
    ['baseline', 'x0', 'x1', 'x2', 'x3', 'x4', 'x5']
    """

    def __init__(
        self,
        *,
        members: Collection[str] | None = None,
        n_folds: int = 4,
        n_repeats: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.n_folds = n_folds
        self.n_repeats = n_repeats
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        progress: Progress | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to the rows of `X` and their labels `y`.

        Rows that share a value of `groups`, such as the patents of one family, are never split
        between fitting and validation. `progress` is called with the share of the work done.
        `sample_weight` says how much each row counts: only the ratios matter, and a row of weight 0
        is left out. The probabilities are calibrated to the weighted rows.
        """
        self._check_parameters()
        table, sparse_columns, targets = self._read_training(X, y)
        rows, labels, numbers, weights = self._read_labels(targets, groups, sample_weight)
        if len(rows) < len(table):
            table, sparse_columns = table.take(rows), sparse_columns[rows]
        random = np.random.default_rng(self._draw_seed())
        sample = ClassSample.draw(labels, numbers, weights, _most_rows(table), random)
        design = Design.of(table.take(sample.rows), sparse_columns[sample.rows])
        # BLAS rounds its sums differently on several threads, which would change the model.
        with threadpool_limits(1, user_api="blas"):
            fitted = self._fit_members(
                design, labels[sample.rows], numbers[sample.rows], sample.weights, random, progress
            )
            self.blend_, self._sparse_weights = _assemble(fitted, table, sample.correction)
        probabilities = to_probability(sample.to_every_row(fitted.log_odds) + sample.correction)
        self.validation_ = Validation(labels, probabilities)
        self.threshold_ = youden_of_calibrated(labels, probabilities, weights)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The event's label where its probability reaches `threshold_`, else the other label."""
        is_positive = self.predict_proba(X)[:, 1] >= self.threshold_
        return self.classes_[is_positive.astype(int)]

    def explain(self, X: Any) -> pd.DataFrame:
        """Each row's reasons: the column `baseline`, then what each column of `X` adds to it.

        They are in log-odds, and a row adds up to the log-odds of its probability. The baseline is
        the mean of the training rows. After a fit on sparse input, the frame is sparse too and its
        columns are x0, x1 and so on; most of them add nothing where they are 0.
        """
        check_is_fitted(self, "blend_")
        if self._sparse_input is None:
            return super().explain(_dense(X))
        table, columns = self._sparse_input.split(self._read_sparse(X, reset=False))
        places = sparse.eye_array(columns.shape[1], format="csr")[self._sparse_input.dense_columns]
        of_table = sparse.csr_array(self.blend_.explain(table).contributions) @ places
        baseline = sparse.csr_array(np.full((len(table), 1), self.blend_.baseline))
        reasons = sparse.hstack([baseline, of_table + columns * self._sparse_weights])
        names = ["baseline", *(f"x{i}" for i in range(columns.shape[1]))]
        return pd.DataFrame.sparse.from_spmatrix(reasons, columns=names).fillna(0.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _log_odds(self, X: Any) -> Floats:
        check_is_fitted(self, "blend_")
        if self._sparse_input is None:
            return super()._log_odds(_dense(X))
        table, columns = self._sparse_input.split(self._read_sparse(X, reset=False))
        return self.blend_.explain(table).log_odds + columns @ self._sparse_weights

    def _read_training(
        self, X: Any, y: ArrayLike
    ) -> tuple[pa.Table, sparse.csr_array, NDArray[Any]]:
        """The columns that every member reads, those that only the linear ones do, and `y`."""
        self._sparse_input: SparseInput | None = None
        if not sparse.issparse(X):
            table, targets = read_training_table(self, X, y, min_rows=2)
            return table, sparse.csr_array((len(table), 0)), targets
        X = self._read_sparse(X, reset=True)
        _, targets = check_X_y(np.zeros((X.shape[0], 1)), y, estimator=self)
        self._sparse_input = SparseInput.fit(X)
        return *self._sparse_input.split(X), targets

    def _read_sparse(self, X: Any, reset: bool) -> sparse.csr_array:
        checks = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}
        return sparse.csr_array(validate_data(self, X, reset=reset, **checks))

    def _fit_members(
        self,
        design: Design,
        labels: Mask,
        groups: Groups,
        row_weights: Floats,
        random: np.random.Generator,
        progress: Progress | None,
    ) -> "_FittedMembers":
        """Weigh the members out of fold, and fit those with a weight again. Sets `members_`."""
        table, everything = design.table, np.ones(len(labels), bool)
        texts = {
            name: TextColumn(table[name]) for name in table.column_names if is_text(table[name])
        }

        def task_on(is_used: Mask, trees: int) -> MemberFit:
            worded = design.with_words(texts, is_used, labels)
            rows = np.flatnonzero(is_used)
            return MemberFit(worded, labels, groups, row_weights, rows, _seed(random), trees)

        whole = task_on(everything, FOREST_TREES)
        names, folds = self._usable_members(whole.design), self._folds(labels, groups, random)
        step = Steps((len(folds) + 1) * max(len(names), 1), progress)
        predictions = self._out_of_fold(task_on, names, folds, step)
        weights = fit_blend(predictions, labels, row_weights)
        slope, intercept = fit_sigmoid(predictions @ weights, labels, row_weights)
        weights *= slope
        spreads = weights * predictions.std(axis=0)
        self.members_ = [
            {
                "member": name,
                "weight": float(weight),
                "share": float(spread / spreads.sum()) if spread else 0.0,
                **ranking_metrics(labels, column, row_weights),
            }
            for name, weight, spread, column in zip(
                names, weights, spreads, predictions.T, strict=True
            )
        ]
        kept = {name: weight for name, weight in zip(names, weights, strict=True) if weight}
        members = self._in_threads([delayed(MEMBERS[name])(whole) for name in kept], step)
        weighted = list(zip(members, kept.values(), strict=True))
        return _FittedMembers(whole.design, weighted, intercept, intercept + predictions @ weights)

    def _usable_members(self, design: Design) -> list[str]:
        """The members that have a column to learn from. With none, every row gets the base rate."""
        matrix = design.matrix
        has_numbers = (
            np.nan_to_num(matrix, nan=np.inf) != np.nan_to_num(matrix[:1], nan=np.inf)
        ).any()
        has_words = design.linear.shape[1] > design.first_token
        return [
            name
            for name in MEMBERS
            if (self.members is None or name in self.members)
            and (has_numbers or (has_words and name not in TREE_MEMBERS))
        ]

    def _folds(self, labels: Mask, groups: Groups, random: np.random.Generator) -> list[Mask]:
        """The rows that each fold of each repeat leaves out."""
        count = min(self.n_folds, groups_in_rarer_class(labels, groups))
        repeats = self.n_repeats or min(-(-_ENOUGH_POSITIVES // labels.sum()), _MOST_REPEATS)
        assigned = [assign_folds(labels, groups, count, random) for _ in range(repeats)]
        return [folds == fold for folds in assigned for fold in range(count)]

    def _out_of_fold(
        self,
        task_on: Callable[[Mask, int], MemberFit],
        names: list[str],
        folds: list[Mask],
        step: Steps,
    ) -> Floats:
        """Each member's log-odds for each row, averaged over the repeats."""
        repeats = sum(fold[0] for fold in folds)
        # Averaging over the repeats makes up for smaller forests.
        trees = FOREST_TREES // (2 * min(repeats, _MOST_REPEATS))

        def predict(name: str, task: MemberFit, fold: Mask) -> Floats:
            return log_odds(MEMBERS[name](task), task.design, np.flatnonzero(fold))

        sums = np.zeros((len(folds[0]), len(names)))
        # One fold at a time, since each has its own copy of the texts' features.
        for fold in folds:
            task = task_on(~fold, trees)
            calls = [delayed(predict)(name, task, fold) for name in names]
            for column, values in enumerate(self._in_threads(calls, step)):
                sums[fold, column] += values
        return sums / repeats

    def _in_threads(self, calls: list[Any], step: Steps) -> Iterator[Any]:
        for result in Parallel(self.n_jobs, prefer="threads", return_as="generator")(calls):
            step()
            yield result

    def _check_parameters(self) -> None:
        check_scalar(self.n_folds, "n_folds", Integral, min_val=2)
        if self.n_repeats is not None:
            check_scalar(self.n_repeats, "n_repeats", Integral, min_val=1)
        if self.members is not None and not set() < set(self.members) <= set(MEMBERS):
            raise ScoringError(f"members must be a list of one or more of {tuple(MEMBERS)}.")


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**30))


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _most_rows(table: pa.Table) -> int:
    """How many rows of a class to learn from: fewer where long texts make them costly."""
    return int(np.clip(_BYTES_OF_A_CLASS * len(table) // table.nbytes, *_ROWS_OF_A_CLASS))


@dataclass(frozen=True)
class _FittedMembers:
    design: Design
    # Each member with its weight.
    members: list[tuple[Member, float]]
    intercept: float
    # The blend's out-of-fold log-odds for the rows of the design.
    log_odds: Floats


def _assemble(fitted: _FittedMembers, table: pa.Table, correction: float) -> tuple[Blend, Floats]:
    """The stored blend, and the weights of the sparse columns, which it does not hold.

    The linear members are summed into one, so that scoring reads each text once.
    """
    design, intercept = fitted.design, fitted.intercept + correction
    tree_terms, coefficients = [], np.zeros(design.linear.shape[1])
    for member, weight in fitted.members:
        if isinstance(member, TreeTerm):
            tree_terms.append(replace(member, weight=float(weight)))
        else:
            coefficients += weight * member.weights
            intercept += float(weight * member.intercept)
    blend = design.blend(table, intercept, tree_terms, coefficients if coefficients.any() else None)
    return blend, coefficients[len(coefficients) - design.sparse_columns.shape[1] :]
