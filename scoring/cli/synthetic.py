"""Loading a subject's generated records."""

import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import sqlalchemy as sa
from psycopg2 import sql

from scoring.db.connection import open_engine, run
from scoring.db.copy import identifier
from scoring.registry import SUBJECTS


def load_synthetic(url: str, subject: str, rows: int, seed: int = 0) -> None:
    load_records(url, subject, SUBJECTS[subject].generate(rows, seed))


def load_demo(url: str, subject: str) -> None:
    data = SUBJECTS[subject].demo_data()
    engine = open_engine(url, "demo")
    for statement in data.statements:
        run(engine, statement)
    engine.dispose()
    for table, rows in data.rows.items():
        load_rows(url, table, rows)


def load_records(url: str, subject: str, records: pa.Table) -> None:
    load_rows(url, SUBJECTS[subject].tables.records, records)


def load_rows(url: str, table: sa.Table, records: pa.Table) -> None:
    text = io.BytesIO()
    columns = [_array_literals(column) for column in records.columns]
    pyarrow.csv.write_csv(pa.table(columns, records.column_names), text)
    text.seek(0)
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv, HEADER)").format(
        identifier(table),
        sql.SQL(", ").join(map(sql.Identifier, records.column_names)),
    )
    engine = open_engine(url, "demo")
    with engine.begin() as connection:
        connection.connection.cursor().copy_expert(statement, text)
    engine.dispose()


def _array_literals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A list column as PostgreSQL's `{a,b}`. Generated lists hold codes, which need no quotes."""
    if not pa.types.is_list(column.type):
        return column
    return pc.binary_join_element_wise("{", pc.binary_join(column, ","), "}", "")
