"""Telling which rows of a list are events that are already known.

An event with a reference is known by its firm, kind and reference. Otherwise it is known by its
firm, kind and day: a list's rows of that day are paired with the known events of that day, so that
as little as possible changes, and the rows that are left over are new events. Known events are the
stored ones, and those of the command's earlier files.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from scoring.files.numbers import plain_form

# A licence keeps its number when it is renewed. For any other kind, a known reference on another
# day corrects the day.
_BY_REFERENCE = """
UPDATE {rows} AS listed SET event_id = stored.event_id
FROM scoring.enterprise_events AS stored
WHERE (stored.enterprise_id, stored.kind, stored.reference, stored.occurred_on)
    = (listed.enterprise_id, listed.kind, listed.reference, listed.occurred_on);

UPDATE {rows} AS listed SET event_id = stored.event_id
FROM scoring.enterprise_events AS stored
WHERE listed.event_id < 0 AND listed.kind <> 'licence'
    AND (stored.enterprise_id, stored.kind, stored.reference)
        = (listed.enterprise_id, listed.kind, listed.reference);

UPDATE {rows} AS listed SET event_id = first.event_id
FROM (
    SELECT enterprise_id, kind, reference, CASE kind WHEN 'licence' THEN occurred_on END AS day,
        max(event_id) AS event_id
    FROM {rows} WHERE reference IS NOT NULL AND event_id < 0
    GROUP BY enterprise_id, kind, reference, day HAVING count(*) > 1
) AS first
WHERE listed.event_id < 0 AND (first.day IS NULL OR first.day = listed.occurred_on)
    AND (first.enterprise_id, first.kind, first.reference)
        = (listed.enterprise_id, listed.kind, listed.reference);
"""
_SOURCES_TO_PAIR = """
SELECT DISTINCT source FROM {rows}
WHERE event_id < 0 AND (
    source > (SELECT min(source) FROM {rows}) OR EXISTS (SELECT FROM scoring.enterprise_events)
)
ORDER BY source
"""
_COLUMNS = "event_id, enterprise_id, kind, occurred_on, reference, ended_on, amount, note"
# Pairs the days that have one row and one event, which are most, and returns the other days' rows.
_PAIR_BY_DAY = f"""
CREATE TEMPORARY TABLE import_days ON COMMIT DROP AS
WITH listed AS (
    SELECT {_COLUMNS} FROM {{rows}}
    WHERE source = %(source)s AND event_id = -(source::bigint << 32) - row_number
), known AS (
    SELECT {_COLUMNS} FROM scoring.enterprise_events
    UNION ALL
    SELECT {_COLUMNS} FROM {{rows}} WHERE source < %(source)s
), free AS (
    SELECT * FROM known
    WHERE (enterprise_id, kind, occurred_on) IN (SELECT enterprise_id, kind, occurred_on FROM listed)
        AND NOT EXISTS (SELECT FROM {{rows}} AS taken WHERE source = %(source)s AND taken.event_id = known.event_id)
)
SELECT *, count(*) OVER day AS size, count(reference) OVER day AS referenced,
    min(event_id) FILTER (WHERE NOT is_listed) OVER day AS known_id
FROM (SELECT true AS is_listed, * FROM listed UNION ALL SELECT false, * FROM free) AS both_sides
WHERE EXISTS (SELECT FROM free)
WINDOW day AS (PARTITION BY enterprise_id, kind, occurred_on);

ANALYZE pg_temp.import_days (is_listed, event_id, known_id, size, referenced);
UPDATE {{rows}} AS listed SET event_id = known_id
FROM pg_temp.import_days AS day
WHERE day.event_id = listed.event_id AND is_listed AND size = 2 AND referenced < 2 AND known_id IS NOT NULL;

SELECT json_agg(event ORDER BY abs(event_id)) FILTER (WHERE is_listed),
    json_agg(event ORDER BY abs(event_id)) FILTER (WHERE NOT is_listed)
FROM (
    SELECT enterprise_id, kind, occurred_on, is_listed, event_id,
        json_build_array(event_id, max(reference), max(ended_on), trim_scale(max(amount))::text, max(note)) AS event
    FROM pg_temp.import_days
    WHERE known_id IS NOT NULL AND (size > 2 OR referenced = 2)
    GROUP BY enterprise_id, kind, occurred_on, is_listed, event_id
) AS events
GROUP BY enterprise_id, kind, occurred_on
"""  # noqa: E501
_GIVE_PAIRS = """
UPDATE {rows} SET event_id = known_id
FROM unnest(%(listed)s::bigint[], %(known)s::bigint[]) AS pairs (listed_id, known_id)
WHERE event_id = listed_id;
DROP TABLE pg_temp.import_days;
"""
# What a pairing costs, for each value. Two different references are never one event.
_UNSAID, _ADDED, _CORRECTED, _SAME_REFERENCE, _NEVER = 1e-6, 1.0, 3.0, -10.0, 1e6

# event_id, reference, and the other values.
_Event = Sequence[Any]


def match_events(connection: sa.Connection, rows: str) -> None:
    """Give each of the staged rows that is a known event the `event_id` of that event."""

    def run(statements: str, **parameters: Any) -> sa.CursorResult:
        return connection.exec_driver_sql(statements.format(rows=rows), parameters)

    run(_BY_REFERENCE)
    for source in run(_SOURCES_TO_PAIR).scalars().all():
        days = run(_PAIR_BY_DAY, source=source)
        pairs = dict(pair for listed, known in days for pair in _pairs(listed, known))
        run(_GIVE_PAIRS, listed=list(pairs), known=list(pairs.values()))


def _pairs(listed: Sequence[_Event], known: Sequence[_Event]) -> Iterator[tuple[int, int]]:
    alike: dict[tuple, list[_Event]] = {}
    for event in reversed(known):
        alike.setdefault(tuple(event[1:]), []).append(event)
    rest = []
    for row in listed:
        if same := alike.get(tuple(row[1:])):
            yield row[0], same.pop()[0]
        else:
            rest.append(row)
    free = [event for same in alike.values() for event in reversed(same)]
    if rest and free:
        # It takes a while to load, and most imports never get here.
        from scipy.optimize import linear_sum_assignment

        costs = np.array([[_cost(row, event) for event in free] for row in rest])
        for row_at, event_at in zip(*linear_sum_assignment(costs), strict=True):
            if costs[row_at, event_at] < _NEVER:
                yield rest[row_at][0], free[event_at][0]


def _cost(row: _Event, event: _Event) -> float:
    cost = 0.0
    if row[1] and event[1]:
        if _without_brackets(row[1]) != _without_brackets(event[1]):
            return _NEVER
        cost = _SAME_REFERENCE
    for new, old in zip(row[1:], event[1:], strict=True):
        if new != old:
            cost += _UNSAID if new is None else _ADDED if old is None else _CORRECTED
    return cost


def _without_brackets(reference: str) -> str:
    """One number is typed as 罚〔2024〕1号, 罚（2024）1号 and 罚[2024]第1号."""
    return re.sub(r"[\s()\[\]〔〕【】第]", "", plain_form(reference))
