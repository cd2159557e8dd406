"""Files that are given to `scoring import enterprise`, and belong to another command."""

from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from scoring.enterprise.importing import events, periods
from scoring.errors import ScoringError
from scoring.files.content import SHARE_OF_A_LIST
from scoring.files.grids import Grid
from scoring.files.headers import bare
from scoring.files.mapping import Mapper, Source
from scoring.files.options import ImportOptions

# What a register of events says of the firm beside each of them.
_IN_REGISTERS = {"enterprise_id", "name", "city", "district", "industry", "status", "company_type"}
_DATES_OF_EVENTS = ("occurredon", "列入日期", "列入时间", "发生日期")
_CONFLICTS = sa.text("""
    SELECT count(DISTINCT (source, row_number)), (SELECT count(*) FROM pg_temp.import_rows)
    FROM pg_temp.import_problems
    WHERE other_row IS NOT NULL AND column_name = ANY (:columns)
""")


def refuse_events(grid: Grid, source: Source | None, options: ImportOptions) -> None:
    if source and any(link.rule.column not in _IN_REGISTERS for link in source.links):
        return
    keys = {name: column for name, column in options.targets.items() if column == "enterprise_id"}
    listed = None
    with suppress(ScoringError):
        listed = Mapper(events.IMPORTING, ImportOptions(targets=keys)).source(grid)
    if not listed:
        return
    headers = [
        listed.title(link.position)
        for link in listed.links
        if link.rule.column in ("occurred_on", "reference")
        and (listed.layout or bare(listed.title(link.position)) in _DATES_OF_EVENTS)
        and (not source or link.position in source.unknown_positions)
    ]
    if headers:
        raise ScoringError(
            f"Nothing was imported, because {grid.name} has a row for each event, not for each"
            f" firm: it has {' and '.join(headers)}. Use `scoring import events`. To take only the"
            f" firms from it, ignore each such column, as in --map '{headers[0]}='."
        )


def refuse_assessments(connection: sa.Connection, sources: Sequence[Source]) -> None:
    """A few rows that conflict are bad rows. Many, on different dates, are a history."""
    unread = {bare(each.headers[at]) for each in sources for at in each.unknown_positions}
    columns = ["assessed_on"] + ["assessed_score"] * (not unread.isdisjoint(periods.HEADERS))
    conflicting, rows = connection.execute(_CONFLICTS, {"columns": columns}).one()
    if conflicting and conflicting >= SHARE_OF_A_LIST * rows:
        raise ScoringError(
            f"Nothing was imported, because {conflicting:,} rows are assessments of the same firms"
            " on different dates, and scoring.enterprises has one row for each firm. Use"
            " `scoring import assessments`."
        )
