"""Loading records, training on many, and every job and query at the papers' sizes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import queries
from benchmarks.rig import Rig, at_rest, one_second_a_statement, run_job, seconds, show
from scoring.cli.synthetic import load_synthetic
from scoring.db.migrate import upgrade
from scoring.registry import SUBJECTS
from tests.support.servers import temporary_database
from tests.support.sql import Sql

# Not the seed of the records on which the models' costs were planned.
SEED = 7


@contextmanager
def _empty_database(rig: Rig) -> Iterator[Sql]:
    with temporary_database(rig.cluster) as url, Sql(url) as sql:
        upgrade(url)
        yield sql


def loading(rig: Rig, rows: int) -> None:
    for subject in SUBJECTS:
        with _empty_database(rig) as sql:
            _compare_copy(sql, subject, rows)


def _compare_copy(sql: Sql, subject: str, rows: int) -> None:
    load_synthetic(sql.url, subject, rows, SEED)
    tables = SUBJECTS[subject].tables
    columns, records = ", ".join(tables.values), tables.records.fullname
    cursor = sql.connection.cursor()
    sql(f"CREATE TABLE source AS SELECT {columns} FROM {records}")
    sql(f"CREATE TABLE plain AS SELECT {columns} FROM {records} LIMIT 0")
    sql(f"ALTER TABLE plain ADD PRIMARY KEY ({tables.key})")

    def load(table: str, query: str) -> float:
        text = io.BytesIO()
        cursor.copy_expert(f"COPY ({query}) TO STDOUT (FORMAT csv)", text)
        # Without the trigger, which would archive every row.
        sql(f"ALTER TABLE {records} DISABLE TRIGGER follow_truncate")
        sql(f"TRUNCATE plain, {', '.join(each.fullname for each in tables.label_tables)}")
        at_rest(sql)
        text.seek(0)
        statement = f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)"
        return seconds(lambda: cursor.copy_expert(statement, text, 1 << 20))

    blanked = ("NULL" if c in (tables.label, tables.label_date) else c for c in tables.values)
    for kind, values in (("unlabelled", ", ".join(blanked)), ("labelled", columns)):
        ours, plain = (load(table, f"SELECT {values} FROM source") for table in (records, "plain"))
        show(f"`COPY` of {rows:,} {kind} rows into `{records}`", ours, "plain table", plain)


def queue(rig: Rig, _: int) -> None:
    """How fast a backlog of both subjects drains, when its jobs find nothing to score."""
    with rig.database("enterprise", 1000) as sql, rig.service(sql):
        load_synthetic(sql.url, "patent", 2000, SEED)
        run_job(sql, "train", "patent", trees=20, backtest_years=0)
        for subject in SUBJECTS:
            run_job(sql, "score", subject)

        def drain(jobs: int) -> float:
            last_jobs = sql.column(
                "SELECT max(scoring.enqueue('score', subject)) FROM unnest(%s) subject,"
                " generate_series(1, %s) GROUP BY subject",
                list(SUBJECTS),
                jobs // len(SUBJECTS),
            )
            return seconds(lambda: [sql("CALL scoring.wait(%s)", job) for job in last_jobs]) / jobs

        short = drain(400)
        show("a job in a backlog of 8,000", drain(8000), "in one of 400", short)


def training(rig: Rig, rows: int) -> None:
    for subject in SUBJECTS:
        with _empty_database(rig) as sql:
            # Straight after the load, when the table has no statistics yet.
            load_synthetic(sql.url, subject, rows, SEED)
            with one_second_a_statement(sql), rig.service(sql):
                show(f"`train` {subject}, {rows:,} labels", run_job(sql, "train", subject))
                show("the same again, with the gate", run_job(sql, "train", subject))


def small(rig: Rig, _: int) -> None:
    with _empty_database(rig) as sql:
        for subject in SUBJECTS:
            rows = SUBJECTS[subject].demo.rows
            load_synthetic(sql.url, subject, rows, SEED)
            with rig.service(sql):
                for kind in ("train", "score", "study"):
                    show(f"`{kind}` {subject}, {rows:,} records", run_job(sql, kind, subject))
        queries.small_jobs(rig, sql)
        queries.regulators_work(sql)
        queries.analysts_work(sql)
