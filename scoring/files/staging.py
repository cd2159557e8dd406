"""The database's part of an import: temporary tables that last for one transaction."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa
from psycopg2 import sql

from scoring.files.layouts import Importing
from scoring.files.mapping import Source
from scoring.files.rows import SHOWN_CHARACTERS, column_bits


@dataclass(frozen=True)
class Problem:
    source: int
    row_number: int
    position: int | None
    column_name: str | None
    cell: str | None
    reason: str
    other_source: int | None
    other_row: int | None


@dataclass(frozen=True)
class Changes:
    new: int
    changed: int
    unchanged: int
    # Rows that repeat a key and agree with its other rows.
    repeats: int
    # By column: the stored values that an empty cell removed.
    cleared: dict[str, int]


class Stage:
    def __init__(
        self, connection: sa.Connection, importing: Importing, sources: Sequence[Source]
    ) -> None:
        tables = importing.tables
        columns = [name for name in tables.values if name != tables.key]
        filled = {
            column.partition(".")[0]
            for source in sources
            for link in source.links
            for column in (link.rule.column, *link.rule.also)
        }
        self._connection = connection
        self._given = [name for name in columns if name in filled]
        self._template = jinja2.Template(
            Path(__file__).with_suffix(".sql").read_text("utf-8"), undefined=jinja2.StrictUndefined
        )
        self._names = {
            "records": tables.records.fullname,
            "key": tables.key,
            "key_function": importing.key_function,
            "columns": columns,
            "given": self._given,
            "types": {n: tables.records.c[n].type.compile(connection.dialect) for n in columns},
            "bits": column_bits(tables),
            "checks": _checks(tables.records),
            "null_means": importing.null_means,
            "shown": SHOWN_CHARACTERS,
            "has_repeats": False,
        }
        self._parameters = {
            "bits": json.dumps(column_bits(tables)),
            "key_fault": importing.key_fault,
            "lists": [n for n, s in enumerate(sources) if s.layout and not s.layout.has_records],
        }
        self._run("create")

    def add(self, source: int, rows: pa.Table, problems: Sequence[pa.Table]) -> None:
        self._copy("import_rows", source, rows)
        for table in problems:
            self._copy("import_problems", source, table)

    def check(self) -> int:
        """Apply the table's constraints and look for conflicts. Returns the number of bad rows."""
        if self._run("check_rows").scalar_one():
            self._names["has_repeats"] = True
            self._run("check_repeats")
        return self._run("count_bad_rows").scalar_one()

    def problems(
        self, source: int | None = None, rows: range | None = None, limit: int | None = None
    ) -> list[Problem]:
        first, last = (rows[0], rows[-1]) if rows else (None, None)
        found = self._run("problems", source=source, first=first, last=last, limit=limit)
        return [Problem(*row) for row in found]

    def drop_bad_rows(self) -> None:
        self._run("drop_bad_rows")

    def write(self) -> Changes:
        rows, new, known, changed, *cleared = self._run("count_changes").one()
        if changed:
            self._run("update")
        if new:
            self._names["has_known_keys"] = known > 0
            self._run("insert")
        by_column = {name: n for name, n in zip(self._given, cleared, strict=True) if n}
        return Changes(new, changed, known - changed, rows - new - known, by_column)

    def _run(self, macro: str, **parameters: Any) -> sa.CursorResult:
        statement = getattr(self._template.make_module(self._names), macro)()
        return self._connection.exec_driver_sql(str(statement), self._parameters | parameters)

    def _copy(self, table: str, source: int, rows: pa.Table) -> None:
        rows = rows.append_column("source", pa.repeat(source, len(rows)))
        data = io.BytesIO()
        pyarrow.csv.write_csv(rows, data, pyarrow.csv.WriteOptions(include_header=False))
        size = data.tell()
        data.seek(0)
        statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(
            sql.Identifier("pg_temp", table),
            sql.SQL(", ").join(map(sql.Identifier, rows.column_names)),
        )
        cursor: Any = self._connection.connection.cursor()
        # One read, so that this thread seldom waits for the interpreter's lock.
        cursor.copy_expert(statement, data, size=size + 1)


def _checks(records: sa.Table) -> list[dict[str, str]]:
    """The table's CHECK constraints. Each one's name starts with its column's."""
    return [
        {
            "name": str(constraint.name),
            "column": str(constraint.name).partition("_is_")[0],
            "condition": str(constraint.sqltext).replace("%", "%%"),
        }
        for constraint in sorted(records.constraints, key=lambda each: str(each.name))
        if isinstance(constraint, sa.CheckConstraint)
    ]
