"""What a subject adds to the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from scoring.report.snapshot import Snapshot
from scoring.report.source import Source


@dataclass(frozen=True)
class Section:
    """Beside it, in the subject's `report/`, are its template and its terms in each language."""

    # The public view of its current results.
    results: str
    # The columns of its study's tables.
    study_metrics: Sequence[str]
    # Returns the values with which its `section.html` is filled.
    read: Callable[[Snapshot, Source], dict[str, Any]]
    # The template calls its functions as `plots.NAME(...)`.
    plots: ModuleType
    # The column of `results` that is true of the records which are in no total.
    excluded: str | None = None
    # The English and Chinese of its inputs, where the database knows more than its columns.
    read_labels: Callable[[Snapshot], dict[str, tuple[str, str]]] = lambda snapshot: {}
