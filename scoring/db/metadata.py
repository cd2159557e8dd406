"""What every table declaration shares."""

from typing import Any

import sqlalchemy as sa

PUBLIC = "scoring"
PRIVATE = "scoring_private"

metadata = sa.MetaData(
    schema=PRIVATE,
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    },
)

# Byte order is the fastest to compare, and the same on every server.
KEY = sa.Text(collation="C")
INSTANT = sa.DateTime(timezone=True)
NOW = sa.text("clock_timestamp()")


def required(name: str, kind: Any, *details: Any, default: Any = None, **more: Any) -> sa.Column:
    return sa.Column(name, kind, *details, nullable=False, server_default=default, **more)


def serial(name: str, comment: str | None = None) -> sa.Column:
    return sa.Column(
        name, sa.BigInteger, sa.Identity(always=True), primary_key=True, comment=comment
    )


def reference(name: str, target: str, **more: Any) -> sa.Column:
    """A column of a row that goes when the row that it belongs to does."""
    return sa.Column(
        name, sa.BigInteger, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, **more
    )


def check(name: str, condition: str) -> sa.CheckConstraint:
    return sa.CheckConstraint(condition, name=name)


def one_row() -> list[Any]:
    """The key of a table that holds a single row."""
    return [
        required(
            "is_only_row", sa.Boolean, default="true", primary_key=True, comment="Always true."
        ),
        check("table_has_one_row", "is_only_row"),
    ]
