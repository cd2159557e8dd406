"""What the jobs ask of a subject's models, and what they give it to work with.

Records arrive as Arrow tables, in key order. Nothing here knows about the database.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.progress import Progress


@dataclass(frozen=True)
class Scores:
    # One row for each record, in order, with the subject's own result columns.
    rows: pa.Table
    # For each input, how many records fall in each bin of `Model.training_counts`.
    counts: Mapping[str, Sequence[int]]


class Model(Protocol):
    """A fitted model with its feature engineering, as plain arrays."""

    @property
    def inputs(self) -> Sequence[str]:
        """The record columns that it uses, `extra.<key>` included, in the order of the reasons."""

    @property
    def training_counts(self) -> Mapping[str, Sequence[int]]:
        """For each input, the training records in each bin. The first bin is for missing values."""

    def score(self, records: pa.Table, as_of: date) -> Scores:
        """Result rows. No value that the record table accepts may make this fail."""

    def predict(self, records: pa.Table, as_of: date) -> NDArray[np.float64]:
        """Each labelled record's label, predicted from its features as training builds them."""


@dataclass(frozen=True)
class Request:
    # A row for each label, with the values of its time. Where a record can have several labels,
    # the rows also have `labelled_on` and `facts`, as the SQL hook `labels` gives them.
    records: pa.Table
    options: Mapping[str, Any]
    as_of: date
    threads: int
    progress: Progress
    # The names of the options that the job did not ask for, and that are the live model's.
    kept_options: Sequence[str] = ()


@dataclass(frozen=True)
class Metric:
    split: str
    metric: str
    value: float


@dataclass(frozen=True)
class Version:
    """A model, and its twin that never saw the held-out labels."""

    method: str
    model: Model
    twin: Model
    metrics: Sequence[Metric] = ()
    # Small tables by name, as JSON rows, which the subject's views present.
    reports: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    # Sentences for the user, such as that the labels were sampled.
    notes: Sequence[str] = ()
    # The keys of the records whose labels it left out as biased. The gate leaves them out too.
    unused_keys: pa.ChunkedArray | None = None
    # Further columns of `model_labels`, such as `weight`, for each row of `Request.records`.
    label_columns: Mapping[str, pa.Array] = field(default_factory=dict)
    # Rows for private tables of the subject's own, by table name. They get the `model_id`.
    tables: Mapping[str, pa.Table] = field(default_factory=dict)


class Recipe(Protocol):
    def hold_out(self, request: Request, before: Mapping[str, bool]) -> NDArray[np.bool_]:
        """Which records no twin may see. `before` says, by key, what the live model held out."""

    def train(self, request: Request, held_out: NDArray[np.bool_], live: Version | None) -> Version:
        """Fit a new version, or raise `ScoringError` with what is missing and what to do."""

    def losses(
        self, labels: NDArray[np.float64], predictions: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Each prediction's loss, on which the gate compares two twins."""

    def can_compare(self, labels: NDArray[np.float64]) -> bool:
        """Whether these labels are enough for the gate to decide without a person."""


@dataclass(frozen=True)
class Finding:
    experiment: str
    variant: str
    metric: str
    value: float
    # A 95% bootstrap interval, where the metric has one.
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Curve:
    experiment: str
    variant: str
    curve: str
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True)
class Study:
    findings: Sequence[Finding]
    curves: Sequence[Curve] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Tables:
    """What an analysis found: rows for some of its subject's private tables, by table name.

    They get the `job_id`.
    """

    rows: Mapping[str, pa.Table]
    notes: Sequence[str] = ()
