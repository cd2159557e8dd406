"""The steps of the published recipe, on fixed training and validation rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from scoring.inference.arrays import Floats, Mask
from scoring.learn.rare.costs import STAGES, Costs, GrownForest, cost_of, grow_forest
from scoring.learn.rare.metrics import OperatingPoints
from scoring.learn.rare.sampling import resample

# The paper's three derived cost matrices, after the matrix of equal costs.
COST_RULES = ("none", "imbalance", "youden", "equal_error")

# Rows, their labels and their weights.
_Sample = tuple[Floats, Mask, Floats]


@dataclass
class Trials:
    """Grows forests for different settings, and derives their costs.

    Several cost rules need the same forest without costs, so those forests are kept.
    """

    matrix: Floats
    labels: Mask
    weights: Floats
    is_validation: Mask
    trees: int
    seed: int
    n_jobs: int | None
    after_tree: Callable[[], None]
    stages: Collection[str] = STAGES
    _last_sample: dict[tuple, _Sample] = field(default_factory=dict, init=False)
    _blind: dict[tuple, GrownForest] = field(default_factory=dict, init=False)

    def sample(self, sampler: str, ratio: float) -> _Sample:
        if (sampler, ratio) not in self._last_sample:
            rows = ~self.is_validation
            sample = resample(
                self.matrix[rows], self.labels[rows], self.weights[rows], sampler, ratio, self.seed
            )
            self._last_sample = {(sampler, ratio): sample}
        return self._last_sample[sampler, ratio]

    def forest(self, sampler: str, ratio: float, costs: str | float = "none") -> GrownForest:
        if costs != "none":
            return self._grow(sampler, ratio, self.cost(sampler, ratio, costs))
        if (sampler, ratio) not in self._blind:
            self._blind[sampler, ratio] = self._grow(sampler, ratio, 1.0)
        return self._blind[sampler, ratio]

    def cost(self, sampler: str, ratio: float, costs: str | float) -> float:
        """What a missed positive costs, by a rule or as an expert gave it."""
        if not isinstance(costs, str):
            return float(costs)
        if costs == "none":
            return 1.0
        if costs == "imbalance":
            weights = self.weights * ~self.is_validation
            return float(weights[~self.labels].sum() / weights[self.labels].sum())
        rows = self.is_validation
        shares = self.forest(sampler, ratio).shares(self.matrix[rows])
        points = OperatingPoints.of(self.labels[rows], shares, self.weights[rows])
        return cost_of(points.youden() if costs == "youden" else points.equal_error())

    def _grow(self, sampler: str, ratio: float, cost: float) -> GrownForest:
        matrix, labels, weights = self.sample(sampler, ratio)
        return grow_forest(
            matrix,
            labels,
            Costs.at(self.stages, cost),
            trees=self.trees,
            seed=self.seed,
            weights=weights,
            n_jobs=self.n_jobs,
            after_tree=self.after_tree,
        )
