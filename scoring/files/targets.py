"""The tables that files are imported into, and how a file's rows meet the stored ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from scoring.db.fields import Field


@dataclass(frozen=True)
class KeyForm:
    """Keys that are typed in many ways and stored in one."""

    columns: Sequence[str]
    # The SQL function that gives the stored form, and what to say when it returns NULL.
    function: str
    fault: str
    # A key that this column already holds is left as it was typed.
    stored_in: sa.Column


@dataclass(frozen=True)
class Precedence:
    """Which row of a key gives the values. The higher rank does, and the others fill its gaps.

    Each rank is a SQL expression, in which `{row}` stands for the row. A row whose rank is NULL
    neither yields to another nor overrules one.
    """

    incoming: str
    # NULL lets any import replace stored values.
    stored: str = "NULL"


@dataclass(frozen=True)
class Completion:
    """Values that the database can supply where neither the file nor the stored row has one."""

    columns: Sequence[str]
    # UPDATE statements, in which `{rows}` stands for a table of staged rows.
    statements: str


@dataclass(frozen=True, eq=False)
class Target:
    table: sa.Table
    # The columns that a file may fill.
    fields: Sequence[Field]
    # The columns that tell one row from another. They need not be a constraint of the table, and
    # any but the first may be nullable: two rows that both lack one are alike in it.
    key: Sequence[str]
    # Columns that the table lets be NULL, and that a file must fill even so.
    also_required: Sequence[str] = ()
    # For a table in which two rows may be alike in every column: the number that tells them apart.
    # It takes the key's place in the merge. Each staged row starts with a negative one of its own.
    identity: str | None = None
    # Gets the table of staged rows before it is checked. It may change them, give them the
    # `identity` of a stored or an earlier row, and add to `pg_temp.import_problems`.
    prepare: Callable[[sa.Connection, str], None] | None = None
    # An empty cell clears no label, and no row outranks another in giving one.
    label: str | None = None
    label_date: str | None = None
    key_form: KeyForm | None = None
    precedence: Precedence | None = None
    completion: Completion | None = None
    # Columns that are true only while every row ever given for the key has said so, else NULL.
    unanimous: Sequence[str] = ()
    # By column: the value that means the same as NULL.
    null_means: Mapping[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.fields]

    @property
    def merged_by(self) -> Sequence[str]:
        return [self.identity] if self.identity else self.key

    @property
    def required(self) -> list[str]:
        declared = [name for name in self.columns if not self.table.c[name].nullable]
        return [*declared, *self.also_required]

    @property
    def bits(self) -> dict[str, int]:
        """A staged row's `said` has the bit of each column that it sets or clears."""
        return {name: 1 << index for index, name in enumerate(self.columns)}
