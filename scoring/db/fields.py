"""Columns that users write. Each is declared once, with all that the service knows about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db.metadata import KEY, check

KEY_LENGTH = 100
EXTRA_BYTES = 8192
LIST_BYTES = 32768


@dataclass(frozen=True)
class Field:
    name: str
    type: Any
    comment: str
    # The conditions that refuse impossible values. "is_not_negative" names the constraint
    # "<name>_is_not_negative", which is what a user reads in the error.
    limits: Mapping[str, str] = field(default_factory=dict)
    is_key: bool = False
    # Its other names in files. Where a file has two of them, the earlier one is read.
    headers: Sequence[str] = ()
    # What the reasons call it, in English and Chinese. Only a model's inputs have these.
    labels: tuple[str, str] | None = None
    # The column that gives an input's unit.
    unit_column: str | None = None
    # Whether an input's values run from less to more.
    is_ordered_input: bool = False
    # False for a column that no model may read. Changing it makes no new revision of the record,
    # so no result goes stale, and history does not show it.
    is_versioned: bool = True
    is_required: bool = False
    # For a count, the kind of event that it counts.
    event_kind: str | None = None

    def spelt(self, *headers: str) -> Self:
        """Each argument is one header, or several Chinese ones with spaces between them."""
        apart = ([header] if header.isascii() else header.split() for header in headers)
        return replace(self, headers=[header for group in apart for header in group])

    def unversioned(self) -> Self:
        return replace(self, is_versioned=False)

    def required(self) -> Self:
        return replace(self, is_required=True)

    def counting(self, event_kind: str) -> Self:
        return replace(self, event_kind=event_kind)

    def as_input(
        self,
        english: str,
        chinese: str,
        *,
        unit_column: str | None = None,
        is_ordered: bool = False,
    ) -> Self:
        is_ordered = is_ordered or self.type in (
            sa.Integer,
            sa.Double,
            sa.REAL,
            sa.Numeric,
            sa.Date,
        )
        return replace(
            self, labels=(english, chinese), unit_column=unit_column, is_ordered_input=is_ordered
        )

    def schema_items(self) -> list[Any]:
        """A new column and its constraints, for `sa.Table`."""
        return [
            sa.Column(
                self.name,
                self.type,
                primary_key=self.is_key,
                nullable=not (self.is_key or self.is_required),
                comment=self.comment,
            ),
            *(check(f"{self.name}_{name}", condition) for name, condition in self.limits.items()),
        ]


def schema_items(*fields: Field) -> list[Any]:
    return [item for each in fields for item in each.schema_items()]


def key(name: str, comment: str) -> Field:
    # The first character settles it for nearly every key, and spares a load a copy of each.
    limits = {"is_not_blank": f"ascii({name}) > 32 OR ltrim({name}) <> ''"}
    limits |= _short(name, KEY_LENGTH)
    return Field(name, KEY, comment, limits, is_key=True)


def text(name: str, comment: str, longest: int = 200) -> Field:
    return Field(name, sa.Text, comment, _short(name, longest))


def count(name: str, comment: str) -> Field:
    return Field(name, sa.Integer, comment, {"is_not_negative": f"{name} >= 0"})


def number(name: str, kind: Any, comment: str, highest: int) -> Field:
    # PostgreSQL sorts NaN above every number, so the upper bound refuses it too.
    limits = {f"is_from_0_to_{highest}": f"{name} BETWEEN 0 AND {highest}"}
    return Field(name, kind, comment, limits)


def day(name: str, comment: str) -> Field:
    limits = {"is_from_1700_to_2199": f"{name} BETWEEN '1700-01-01' AND '2199-12-31'"}
    return Field(name, sa.Date, comment, limits)


def year(name: str, comment: str) -> Field:
    limits = {"is_from_1700_to_2199": f"{name} BETWEEN 1700 AND 2199"}
    return Field(name, sa.Integer, comment, limits)


def text_list(name: str, comment: str) -> Field:
    size = f"octet_length(array_to_string({name}, ';'))"
    limits = {
        f"is_at_most_{LIST_BYTES}_bytes": f"{size} <= {LIST_BYTES}",
        # PostgreSQL lets any array column hold arrays of arrays.
        "is_one_dimensional": f"array_ndims({name}) = 1",
    }
    return Field(name, ARRAY(sa.Text), comment, limits)


def extra() -> Field:
    return Field(
        "extra",
        JSONB,
        "Further features by name: numbers as numbers, text as categories.",
        {
            "is_a_json_object": "jsonb_typeof(extra) = 'object'",
            f"is_at_most_{EXTRA_BYTES}_bytes": f"octet_length(extra::text) <= {EXTRA_BYTES}",
        },
    ).spelt("扩展指标(JSON)")


def _short(name: str, longest: int) -> dict[str, str]:
    # Counting bytes is free, and spares most values the count of characters.
    condition = f"octet_length({name}) <= {longest} OR length({name}) <= {longest}"
    return {f"is_at_most_{longest}_characters": condition}
