"""Everything that a subject provides in Python. `sql_hooks` lists what it provides in SQL.

Each part is imported when it is first asked for, so that `scoring --help` loads no library and a
process that only scores loads none that trains.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING, Any

from scoring.errors import ScoringError
from scoring.subjects.demo import Demo, DemoData
from scoring.subjects.imports import ImportCommand
from scoring.subjects.options import Option

if TYPE_CHECKING:
    import pyarrow as pa
    import sqlalchemy as sa

    from scoring.db.records import SubjectTables
    from scoring.db.tasks import Task
    from scoring.files.layouts import Importing
    from scoring.progress import Progress
    from scoring.report.section import Section
    from scoring.subjects.modelling import Model, Recipe, Request, Study, Tables


@dataclass(frozen=True)
class Analysis:
    """A further kind of job: it reads a query's rows, and fills its subject's own tables."""

    # As users give it to `scoring.enqueue`, and the name of its command.
    kind: str
    help: str
    # Reads the records whose key is above %(after)s and at most %(last)s.
    query: str
    run: Callable[[pa.Table, Progress], Tables]


@dataclass(frozen=True)
class Answer:
    # One of the subject's private tables, and the rows to add to it.
    table: sa.Table
    rows: Sequence[Mapping[str, Any]]
    notes: str


@dataclass(frozen=True)
class Question:
    """A further kind of job: a short one, which the live model answers ahead of longer work.

    A SQL function of the subject's own adds it, and `scoring.enqueue` does not.
    """

    kind: str
    # It reads from one snapshot.
    answer: Callable[[sa.Connection, Model, Task], Answer]


class Subject(ABC):
    # As users give it to `scoring.enqueue`. The subject's package has this name too.
    name: str
    demo: Demo = Demo()
    # The public function that gives the keys of the records which meet a condition, if it has one.
    meeting: str | None = None

    @property
    def folder(self) -> Traversable:
        """Holds `sql/`, and `report/` with `section.html` and its words in `.toml` files."""
        return files(f"scoring.{self.name}")

    @property
    def options(self) -> Sequence[Option]:
        """Its own job options. `options.SHARED` apply as well."""
        return ()

    @property
    def analyses(self) -> Sequence[Analysis]:
        """Its kinds of job besides train, score and study."""
        return ()

    @property
    def questions(self) -> Sequence[Question]:
        return ()

    @property
    def job_kinds(self) -> Sequence[str]:
        return ["train", "score", "study", *(analysis.kind for analysis in self.analyses)]

    @property
    @abstractmethod
    def tables(self) -> SubjectTables:
        """Its record table, with every column's declaration, and the shape of its results."""

    @property
    @abstractmethod
    def model_type(self) -> type[Model]:
        """The class of its stored models."""

    @property
    @abstractmethod
    def recipe(self) -> Recipe:
        """How a model is trained, and how the gate judges it."""

    @property
    @abstractmethod
    def importing(self) -> Importing:
        """The files that its record table takes."""

    @property
    def imports(self) -> Sequence[ImportCommand]:
        """Its forms of `scoring import`: one for its records, and one for each further table."""
        return [ImportCommand(self.name, lambda: self.importing)]

    @property
    @abstractmethod
    def report(self) -> Section:
        """Its section of the report."""

    @abstractmethod
    def generate(self, rows: int, seed: int) -> pa.Table:
        """Synthetic records, for the demo, the tests and the benchmarks."""

    def demo_data(self) -> DemoData:
        return DemoData({self.tables.records: self.generate(self.demo.rows, 0)})

    def declare_tables(self) -> SubjectTables:
        """Import all of its tables, which adds them to `scoring.db.metadata`."""
        return self.tables

    def read_labelled(self, connection: sa.Connection, *, current_values: bool) -> pa.Table:
        """The rows of `Request.records`. By default, one for each labelled record."""
        from scoring.db import inputs

        return inputs.labelled(connection, self.tables, current_values=current_values)

    def load_for_scoring(self) -> tuple[SubjectTables, type[Model]]:
        """Import what a score job needs, so that a process which forks later starts warm."""
        from scoring.inference.compiled import warm_up

        warm_up()
        return self.tables, self.model_type

    def study(self, request: Request) -> Study:
        """Its paper's comparisons, on the user's labelled records."""
        raise ScoringError(f"There is no study for {self.name}.")
