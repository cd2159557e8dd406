"""An export's headers and warnings in Chinese."""

from collections.abc import Sequence

import pyarrow as pa

from scoring.db.fields import Field
from scoring.files.headers import BOOKKEEPING_IN_CHINESE
from scoring.files.selection import Selection
from scoring.registry import SUBJECTS, import_commands
from scoring.report.warnings import translate_warnings
from scoring.report.wording import load_wording


def chinese_headers(selection: Selection) -> list[str]:
    """A column that we have no word for keeps its name, as does one whose word is taken."""
    declared = {
        field.name: next((header for header in field.headers if not header.isascii()), field.name)
        for field in _fields(selection)
    }
    listed: dict[str, str] = {}
    for subject in [selection.subject] if selection.subject else SUBJECTS.values():
        listed |= load_wording(subject, "headers.toml")
    words = declared | listed | BOOKKEEPING_IN_CHINESE

    names = [name for name, *_ in selection.columns]
    headers: list[str] = []
    for name in names:
        word = words.get(f"{selection.name}.{name}", words.get(name, name))
        headers.append(name if word in (*names, *headers) else word)
    return headers


def _fields(selection: Selection) -> Sequence[Field]:
    for command in import_commands().values():
        target = command.load().target
        if (target.table.schema, target.table.name) == (selection.schema, selection.name):
            return target.fields
    return selection.subject.tables.fields if selection.subject else ()


def chinese_warnings(warnings: pa.Array, subject: str) -> pa.Array:
    encoded = warnings.dictionary_encode()
    texts = [translate_warnings(each, subject, "zh") for each in encoded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(encoded.indices)
