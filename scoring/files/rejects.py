"""The rows that an import left out, as a workbook that can be mended and imported."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count, groupby
from pathlib import Path

from scoring.files import wording
from scoring.files.mapping import REJECT_HEADERS, Source
from scoring.files.problems import Problems
from scoring.files.spreadsheets import CELL_CHARACTERS, Workbook, written_whole


def default_path(first_file: Path) -> Path:
    """In the current folder, and never the name of a file that someone may have mended."""
    stem = f"{first_file.name.partition('.')[0]}.rejects-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path(f"{stem}-{n}.xlsx" if n > 1 else f"{stem}.xlsx") for n in count(1))
    return next(path for path in paths if not path.exists())


def save(path: Path, problems: Problems, sources: Sequence[Source], is_personal: bool) -> None:
    """One sheet for each source that had bad rows, with its headers and its cells as they were.

    Of a personal file, only the cells that would be stored are repeated.
    """
    with written_whole(path) as draft, Workbook(draft) as workbook:
        for number, source in enumerate(sources):
            if problems.find(number, limit=1):
                kept = [
                    at for at, header in enumerate(source.headers) if header not in REJECT_HEADERS
                ]
                headers = [*(source.headers[position] for position in kept), *REJECT_HEADERS]
                rows = _rows(problems, sources, number, kept, is_personal)
                workbook.add_sheet(f"Rejects {number + 1}", headers, rows)


def _rows(
    problems: Problems,
    sources: Sequence[Source],
    number: int,
    kept: Sequence[int],
    is_personal: bool,
) -> Iterator[list[str]]:
    source = sources[number]
    stored = {link.position for link in source.links if not link.rule.is_hint}
    for batch in source.batches():
        found = problems.find(number, range(batch.first_row, batch.first_row + len(batch)))
        faults = {
            row: " ".join(wording.fault(problem, sources) for problem in group)
            for row, group in groupby(found, key=lambda problem: problem.row_number)
        }
        rows = batch.cells([row - batch.first_row for row in faults])
        for (row, fault), cells in zip(faults.items(), rows, strict=True):
            # In a ragged row, any cell may stand under another's header.
            shown = () if row - batch.first_row in batch.ragged else stored
            whole = [
                *(cells[at] if at in shown or not is_personal else "" for at in kept),
                f"{source.grid.name}, row {row}",
                fault,
            ]
            yield [cell[:CELL_CHARACTERS] for cell in whole]
