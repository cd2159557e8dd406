"""Dates."""

import re
from datetime import date, timedelta

from scoring.files.cells import BadCell, Cells, Kind, Readings
from scoring.files.numbers import plain_form
from scoring.files.options import DateForm

# In English whatever the locale, which `calendar.month_name` is not.
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    spelling: number
    for number, name in enumerate(f"{_MONTH_NAMES} december".split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAME, _ORDINAL = r"(?P<month>[a-z]{3,9})\.?", r"(?:st|nd|rd|th)?"
_CLEAR_FORMS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_YEAR} ?[-/.年] ?{_MONTH} ?[-/.月] ?{_DAY} ?[日号]?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",
        rf"{_NAME} +{_DAY}{_ORDINAL},? +{_YEAR}",
        rf"{_DAY}{_ORDINAL}[ -]{_NAME},?[ -]{_YEAR}",
    )
]
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", re.ASCII)
_SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?", re.ASCII)
_SERIAL_ZERO = date(1899, 12, 30)
_TIME = re.compile(r"[ t](?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?[ap]m)? ?(?P<zone>.*)$")
_UTC = re.compile(r"z|utc|gmt|[+-]00(:?00)?")
# Valid in every month.
_PLAIN = r"[12][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"


def parse_date(text: str, form: DateForm | None = None) -> date:
    text = _without_time(plain_form(text).lower())
    for pattern in _CLEAR_FORMS:
        if match := pattern.fullmatch(text):
            month = match["month"]
            number = int(month) if month.isdigit() else _MONTHS.get(month, 0)
            return _existing(int(match["year"]), number, int(match["day"]))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        if form not in (DateForm.DAY_FIRST, DateForm.MONTH_FIRST):
            if first != second and max(first, second) <= 12:
                raise BadCell("reads two ways. Give --dates day-first or --dates month-first.")
            form = DateForm.DAY_FIRST if first > 12 else DateForm.MONTH_FIRST
        day, number = (first, second) if form is DateForm.DAY_FIRST else (second, first)
        return _existing(year, number, day)
    if match := _SERIAL.fullmatch(text):
        if form is not DateForm.SERIAL:
            raise BadCell(
                "may be a spreadsheet's day number. Format the column as dates, or give"
                " --dates serial if it counts days from 1900."
            )
        return _SERIAL_ZERO + timedelta(days=int(match[1]))
    raise BadCell("is not a whole date with a four-digit year. Write it as in 2024-01-31.")


def _without_time(text: str) -> str:
    time = _TIME.search(text)
    if not time:
        return text
    if _UTC.fullmatch(time["zone"]):
        # Midnight in Beijing is often stored as 16:00 UTC of the day before.
        if time["clock"].strip("0:."):
            raise BadCell("is a time in UTC, whose day depends on the zone. Write the date alone.")
    elif not re.fullmatch(r"([+-]\d\d(:?\d\d)?)?", time["zone"]):
        return text
    return text[: time.start()].rstrip(" ,")


def _existing(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        raise BadCell("is not a day of the calendar.") from None


def _date(cells: Cells) -> Readings:
    return cells.read(
        lambda text: parse_date(text, cells.style.dates).isoformat(), as_is=cells.matching(_PLAIN)
    )


DATE = Kind(_date, "年月日|yyyy.?mm.?dd")
