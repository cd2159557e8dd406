"""How a subject declares the files that it takes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import sqlalchemy as sa

from scoring.files import dates, numbers, texts
from scoring.files.cells import Kind
from scoring.files.grids import Batch, Format, Grid
from scoring.files.options import DateForm, ImportOptions
from scoring.files.targets import Target
from scoring.inference.arrays import Mask

if TYPE_CHECKING:
    from scoring.files.mapping import Source
    from scoring.files.rows import Rows

_KINDS = (
    (sa.Text, texts.TEXT),
    (sa.Integer, numbers.COUNT),
    (sa.Numeric | sa.Float, numbers.NUMBER),
    (sa.Date, dates.DATE),
    (sa.Boolean, texts.TRUTH),
    (sa.JSON, texts.JSON_OBJECT),
)


@dataclass(frozen=True)
class Rule:
    """Where one column of the table comes from."""

    column: str
    # Where a file has several of them, the first is used.
    headers: Sequence[str]
    kind: Kind
    # Further columns that the same cell fills.
    also: Mapping[str, Kind] = field(default_factory=dict)
    # Headers whose cells the parser gets as well. One that the file lacks gives "".
    beside: Sequence[str] = ()
    # For the user, beside the header in the import's report.
    remark: str = ""
    # Where a row's cell is empty, its cell under the next of `headers` is read.
    falls_back: bool = False
    # The value is not stored as it is. `Importing.amend` decides what it means for the column.
    is_hint: bool = False


@dataclass(frozen=True)
class Layout:
    """One provider's export. Its empty cells mean "not known here", so they clear nothing."""

    name: str
    # The headers that it is known by. Of those in an inner list, any one will do. A pattern
    # is for headers in their `headers.bare` form.
    marks: Sequence[str | list[str] | re.Pattern[str]]
    rules: Sequence[Rule]
    # The order of day and month, where a column's own cells do not show it.
    dates: DateForm | None = None
    # For rows that belong in another table than the import's own.
    target: Target | None = None
    # False for a list of labels, whose rows go only to `Importing.finish`.
    has_records: bool = True
    # One of several tables that only make sense together, which `Importing.join` reads.
    is_joined: bool = False


Say = Callable[[str], None]
# Both return sentences for the user, which are shown once all has gone well.
Join = Callable[[sa.Connection, Sequence["Source"], ImportOptions, Say], list[str]]
# Takes the numbers of the staged sources by layout name.
Finish = Callable[[sa.Connection, Mapping[str, list[int]], ImportOptions], list[str]]


@dataclass(frozen=True)
class Importing:
    """All that one `scoring import NAME` knows."""

    target: Target
    # At least one for each column. They apply to any file, after the rules of its layout.
    rules: Sequence[Rule]
    layouts: Sequence[Layout] = ()
    # Files that are no tables until the subject's own code has read them.
    formats: Sequence[Format] = ()
    # By a pattern of `headers.folded` headers: why they are no features, even if the user asks.
    barred: Mapping[str, str] = field(default_factory=dict)
    # Raises for a file that is meant for another command. None stands for a grid with no key.
    admit: Callable[[Grid, Source | None, ImportOptions], None] | None = None
    # The rows of a batch that are not to be read, by a phrase for the user that says what they are.
    leave_out: Callable[[Batch, Source], Mapping[str, Mask]] | None = None
    # Whether its files name persons. Rejects then repeat only the cells that would be stored.
    is_personal: bool = False
    # Works out, in each batch of the target's rows, the values that take several cells.
    amend: Callable[[Rows, ImportOptions], None] | None = None
    # Runs once `pg_temp.import_rows` is checked, before anything is written. It may raise.
    before_writing: Callable[[sa.Connection, Sequence[Source], ImportOptions], None] | None = None
    # Stores the sources whose layout `is_joined`, before any other. It is called even with none.
    join: Join | None = None
    # Runs after the rows are written, while `pg_temp.import_rows` still holds the staged ones.
    finish: Finish | None = None


def column_rules(
    target: Target,
    kinds: Mapping[str, Kind],
    also: Mapping[str, Mapping[str, Kind]] | None = None,
) -> list[Rule]:
    """A rule for each column, under its own name and its spellings, read by its type."""
    kinds = {target.key[0]: texts.KEY, **kinds}

    def kind(name: str) -> Kind:
        declared = target.table.c[name].type
        return kinds.get(name) or next(k for types, k in _KINDS if isinstance(declared, types))

    return [
        Rule(
            each.name, (each.name, *each.headers), kind(each.name), (also or {}).get(each.name, {})
        )
        for each in target.fields
    ]
