"""Writing a view or table to a file."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import sqlalchemy as sa
from psycopg2 import sql

from scoring.db.connection import FOR_READING_RESULTS
from scoring.db.copy import parse_copied
from scoring.errors import ScoringError
from scoring.files.chinese import chinese_headers, warnings_translator
from scoring.files.selection import Selection, select
from scoring.files.spreadsheets import SHEET_ROWS, Workbook, guard, written_whole
from scoring.report import Language

_NOT_IN_SHEET_NAMES = re.compile(r"[][:*?/\\']")
_TYPES = {
    "bool": pa.bool_(),
    **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
    **dict.fromkeys(("float4", "float8", "numeric"), pa.float64()),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}


@dataclass(frozen=True)
class _Column:
    name: str
    # PostgreSQL's name for the type, or for the type of an array's elements.
    kind: str
    is_array: bool

    @property
    def element_type(self) -> pa.DataType:
        return _TYPES.get(self.kind, pa.string())

    @property
    def scalar_type(self) -> pa.DataType:
        return pa.string() if self.is_array else self.element_type

    @property
    def is_time(self) -> bool:
        return pa.types.is_temporal(self.scalar_type)


@dataclass(frozen=True)
class _Spool:
    """The rows as PostgreSQL wrote them, in a scratch file."""

    path: Path
    # Under the names that they have in the file.
    columns: Sequence[_Column]
    # By column: what to make of its values.
    conversions: Mapping[str, Callable[[pa.Array], pa.Array]]

    def batches(self, types: Mapping[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
        for batch in parse_copied(self.path, types):
            for name, convert in self.conversions.items():
                batch = batch.set_column(batch.column_names.index(name), name, convert(batch[name]))
            yield batch


def export(
    engine: sa.Engine,
    view: str,
    path: Path,
    *,
    plain: bool = False,
    condition: str | None = None,
    edition: str | None = None,
    language: Language = "en",
) -> int:
    """Write the rows of one snapshot in the format of the path's suffix. Returns their number."""
    suffix = path.suffix.lower()
    expressions = {".csv": _for_csv, ".xlsx": _for_sheet, ".parquet": _for_parquet}
    if suffix not in expressions:
        raise ScoringError(f"The name {path} must end in one of {', '.join(expressions)}.")
    limit = SHEET_ROWS if suffix == ".xlsx" else None
    with written_whole(path) as draft:
        # The transaction ends before the slow part, which is writing.
        with engine.begin() as connection:
            connection.exec_driver_sql(FOR_READING_RESULTS)
            selection = select(connection, view, condition, edition)
            spool = _plan(connection, selection, language, draft.with_name("rows"))
            rows = _fill(spool, connection, selection, expressions[suffix], limit)
        if rows == limit:
            raise ScoringError(
                f"{view} has more than the {SHEET_ROWS - 1:,} rows that fit a sheet below its"
                " header. Export it as .csv or .parquet, or give a --condition."
            )
        if suffix == ".csv":
            _write_csv(spool, draft, plain)
        elif suffix == ".xlsx":
            _write_sheet(spool, draft, selection.name)
        else:
            _write_parquet(spool, draft)
    return rows


def _plan(
    connection: sa.Connection, selection: Selection, language: Language, path: Path
) -> _Spool:
    columns = [_Column(*column) for column in selection.columns]
    if language == "en":
        return _Spool(path, columns, {})
    pairs = list(zip(columns, chinese_headers(selection), strict=True))
    conversions = {
        header: warnings_translator(connection, selection.subject)
        for column, header in pairs
        if selection.subject and column == _Column("warnings", "text", is_array=False)
    }
    return _Spool(path, [replace(column, name=header) for column, header in pairs], conversions)


def _fill(
    spool: _Spool,
    connection: sa.Connection,
    selection: Selection,
    expression: Callable[[_Column], str],
    limit: int | None,
) -> int:
    values = sql.SQL(", ").join(
        sql.SQL(expression(column) + " AS {1}").format(
            sql.Identifier(stored_name), sql.Identifier(column.name)
        )
        for (stored_name, *_), column in zip(selection.columns, spool.columns, strict=True)
    )
    statement = sql.SQL("COPY (SELECT {} FROM {} LIMIT {}) TO STDOUT (FORMAT csv, HEADER)")
    cursor: Any = connection.connection.cursor()
    with spool.path.open("wb") as file:
        cursor.copy_expert(statement.format(values, selection.rows, sql.Literal(limit)), file)
    return cursor.rowcount


def _for_csv(column: _Column) -> str:
    return "{0}"


def _for_sheet(column: _Column) -> str:
    # A sheet's times have no zone, so they are the configured zone's.
    is_zoned = column.is_time and column.kind == "timestamptz"
    return _finite(column) + ("::timestamp" if is_zoned else "")


def _for_parquet(column: _Column) -> str:
    if not column.is_array:
        return _finite(column)
    # A Parquet list has one depth, and PostgreSQL's arrays any, so the elements are listed flat.
    element = _finite(replace(column, is_array=False)).format("element")
    elements = f"SELECT ({element})::text FROM (SELECT unnest({{0}}) AS element) AS elements"
    return f"CASE WHEN {{0}} IS NOT NULL THEN to_json(ARRAY({elements})) END"


def _finite(column: _Column) -> str:
    """Only PostgreSQL has a date for "never"."""
    return "CASE WHEN isfinite({0}) THEN {0} END" if column.is_time else "{0}"


def _write_csv(spool: _Spool, path: Path, plain: bool) -> None:
    # Times and exact numbers stay as PostgreSQL wrote them.
    types = {
        c.name: pa.string() if c.is_time or c.kind == "numeric" else c.scalar_type
        for c in spool.columns
    }
    guarded = [] if plain else [c.name for c in spool.columns if c.scalar_type == pa.string()]
    with path.open("wb") as file:
        # Without the mark, Excel reads UTF-8 in the computer's own encoding.
        file.write(b"" if plain else codecs.BOM_UTF8)
        headers = list(types) if plain else guard(pa.array(list(types))).to_pylist()
        schema = pa.schema(zip(headers, types.values(), strict=True))
        with pyarrow.csv.CSVWriter(file, schema) as writer:
            for batch in spool.batches(types):
                arrays = [guard(batch[name]) if name in guarded else batch[name] for name in types]
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _write_sheet(spool: _Spool, path: Path, name: str) -> None:
    types = {
        c.name: pa.timestamp("us") if pa.types.is_timestamp(c.scalar_type) else c.scalar_type
        for c in spool.columns
    }
    rows = (
        row
        for batch in spool.batches(types)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    with Workbook(path) as workbook:
        workbook.add_sheet(_NOT_IN_SHEET_NAMES.sub("_", name), list(types), rows)


def _write_parquet(spool: _Spool, path: Path) -> None:
    types = {column.name: column.scalar_type for column in spool.columns}
    lists = {c.name: c.element_type for c in spool.columns if c.is_array}
    schema = pa.schema(types | {name: pa.list_(kind) for name, kind in lists.items()})
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in spool.batches(types):
            arrays = [_lists(batch[name]) if name in lists else batch[name] for name in types]
            writer.write_table(pa.table(arrays, names=list(types)).cast(schema))


def _lists(texts: pa.Array) -> pa.Array:
    lists = json.loads(f"[{','.join(texts.fill_null('null').to_pylist())}]")
    return pa.array(lists, pa.list_(pa.string()))
