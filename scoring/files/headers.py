"""Comparing headers, which people and programs spell in many ways."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from scoring.files.cells import trim
from scoring.files.layouts import Rule
from scoring.files.numbers import plain_form
from scoring.files.spreadsheets import unguard

# No other program writes these, so they also tell that a file is our own export.
BOOKKEEPING_IN_CHINESE = {
    "revision": "系统修订号",
    "first_revision": "系统首次修订号",
    "label_revision": "系统标签修订号",
    "event_id": "系统事件编号",
    "fingerprint": "系统校验值",
    "is_from_record": "系统标记：来自企业表",
    "written_at": "系统写入时间",
}
_UNIT = re.compile(r"(.+?)(?:[(\[【]|/|,?单位)(?:单位)?(.+?)[)\]】]?")


@lru_cache(maxsize=4096)
def folded(header: str) -> str:
    """A header without what people vary: case, width, spaces and joining marks."""
    return re.sub(r"[\s_*:\"-]", "", plain_form(trim(unguard(header))).casefold())


@lru_cache(maxsize=4096)
def bare(header: str) -> str:
    """Folded, and without the brackets that some programs strip from column names."""
    return re.sub(r"[()\[\]]", "", folded(header))


def split_unit(name: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def position_of(header: str, names: Sequence[str]) -> int | None:
    return next((at for at, name in enumerate(names) if bare(name) == bare(header)), None)


def found_by(rule: Rule, names: Mapping[int, str]) -> Iterator[tuple[int, str]]:
    """The positions of the folded names that the rule reads, best first, each with its unit."""
    for spelling in rule.headers:
        for position, name in names.items():
            if bare(name) == bare(spelling):
                yield position, ""
            elif name.startswith(folded(spelling)):
                stem, unit = split_unit(name)
                if stem == folded(spelling) and rule.kind.takes(unit):
                    yield position, unit
