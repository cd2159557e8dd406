"""A result's warnings in the reader's language, with inputs named as the reasons name them.

Models word their warnings in English, and results keep that text. Each sentence is recognised by
its form in a `warnings.toml`: the shared one beside this file, or the subject's own.
"""

import re
from collections.abc import Mapping
from functools import cache

from scoring.inference.tables.warnings import MAX_QUOTED_CHARACTERS, SEPARATOR
from scoring.registry import SUBJECTS
from scoring.report import Language
from scoring.report.wording import load_wording

_WITHIN_SENTENCE = f"(?:(?!{SEPARATOR}).)"
_LIST_SEPARATOR = ", | and "


def translate_warnings(
    warnings: str, subject: str, language: Language, labels: Mapping[str, str] | None = None
) -> str:
    """The `warnings` of one result. A sentence of an unknown form stays in English.

    `labels` names the inputs that only the database knows, such as `events.KIND`.
    """
    known = {**_column_labels(subject, language), **(labels or {})}
    sentences, start = [], 0
    while start < len(warnings):
        sentence, end = _translate_next(warnings, start, subject, language, known)
        sentences.append(sentence)
        start = end + len(SEPARATOR)
    return (SEPARATOR if language == "en" else "；").join(sentences)


def _translate_next(
    warnings: str, start: int, subject: str, language: Language, labels: Mapping[str, str]
) -> tuple[str, int]:
    """The sentence at `start`, and where it ends. A quoted value may hold the separator."""
    for form, english, chinese in _forms(subject):
        if found := form.match(warnings, start):
            sentence, comma = (english, ", ") if language == "en" else (chinese, "、")
            parts = found.groupdict()
            if "column" in parts:
                parts["column"] = _label(parts["column"], labels)
            if "columns" in parts:
                columns = re.split(_LIST_SEPARATOR, parts["columns"])
                parts["columns"] = comma.join(_label(column, labels) for column in columns)
            return sentence.format(**parts), found.end()
    unknown = warnings[start:].partition(SEPARATOR)[0]
    return unknown, start + len(unknown)


def _label(column: str, labels: Mapping[str, str]) -> str:
    return labels.get(column) or column.partition(".")[2] or column


@cache
def _column_labels(subject: str, language: Language) -> dict[str, str]:
    fields = SUBJECTS[subject].tables.fields
    return {field.name: field.labels[language != "en"] for field in fields if field.labels}


@cache
def _forms(subject: str) -> list[tuple[re.Pattern[str], str, str]]:
    column = rf"(?:{'|'.join(_column_labels(subject, 'en'))}|\w+\.{_WITHIN_SENTENCE}+?)"
    blanks = {
        "column": column,
        "columns": f"{column}(?:(?:{_LIST_SEPARATOR}){column})*",
        # One character more, for the mark that it was cut.
        "value": f".{{0,{MAX_QUOTED_CHARACTERS + 1}}}?",
    }

    def blank(found: re.Match[str]) -> str:
        return f"(?P<{found[1]}>{blanks.get(found[1], '[-+0-9.,e]+')})"

    def form(english: str) -> re.Pattern[str]:
        pattern = re.sub(r"\\{(\w+)\\}", blank, re.escape(english))
        return re.compile(rf"{pattern}(?={SEPARATOR}|\Z)", re.DOTALL)

    sentences = load_wording(SUBJECTS[subject], "warnings.toml")
    return [(form(english), english, chinese) for english, chinese in sentences.items()]
