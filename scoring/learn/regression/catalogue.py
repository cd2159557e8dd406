"""The candidate families, each with the values that its grid may try.

A new family also needs its name in `scoring.enterprise.options.FAMILY_NAMES`.
"""

from collections.abc import Iterable

from scoring.errors import ScoringError
from scoring.learn.regression import smooth_learners as smooth
from scoring.learn.regression import tree_learners as trees
from scoring.learn.regression.family import Family
from scoring.learn.regression.network import fit_network

PAPER_FAMILIES = ("catboost", "lightgbm", "xgboost")

_LEAVES = (4, 6, 10, 16, 32, 64, 96)
_LEAF_ROWS = (1, 2, 4, 8, 16, 32, 64)
_DEPTHS = (2, 3, 4, 5, 6, 7, 8)
_FOREST_LEAF_ROWS = (1, 2, 3, 5, 8, 14, 24)

FAMILIES = {
    family.name: family
    for family in (
        Family(
            "catboost",
            trees.fit_catboost,
            "plain",
            {"depth": _DEPTHS},
            row_cost=150,
            cell_cost=8,
            unsteadiness=3,
        ),
        Family(
            "lightgbm",
            trees.fit_lightgbm,
            "plain",
            {"leaves": _LEAVES, "leaf_rows": _LEAF_ROWS},
            row_cost=80,
            cell_cost=3,
            unsteadiness=2,
        ),
        Family(
            "xgboost",
            trees.fit_xgboost,
            "plain",
            {"depth": _DEPTHS, "leaf_rows": _LEAF_ROWS},
            row_cost=80,
            cell_cost=3,
        ),
        Family(
            "oblique_boosting",
            trees.fit_oblique_boosting,
            "oblique",
            {"leaves": _LEAVES},
            row_cost=80,
            cell_cost=1,
            unsteadiness=6,
        ),
        Family(
            "random_forest",
            trees.fit_random_forest,
            "plain",
            {"leaf_rows": _FOREST_LEAF_ROWS},
            row_cost=60,
            cell_cost=4,
            unsteadiness=7,
        ),
        Family(
            "extra_trees",
            trees.fit_extra_trees,
            "oblique",
            {"leaf_rows": (1, 2, 4, 7, 12)},
            row_cost=80,
            cell_cost=0.6,
            unsteadiness=5,
        ),
        Family(
            "network",
            fit_network,
            "smooth",
            {"penalty": (0.003, 0.015, 0.06, 0.2, 0.5, 1.2, 3)},
            row_cost=150,
            cell_cost=1,
        ),
        Family(
            "kernel_ridge",
            smooth.fit_kernel_ridge,
            "smooth",
            {"penalty": (0.001, 0.005, 0.03, 0.15, 0.4, 1, 3)},
            row_cost=20,
            cell_cost=0.3,
            unsteadiness=0.3,
        ),
        Family(
            "spline_ridge",
            smooth.fit_spline_ridge,
            "plain",
            {"penalty": (0.03, 0.3, 2, 10, 30, 100, 300)},
            row_cost=5,
            cell_cost=0.5,
            unsteadiness=0.3,
        ),
    )
}


def find_families(wanted: Iterable[str | Family]) -> list[Family]:
    families = {}
    for family in wanted:
        if not isinstance(family, Family) and family not in FAMILIES:
            raise ScoringError(f"There is no family {family!r}. Choose from {', '.join(FAMILIES)}.")
        found = family if isinstance(family, Family) else FAMILIES[family]
        families[found.name] = found
    if not families:
        raise ScoringError(f"Name at least one family from {', '.join(FAMILIES)}.")
    return list(families.values())
