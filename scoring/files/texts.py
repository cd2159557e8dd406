"""Text, keys, yes or no, lists and JSON."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow.compute as pc

from scoring.files import numbers
from scoring.files.cells import (
    SHEET_ERROR,
    UNKNOWN,
    BadCell,
    Cells,
    Kind,
    Readings,
    mask,
    storable,
    tidy,
)
from scoring.files.spreadsheets import unguard
from scoring.inference.arrays import Mask

_GUARDED_OR_UNSTORABLE = rf"^$|^['=]|\x00|^(?:{SHEET_ERROR})$"
_UNTIDY = rf"{_GUARDED_OR_UNSTORABLE}|^[\pZ\pC]|[\pZ\pC]$|[\p{{Mn}}\xa0]|^{UNKNOWN}$"
_ROUNDED_KEY = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+|\d+\.0")
_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "on", "是"), "t"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "off", "否"), "f"),
}
_ELEMENT = r'\s*(?:"(?:[^"\\\x00]|\\[^\x00])*"|[^{}",\\\s\x00][^{}",\\\x00]*)\s*'
ARRAY_LITERAL = rf"\{{(?:{_ELEMENT}(?:,{_ELEMENT})*)?\}}"
_JSON_TEXT = r'"[^"\\\x00-\x1f]*"'
_JSON_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,20})?"
_JSON_PAIR = rf" ?{_JSON_TEXT} ?: ?(?:{_JSON_TEXT}|{_JSON_NUMBER}|true|false|null)"
_FLAT_OBJECT = rf"\{{(?:{_JSON_PAIR}(?:,{_JSON_PAIR})*)?\}}"


def read_text(
    cells: Cells, suspect: Mask | None = None, check: Callable[[str], str | None] = str
) -> Readings:
    """Text as typed. `check` may refuse a cell, and sees at least those that are `suspect`."""
    style = cells.style
    odd = _GUARDED_OR_UNSTORABLE if style.is_verbatim else _UNTIDY
    is_odd = mask(pc.match_substring_regex(cells.texts, odd))

    def clean(cell: str) -> str:
        if style.is_verbatim:
            return storable(unguard(cell) if style.is_delimited else cell)
        return unicodedata.normalize("NFC", tidy(cell)).replace("\xa0", " ")

    return cells.read(check, as_is=~(is_odd if suspect is None else is_odd | suspect), clean=clean)


def parse_key(text: str) -> str:
    if not text.replace("\xa0", " ").isprintable():
        raise BadCell("has a line break or an invisible character inside a key. Remove it.")
    if _ROUNDED_KEY.fullmatch(text):
        raise BadCell(
            "is a key that was turned into a number, and may have lost digits. Export the file"
            " again with this column as text."
        )
    # An apostrophe is how people tell a spreadsheet that digits are text.
    return text[1:] if re.fullmatch("'[0-9][0-9A-Za-z]*", text) else text


def plain_keys(cells: Cells) -> Mask:
    """The keys that `parse_key` would leave alone, as far as a pattern can tell."""
    return cells.matching("[0-9A-Za-z_-]*[0-9][0-9A-Za-z_-]*")


def array_literal(items: Iterable[str]) -> str:
    escaped = (storable(item).replace("\\", "\\\\").replace('"', '\\"') for item in items)
    return "{" + ",".join(f'"{item}"' for item in escaped) + "}"


def parse_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    try:
        value = json.loads(text, parse_constant=refuse)
        # PostgreSQL takes neither NUL, nor half of a surrogate pair, nor a number without bounds.
        encoded = json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        if b"\\u0000" in encoded.replace(b"\\\\", b""):
            refuse("NUL")
    except (ValueError, RecursionError):
        raise BadCell("is not JSON that PostgreSQL can store.") from None
    return value


def _truth(text: str) -> str:
    try:
        return _TRUTH[numbers.plain_form(text).lower()]
    except KeyError:
        raise BadCell("is neither true nor false. Empty the cell if it is unknown.") from None


def _json_object(cells: Cells) -> Readings:
    def parse(text: str) -> str:
        if not isinstance(parse_json(text), dict):
            raise BadCell('is not a JSON object, such as {"trademarks": 3}.')
        return text

    return cells.read(parse, as_is=cells.matching(_FLAT_OBJECT))


def _json_value(cells: Cells) -> Readings:
    def parse(text: str) -> str:
        plain = numbers.plain_form(text)
        digits = plain.removesuffix("%")
        # Codes and telephone numbers look like numbers, but would not survive as such.
        if not re.fullmatch(numbers.DIGITS, digits) or re.match(r"0\d|\+|\d{16}", digits):
            return json.dumps(text, ensure_ascii=False)
        try:
            value = numbers.decimal(digits, cells.style)
        except BadCell:
            if re.search(r"\..*\.| ", digits):
                # A version, a date or a list.
                return json.dumps(text, ensure_ascii=False)
            raise
        return numbers.written(value if digits == plain else value / 100)

    is_plain = cells.matching(numbers.plain_numbers(cells.style)) & cells.matching(_JSON_NUMBER)
    return cells.read(parse, as_is=is_plain)


TEXT = Kind(read_text)
KEY = Kind(lambda cells: cells.read(parse_key, as_is=plain_keys(cells)))
TRUTH = Kind(lambda cells: cells.read(_truth))
JSON_OBJECT = Kind(_json_object)
JSON_VALUE = Kind(_json_value)
