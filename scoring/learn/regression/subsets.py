"""The K subsets of the training rows, and the learners fitted on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from zlib import crc32

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from scoring.inference.arrays import Floats
from scoring.inference.regression.additive import Additive
from scoring.inference.regression.views import View, Views
from scoring.learn.regression.additive import varying_columns
from scoring.learn.regression.family import Family, LearnerFit, Parameters, Trial
from scoring.learn.regression.labels import Keys, Labels, lots

# The share of the rows that a sampled subset leaves out, which is the same as for a bootstrap.
SAMPLED_OUTSIDE = np.exp(-1)


@dataclass(frozen=True)
class Cut:
    """How rows are assigned to the subsets. A key keeps its place when other rows come and go."""

    kind: str
    subsets: int
    seed: int
    # Counts up until the assignment suits the rows, which matters only when they are very few.
    attempt: int

    @classmethod
    def draw(cls, keys: Keys, kind: str, subsets: int, seed: int) -> "Cut":
        cuts = (cls(kind, subsets, seed, attempt) for attempt in count())
        return next(cut for cut in cuts if cut.suits(keys))

    def outside(self, keys: Keys) -> NDArray[np.bool_]:
        """Shaped (subsets, rows): the rows that each subset leaves out."""
        if self.kind == "folds":
            folds = (lots(keys, self.seed, self.attempt, 1) * self.subsets).astype(int)
            return folds == np.arange(self.subsets)[:, None]
        draws = [lots(keys, self.seed, self.attempt, 2 + subset) for subset in range(self.subsets)]
        return np.array(draws) < SAMPLED_OUTSIDE

    def suits(self, keys: Keys) -> bool:
        """Whether every subset has two keys or more, and leaves out one, not all the same one."""
        outside = self.outside(np.unique(keys))
        has_enough = outside.sum(axis=1).min() >= 1 and (~outside).sum(axis=1).min() >= 2
        return bool(has_enough and outside.any(axis=0).sum() >= 2)


def without_columns(encoded: Floats, directions: Mapping[int, int]) -> Floats:
    """The matrix with its monotone columns blanked, so that no family can use them."""
    blanked = encoded.copy(order="F")
    blanked[:, list(directions)] = 0
    return blanked


@dataclass
class Subsets:
    """One sample of rows, and every learner that was fitted on any of its subsets."""

    encoded: Floats
    labels: Labels
    outside: NDArray[np.bool_]
    views: Views
    directions: Mapping[int, int]
    monotone_parts: tuple[Additive, ...]
    seed: int
    n_jobs: int | None
    _matrices: dict[View, Floats] = field(default_factory=dict)
    _trials: dict[tuple[str, str, int], Trial] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # For each subset, what its monotone part leaves for the families to explain.
        self._targets = [
            self.labels.less(part.evaluate(self.encoded)) for part in self.monotone_parts
        ]

    def fit(
        self, wanted: Sequence[tuple[Family, Parameters, int]], progress: Callable[[float], None]
    ) -> list[Trial]:
        """A learner for each family, parameters and subset. None is fitted twice."""
        keys = [(family.name, repr(sorted(given.items())), k) for family, given, k in wanted]
        new = {key: job for key, job in zip(keys, wanted, strict=True) if key not in self._trials}
        for view in {family.view for family, _, _ in new.values()} - set(self._matrices):
            free = without_columns(self.encoded, self.directions)
            self._matrices[view] = self.views.matrix(view, free)
        parallel = Parallel(self.n_jobs, backend="threading", return_as="generator")
        trials = parallel(delayed(self._fit_one)(*job) for job in new.values())
        for done, (key, trial) in enumerate(zip(new, trials, strict=True), start=1):
            self._trials[key] = trial
            progress(done / len(new))
        return [self._trials[key] for key in keys]

    def labels_outside(self, subsets: int) -> Labels:
        """Those of the rows outside the first subsets, in the order of `errors`."""
        return self.labels[np.nonzero(self.outside[:subsets])[1]]

    def errors(self, trials: Sequence[Trial]) -> Floats:
        """Label less prediction outside the first subsets, given one learner for each."""
        return np.concatenate(
            [
                targets.values[outside] - trial.predictions
                for targets, outside, trial in zip(
                    self._targets, self.outside, trials, strict=False
                )
            ]
        )

    def _fit_one(self, family: Family, parameters: Parameters, subset: int) -> Trial:
        matrix, targets = self._matrices[family.view], self._targets[subset]
        outside = self.outside[subset]
        entropy = np.random.SeedSequence([self.seed, crc32(family.name.encode()), subset])
        task = LearnerFit(
            matrix[~outside],
            targets[~outside],
            matrix[outside],
            targets[outside],
            seed=int(entropy.generate_state(1)[0] >> 1),
        )
        # Some libraries refuse data in which nothing varies.
        if np.ptp(task.y) < 1e-5 or not varying_columns(task.X):
            mean = float(task.labels.mean(task.y))
            return Trial(np.full(outside.sum(), mean), 0.0, lambda: Additive(mean, ()))
        return family.fit(task, **parameters)
