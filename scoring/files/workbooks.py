"""The sheets of a workbook."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from scoring.errors import ScoringError
from scoring.files.grids import BATCH_ROWS, HEAD_ROWS, Batch, Grid, batch_of
from scoring.files.spreadsheets import EXACT_DIGITS

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_grids(path: Path, only: str | None, mark: str) -> Iterator[Grid]:
    """Each sheet, or only the named one. A hidden sheet looks empty unless it is named."""
    with CalamineWorkbook.from_path(path) as workbook:
        sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if only is not None and only not in (names := [sheet.name for sheet in sheets]):
        raise ScoringError(f"{path} has no sheet {only!r}. Its sheets are {', '.join(names)}.")
    for sheet in sheets:
        if only in (None, sheet.name):
            is_shown = only is not None or sheet.visible == SheetVisibleEnum.Visible
            rows = _Sheet(path, sheet.name, mark)
            yield Grid(
                f"{path} [{sheet.name}]",
                "sheet" if is_shown else "hidden sheet",
                list(islice(rows, HEAD_ROWS)) if is_shown else [],
                partial(_batches, rows),
                is_sheet=True,
            )


class _Sheet:
    """Rows of text from cell A1 on. `mark` is the decimal mark that numbers are written with."""

    def __init__(self, path: Path, name: str, mark: str) -> None:
        self._mark = mark
        can_merge = path.suffix.lower() != ".ods"
        with CalamineWorkbook.from_path(path) as workbook:
            self._cells = workbook.get_sheet_by_name(name, load_merged_cells=can_merge)
        # A cell that is merged downwards belongs to every row that it spans.
        self._continued: dict[int, list[int]] = {}
        for (top, left), (bottom, _) in self._cells.merged_cell_ranges if can_merge else ():
            for row in range(top + 1, bottom + 1):
                self._continued.setdefault(row, []).append(left)

    def __iter__(self) -> Iterator[list[str]]:
        if self._cells.end is None:
            return
        width = self._cells.end[1] + 1
        above = [""] * width
        for index, cells in enumerate(self._cells.iter_rows(preserve_errors=True)):
            row = [""] * (width - len(cells))
            row += [cell if type(cell) is str else self._text(cell) for cell in cells]
            for position in self._continued.get(index, ()):
                if position < width:
                    row[position] = above[position]
            yield (above := row)

    def _text(self, cell: Any) -> str:
        if isinstance(cell, CellError):
            return cell.value
        if not isinstance(cell, float | int) or isinstance(cell, bool):
            return str(cell)
        if abs(cell) >= 10**EXACT_DIGITS:
            # As a spreadsheet shows it: the last digits are not real.
            return f"{cell:.14E}".replace(".", self._mark)
        return repr(cell).removesuffix(".0").replace(".", self._mark)


def _batches(sheet: _Sheet, header: int) -> Iterator[Batch]:
    rest = islice(sheet, header + 1, None)
    row = header + 2
    while rows := list(islice(rest, BATCH_ROWS)):
        yield batch_of(row, rows, len(rows[0]), "")
        row += len(rows)
