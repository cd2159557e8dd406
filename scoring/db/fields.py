"""Columns that users write, each with the constraint that refuses impossible values."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from scoring.db.metadata import KEY, check

Field = list[Any]

KEY_LENGTH = 100
EXTRA_BYTES = 8192


def key(name: str, comment: str) -> Field:
    return [
        sa.Column(name, KEY, primary_key=True, comment=comment),
        check(f"{name}_is_not_blank", f"ltrim({name}) <> ''"),
        _short(name, KEY_LENGTH),
    ]


def text(name: str, comment: str, longest: int = 200) -> Field:
    return [sa.Column(name, sa.Text, comment=comment), _short(name, longest)]


def count(name: str, comment: str) -> Field:
    return [
        sa.Column(name, sa.Integer, comment=comment),
        check(f"{name}_is_not_negative", f"{name} >= 0"),
    ]


def number(name: str, kind: Any, comment: str, highest: int) -> Field:
    # PostgreSQL sorts NaN above every number, so the upper bound refuses it too.
    return [
        sa.Column(name, kind, comment=comment),
        check(f"{name}_is_from_0_to_{highest}", f"{name} BETWEEN 0 AND {highest}"),
    ]


def day(name: str, comment: str) -> Field:
    return [
        sa.Column(name, sa.Date, comment=comment),
        check(f"{name}_is_from_1700_to_2199", f"{name} BETWEEN '1700-01-01' AND '2199-12-31'"),
    ]


def extra() -> Field:
    return [
        sa.Column(
            "extra",
            JSONB,
            comment="Further features by name: numbers as numbers, text as categories.",
        ),
        check("extra_is_a_json_object", "jsonb_typeof(extra) = 'object'"),
        check(
            f"extra_is_at_most_{EXTRA_BYTES}_bytes", f"octet_length(extra::text) <= {EXTRA_BYTES}"
        ),
    ]


def _short(name: str, longest: int) -> sa.CheckConstraint:
    # Counting bytes is free, and spares most values the count of characters.
    return check(
        f"{name}_is_at_most_{longest}_characters",
        f"octet_length({name}) <= {longest} OR length({name}) <= {longest}",
    )
