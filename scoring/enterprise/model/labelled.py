"""The labelled firms that training and the study learn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from hashlib import md5

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.enterprise.model.categories import LEXICON
from scoring.enterprise.model.events import Events, EventSpec
from scoring.enterprise.model.features import Features
from scoring.enterprise.model.kinds import adverse_kinds
from scoring.enterprise.model.readings import Reader
from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.inference.tables.columns import as_numbers
from scoring.inference.tables.extra import ExtraSpec

LEAST_LABELS = 30
# What must be left once the held-out firms, and those with almost no inputs, are taken away.
LEAST_TO_LEARN = 15


def is_held_out(records: pa.Table) -> NDArray[np.bool_]:
    """One firm in five. It depends on the key alone, so no twin ever trains on a held-out firm."""
    keys = records["enterprise_id"].cast(pa.binary()).to_pylist()
    return np.array([md5(key, usedforsecurity=False).digest()[0] < 51 for key in keys], bool)


def require_labels(records: pa.Table) -> None:
    labels = as_numbers(records["assessed_score"])
    if (firms := len(records["enterprise_id"].unique())) < LEAST_LABELS:
        raise ScoringError(
            f"Training needs at least {LEAST_LABELS} firms with a label, and there are "
            f"{firms}. Insert firms, or set assessed_score on more of them, then try again."
        )
    if np.ptp(labels) == 0:
        raise ScoringError(
            f"Every labelled firm has the same assessed_score, {labels[0]:g}, so there is nothing "
            "to learn. Add firms with other scores, then try again."
        )


@dataclass(frozen=True)
class Labelled:
    """The labelled firms that have enough inputs to be rated, with one model's readings of them."""

    features: Features
    records: pa.Table
    readings: pa.Table
    # Which of the given records these are.
    is_rated: NDArray[np.bool_]

    @classmethod
    def for_new_model(
        cls, records: pa.Table, as_of: date, method: str, monotone: Mapping[str, int]
    ) -> "Labelled":
        _require_enough(records.num_rows)
        events = EventSpec.fit(Events.of(records), adverse_kinds(records))
        reader = Reader(LEXICON, ExtraSpec.fit(records["extra"]), events=events)
        readings = reader.read_labelled(records, as_of)
        features = Features.fit(records, readings, reader, method, monotone)
        return cls._rated(records, readings, features).enough_to_learn()

    @classmethod
    def read(cls, records: pa.Table, as_of: date, features: Features) -> "Labelled":
        return cls._rated(records, features.reader.read_labelled(records, as_of), features)

    @classmethod
    def _rated(cls, records: pa.Table, readings: pa.Table, features: Features) -> "Labelled":
        rated = features.known_inputs(readings, {}) >= features.least_inputs
        return cls(features, records.filter(rated), readings.filter(rated), rated)

    @property
    def labels(self) -> Floats:
        return as_numbers(self.records["assessed_score"])

    @property
    def weights(self) -> Floats:
        return as_numbers(self.records["weight"])

    @property
    def keys(self) -> NDArray[np.object_]:
        return self.records["enterprise_id"].to_numpy()

    @property
    def table(self) -> pa.Table:
        return self.features.table(self.readings)

    def enough_to_learn(self) -> "Labelled":
        _require_enough(len(self.labels))
        return self


def _require_enough(firms: int) -> None:
    if firms < LEAST_TO_LEARN:
        raise ScoringError(
            f"Only {firms} labelled firms are left to learn from, after those held out for testing "
            "and those with almost no inputs. Label more firms or fill in their columns, then try "
            "again."
        )
