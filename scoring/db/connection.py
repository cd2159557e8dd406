"""Connections: few, named, and with no session state, so that a pooler may share them."""

from contextlib import suppress
from typing import Any

import psycopg2.extensions
import sqlalchemy as sa

from scoring.errors import ScoringError

DRIVER_URL = "postgresql+psycopg2://"

# A DBA may have changed any of these for the database or the role. They decide how SQL is read and
# how values are written, so each of our transactions puts them back. Timeouts stay as they are.
USUAL_SETTINGS = """
SET LOCAL DateStyle = 'ISO, MDY'; SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
SET LOCAL array_nulls = on; SET LOCAL transform_null_equals = off;
SET LOCAL quote_all_identifiers = off;
"""
# For a transaction that reads all of a result view. Its subqueries look costly enough to compile,
# which takes longer than running them. The planner also takes its groups to be too many to count in
# parallel.
FOR_READING_RESULTS = """
SET LOCAL jit = off; SET LOCAL parallel_tuple_cost = 0.001;
SET LOCAL work_mem = '128MB'; SELECT set_config('TimeZone', time_zone, true) FROM scoring.settings
"""
# PostgreSQL runs the statements of one message as one transaction, and commits it by itself.
_ALONE = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;" + USUAL_SETTINGS


def open_engine(url: str, name: str) -> sa.Engine:
    # A machine that vanishes sends no reset, so both an idle and a sending socket need a limit.
    patient = {
        "connect_timeout": 10,
        "keepalives_idle": 30,
        "keepalives_interval": 5,
        "tcp_user_timeout": 60_000,
    }
    ours = {"application_name": f"scoring {name}", "client_encoding": "UTF8"}
    engine = sa.create_engine(
        DRIVER_URL,
        connect_args=patient | read_url(url) | ours,
        isolation_level="READ COMMITTED",
        pool_size=2,
        max_overflow=1,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    sa.event.listen(engine, "begin", _use_usual_settings)
    return engine


def _use_usual_settings(connection: sa.Connection) -> None:
    driver: Any = connection.connection.driver_connection
    if not driver.autocommit:
        connection.exec_driver_sql(USUAL_SETTINGS)


def read_url(url: str) -> dict[str, str]:
    """libpq reads the URL, exactly as psql would. Its own messages would quote the password."""
    with suppress(psycopg2.ProgrammingError):
        given = psycopg2.extensions.parse_dsn(url.replace(DRIVER_URL, "postgresql://", 1))
        # After an unescaped @ or /, the rest of a password is taken for one of these.
        if not any("@" in given.get(part, "") for part in ("host", "port", "dbname")):
            return given
    raise ScoringError(
        "The database URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST/DATABASE,"
        " with special characters percent-encoded."
    )


def run(engine: sa.Engine, statement: str, **parameters: Any) -> list[sa.Row]:
    """One statement that commits by itself, so a process that stalls holds no lock."""
    with engine.connect() as connection:
        # SQLAlchemy's own AUTOCOMMIT is reset as the connection goes back to the pool. If the
        # connection has just died, that raises, and the pool is then one connection short for good.
        driver: Any = connection.connection.driver_connection
        driver.autocommit = True
        try:
            result = connection.execute(sa.text(_ALONE + statement), parameters)
            return list(result) if result.returns_rows else []
        finally:
            try:
                driver.autocommit = False
            except psycopg2.Error:
                connection.invalidate()


def error_code(error: BaseException) -> str | None:
    """PostgreSQL's SQLSTATE, whether or not SQLAlchemy has wrapped the error."""
    return getattr(getattr(error, "orig", error), "pgcode", None)


def cause(error: BaseException) -> str:
    """An error's own message, without the statement that SQLAlchemy adds."""
    # kombu wraps SQLAlchemy's error, which wraps the driver's.
    for wrapper in (error, error.__cause__):
        error = getattr(wrapper, "orig", None) or error
    message = error.diag.message_primary if isinstance(error, psycopg2.Error) else None
    return message or " ".join(str(error).split()) or type(error).__name__
