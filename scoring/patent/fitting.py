"""One patent model from some labelled rows, by the method and options of a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from scoring.errors import ScoringError
from scoring.inference.profile import Profile
from scoring.learn.rare.classifier import RareEventClassifier
from scoring.learn.rare.forest import CostSensitiveForest
from scoring.learn.rare.splits import Mask
from scoring.patent.features import TEXTS, build_features
from scoring.patent.holdout import Labelled
from scoring.patent.model import PatentModel, as_inputs
from scoring.subjects.contract import Progress
from scoring.subjects.extra import ExtraSpec
from scoring.subjects.warnings import Warnings

Estimator = RareEventClassifier | CostSensitiveForest

# For each method: its estimator, and the parameter that each of its options sets.
METHODS: dict[str, tuple[type[Estimator], dict[str, str]]] = {
    "default": (
        RareEventClassifier,
        {"members": "members", "folds": "n_folds", "repeats": "n_repeats"},
    ),
    "paper": (
        CostSensitiveForest,
        {
            "sampler": "sampler",
            "ratio": "ratio",
            "costs": "costs",
            "cost_stages": "cost_stages",
            "trees": "n_estimators",
        },
    ),
}


@dataclass(frozen=True)
class Fitted:
    estimator: Estimator
    model: PatentModel


def choose_method(options: Mapping[str, Any]) -> str:
    """An option that only one method has implies that method, and is refused by the other."""
    owners = {method for method, (_, own) in METHODS.items() if own.keys() & options.keys()}
    method = options.get("method", min(owners, default="default"))
    for other in owners - {method}:
        names = ", ".join(sorted(METHODS[other][1].keys() & options.keys()))
        raise ScoringError(
            f'The method "{method}" has no use for {names}. Leave that out, or choose "{other}".'
        )
    return str(method)


def make_estimator(method: str, options: Mapping[str, Any], threads: int) -> Estimator:
    estimator, own = METHODS[method]
    parameters = {own[name]: _whole(options[name]) for name in own.keys() & options.keys()}
    return estimator(**parameters, random_state=int(options.get("seed", 0)), n_jobs=threads)


def usable_features(records: pa.Table, extra: ExtraSpec, *, with_texts: bool) -> pa.Table:
    """The features that have a value somewhere. If none has, an empty one, for the base rate."""
    features = build_features(records, extra, Warnings(len(records)))
    if not with_texts:
        features = features.drop_columns(TEXTS)
    names = [name for name in features.column_names if features[name].null_count < len(features)]
    return features.select(names or ["claims"])


def fit(estimator: Estimator, data: Labelled, rows: Mask, progress: Progress) -> Fitted:
    records = data.records.filter(rows)
    extra = ExtraSpec.fit(records["extra"])
    with_texts = isinstance(estimator, RareEventClassifier)
    features = usable_features(records, extra, with_texts=with_texts)
    estimator.fit(features, data.labels[rows], data.families[rows], progress)
    return Fitted(estimator, PatentModel(estimator.blend_, extra, Profile.fit(as_inputs(features))))


def _whole(value: Any) -> Any:
    """JSON may spell a whole number as 400.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
