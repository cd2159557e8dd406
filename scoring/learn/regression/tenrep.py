"""TenrepNN as a scikit-learn estimator."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted
from threadpoolctl import threadpool_limits

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.inference.regression.ensemble import Ensemble, Estimates
from scoring.learn.regression.adjusting import Adjusting, Settings
from scoring.learn.regression.catalogue import FAMILIES, PAPER_FAMILIES, find_families
from scoring.learn.regression.family import Family, Parameters
from scoring.learn.regression.labels import Labels, hashed_keys
from scoring.learn.regression.search import Standing
from scoring.learn.regression.subsets import Cut
from scoring.learn.tables import read_table, read_training_table, reasons_frame
from scoring.learn.weights import read_weights
from scoring.progress import Progress, within

MAX_SUBSETS = 20


def _ignore(share: float) -> None:
    pass


class TenrepNNRegressor(RegressorMixin, BaseEstimator):
    """N families of learners on K subsets, corrected by a network that predicts their residuals.

    Each family, such as LightGBM, is fitted once on each subset of the rows. A small network then
    takes the families' predictions and estimates their errors. The prediction is the mean of the
    corrected learners, and comes with a 90% conformal interval.

    `X` may be an array, a DataFrame or an Arrow table, with text, dates and missing values. A text
    column becomes an indicator for each value. With over 32 values it stands for their effects on
    the label, which are estimated out of fold.

    Parameters
    ----------
    method : {"default", "paper"}, default="default"
        "default" chooses three to five of nine families, and keeps the network monotone in their
        predictions. "paper" takes CatBoost, LightGBM and XGBoost, and leaves the network free
        unless a column is `monotone`.
    families : sequence of str or Family, default=None
        Fit these, and rank none. The names are "catboost", "lightgbm", "xgboost",
        "oblique_boosting", "random_forest", "extra_trees", "network", "kernel_ridge" and
        "spline_ridge". A `scoring.learn.regression.family.Family` adds a learner of your own.
    parameters : mapping of str to dict, default=None
        Parameters by the name of a family, which is then not tuned. An empty dict gives it its
        defaults. The `parameters_` of an earlier fit will do.
    n_subsets : int, default=5
        The number of subsets, and so of learners in each family. From 2 to 20.
    subsets : {"folds", "sampling"}, default="folds"
        With "folds", each subset leaves out another one of `n_subsets` folds. With "sampling", each
        is an independent random 63% of the rows.
    monotone : mapping of str to int, default=None
        By the name of a numeric column: 1 if the prediction must never fall when it rises, and -1
        if it must never rise. The columns of an array are named x0, x1 and so on.
    steadiness : float, default=0.0
        How much accuracy to give up so that one more label moves the predictions less. Families
        whose learners jitter, such as forests, are then chosen less and weigh less. At 0.05, an
        XGBoost alone must have 5% less squared error than a family that does not jitter at all.
    time_budget : float, default=300.0
        CPU seconds for the fit. If an estimate from the table's size exceeds them, only a sample of
        the rows is used. No clock is read, so a busy machine gives the same model.
    random_state : int, RandomState or None, default=0
        Seeds the subsets, the sample, the learners and the network.
    n_jobs : int, default=None
        How many learners are fitted at once, in threads. None is one, and -1 is one for each core.
        It does not change the model.

    Attributes
    ----------
    ensemble_ : Ensemble
        The fitted model as plain arrays, as the service stores it. `ensemble_.learners.names` lists
        the learners.
    leaderboard_ : list of Standing
        Each candidate's `family`, out-of-fold `rmse` and `is_chosen`, best first. Empty if
        `families` was given.
    parameters_ : dict of str to dict
        The parameters of each family that was fitted.
    cut_ : Cut
        How the rows were assigned to the subsets, which `refit` needs.
    rows_used_ : ndarray of int
        The positions of the rows that were learnt from: all that have a weight, unless
        `time_budget` was too small.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from scoring.learn import TenrepNNRegressor
    >>> random = np.random.default_rng(0)
    >>> X = pd.DataFrame(
    ...     {"penalties": random.poisson(1, 400), "city": random.choice(["Chengdu", "Yibin"], 400)}
    ... )
    >>> y = 70 - 10 * X.penalties + 20 * (X.city == "Yibin") + random.normal(0, 1, 400)
    >>> model = TenrepNNRegressor(families=["lightgbm", "spline_ridge"], monotone={"penalties": -1})
    >>> new = pd.DataFrame({"penalties": [0, 2], "city": ["Yibin", "Chengdu"]})
    >>> model.fit(X, y).predict(new).round(-1)
    array([90., 50.])
    >>> low, high = model.predict_interval(new)[0]
    >>> print(85 < low < 90 < high < 95)
    True
    """

    def __init__(
        self,
        *,
        method: str = "default",
        families: Sequence[str | Family] | None = None,
        parameters: Mapping[str, Parameters] | None = None,
        n_subsets: int = 5,
        subsets: str = "folds",
        monotone: Mapping[str, int] | None = None,
        steadiness: float = 0.0,
        time_budget: float = 300.0,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.families = families
        self.parameters = parameters
        self.n_subsets = n_subsets
        self.subsets = subsets
        self.monotone = monotone
        self.steadiness = steadiness
        self.time_budget = time_budget
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        keys: Any = None,
        progress: Progress | None = None,
        sample_weight: Any = None,
    ) -> Self:
        """Rank and tune the families, then fit the learners, the network and the intervals.

        `keys` names what each row describes, such as a firm. Rows that share a key stay on one side
        of every split, and in the same subsets from one fit to the next. Without keys a row's
        position is used. `progress` is called with the finished share of the work, and may raise to
        stop it. `sample_weight` says how much each row counts: only the ratios matter, and a row
        of weight 0 is left out.
        """
        progress = progress or _ignore
        with threadpool_limits(1):
            adjusting = self._prepare(X, y, keys, sample_weight)
            self.leaderboard_: list[Standing] = []
            if self.families is None:
                candidates = find_families(PAPER_FAMILIES if self.method == "paper" else FAMILIES)
                self.leaderboard_ = adjusting.rank(candidates, within(progress, 0, 0.4))
                families = find_families(row.family for row in self.leaderboard_ if row.is_chosen)
            else:
                candidates = families = find_families(self.families)

            plan, given = [], self.parameters or {}
            ends = np.linspace(0.4 * bool(self.leaderboard_), 0.7, len(families) + 1)
            for place, family in enumerate(families):
                if family.name in given:
                    plan.append((family, family.defaults | dict(given[family.name])))
                else:
                    step = within(progress, ends[place], ends[place + 1])
                    plan.append((family, adjusting.tune(family, candidates, step)))
            start = 0.7 if self.leaderboard_ or len(given) < len(plan) else 0
            self._keep(adjusting, adjusting.fit(plan, within(progress, start, 1)), families)
        return self

    def refit(
        self,
        X: Any,
        y: Any,
        learners: Collection[str],
        earlier: tuple[Ensemble, Cut] | None = None,
        keys: Any = None,
        progress: Progress | None = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit again only the named learners, such as "xgboost_2", and the network.

        The others come from the last fit, or from `earlier`: an `ensemble_` and its `cut_`. With
        the same rows and `random_state` the learners would come out as before, so change one of
        them. Without `keys`, the earlier rows must keep their positions.
        """
        if earlier is None:
            check_is_fitted(self)
            earlier = self.ensemble_, self.cut_
        names, members = earlier[0].learners.names, earlier[0].learners.members
        if unknown := sorted(set(learners) - set(names)):
            raise ScoringError(
                f"The model has no learner {', '.join(unknown)}. Choose from {', '.join(names)}."
            )
        own = {family.name: family for family in self.families or () if isinstance(family, Family)}
        families = find_families(own.get(member.family, member.family) for member in members)
        plan = list(zip(families, (member.parameters for member in members), strict=True))
        with threadpool_limits(1):
            adjusting = self._prepare(X, y, keys, sample_weight, earlier)
            self._keep(adjusting, adjusting.fit(plan, progress or _ignore, learners), families)
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of the corrected learners, for each row."""
        return self._estimate(X).predictions

    def predict_interval(self, X: Any) -> Floats:
        """The lower and upper end of each row's 90% conformal interval."""
        estimates = self._estimate(X)
        return estimates.predictions[:, None] + np.outer(estimates.half_widths, [-1, 1])

    def predict_learners(self, X: Any) -> Floats:
        """Each base learner's prediction, in the order of `ensemble_.learners.names`."""
        return self._estimate(X).base

    def predict_residuals(self, X: Any) -> Floats:
        """What the network adds to each base learner's prediction."""
        return self._estimate(X).residuals

    def explain(self, X: Any) -> pd.DataFrame:
        """Each row's reasons, which add up to its prediction.

        The columns are `baseline`, what each column of `X` adds to it, and `correction`: the part
        of the residual network that no single column accounts for.
        """
        check_is_fitted(self, "ensemble_")
        table = read_table(self, X)
        estimates = self.ensemble_.estimate(table, explain=True)
        correction = estimates.predictions - estimates.reasons.sum(axis=1)
        names = [*table.column_names, "correction"]
        return reasons_frame(
            X, names, estimates.reasons[0, 0], np.c_[estimates.reasons[:, 1:], correction]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _estimate(self, X: Any) -> Estimates:
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.estimate(read_table(self, X))

    def _keep(self, adjusting: Adjusting, ensemble: Ensemble, families: list[Family]) -> None:
        self.ensemble_, self.cut_ = ensemble, adjusting.cut
        self.parameters_ = {m.family: m.parameters for m in ensemble.learners.members}
        self.rows_used_ = self._weighted_rows[np.sort(adjusting.training_rows(families))]

    def _prepare(
        self,
        X: Any,
        y: Any,
        keys: Any,
        sample_weight: Any,
        earlier: tuple[Ensemble, Cut] | None = None,
    ) -> Adjusting:
        if self.method not in ("default", "paper"):
            raise ScoringError(f'method is {self.method!r}. Give "default" or "paper".')
        if self.subsets not in ("folds", "sampling"):
            raise ScoringError(f'subsets is {self.subsets!r}. Give "folds" or "sampling".')
        check_scalar(self.n_subsets, "n_subsets", Integral, min_val=2, max_val=MAX_SUBSETS)
        check_scalar(self.steadiness, "steadiness", Real, min_val=0, max_val=1)
        check_scalar(self.time_budget, "time_budget", Real, min_val=1)
        table, labels = read_training_table(self, X, y, min_rows=2)
        settings = Settings(
            subset_kind=self.subsets,
            subset_count=self.n_subsets,
            monotone=self.monotone or {},
            monotone_network=self.method == "default" or any((self.monotone or {}).values()),
            steadiness=self.steadiness,
            seconds=self.time_budget,
            seed=check_random_state(self.random_state).randint(2**31),
            n_jobs=self.n_jobs,
        )
        check_consistent_length(labels, keys)
        hashed = np.arange(len(labels), dtype=np.uint64) if keys is None else hashed_keys(keys)
        self._weighted_rows, weights = read_weights(sample_weight, len(labels))
        used = Labels(labels[self._weighted_rows], weights, hashed[self._weighted_rows])
        if (distinct := used.groups.max() + 1) < 2 * self.n_subsets:
            raise ScoringError(
                f"{self.n_subsets} subsets need {2 * self.n_subsets} labelled rows with distinct "
                f"keys, and only {distinct} can be learnt from. Lower n_subsets or label more."
            )
        return Adjusting(table.take(self._weighted_rows), used, settings, earlier)
