"""Money as registries write it: 1,000万(元), (人民币)80万人民币, 1.2亿元."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from scoring.files import numbers
from scoring.files.cells import UNSAID, BadCell, Cells, Kind, Readings, Style, each
from scoring.files.options import DecimalMark

_NAMES = {
    "CNY": "人民币 人民币元 rmb yuan ¥",
    "USD": "美元 美金 us$",
    "HKD": "港元 港币 香港元 hk$",
    "MOP": "澳门元 澳门币",
    "TWD": "新台币 台币",
    "EUR": "欧元 €",
    "GBP": "英镑 £",
    "JPY": "日元 日圆",
    "KRW": "韩元 韩国元 韩币",
    "SGD": "新加坡元 新加坡币",
    "AUD": "澳元 澳大利亚元",
    "NZD": "新西兰元",
    "CAD": "加元 加拿大元",
    "CHF": "瑞士法郎",
    "SEK": "瑞典克朗",
    "DKK": "丹麦克朗",
    "NOK": "挪威克朗",
    "RUB": "卢布 俄罗斯卢布",
    "THB": "泰铢",
    "MYR": "林吉特 马来西亚林吉特",
    "DEM": "德国马克",
}
_CODES = {name: code for code, names in _NAMES.items() for name in (code.lower(), *names.split())}
_CURRENCY = "|".join(map(re.escape, sorted(_CODES, key=len, reverse=True)))
_WORD = re.compile(f"{_CURRENCY}|{numbers.SCALE}|元")
_WORDS = rf"(?:{_CURRENCY}|{numbers.SCALE}|[元整()/ ])*+"
_AMOUNT = re.compile(f"(?P<before>{_WORDS})(?P<digits>{numbers.DIGITS})(?P<after>{_WORDS})")


@dataclass(frozen=True)
class _Unit:
    scale: int | None
    currency: str | None
    # 元 is yuan only where nothing names a currency: 万元 美元 are dollars.
    says_yuan: bool = False


_BARE = _Unit(None, None)


@lru_cache(maxsize=1024)
def _unit(text: str) -> _Unit:
    words = _WORD.findall(text)
    scales = [numbers.SCALES[word] for word in words if word in numbers.SCALES]
    currencies = {_CODES[word] for word in words if word in _CODES}
    if len(scales) > 1 or len(currencies) > 1:
        raise BadCell("names two scales or two currencies. Write it as in 500万人民币.")
    return _Unit(next(iter(scales), None), next(iter(currencies), None), "元" in words)


def _amount(text: str, style: Style) -> tuple[str, str | None]:
    """The amount in whole units, and its currency: None for a scale alone, else UNSAID if none."""
    match = _AMOUNT.fullmatch(numbers.plain_form(text).lower())
    if not match or _unit(match["before"]).scale:
        raise BadCell(
            "is not an amount in a known currency. Write it as in 500万人民币 or 75万美元."
        )
    if style.decimal is None and re.search("[万亿元]", text):
        # Chinese has no decimal comma.
        style = replace(style, decimal=DecimalMark.POINT)
    value = numbers.decimal(match["digits"], style)
    own, usual = _unit(f"{match['before']} {match['after']}"), _unit(style.unit)
    if value and own == _BARE and not (style.unit or style.has_own_name):
        raise BadCell(
            f"has no unit, and may be in 元 or 万元. Give --unit {style.column}=万元 or"
            f" --unit {style.column}=元."
        )
    if value and own != _BARE and not own.scale and usual.scale and not style.is_unit_from_user:
        raise BadCell(
            f"may or may not be in the header's {style.unit}. Write its scale in the cell."
        )
    scale = (usual.scale if own == _BARE else own.scale) or 1
    return numbers.written(value * scale), _currency_of(own, usual, style)


def _currency_of(own: _Unit, usual: _Unit, style: Style) -> str | None:
    for unit in (own, usual):
        if unit.currency:
            return unit.currency
        if unit.says_yuan:
            # The row's own cell for the currency decides, and if that is empty NULL means yuan.
            return None if "capital_currency" in style.file_columns else "CNY"
    return None if own.scale else UNSAID


def _capital(cells: Cells) -> Readings:
    style = cells.style
    is_whole = not _unit(style.unit).scale if style.unit else style.has_own_name
    # A column under its own name keeps even the zeros of 500.00, as COPY would.
    plain = numbers.plain_numbers(style) if style.has_own_name else "[0-9]{1,15}"
    as_is = cells.matching(plain) if is_whole else None
    return cells.read(lambda text: _amount(text, style)[0], as_is=as_is)


def _currency_of_capital(cells: Cells) -> Readings:
    style = cells.style

    def parse(text: str) -> str | None:
        # The amount's own reading reports a bad cell.
        with suppress(BadCell):
            return _amount(text, style)[1]
        return UNSAID

    # A column of plain numbers is no statement about currencies, where it is empty either.
    is_plain = style.has_own_name and not style.unit
    unsaid = cells.matching(f"{numbers.plain_numbers(style)}|") if is_plain else None
    return cells.read(parse, unsaid=unsaid)


def yuan(text: str, style: Style) -> str:
    amount, currency = _amount(text, style)
    if currency not in (None, UNSAID, "CNY"):
        raise BadCell(f"is in {currency}. Write it in yuan.")
    return amount


def in_yuan(cells: Cells) -> Readings:
    """Sums of money for a column that has no currency beside it."""
    style = cells.style
    is_whole = style.unit == "元" or (style.has_own_name and not style.unit)
    return cells.read(
        lambda text: None if text == "无" else yuan(text, style),
        as_is=cells.matching(numbers.plain_numbers(style)) if is_whole else None,
    )


def _currency(text: str) -> str:
    name = numbers.plain_form(text).lower()
    if code := _CODES.get(name, "CNY" if name == "元" else None):
        return code
    if re.fullmatch("[a-z]{3}", name):
        return name.upper()
    raise BadCell("is not a known currency. Write its ISO code, such as CNY or USD.")


CAPITAL = Kind(_capital, f"(?:{_CURRENCY}|元)?/?(?:{numbers.SCALE})?元?/?(?:{_CURRENCY})?")
CURRENCY_OF_CAPITAL = Kind(_currency_of_capital)
CURRENCY = each(_currency)
