"""The date of an assessment, where a file gives only its quarter, half-year, month or year."""

import calendar
import re
from datetime import date

from scoring.files import dates
from scoring.files.cells import BadCell, Cells, Kind, Readings
from scoring.files.layouts import Rule
from scoring.files.numbers import plain_form

_YEAR = r"(?P<year>(?:19|20)\d\d)(?:\.0)?(?:年度?)?"
_PARTS = {"一": 1, "二": 2, "三": 3, "四": 4, "上": 1, "下": 2}
# Each with the months that one of its periods has.
_FORMS = [
    (re.compile(pattern), months)
    for pattern, months in (
        (rf"{_YEAR}[-/.]?q(?P<part>[1-4])", 3),
        (rf"q(?P<part>[1-4])[-/.]?{_YEAR}", 3),
        (rf"{_YEAR}-?第?(?P<part>[1-4一二三四])季度?", 3),
        (rf"{_YEAR}(?P<part>[上下])半年", 6),
        (rf"{_YEAR}-?h(?P<part>[12])", 6),
        (rf"{_YEAR}(?P<part>0?[1-9]|1[0-2])月", 1),
    )
]
_OF_ASSESSING = ("评估", "评价", "评定", "考核", "所属", "")
_YEARS = [*(f"{word}{year}" for word in _OF_ASSESSING for year in ("年度", "年份")), "year"]
_QUARTERS = [*(f"{word}季度" for word in _OF_ASSESSING), "quarter"]
_PERIODS = [f"{word}{period}" for word in _OF_ASSESSING[:-1] for period in ("期", "期间", "周期")]
HEADERS = [*_QUARTERS, *_PERIODS, "期间", "period", *_YEARS]


def _last_day(text: str) -> date | None:
    text = plain_form(text).lower().replace(" ", "")
    for pattern, months in _FORMS:
        if match := pattern.fullmatch(text):
            year, month = int(match["year"]), months * int(_PARTS.get(match["part"], match["part"]))
            return date(year, month, calendar.monthrange(year, month)[1])
    return None


def _day(cells: Cells) -> Readings:
    return cells.read(lambda text: str(_last_day(text) or dates.parse_date(text, cells.style)))


def _period(cells: Cells) -> Readings:
    def parse(text: str, *years: str) -> str:
        plain = plain_form(text)
        if whole_year := re.fullmatch(_YEAR, plain):
            return f"{whole_year['year']}-12-31"
        year = next(filter(None, years), "")
        day = _last_day(text) or _last_day(year + re.sub(r"^([1-4])(?:\.0)?$", r"q\1", plain))
        try:
            return str(day or dates.parse_date(text, cells.style))
        except BadCell:
            raise BadCell("is no period with its year. Write it as in 2024Q1, or a date.") from None

    return cells.read(parse, beside=len(_YEARS))


DAY = Kind(_day, dates.DATE.units)
RULE = Rule("assessed_on", HEADERS, Kind(_period), beside=_YEARS, remark="the period's last day")
