"""Stopping an import that would succeed while it drops what the file is about."""

from collections.abc import Mapping, Sequence

from scoring.errors import ScoringError
from scoring.files.mapping import Source
from scoring.files.wording import counted

# A file with this share of rows that differ from another of their key is a list of something else.
SHARE_OF_A_LIST = 0.25
_LISTED_HEADERS = 30
_ADVICE = (
    "Name what a column holds with --map 'HEADER=COLUMN', keep it with --extra HEADER, or drop it"
    " with --map 'HEADER='."
)


def require_more_than_keys(source: Source) -> None:
    columns = {column for link in source.links for column in (link.rule.column, *link.rule.also)}
    if source.has_records and len(columns) == 1 and source.unknown_positions:
        key = source.title(source.links[0].position)
        raise ScoringError(
            f"Nothing was imported, because {source.grid.name} would give nothing but keys, from"
            f" {key}. Its other columns are not known:"
            f" {_titles(source, source.unknown_positions)}. {_ADVICE}"
        )


def compare_repeats(source: Source, twins: Mapping[int, int], rows: int) -> list[str]:
    """Look for rows of one key that differ in columns which are not read. See `Stage.twins`."""
    positions = source.unknown_positions
    if source.layout or not (twins and positions):
        return []
    firsts: dict[int, list[int]] = {}
    differing_rows, differing_positions = 0, set()
    for batch in source.batches():
        indices = [index for index in range(len(batch)) if batch.first_row + index in twins]
        for index, cells in zip(indices, batch.cells(indices), strict=True):
            own = [hash(cells[position].strip()) for position in positions]
            first = firsts.setdefault(twins[batch.first_row + index], own)
            differing_rows += own != first
            differing_positions |= {
                at for at, a, b in zip(positions, own, first, strict=True) if a != b
            }
    if not differing_rows:
        return []
    found = (
        f"{source.grid.name} has {counted(differing_rows, 'row')} with the key of an earlier row"
        f" and other values under {_titles(source, sorted(differing_positions))}"
    )
    if differing_rows >= SHARE_OF_A_LIST * rows:
        raise ScoringError(
            f"Nothing was imported, because {found}. It seems to list something else than"
            f" {source.target.table.name}, which merging the rows would lose. {_ADVICE}"
        )
    return [f"{found}, which are not stored."]


def _titles(source: Source, positions: Sequence[int]) -> str:
    more = ", ..." if len(positions) > _LISTED_HEADERS else ""
    return ", ".join(map(source.title, positions[:_LISTED_HEADERS])) + more
