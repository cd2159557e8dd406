"""Who moved, and why."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from scoring.enterprise.tables import FIELDS
from scoring.report.snapshot import Snapshot

PERIOD_WITHOUT_EDITIONS = timedelta(days=90)
LISTED = {"down": 10, "up": 5}

# A change of scale moves no firm.
_MOVES = """
    SELECT * FROM scoring.changes
    WHERE subject = 'enterprise' AND cause NOT IN ('new', 'deleted', 'erased')
        AND detail IS DISTINCT FROM 'scale'
"""
# A report that is made just after an edition was named tells what led up to that edition.
_EDITION = f"""
    SELECT name, named_at FROM scoring.editions
    WHERE named_at < (SELECT max(changed_at) FROM ({_MOVES}) moves) ORDER BY named_at DESC LIMIT 1
"""
# Grades of two scales cannot be compared, and pruned changes cannot be counted.
_SINCE = """
    SELECT greatest(coalesce(:named_at, now() - :period), valid_from, (
        SELECT max((details ->> 'before')::timestamptz) FROM scoring.audit_log
        WHERE action = 'prune'
    ))
    FROM scoring.grade_scales WHERE is_current
"""
_COUNTS = f"""
    SELECT from_outcome, to_outcome, coalesce(detail, cause) AS cause, count(*) AS changes
    FROM ({_MOVES}) moves WHERE changed_at >= :since AND {{in_scope}} GROUP BY 1, 2, 3
"""
# Of each firm's last move, so that none is listed which has been undone.
_LARGEST = f"""
    WITH latest AS (
        SELECT DISTINCT ON (record_id) record_id, change_id,
            array_position(:grades, to_outcome) AS step,
            array_position(:grades, to_outcome) - array_position(:grades, from_outcome) AS steps
        FROM ({_MOVES}) moves WHERE changed_at >= :since AND {{in_scope}}
        ORDER BY record_id, change_id DESC
    ), listed AS (
        (SELECT * FROM latest WHERE steps < 0 ORDER BY steps, step, change_id DESC LIMIT :down)
        UNION ALL
        (SELECT * FROM latest WHERE steps > 0
         ORDER BY steps DESC, step DESC, change_id DESC LIMIT :up)
    )
    SELECT c.*, name FROM listed JOIN scoring.enterprises ON enterprise_id = record_id, LATERAL (
        SELECT * FROM scoring.enterprise_grade_changes
        WHERE (enterprise_id, change_id) = (listed.record_id, listed.change_id) LIMIT 1
    ) c
    ORDER BY steps > 0, abs(steps) DESC, step * sign(steps) DESC, c.change_id DESC
"""
_COUNT_OF = {f"events.{field.event_kind}": field.name for field in FIELDS if field.event_kind}
_INPUTS = {field.name for field in FIELDS if field.labels}


@dataclass(frozen=True)
class Movements:
    since: datetime
    # The edition with which the period begins, if one does.
    edition: str | None
    moves: Counter[tuple[str | None, str | None]]
    # The grades that firms left and reached: best first, and only those involved.
    before: list[str | None]
    after: list[str | None]
    # Each cause's moves by direction: up, down or other.
    causes: list[tuple[str, Counter[str]]]
    # Some changes, each with its inputs that differ: name, former value and new value.
    largest: list[tuple[sa.Row, list[tuple[str, Any, Any]]]]

    def total(self, direction: str) -> int:
        return sum(changes[direction] for _, changes in self.causes)


def read_movements(snapshot: Snapshot, scale: sa.Row) -> Movements:
    edition, named_at = snapshot.first(_EDITION) or (None, None)
    (since,) = snapshot.first(_SINCE, named_at=named_at, period=PERIOD_WITHOUT_EDITIONS)
    steps = {grade: step for step, grade in enumerate(scale.grades)}
    moves: Counter[tuple[str | None, str | None]] = Counter()
    causes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for before, after, cause, changes in snapshot.rows_in_scope(_COUNTS, "record_id", since=since):
        if before in steps and after in steps:
            direction = "up" if steps[after] > steps[before] else "down"
        else:
            direction = "other"
        moves[before, after] += changes
        causes[cause][direction] += changes
    ordered = [*reversed(scale.grades), None]
    largest = snapshot.rows_in_scope(
        _LARGEST, "record_id", since=since, grades=scale.grades, **LISTED
    )
    return Movements(
        since=since,
        edition=edition if since == named_at else None,
        moves=moves,
        before=[grade for grade in ordered if any(grade == move[0] for move in moves)],
        after=[grade for grade in ordered if any(grade == move[1] for move in moves)],
        causes=sorted(causes.items(), key=lambda item: (-item[1].total(), item[0])),
        largest=[(change, _changed_inputs(change.changed_inputs or {})) for change in largest],
    )


def _changed_inputs(changed: dict[str, dict[str, Any]]) -> list[tuple[str, Any, Any]]:
    """Events and counts first. Events that a count already shows are not repeated."""
    shown = []
    for name, values in changed.items():
        if name.startswith("events."):
            if _COUNT_OF.get(name) not in changed:
                shown.append((name, values["from"] or 0, values["to"] or 0))
        elif name in _INPUTS or name.startswith("extra."):
            shown.append((name, values["from"], values["to"]))
    first = ("events.", *_COUNT_OF.values())
    return sorted(shown, key=lambda item: (not item[0].startswith(first), item[0]))
