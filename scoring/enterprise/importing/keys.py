"""A firm's key in a file, and the credit codes that spreadsheets damage."""

import re

import sqlalchemy as sa

from scoring.files import numbers, texts
from scoring.files.cells import BadCell, Cells, Kind, Readings

# A spreadsheet keeps 15 digits of a number and writes zeros for the rest.
_DIGITS_ONLY, _ENDS_IN_ZEROS = "[0-9]{18}", "[0-9]{15}000"
# About one real code in a thousand ends so.
_SHARE_BY_CHANCE = 0.1
_CHECK_CHARACTERS = "0123456789ABCDEFGHJKLMNPQRTUWXY"
_CONFORM = """
UPDATE {rows} SET enterprise_id = scoring.enterprise_key(enterprise_id)
WHERE scoring.credit_code(enterprise_id) <> enterprise_id COLLATE "C"
    OR enterprise_id IN (SELECT credit_code FROM scoring.odd_keys WHERE twins = '{{}}')
"""


def _enterprise_id(cells: Cells) -> Readings:
    is_suspect = cells.matching(_ENDS_IN_ZEROS)
    are_many = is_suspect.sum() > _SHARE_BY_CHANCE * cells.matching(_DIGITS_ONLY).sum()

    def parse(text: str) -> str | None:
        if text == "无":
            return None
        if not cells.style.is_verbatim and (narrow := numbers.plain_form(text)).isascii():
            text = narrow
        if are_many and re.fullmatch(_ENDS_IN_ZEROS, text) and not has_check_character(text):
            raise BadCell(
                "is a credit code whose last digits a spreadsheet has turned into zeros. Export"
                " the file again with this column as text."
            )
        return texts.parse_key(text)

    return cells.read(parse, as_is=texts.plain_keys(cells) & ~is_suspect)


def has_check_character(code: str) -> bool:
    """The rule of GB 32100-2015, for a code that starts with 17 digits."""
    weighted = sum(int(digit) * 3**place for place, digit in enumerate(code[:-1]))
    return _CHECK_CHARACTERS[-weighted % 31] == code[-1]


def conform_keys(connection: sa.Connection, rows: str) -> None:
    """Give the staged rows the keys that their firms are stored under."""
    connection.exec_driver_sql(_CONFORM.format(rows=rows))


KEY = Kind(_enterprise_id)
