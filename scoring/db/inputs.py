"""Reading the labelled records that a model learns from."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from psycopg2 import sql

from scoring.db.copy import read_table
from scoring.db.metadata import PRIVATE
from scoring.db.records import SubjectTables
from scoring.inference.tables.json_members import merge_objects

# Records are read a page of keys at a time, so that no statement meets a DBA's timeout.
PAGE_ROWS = 25_000
_ABOVE_EVERY_KEY = chr(0x10FFFF) * 101

_CURRENT = """
SELECT * FROM {inputs}
WHERE is_current AND {label} IS NOT NULL AND {key} > %(after)s AND {key} <= %(last)s
ORDER BY {key}
"""
# IS TRUE makes the subquery a hash table. As a join, its size is guessed so badly that the planner
# compares every pair of rows.
_SINCE_LABELLED = """
SELECT * FROM {inputs}
WHERE {label} IS NOT NULL AND {key} > %(after)s AND {key} <= %(last)s AND (revision IN (
    SELECT revision FROM {since_labelled}
    WHERE record_key > %(after)s AND record_key <= %(last)s
        AND version_key > %(after)s AND version_key <= %(last)s
)) IS TRUE
ORDER BY {key}, revision
"""
_HELD_OUT = """
SELECT i.* FROM scoring_private.model_labels l
JOIN {inputs} i ON (i.{key}, i.label_revision) = (l.key, l.label_revision)
WHERE l.model_id = %(model_id)s AND l.is_held_out AND i.revision >= l.revision
    AND i.{label} IS NOT NULL
    AND l.key > %(after)s AND l.key <= %(last)s AND i.{key} > %(after)s AND i.{key} <= %(last)s
ORDER BY i.{key}, i.label_revision, i.revision
"""
_LABELS = """
SELECT key, label, is_held_out, label_revision, labelled_on, coalesce(weight, 1) AS weight
FROM scoring_private.model_labels
WHERE model_id = %(model_id)s AND key > %(after)s AND key <= %(last)s
"""


def labelled(connection: sa.Connection, tables: SubjectTables, *, current_values: bool) -> pa.Table:
    """Each labelled record as it stood when its label was written, or else as it is now."""
    query = _CURRENT if current_values else _SINCE_LABELLED
    return _earliest_values(read_pages(connection, tables, query), tables.key)


def held_out_of(connection: sa.Connection, tables: SubjectTables, model_id: int) -> pa.Table:
    """A model's held-out records, with the labels and inputs that they had at its training."""
    versions = read_pages(connection, tables, _HELD_OUT, model_id=model_id)
    return _earliest_values(versions, "label_revision")


def labels_of(connection: sa.Connection, tables: SubjectTables, model_id: int) -> pa.Table:
    """The labels that a model was given, without their inputs."""
    return read_pages(connection, tables, _LABELS, model_id=model_id)


def read_pages(
    connection: sa.Connection, tables: SubjectTables, query: str, **parameters: Any
) -> pa.Table:
    """A query's rows, for one range of keys after another: above `after`, and up to `last`."""
    # A table that was just loaded has no statistics yet.
    connection.exec_driver_sql("SET LOCAL enable_nestloop = off; SET LOCAL enable_seqscan = off")
    composed = sql.SQL(query).format(
        inputs=sql.Identifier(PRIVATE, f"{tables.name}_inputs"),
        since_labelled=sql.Identifier(PRIVATE, f"{tables.name}_since_labelled"),
        key=sql.Identifier(tables.key),
        label=sql.Identifier(tables.label),
    )
    pages = [
        read_table(connection, composed, parameters | {"after": after, "last": last})
        for after, last in _key_ranges(connection, tables)
    ]
    return pa.concat_tables(pages).combine_chunks()


def _key_ranges(connection: sa.Connection, tables: SubjectTables) -> Iterator[tuple[str, str]]:
    keys = [table.c[tables.key] for table in tables.label_tables]
    after = ""
    while after != _ABOVE_EVERY_KEY:
        ahead = (sa.select(key).where(key > after).order_by(key) for key in keys)
        last = min(
            connection.scalar(query.offset(PAGE_ROWS - 1).limit(1)) or _ABOVE_EVERY_KEY
            for query in ahead
        )
        yield after, last
        after = last


def _earliest_values(versions: pa.Table, key: str) -> pa.Table:
    """One row for each key: in each column and each key of `extra`, its first known value."""
    if len(versions[key].unique()) == len(versions):
        return versions
    others = [name for name in versions.column_names if name not in (key, "extra")]
    records = (
        versions.group_by(key, use_threads=False)
        .aggregate([*((name, "first") for name in others), ("extra", "list")])
        .sort_by(key)
    )
    extra = earliest_extras(records["extra_list"].to_pylist())
    columns = {name: records[f"{name}_first"] for name in others}
    return pa.table({key: records[key], **columns, "extra": extra}).combine_chunks()


def earliest_extras(versions: list[list[str | None]]) -> pa.Array:
    """For each list of objects, one with each key's first known value."""
    distinct = [list(dict.fromkeys(filter(None, texts))) for texts in versions]
    merged = iter(merge_objects([texts for texts in distinct if len(texts) > 1]))
    extras = [next(merged) if len(texts) > 1 else next(iter(texts), None) for texts in distinct]
    return pa.array(extras, pa.string())
