"""The options of the train and study jobs for firms."""

from scoring.enterprise.tables import FIELDS
from scoring.subjects.options import (
    YES_OR_NO,
    Option,
    Values,
    list_from,
    list_matching,
    number,
    one_of,
    whole_number,
)

# The names in `learn.regression.catalogue`, which is too slow to import for a migration.
FAMILY_NAMES = (
    "catboost",
    "lightgbm",
    "xgboost",
    "oblique_boosting",
    "random_forest",
    "extra_trees",
    "network",
    "kernel_ridge",
    "spline_ridge",
)

METHOD = Option(
    "method",
    ("train",),
    one_of(["default", "paper"]),
    "Which recipe to fit: the best that we have, or the published one.",
    default="default",
)
SEARCH = Option(
    "search",
    ("train",),
    YES_OR_NO,
    "Rank and tune the families anew, and do not reuse the live model's winners.",
    default=False,
    is_one_off=True,
)
FAMILIES = Option(
    "families",
    ("train",),
    list_from(FAMILY_NAMES),
    "Tune and fit these families, and not the winners of the leaderboard.",
    is_one_off=True,
)
REFIT = Option(
    "refit",
    ("train",),
    list_matching(
        f"({'|'.join(FAMILY_NAMES)})_[0-9]+", 'a list of learners, such as ["xgboost_2"]'
    ),
    "Keep the live model's other learners, and fit only these and the network again.",
    is_one_off=True,
)
SUBSETS = Option(
    "subsets",
    ("train",),
    one_of(["folds", "sampling"]),
    "How the firms are cut into subsets.",
    default="folds",
)
N_SUBSETS = Option(
    "n_subsets",
    ("train",),
    whole_number(2, 20),
    "The number of subsets, on each of which every family is fitted.",
    default=5,
)
TIME_BUDGET = Option(
    "time_budget",
    ("train", "study"),
    number(60, 86400, "a number of seconds"),
    "CPU seconds to plan for, by sampling the labels where need be.",
    default=600,
)


def _directions() -> Values:
    columns = "|".join(field.name for field in FIELDS if field.is_ordered_input)
    is_wrong = (
        '@.value.type() != "number" || !(@.value == 1 || @.value == 0 || @.value == -1)'
        f' || !(@.key like_regex "^({columns}|extra[.].+|events[.].+)$")'
    )
    return Values(
        f'$.type() == "object" && !exists($.keyvalue() ? ({is_wrong}))',
        'an object that gives columns of numbers 1, -1 or 0, such as {"lawsuits": -1}',
    )


MONOTONE = Option(
    "monotone",
    ("train",),
    _directions(),
    "Columns with which the score never falls (1) or never rises (-1). 0 lifts a default rule.",
)

OPTIONS = (METHOD, SEARCH, FAMILIES, REFIT, SUBSETS, N_SUBSETS, MONOTONE, TIME_BUDGET)
