"""What `scoring demo` loads and shows of a subject."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa
    import sqlalchemy as sa


@dataclass(frozen=True)
class DemoData:
    rows: Mapping[sa.Table, pa.Table]
    # SQL that is run before they are loaded.
    statements: Sequence[str] = ()


@dataclass(frozen=True)
class DemoTable:
    title: str
    headers: Sequence[str]
    query: str


@dataclass(frozen=True)
class Demo:
    # How many synthetic records it loads.
    rows: int = 5000
    tables: Sequence[DemoTable] = ()
    # The names in `model_metrics` that it shows.
    metrics: Sequence[str] = ()
    # Queries that it suggests to try next.
    queries: Sequence[str] = ()
