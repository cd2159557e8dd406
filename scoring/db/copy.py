"""Arrow tables in and out of PostgreSQL, by COPY."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pgpq
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa
from psycopg2 import sql

_PIECE_ROWS = 500
_BATCH_BYTES = 6 << 20
# By type OID. Ids and revisions (bigint) stay exact; every other number is a feature.
_ARROW_TYPES = {
    16: pa.bool_(),
    20: pa.int64(),
    1082: pa.date32(),
    **dict.fromkeys((21, 23, 700, 701, 1700), pa.float64()),
}


def read_table(
    connection: sa.Connection, query: sql.Composable, parameters: Mapping[str, Any] | None = None
) -> pa.Table:
    return read_batches(connection, query, parameters).read_all().combine_chunks()


def read_batches(
    connection: sa.Connection, query: sql.Composable, parameters: Mapping[str, Any] | None = None
) -> pa.RecordBatchReader:
    """A query's rows: fetched now, inside a transaction, and parsed as they are asked for."""
    with _cursor(connection) as cursor:
        bound = sql.SQL(cursor.mogrify(query, parameters).decode())
        cursor.execute(
            sql.SQL(
                "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3;"
                " SELECT * FROM ({}) AS query LIMIT 0"
            ).format(bound)
        )
        types = {c.name: _ARROW_TYPES.get(c.type_code, pa.string()) for c in cursor.description}
        text = io.BytesIO()
        cursor.copy_expert(sql.SQL("COPY ({}) TO STDOUT (FORMAT csv, HEADER)").format(bound), text)
    return parse_copied(pa.py_buffer(text.getbuffer()), types)


def parse_copied(
    source: pa.Buffer | Path, types: Mapping[str, pa.DataType]
) -> pa.RecordBatchReader:
    """What COPY wrote as CSV with a header, in batches of a few megabytes."""
    return pyarrow.csv.open_csv(
        source,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_BATCH_BYTES),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    )


def write_table(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    """Append rows, each column cast to the type that the table declares."""
    rows = rows.cast(pa.schema((n, _arrow_type(table.c[n].type)) for n in rows.column_names))
    encoder = pgpq.ArrowToPostgresBinaryEncoder(rows.schema)

    def pieces() -> Iterator[bytes]:
        yield encoder.write_header()
        yield from map(encoder.write_batch, rows.to_batches(_PIECE_ROWS))
        yield encoder.finish()

    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
        identifier(table), sql.SQL(", ").join(map(sql.Identifier, rows.column_names))
    )
    # The server stores each piece while the next is encoded.
    unsent = filter(None, pieces())
    with _cursor(connection) as cursor:
        cursor.copy_expert(statement, SimpleNamespace(read=lambda _: next(unsent, b"")))


def identifier(table: sa.Table) -> sql.Identifier:
    return sql.Identifier(str(table.schema), table.name)


def _cursor(connection: sa.Connection) -> Any:
    return connection.connection.cursor()


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, sa.ARRAY):
        return pa.list_(_arrow_type(kind.item_type))
    return {
        sa.Text: pa.string(),
        sa.Boolean: pa.bool_(),
        sa.SmallInteger: pa.int16(),
        sa.Integer: pa.int32(),
        sa.BigInteger: pa.int64(),
        sa.REAL: pa.float32(),
        sa.Double: pa.float64(),
        sa.Date: pa.date32(),
    }[type(kind)]
