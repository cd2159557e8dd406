"""The database's part of an import: rows wait in a temporary table, are checked, then merged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from scoring.files import statements
from scoring.files.rows import SHOWN_CHARACTERS
from scoring.files.targets import Precedence, Target

# Two imports at once would race to insert the same new key.
_TAKE_TURNS = sa.text("SELECT pg_advisory_xact_lock(hashtext('scoring import ' || :table))")


@dataclass(frozen=True)
class Changes:
    new: int
    changed: int = 0
    unchanged: int = 0
    # Rows that were merged into another row of their key.
    repeats: int = 0
    # By column: the stored values that an empty cell removed.
    cleared: dict[str, int] = field(default_factory=dict)


def begin(connection: sa.Connection, targets: Sequence[Target]) -> None:
    for table in sorted({target.table.fullname for target in targets}):
        connection.execute(_TAKE_TURNS, {"table": table})
    statements.run(connection, "begin", {}, {})


class Stage:
    """The rows for one target, in the temporary table `name`.

    `lists` are the numbers of the sources whose rows are staged and checked, but not written.
    """

    def __init__(
        self, connection: sa.Connection, target: Target, name: str, lists: Sequence[int] = ()
    ) -> None:
        self.target = target
        self._connection = connection
        self._name = name
        self._lists = list(lists)
        self._reformed = target.key_form.columns if target.key_form else ()
        self._filled = {*target.key, *(target.completion.columns if target.completion else ())}
        self._filled.update(target.unanimous)
        self._has_repeats = False
        self._run("create")

    def add(self, source: int, rows: pa.Table) -> None:
        self._filled.update(rows.column_names)
        typed = {column: f"typed_{column}" for column in self._reformed}
        statements.copy_to_temporary(
            self._connection, self._name, source, rows.rename_columns(typed)
        )

    def check(self) -> None:
        """Note as problems the rows that break a constraint of the table, or conflict."""
        self._run("settle_keys")
        if self.target.prepare:
            self.target.prepare(self._connection, f"pg_temp.{self._name}")
        self._has_repeats = self._run("check_rows").scalar_one()
        if self._has_repeats:
            self._run("check_repeats")

    def twins(self, source: int) -> dict[int, int]:
        """By row number: the first row of the source that has the same key and rank."""
        found = self._run("twins", source=source) if self._has_repeats else ()
        return {row.row_number: row.first_row for row in found}

    def drop_bad_rows(self) -> None:
        self._run("drop_bad_rows")

    def write(self) -> Changes:
        self._run("merge")
        rows, new, known, differing = self._run("count_changes").one()
        changed, by_column = 0, {}
        if differing:
            changed, *cleared = self._run("update").one()
            by_column = {name: n for name, n in zip(self._given(), cleared, strict=True) if n}
        if new:
            self._run("insert", has_known_keys=known > 0)
        return Changes(new, changed, known - changed, rows - new - known, by_column)

    def _given(self) -> list[str]:
        """The columns besides the key that any staged row may have a value for."""
        target = self.target
        return [name for name in target.columns if name in self._filled - set(target.merged_by)]

    def _run(self, file: str, has_known_keys: bool = False, **parameters: Any) -> sa.CursorResult:
        target, dialect = self.target, self._connection.dialect
        unranked = (target.label, target.label_date, *target.unanimous)
        names = {
            "target": target,
            "table": target.table.fullname,
            "key": ", ".join(target.merged_by),
            "types": {n: target.table.c[n].type.compile(dialect) for n in target.columns},
            "checks": [check for check in _checks(target) if check.column in self._filled],
            "given": self._given(),
            "reformed": self._reformed,
            "precedence": target.precedence or Precedence("NULL"),
            "ranked": [n for n in target.columns if target.precedence and n not in unranked],
            "has_repeats": self._has_repeats,
            "has_known_keys": has_known_keys,
            "staged": f"pg_temp.{self._name}",
            **{
                table: f"pg_temp.{self._name}_{table}"
                for table in ("repeated_keys", "repeated", "merged", "incoming")
            },
        }
        parameters |= {
            "lists": self._lists,
            "shown": SHOWN_CHARACTERS,
            "key_fault": target.key_form and target.key_form.fault,
        }
        return statements.run(self._connection, file, names, parameters)


@dataclass(frozen=True)
class _Check:
    name: str
    column: str
    condition: str


def _checks(target: Target) -> list[_Check]:
    """The table's CHECK constraints, but for those on a column that only the database fills.

    One whose name starts with no column is about the key.
    """
    checks = []
    unstaged = set(target.table.columns.keys()) - set(target.columns)
    for constraint in target.table.constraints:
        if isinstance(constraint, sa.CheckConstraint):
            name = str(constraint.name)
            column = name.partition("_is_")[0]
            condition = str(constraint.sqltext).replace("%", "%%")
            is_column = column in target.table.columns
            if unstaged.isdisjoint(re.findall(r"\w+", condition)):
                checks.append(_Check(name, column if is_column else target.key[0], condition))
    return sorted(checks, key=lambda check: check.name)
