"""What a family of base learners is. `catalogue` lists the ones that come with the package."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scoring.inference.arrays import Floats
from scoring.inference.regression.learners import Form
from scoring.inference.regression.views import View
from scoring.learn.regression.labels import Labels

Parameters = dict[str, float]


@dataclass(frozen=True)
class LearnerFit:
    """One subset to learn from, and the rows outside it, on which a learner may stop early."""

    X: Floats
    labels: Labels
    X_outside: Floats
    labels_outside: Labels
    seed: int

    @property
    def y(self) -> Floats:
        return self.labels.values

    @property
    def y_outside(self) -> Floats:
        return self.labels_outside.values


@dataclass(frozen=True)
class Trial:
    """A fitted learner, which the search may or may not keep."""

    # For the rows outside the subset.
    predictions: Floats
    # Roughly the microseconds that the stored form takes to score and explain a row on a slow CPU.
    scoring_cost: float
    # Called only for a learner that is kept: converting trees costs about as much as growing them.
    store: Callable[[], Form]


@dataclass(frozen=True)
class Family:
    name: str
    # Takes a `LearnerFit`, and a keyword argument for each parameter in `ladders`.
    fit: Callable[..., Trial]
    # The matrix that it learns from.
    view: View
    # For each parameter, its *ladder*: the values that tuning may try, in order. The one in the
    # middle is the default.
    ladders: Mapping[str, tuple[float, ...]]
    # Roughly the CPU microseconds of a fit that does not stop early: for each row, and for each
    # cell of its matrix.
    row_cost: float
    cell_cost: float
    # Roughly how far its predictions move when one label is added, where XGBoost's move by 1.
    unsteadiness: float = 1

    @property
    def defaults(self) -> Parameters:
        return {name: ladder[len(ladder) // 2] for name, ladder in self.ladders.items()}

    def seconds(self, rows: int, columns: int) -> float:
        """What one fit may cost. Work is planned from this and never from the clock."""
        return rows * (self.row_cost + columns * self.cell_cost) / 1e6
