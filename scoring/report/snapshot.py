"""One moment of the database, read through its public views."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from scoring.db.connection import FOR_READING_RESULTS


class Snapshot:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        # The condition to which it has been narrowed, and the keys that meet it, as an SQL array.
        self.condition: str | None = None
        self._keys: str | None = None

    def narrow(self, meeting: str, condition: str) -> int:
        """Keep `rows_in_scope` to the records that meet a condition, and return their number."""
        found = sa.select(getattr(sa.func.scoring, meeting)(condition).label("key")).subquery()
        keys = sa.func.array_agg(found.c.key).cast(sa.Text)
        count, self._keys = self.first(sa.select(sa.func.count(), sa.func.coalesce(keys, "{}")))
        self.condition = condition
        return count

    def rows_in_scope(self, query: str, key: str, **parameters: Any) -> list[sa.Row]:
        """`{in_scope}` in the query stands for the test of the column `key`."""
        # Given the keys themselves, the planner knows whether to look them up or to scan.
        test = f"{key} IN (SELECT unnest(CAST(:keys AS text[])))" if self.condition else "true"
        return self.rows(query.format(in_scope=test), keys=self._keys, **parameters)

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
        connection.exec_driver_sql(FOR_READING_RESULTS)
        yield snapshot


def public_view(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns), schema="scoring")
