"""One moment of the database, read through its public views."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa


class Snapshot:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def rows(self, query: str | sa.Select, **parameters: Any) -> list[sa.Row]:
        statement = sa.text(query) if isinstance(query, str) else query
        return list(self._connection.execute(statement, parameters))

    def first(self, query: str | sa.Select, **parameters: Any) -> Any:
        return next(iter(self.rows(query, **parameters)), None)


@contextmanager
def take_snapshot(engine: sa.Engine) -> Iterator[Snapshot]:
    options = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
    with engine.connect().execution_options(**options) as connection:
        snapshot = Snapshot(connection)
        # The views' subqueries look costly enough to compile, which takes longer than running them.
        snapshot.rows(
            "SELECT set_config('TimeZone', time_zone, true), set_config('jit', 'off', true),"
            " set_config('work_mem', '64MB', true) FROM scoring.settings"
        )
        yield snapshot


def public_view(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns), schema="scoring")
