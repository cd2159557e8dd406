"""Numbers, counts and rates."""

import re
import unicodedata
from decimal import Decimal

from scoring.files.cells import BadCell, Cells, Kind, Readings, Style
from scoring.files.options import DecimalMark

SCALES = {
    "千": 10**3,
    "万": 10**4,
    "百万": 10**6,
    "千万": 10**7,
    "亿": 10**8,
    "万亿": 10**12,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
}
SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
DIGITS = r"[+-]?(?:[0-9][0-9.,' ]*?|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?"

_COUNTED = "[人件次个条项家起篇名]"
_COUNT_UNIT = f"(?P<scale>{SCALE})?{_COUNTED}?"
_COUNT = re.compile(f"(?P<digits>{DIGITS}) ?{_COUNT_UNIT}")
_LARGEST_INTEGER = 2**31 - 1
# As near to zero, and as far from it, as PostgreSQL's `real` goes.
_EXPONENTS = range(-37, 38)
# Reads as a fraction with one decimal mark, and as thousands with the other.
_TWO_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_FORMS = {
    mark: re.compile(
        rf"(?P<whole>[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{group}' ])"
        r"[0-9]{3}(?:(?P=group)[0-9]{3})*))"
        rf"(?:[{point}](?P<fraction>[0-9]*))?(?P<exponent>[eE][+-]?[0-9]{{1,3}})?"
    )
    for mark, point, group in ((DecimalMark.POINT, ".", ","), (DecimalMark.COMMA, ",", "."))
}
_TWO_WAY_ADVICE = "reads two ways. Give --decimal point or --decimal comma."


def plain_form(text: str) -> str:
    """With ordinary digits, brackets and spaces in place of full-width ones."""
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def plain_numbers(style: Style) -> str:
    """A pattern of the numbers that PostgreSQL reads as the user means them."""
    return r"[0-9]{1,15}" + (r"(?:\.[0-9]{1,20})?" if style.decimal is DecimalMark.POINT else "")


def decimal(text: str, style: Style) -> Decimal:
    text = plain_form(text).strip()
    if style.decimal is None and _TWO_WAY.fullmatch(text):
        raise BadCell(_TWO_WAY_ADVICE)
    if not re.fullmatch(DIGITS, text):
        raise BadCell("is not a number. Write one, or empty the cell if it is unknown.")
    for mark in [style.decimal] if style.decimal else DecimalMark:
        if match := _FORMS[mark].fullmatch(text):
            whole = re.sub("[.,' ]", "", match["whole"])
            value = Decimal(f"{whole}.{match['fraction'] or ''}{match['exponent'] or ''}")
            if value and value.adjusted() not in _EXPONENTS:
                raise BadCell("is too large or too small to store.")
            return value
    raise BadCell("has its points and commas in unexpected places. Mend it, or give --decimal.")


def written(value: Decimal) -> str:
    return f"{value.normalize():f}"


def _number(cells: Cells) -> Readings:
    def parse(text: str) -> str:
        return written(decimal(plain_form(text).removesuffix("分"), cells.style))

    return cells.read(parse, as_is=cells.matching(plain_numbers(cells.style)))


def _count(cells: Cells) -> Readings:
    style = cells.style
    unit = re.fullmatch(_COUNT_UNIT, style.unit)
    usual_scale = unit["scale"] if unit else None

    def parse(text: str) -> str:
        text = plain_form(text)
        match = _COUNT.fullmatch(text)
        if not match:
            raise BadCell("is not a count. Write a whole number, or empty the cell if unknown.")
        is_bare = match["digits"] == text
        scale = usual_scale if is_bare else match["scale"]
        # No one writes a count with three decimals, so 1.000 may well be a thousand.
        if "." in text and _TWO_WAY.fullmatch(text) and not (scale or style.is_decimal_from_user):
            raise BadCell(_TWO_WAY_ADVICE)
        value = decimal(match["digits"], style) * SCALES.get(scale or "", 1)
        if value != value.to_integral_value():
            raise BadCell("is not a whole number.")
        if abs(value) > _LARGEST_INTEGER:
            raise BadCell(f"is above the largest count, {_LARGEST_INTEGER:,}.")
        return str(int(value))

    return cells.read(parse, as_is=None if usual_scale else cells.matching("[0-9]{1,9}"))


def _rate(cells: Cells) -> Readings:
    style = cells.style
    above_one = cells.matching(r"\s*(?:[2-9]|[1-9][0-9]+)(?:[.,][0-9]+)?\s*").sum()
    up_to_one = cells.matching(r"\s*(?:0?[.,][0-9]*[1-9][0-9]*|1(?:[.,]0*)?)\s*").sum()
    is_percent = style.unit not in ("", "1")
    if style.is_unit_from_user:
        is_unclear = False
    elif is_percent:
        # A sheet stores a cell that shows 85% as 0.85, whatever the header says.
        is_unclear = style.is_sheet and not above_one
    else:
        # Among percentages, 1 is not 100%.
        is_unclear = above_one >= up_to_one and above_one > 0
    advice = f"Give --unit {style.column}=% for percentages, or --unit {style.column}=1 for shares."

    def parse(text: str) -> str:
        text = plain_form(text)
        value = decimal(text.removesuffix("%"), style)
        if text.endswith("%"):
            return written(value / 100)
        if value and is_unclear:
            raise BadCell(f"may be a percentage or a share of 1. {advice}")
        return written(value / 100 if is_percent else value)

    is_plain = not (is_percent or is_unclear)
    return cells.read(parse, as_is=cells.matching(plain_numbers(style)) if is_plain else None)


NUMBER = Kind(_number, "分|年|years?|0-100|0-1")
COUNT = Kind(_count, _COUNT_UNIT)
RATE = Kind(_rate, "%|percent|百分比|1")
