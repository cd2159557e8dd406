"""What an export reads: a view or table, an edition of one, or its rows that meet a condition."""

from dataclasses import dataclass

import sqlalchemy as sa
from psycopg2 import sql

from scoring.db.metadata import PRIVATE, PUBLIC
from scoring.errors import ScoringError
from scoring.registry import SUBJECTS
from scoring.subjects.contract import Subject

# Ours come first, so that a bare name means what it does in the docs.
_RELATIONS = sa.text("""
    SELECT c.oid, nspname AS schema, relname AS name, format('%I.%I', nspname, relname) AS quoted,
        nspname = :public OR pg_table_is_visible(c.oid) AS needs_no_schema
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_'
        AND nspname NOT IN (:private, 'information_schema')
    ORDER BY nspname <> :public, nspname, relname
""")
_COLUMNS = sa.text("""
    SELECT attname, coalesce(element.typname, own.typname), element.oid IS NOT NULL
    FROM pg_attribute
    JOIN pg_type AS own ON own.oid = atttypid
    LEFT JOIN pg_type AS element ON element.typarray = own.oid
    WHERE attrelid = :oid AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum
""")


@dataclass(frozen=True)
class Selection:
    schema: str
    name: str
    # Each column's name, its type or that of its elements, and whether it is an array.
    columns: list[tuple[str, str, bool]]
    # Whose records the rows are about, if they have such a key.
    subject: Subject | None
    # All that follows FROM.
    rows: sql.Composable


def select(
    connection: sa.Connection, view: str, condition: str | None, edition: str | None
) -> Selection:
    relation = _find(connection, view)
    columns = [(a, b, c) for a, b, c in connection.execute(_COLUMNS, {"oid": relation.oid})]
    names = [name for name, *_ in columns]
    subject = next((each for each in SUBJECTS.values() if each.tables.key in names), None)

    rows: sql.Composable = sql.Identifier(relation.schema, relation.name)
    if edition is not None:
        rows, kept = _edition(connection, relation, edition)
        columns = [column for column in columns if column[0] in kept]
    if condition is not None:
        rows += _meeting(relation, names, condition)
    inspector = sa.inspect(connection)
    if key := inspector.get_pk_constraint(relation.name, relation.schema)["constrained_columns"]:
        rows += sql.SQL(" ORDER BY ") + sql.SQL(", ").join(map(sql.Identifier, key))
    return Selection(relation.schema, relation.name, columns, subject, rows)


def _find(connection: sa.Connection, view: str) -> sa.Row:
    relations = connection.execute(_RELATIONS, {"public": PUBLIC, "private": PRIVATE}).all()
    # SQL reads a name without quotes in lower case.
    for typed in (view, view.lower()):
        for each in relations:
            is_bare_name = each.needs_no_schema and typed == each.name
            if is_bare_name or typed in (f"{each.schema}.{each.name}", each.quoted):
                return each
    ours = ", ".join(each.name for each in relations if each.schema == PUBLIC)
    raise ScoringError(
        f"There is no view or table {view!r}. Give one of your own as SCHEMA.NAME. Choose from:"
        f" {ours}."
    )


def _edition(
    connection: sa.Connection, relation: sa.Row, edition: str
) -> tuple[sql.Composable, list[str]]:
    """The call that gives a view as it was in an edition, and the columns that it has."""
    functions = {each.report.results: f"{each.name}_edition" for each in SUBJECTS.values()}
    if relation.schema != PUBLIC or relation.name not in functions:
        raise ScoringError(f"An edition holds {' and '.join(functions)}, and not {relation.name}.")
    function = functions[relation.name]
    connection.execute(sa.select(sa.func.scoring.edition_moment(edition)))
    described = sa.text(f"SELECT * FROM {PUBLIC}.{function}(:edition) LIMIT 0")
    columns = list(connection.execute(described, {"edition": edition}).keys())
    return sql.SQL("{}({})").format(sql.Identifier(PUBLIC, function), sql.Literal(edition)), columns


def _meeting(relation: sa.Row, columns: list[str], condition: str) -> sql.Composable:
    takers = [each for each in SUBJECTS.values() if each.meeting]
    for subject in takers:
        keys = sql.SQL("SELECT {}({})").format(
            sql.Identifier(PUBLIC, str(subject.meeting)), sql.Literal(condition)
        )
        if subject.tables.key in columns:
            return sql.SQL(" WHERE {} IN ({})").format(sql.Identifier(subject.tables.key), keys)
        if {"subject", "record_id"} <= set(columns):
            where = sql.SQL(" WHERE subject = {} AND record_id IN ({})")
            return where.format(sql.Literal(subject.name), keys)
    raise ScoringError(
        f"A condition picks rows by {' or '.join(each.tables.key for each in takers)}, and"
        f" {relation.name} has no such column."
    )
