"""The leaderboard, the choice of families, and the two-level grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from scoring.inference.arrays import Floats
from scoring.learn.regression.family import Family, Parameters
from scoring.learn.regression.labels import Labels
from scoring.learn.regression.residual_network import blend_charge, blend_weights
from scoring.learn.regression.subsets import Subsets

# Families, and the points of a grid, are compared on as many subsets as it takes to leave out this
# many rows.
RANKING_ROWS = 3_000
TUNING_ROWS = 1_000
# On fewer rows, the differences within a grid are only noise.
LEAST_ROWS_TO_TUNE = 500
# Estimated seconds for one family's grid, beyond which it uses one subset only.
GRID_SECONDS = 4.0
LEAST_FAMILIES, MAX_FAMILIES = 3, 5
# The share of the blend's RMSE that a family must save: in any case, and for each microsecond
# that it adds to the scoring of a row.
LEAST_GAIN, GAIN_PER_MICROSECOND = 2e-4, 1e-4
# Once a row takes this long, each further microsecond counts 1 + SURCHARGE times.
USUAL_MICROSECONDS, SURCHARGE = 9, 3


@dataclass(frozen=True)
class Standing:
    """A family's error with its default parameters, on rows outside its subsets."""

    family: str
    rmse: float
    is_chosen: bool


def ranking_subsets(rows: int, subsets: int) -> int:
    """On how many of the subsets the families are ranked."""
    return min(subsets, -(-RANKING_ROWS * subsets // rows))


def rank_families(
    subsets: Subsets,
    candidates: Sequence[Family],
    charges: Floats,
    progress: Callable[[float], None],
) -> list[Standing]:
    """Best first. The chosen families are those that blend best, which need not be the top ones.

    `charges` has one for each candidate, as `blend_charge` takes them.
    """
    used = ranking_subsets(len(subsets.labels), len(subsets.outside))
    trials = subsets.fit(
        [(family, family.defaults, subset) for family in candidates for subset in range(used)],
        progress,
    )
    by_family = [trials[start : start + used] for start in range(0, len(trials), used)]
    errors = np.array([subsets.errors(of_family) for of_family in by_family])
    costs = np.array([np.mean([trial.scoring_cost for trial in own]) for own in by_family])
    labels = subsets.labels_outside(used)
    predictions = labels.values - errors
    chosen = _choose(predictions, labels, costs * len(subsets.outside), charges)
    standings = [
        Standing(family.name, labels.rmse(predictions[place]), place in chosen)
        for place, family in enumerate(candidates)
    ]
    return sorted(standings, key=lambda standing: standing.rmse)


def _choose(predictions: Floats, labels: Labels, costs: Floats, charges: Floats) -> tuple[int, ...]:
    def loss(chosen: tuple[int, ...]) -> float:
        places = list(chosen)
        weights, bias = blend_weights(predictions[places], labels, charges[places])
        cost = costs[places].sum()
        cost += SURCHARGE * max(0, cost - USUAL_MICROSECONDS)
        price = LEAST_GAIN * len(places) + GAIN_PER_MICROSECOND * cost
        price += blend_charge(weights, charges[places]) / 2
        return labels.rmse(weights @ predictions[places] + bias) * (1 + price)

    sizes = range(min(LEAST_FAMILIES, len(costs)), MAX_FAMILIES + 1)
    return min((team for size in sizes for team in combinations(range(len(costs)), size)), key=loss)


def grid_points(family: Family) -> int:
    """The most points that `tune` tries."""
    return 3 ** len(family.ladders) + 2 * len(family.ladders)


def tune(subsets: Subsets, family: Family, progress: Callable[[float], None]) -> Parameters:
    """A coarse grid, then a fine one. A *point* is a position, or rung, on each ladder.

    The coarse grid has the default rungs and those two steps away. The fine one has the neighbours
    of the best coarse point.
    """
    rows, count = len(subsets.labels), len(subsets.outside)
    if rows < LEAST_ROWS_TO_TUNE:
        return family.defaults
    seconds = grid_points(family) * family.seconds(rows, len(subsets.views.sources(family.view)))
    used = int(np.clip(min(-(-TUNING_ROWS * count // rows), GRID_SECONDS // seconds), 1, count))
    ladders, labels = list(family.ladders.values()), subsets.labels_outside(used)

    def parameters(point: tuple[int, ...]) -> Parameters:
        return {
            name: family.ladders[name][rung]
            for name, rung in zip(family.ladders, point, strict=True)
        }

    def best_of(points: list[tuple[int, ...]], start: float) -> tuple[int, ...]:
        """The first point wins unless another beats it by more than a standard error."""
        points = [
            point
            for point in dict.fromkeys(points)
            if all(0 <= rung < len(ladder) for rung, ladder in zip(point, ladders, strict=True))
        ]
        jobs = [(family, parameters(point), subset) for point in points for subset in range(used)]
        trials = subsets.fit(jobs, lambda share: progress(start + share / 2))
        losses = np.array(
            [subsets.errors(trials[at : at + used]) ** 2 for at in range(0, len(trials), used)]
        )
        gains = [labels.mean(gain) - labels.standard_error(gain) for gain in losses[0] - losses]
        return points[np.argmax(gains)]

    middles = [len(ladder) // 2 for ladder in ladders]
    coarse = best_of(list(product(*((rung, rung - 2, rung + 2) for rung in middles))), 0)
    neighbours = [
        (*coarse[:axis], coarse[axis] + step, *coarse[axis + 1 :])
        for axis in range(len(coarse))
        for step in (-1, 1)
    ]
    return parameters(best_of([coarse, *neighbours], 0.5))
