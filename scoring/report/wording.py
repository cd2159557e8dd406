"""Words and numbers in the reader's language, with no more digits than they can bear."""

import tomllib
from datetime import datetime
from decimal import ROUND_FLOOR, Decimal
from importlib.resources import files
from typing import Any

from scoring.report import Language
from scoring.subjects.contract import Subject

MISSING = "–"


def load_terms(subject: Subject) -> dict[str, list[str]]:
    """What the database calls a thing, and its English and Chinese."""
    return load_wording(subject, "terms.toml")


def load_wording(subject: Subject, name: str) -> dict[str, Any]:
    """The entries of the shared file of this name, and of the subject's own."""
    paths = (subject.folder / "report" / name, files("scoring.report") / name)
    own, shared = (tomllib.loads(path.read_text(encoding="utf-8")) for path in paths)
    return shared | own


class Wording:
    """`say("{n} firms", "{n} 家企业", n=3)`. A phrase cannot be written in one language only."""

    def __init__(self, language: Language, terms: dict[str, list[str]] | None = None) -> None:
        self.language = language
        self.terms = terms or {}

    def __call__(self, english: str, chinese: str, **values: Any) -> str:
        return self.pick(english, chinese).format(**values)

    def pick(self, english: str, chinese: str) -> str:
        """For text that is not ours, whose braces mean nothing."""
        return {"en": english, "zh": chinese}[self.language]

    def term(self, name: str, within: str = "") -> str:
        """A name such as "1:2, youden" goes part by part. An entry "within/name" comes first."""
        if ", " in name and name not in self.terms:
            return self(", ", "，").join(self.term(part, within) for part in name.split(", "))
        return self.pick(*self.terms.get(f"{within}/{name}", self.terms.get(name, [name, name])))

    def terms_of(self, names: list[str]) -> list[str]:
        return [self.term(name) for name in names]

    def day(self, moment: datetime) -> str:
        return self("{d:%Y-%m-%d}", "{d.year}年{d.month}月{d.day}日", d=moment)

    def minute(self, moment: datetime) -> str:
        return f"{self.day(moment)} {moment:%H:%M}"


def number(value: float | None, digits: int = 0) -> str:
    return MISSING if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int = 1) -> str:
    is_positive = value is not None and round(value, digits) > 0
    return "+" * is_positive + number(value, digits)


def percent(share: float | None, digits: int = 0) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return MISSING
    step = 10**-digits
    shown = round(100 * share, digits)
    if shown == 0 and share > 0:
        return f"<{number(step, digits)}%"
    if shown == 100 and share < 1:
        return f">{number(100 - step, digits)}%"
    return f"{number(shown, digits)}%"


def change(growth: float | None) -> str:
    """A growth of 0.25 is +25%, and one of 9 is ×10."""
    if growth is None:
        return MISSING
    return f"×{number(1 + growth)}" if growth >= 9 else f"{signed(100 * growth, 0)}%"


def chance(probability: float) -> str:
    """About two significant digits."""
    return percent(probability, 0 if probability >= 0.1 else 1 if probability >= 0.01 else 2)


def rounded_down(value: float | None, digits: int = 1) -> str:
    """For a value beside its class: 79.96 must not read as 80.0 and miss the class from 80."""
    if value is None:
        return MISSING
    return str(Decimal(repr(value)).quantize(Decimal(10) ** -digits, ROUND_FLOOR))
