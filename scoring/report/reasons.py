"""The inputs that did most to put a few records where they are."""

import json
import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from scoring.report.snapshot import Snapshot, public_view

MOST_REASONS = 3
_COLUMNS = ("feature", "value", "unit", "contribution", "label", "label_zh")


def recorded(reason: sa.Row) -> str:
    value = readable(reason.value)
    return f"{value} {reason.unit}" if reason.unit else value


def readable(given: Any) -> str:
    """A value as it was recorded, but a list without its JSON and a number grouped by thousands."""
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    value = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    if re.fullmatch(r'\["[\w/ ]+"(, "[\w/ ]+")*\]', value):
        value = ", ".join(json.loads(value))
    elif re.fullmatch(r"[1-9][0-9]{4,14}(\.0+)?", value):
        value = f"{float(value):,.0f}"
    elif re.fullmatch(r"[0-9]{1,15}\.[0-9]{4,}", value):
        value = f"{float(value):,.3f}" if float(value) >= 0.1 else f"{float(value):.2g}"
    return value


def read_reasons(
    snapshot: Snapshot, view: str, key: str, keys: Sequence[str], *, direction: int, least: float
) -> dict[str, list[sa.Row]]:
    """Each record's largest contributions of at least `least`, upwards (1) or downwards (-1)."""
    reasons = public_view(view, key, *_COLUMNS)
    rows = snapshot.rows(
        sa.select(reasons)
        .where(reasons.c[key].in_(keys), reasons.c.feature.not_in(("baseline", "correction")))
        .order_by((reasons.c.contribution * direction).desc(), reasons.c.feature)
    )
    notable = [row for row in rows if row.contribution * direction >= least]
    return {each: [row for row in notable if row[0] == each][:MOST_REASONS] for each in keys}
