"""An export's headers and warnings in Chinese."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import sqlalchemy as sa

from scoring.db.fields import Field
from scoring.files.headers import BOOKKEEPING_IN_CHINESE
from scoring.files.selection import Selection
from scoring.registry import SUBJECTS, import_commands
from scoring.report.snapshot import Snapshot
from scoring.report.warnings import translate_warnings
from scoring.report.wording import load_wording
from scoring.subjects.contract import Subject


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


def warnings_translator(
    connection: sa.Connection, subject: Subject
) -> Callable[[pa.Array], pa.Array]:
    in_both = subject.report.read_labels(Snapshot(connection))
    labels = {name: chinese for name, (_, chinese) in in_both.items()}

    def translate(warnings: pa.Array) -> pa.Array:
        encoded = warnings.dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        texts = [translate_warnings(each, subject.name, "zh", labels) for each in distinct]
        return pa.array(texts, pa.string()).take(encoded.indices)

    return translate
