"""Writing for spreadsheets, which turn text into numbers, dates and formulas when they can."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from scoring.errors import ScoringError

EXACT_DIGITS = 15
SHEET_ROWS = 1_048_576
CELL_CHARACTERS = 32_767

# Text that already has apostrophes gets one more, so that taking one off is always right.
_FORMULA = r"'*[ \n]*[=+\-@\t\r]"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CONVERTIBLE = (
    r"(?i)^([ ($¥￥.]*[0-9][0-9 .,:/%)e+\-年月日]{0,200}|true|false"
    rf"|(?:\d\d?[ -]?)?{_MONTH}[ -]?\d{{1,4}}|\d\d?[ -]{_MONTH})$"
)
_GUARDED = re.compile(rf"'(?={_FORMULA})(.*)|=\"([^\"]*)\"", re.DOTALL)
# Excel counts a 29 February 1900, so it shows earlier dates wrongly or not at all.
_FIRST_DAY = (1900, 3)


def guard(texts: pa.Array) -> pa.Array:
    """CSV cells that a spreadsheet keeps as text: `'=SUM(A1)` and `="0012"`."""
    texts = pc.replace_substring_regex(texts, f"^({_FORMULA})", r"'\1", max_replacements=1)
    return pc.replace_substring_regex(texts, _CONVERTIBLE, r'="\1"', max_replacements=1)


def unguard(cell: str) -> str:
    match = _GUARDED.fullmatch(cell)
    return (match[1] or match[2]) if match else cell


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if all goes well."""
    try:
        with TemporaryDirectory(prefix=".scoring-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            yield draft
            draft.replace(path)
    except OSError as error:
        raise ScoringError(
            f"{path} cannot be written ({error.strerror or error}). Check that its folder exists"
            " and has room, and that no other program has the file open."
        ) from None


class Workbook:
    """An XLSX file, written a row at a time. Text is always stored as text."""

    def __init__(self, path: Path) -> None:
        self._book = xlsxwriter.Workbook(
            path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
        )
        self._header = self._book.add_format({"bold": True})
        # With this format, what the user types into the column later stays text too.
        self._text = self._book.add_format({"num_format": "@"})
        self._dates = {
            date: self._book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }

    def add_sheet(self, name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        sheet = self._book.add_worksheet(name[:31])
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 21)
        for position, title in enumerate(header):
            sheet.write_string(0, position, title, self._header)
        for index, row in enumerate(rows, start=1):
            for position, value in enumerate(row):
                if value is not None and self._write(sheet, index, position, value):
                    raise ScoringError(
                        f"Row {index + 1:,}, column {header[position]}, does not fit a sheet, which"
                        f" holds {SHEET_ROWS:,} rows and {CELL_CHARACTERS:,} characters in a cell."
                    )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from None

    def _write(self, sheet: Any, row: int, column: int, value: Any) -> int:
        kind = type(value)
        if kind is bool:
            return sheet.write_boolean(row, column, value)
        if kind in (int, float) and abs(value) < 10**EXACT_DIGITS:
            return sheet.write_number(row, column, _Exact(value) if kind is float else value)
        if kind in self._dates and (value.year, value.month) >= _FIRST_DAY:
            return sheet.write_datetime(row, column, value, self._dates[kind])
        text = str(value)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for ready-made XML.
            return sheet.write_rich_string(row, column, text[0], text[1], text[2:], self._text)
        return sheet.write_string(row, column, text, self._text)


class _Exact(float):
    """XlsxWriter formats 16 digits, and a float needs up to 17 to come back the same."""

    def __format__(self, specification: str) -> str:
        return repr(float(self))
