"""`scoring import events`."""

from collections.abc import Mapping, Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from scoring.enterprise import registers
from scoring.enterprise.importing import lists, persons
from scoring.enterprise.importing.keys import KEY, conform_keys
from scoring.enterprise.importing.matching import match_events
from scoring.enterprise.importing.options import KIND
from scoring.errors import ScoringError
from scoring.files.cells import mask
from scoring.files.grids import Grid
from scoring.files.layouts import Importing, column_rules
from scoring.files.mapping import Source
from scoring.files.options import ImportOptions
from scoring.files.rows import SHOWN_CHARACTERS, Rows
from scoring.files.targets import Target

_KINDS = "SELECT string_agg(kind, ', ' ORDER BY kind) FROM scoring.event_kinds"
_SETTLE_KINDS = """
UPDATE {rows} AS listed SET kind = known.kind
FROM scoring.event_kinds AS known
WHERE listed.kind NOT IN (SELECT kind FROM scoring.event_kinds)
    AND lower(btrim(listed.kind)) IN (known.kind, known.label_zh)
"""
_NOTE_UNKNOWN_KINDS = f"""
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, 'kind', left(kind, {SHOWN_CHARACTERS}),
    'is no kind of event. Add it to scoring.event_kinds, or give one of: ' || ({_KINDS}) || '.'
FROM {{rows}} WHERE kind NOT IN (SELECT kind FROM scoring.event_kinds)
"""
_NOTE_LATE_STARTS = """
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, 'occurred_on', listed.occurred_on,
    'is after the end that is stored for this event, ' || stored.ended_on || '. Give both dates.'
FROM {rows} AS listed JOIN scoring.enterprise_events AS stored USING (event_id)
WHERE listed.event_id > 0 AND listed.ended_on IS NULL AND listed.occurred_on > stored.ended_on
"""
_UNKNOWN_FIRMS = """
SELECT count(*), min(enterprise_id) FROM pg_temp.import_rows AS listed
WHERE NOT EXISTS (SELECT FROM scoring.enterprises WHERE enterprise_id = listed.enterprise_id)
"""


def _admit(grid: Grid, source: Source | None, options: ImportOptions) -> None:
    if not source and grid.head:
        raise ScoringError(
            f"{grid.name} has no header for the firms' key, such as 统一社会信用代码. Add that"
            " column or, if another has the keys that your firms are stored under, name it with"
            " --map 'HEADER=enterprise_id'."
        )
    if source and not (source.layout or source.link("kind") or KIND.value_in(options.own)):
        raise ScoringError(
            f"The headers of {grid.name} do not show which kind of event it lists. Give --kind with"
            f" one of {', '.join(lists.KINDS)}, or another from scoring.event_kinds."
        )


def _amend(rows: Rows, options: ImportOptions) -> None:
    shown = rows.source.layout.name if rows.source.layout else None
    if kind := KIND.value_in(options.own) or shown:
        rows.fill("kind", pa.repeat(kind, rows.count))
    if "amount" in rows.hints:
        rows.fill("amount", rows.hints["amount"])
    if "ended_on" in rows.hints:
        rows.put("ended_on", pc.min_element_wise(rows["ended_on"], rows.hints["ended_on"]))
    if status := rows.source.link(lists.HAS_ENDED):
        goes_on = pc.greater(rows["ended_on"], date.today().isoformat()).fill_null(True)
        is_undated = mask(rows.hints[lists.HAS_ENDED].is_valid()) & mask(goes_on)
        reason = "says that the event has ended, but the row does not say when. Add a 结束日期."
        rows.faults.append((is_undated, status, reason))
    # An older list, imported again, must not undo a repair.
    rows.clear_nothing(True)


def _prepare(connection: sa.Connection, rows: str) -> None:
    conform_keys(connection, rows)
    for statement in (_SETTLE_KINDS, _NOTE_UNKNOWN_KINDS):
        connection.exec_driver_sql(statement.format(rows=rows))
    match_events(connection, rows)
    connection.exec_driver_sql(_NOTE_LATE_STARTS.format(rows=rows))


def _require_known_kind(
    connection: sa.Connection, sources: Sequence[Source], options: ImportOptions
) -> None:
    kind = KIND.value_in(options.own)
    known = sa.text("SELECT lower(:kind) IN (kind, label_zh) FROM scoring.event_kinds")
    if kind and not any(connection.scalars(known, {"kind": kind})):
        raise ScoringError(
            f"There is no kind of event {kind!r}. Add it to scoring.event_kinds, or give one of:"
            f" {connection.scalar(sa.text(_KINDS))}."
        )


def count_unknown_firms(
    connection: sa.Connection, sources: Mapping[str, list[int]], options: ImportOptions
) -> list[str]:
    """A key that is mistyped, or is no credit code, would otherwise never be noticed."""
    count, example = connection.exec_driver_sql(_UNKNOWN_FIRMS).one()
    if not count:
        return []
    return [f"Rows of firms that are not in scoring.enterprises yet, such as {example}: {count:,}."]


EVENTS = Target(
    registers.EVENTS,
    registers.EVENT_FIELDS,
    key=["enterprise_id"],
    identity="event_id",
    prepare=_prepare,
)
_COLUMNS = column_rules(
    EVENTS,
    {
        "enterprise_id": KEY,
        "ended_on": lists.END,
        "reference": lists.REFERENCE,
        "amount": lists.AMOUNT,
        "note": persons.NOTE,
    },
)

IMPORTING = Importing(
    EVENTS,
    [*_COLUMNS, *lists.COMMON_RULES],
    layouts=lists.LAYOUTS,
    barred=persons.BARRED,
    admit=_admit,
    leave_out=persons.rows_about_persons,
    is_personal=True,
    amend=_amend,
    before_writing=_require_known_kind,
    finish=count_unknown_firms,
)
