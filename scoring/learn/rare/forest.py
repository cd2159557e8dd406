"""The cost-sensitive random forest of Lu, Zhang, Yang and Xing (2022)."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.inference.rare.blend import TreeTerm, to_probability, vote_log_odds
from scoring.learn.rare.base import RareClassifier, Steps, Validation
from scoring.learn.rare.calibration import fit_sigmoid
from scoring.learn.rare.costs import STAGES, weigh
from scoring.learn.rare.design import Design
from scoring.learn.rare.metrics import decision_metrics, ranking_metrics
from scoring.learn.rare.recipe import COST_RULES, Trials
from scoring.learn.rare.sampling import RATIOS, SAMPLERS, WITHOUT_RATIO, SamplerError
from scoring.learn.rare.splits import draw_fifth
from scoring.learn.tables import read_training_table
from scoring.progress import Progress

# Comparing samplers and ratios takes up to 29 forests, so they are smaller than the final one.
SELECTION_TREES = 50
# A vote of exactly one half is a positive, whichever way its sum was rounded.
HALF = 0.5 - 1e-9


class CostSensitiveForest(RareClassifier):
    """Resampling, then a random forest in which a missed event costs more than a false alarm.

    The defaults are the published recipe. A stratified fifth of the rows is kept for validation:
    it gives the cost, the choices left to "auto" and the calibration. `predict` follows the
    cost-weighted vote of the trees, which `predict_vote` returns. `predict_proba` is that vote
    calibrated to a probability.

    `X` may have text and missing values. A text is a category if it has at most 64 values, and is
    ignored otherwise. Of the two classes, the later in sorted order is the event.

    Parameters
    ----------
    sampler : str, default="random_under"
        How the classes are balanced. "random_under", "near_miss", "cluster_centroids" and
        "tomek_links" remove negatives. "random_over", "smote", "borderline_smote" and "adasyn" add
        positives. "none" keeps the rows as they are, and "auto" takes the best validation AUC.
    ratio : float or "auto", default=2
        Negatives for each positive after sampling. "auto" tries 1 to 20 and takes the best
        validation AUC. The samplers "none" and "tomek_links" ignore it.
    costs : float or str, default="youden"
        What a missed positive costs, in false alarms, or the rule that derives it. "youden" and
        "equal_error" take a threshold t from the validation ROC curve of a forest without costs,
        and give (1 - t) / t. "imbalance" is the ratio of the classes before sampling, "none" is 1,
        and "auto" takes the rule with the best validation G-mean.
    cost_stages : collection of str, default=("split", "leaf", "vote")
        Where the cost enters: the Gini impurity of splits, the leaves' shares, the trees' vote.
    n_estimators : int, default=400
        The number of trees, which are not pruned.
    random_state : int, RandomState or None, default=None
        Seeds the split, the sampler and the trees. An int gives the same model for any `n_jobs`.
    n_jobs : int, default=None
        How many trees are grown at once, in threads. None is one, and -1 is one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The two labels. The second is the event.
    sampler_ : str
        The sampler that was used.
    ratio_ : float
        The ratio that was used.
    costs_ : float or str
        The rule that was used, or the number that was given.
    cost_ : float
        The cost of a missed positive that came of it.
    trials_ : list of dict
        For each candidate that "auto" compared: `step`, `candidate` and its validation metrics.
    oob_auc_ : float or None
        The out-of-bag AUC on the resampled rows, or None if they are too few.
    threshold_ : float
        The probability that an even vote stands for, from which `predict` flags a row.
    validation_ : Validation
        The `labels` and calibrated `probabilities` of the validation rows.
    forest_ : GrownForest
        The trees and their costs, before calibration.
    blend_ : Blend
        The calibrated model as plain arrays, as the service stores it.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from scoring.learn import CostSensitiveForest
    >>> X, y = make_classification(3000, n_features=6, weights=[0.97], random_state=0)
    >>> forest = CostSensitiveForest(costs=5, n_estimators=50, random_state=0)
    >>> forest = forest.fit(X[:1500], y[:1500])
    >>> print((forest.predict(X[1500:]) == (forest.predict_vote(X[1500:]) >= 0.5)).all())
    True
    >>> expected = forest.predict_proba(X[1500:])[:, 1].sum()
    >>> print(0.5 < expected / y[1500:].sum() < 1.5)
    True
    """

    def __init__(
        self,
        *,
        sampler: str = "random_under",
        ratio: float | str = 2,
        costs: float | str = "youden",
        cost_stages: Collection[str] = STAGES,
        n_estimators: int = 400,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sampler = sampler
        self.ratio = ratio
        self.costs = costs
        self.cost_stages = cost_stages
        self.n_estimators = n_estimators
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
        table, targets = read_training_table(self, X, y, min_rows=2)
        rows, labels, numbers, weights = self._read_labels(targets, groups, sample_weight)
        table = table.take(rows)
        seed, design = self._draw_seed(), Design.of(table)
        is_validation = draw_fifth(labels, numbers, np.random.default_rng(seed))
        trials = Trials(
            design.matrix,
            labels,
            weights,
            is_validation,
            self.n_estimators,
            seed,
            self.n_jobs,
            Steps(self._trees_to_grow(), progress),
            self.cost_stages,
        )
        self._choose(trials)
        self.cost_ = trials.cost(self.sampler_, self.ratio_, self.costs_)
        self.forest_ = forest = trials.forest(self.sampler_, self.ratio_, self.costs_)
        has_estimate = ~np.isnan(forest.out_of_bag)
        sampled = trials.sample(self.sampler_, self.ratio_)[1][has_estimate]
        self.oob_auc_ = None
        if sampled.any() and not sampled.all():
            self.oob_auc_ = ranking_metrics(sampled, forest.out_of_bag[has_estimate])["auc"]

        log_odds = vote_log_odds(forest.shares(design.matrix[is_validation]))
        slope, intercept = fit_sigmoid(log_odds, labels[is_validation], weights[is_validation])
        self.blend_ = design.blend(table, intercept, [TreeTerm(forest.trees, True, slope)])
        even = vote_log_odds(weigh(np.array(HALF), 1 / forest.costs.vote))
        self.threshold_ = float(to_probability(intercept + slope * even))
        probabilities = to_probability(intercept + slope * log_odds)
        self.validation_ = Validation(labels[is_validation], probabilities)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The event's label where the cost-weighted vote reaches one half, else the other label."""
        is_positive = self.predict_vote(X) >= HALF
        return self.classes_[is_positive.astype(int)]

    def predict_vote(self, X: Any) -> Floats:
        """Each row's cost-weighted vote for the event, from 0 to 1. It is not a probability."""
        table = self._read(X)
        return self.forest_.votes(self.blend_.features.matrix(table))

    def predict_calibrated(self, X: Any) -> Floats:
        """The probability of the event alone: the second column of `predict_proba`."""
        return self.predict_proba(X)[:, 1]

    def _choose(self, trials: Trials) -> None:
        """Choose the parameters left to "auto", in the paper's order: sampler, ratio, costs."""
        self.trials_: list[dict[str, Any]] = []
        quick = replace(trials, trees=min(self.n_estimators, SELECTION_TREES))
        sampler, costs = self.sampler, self.costs
        ratio = 1.0 if isinstance(self.ratio, str) else self.ratio
        if sampler == "auto":
            sampler = self._best(quick, "sampler", {s: (s, ratio) for s in SAMPLERS}, "auc")
        if self.ratio == "auto" and sampler not in WITHOUT_RATIO:
            ratio = self._best(quick, "ratio", {r: (sampler, r) for r in RATIOS}, "auc")
        if costs == "auto":
            candidates = {rule: (sampler, ratio, rule) for rule in COST_RULES}
            costs = self._best(trials, "costs", candidates, "g_mean")
        self.sampler_, self.ratio_, self.costs_ = sampler, ratio, costs

    def _best(self, trials: Trials, step: str, candidates: Mapping[Any, tuple], metric: str) -> Any:
        labels, rows = trials.labels[trials.is_validation], trials.matrix[trials.is_validation]
        weights, results = trials.weights[trials.is_validation], {}
        for candidate, settings in candidates.items():
            try:
                votes = trials.forest(*settings).votes(rows)
            except SamplerError:
                continue
            metrics = ranking_metrics(labels, votes, weights)
            metrics |= decision_metrics(labels, votes >= HALF, weights)
            self.trials_.append({"step": step, "candidate": candidate, **metrics})
            results[candidate] = metrics[metric]
        # If the sampler failed every time, the final fit says why.
        return max(candidates, key=lambda candidate: results.get(candidate, -1))

    def _trees_to_grow(self) -> int:
        quick = len(SAMPLERS) * (self.sampler == "auto") + len(RATIOS) * (self.ratio == "auto")
        full = 2 + (len(COST_RULES) - 1) * (self.costs == "auto")
        return quick * min(self.n_estimators, SELECTION_TREES) + full * self.n_estimators

    def _check_parameters(self) -> None:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        if self.sampler not in ("auto", *SAMPLERS):
            raise ScoringError(f'sampler must be "auto" or one of {SAMPLERS}.')
        if self.ratio != "auto" and not _is_between(self.ratio, 1, 1e6):
            raise ScoringError('ratio must be "auto" or a number from 1 to 1,000,000.')
        if self.costs not in ("auto", *COST_RULES) and not _is_between(self.costs, 1e-6, 1e6):
            raise ScoringError(
                f'costs must be "auto", one of {COST_RULES} or a number from 0.000001 to 1,000,000.'
            )
        if not set(self.cost_stages) <= set(STAGES):
            raise ScoringError(f"cost_stages must be a list of some of {STAGES}.")


def _is_between(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and least <= float(value) <= most
