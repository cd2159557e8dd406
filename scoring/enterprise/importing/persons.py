"""Keeping natural persons out. Registers list them among the firms, under the same headers."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.enterprise.importing.keys import has_check_character
from scoring.files import texts
from scoring.files.cells import UNKNOWN, Cells, Kind, Readings, mask
from scoring.files.grids import Batch
from scoring.files.headers import bare
from scoring.files.mapping import Source
from scoring.inference.arrays import Mask

# The patterns for cells are in the syntax that Python and Arrow share.
_BIRTHDAY = "(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
# GB 11643: a place, a date of birth, a serial number and a check character.
_IDENTITY = f"[0-9]{{6}}(?:19|20)[0-9]{{2}}{_BIRTHDAY}[0-9]{{3}}[0-9Xx]"
# Until 1999. A firm's registration number has 15 digits too, so this alone proves nothing.
_OLD_IDENTITY = f"[1-8][0-9]{{7}}{_BIRTHDAY}[0-9]{{3}}"
# As courts publish them. Some of the stars may be part of the date of birth.
_STARRED = r"[0-9]+\*{2,}[0-9]*[0-9X]?"
_PASSPORT = r"[A-Z]{1,2}[0-9]{6,10}(?:\(.\))?"
_NAME = "[一-鿿][一-鿿*]{1,3}|[一-鿿]+(?:·[一-鿿]+)+"
_OF_A_FIRM = "公司|企业|集团|银行|中心|[厂店社所院馆场局站部]$"
_EMPTY = f"|无|{UNKNOWN}"

_DOCUMENT_HEADER = re.compile(
    r"(?!.*(?:法定代表人|法人|负责人|投诉人|举报人)).*(?:身份证|证件号).*"
)
_PARTY = "(?:失信)?(?:行政相对人|被执行人|当事人|被处罚人|被告人?|被投诉[人方]|纳税人|主体)"
_CATEGORY_HEADER = re.compile(f"{_PARTY}(?:类别|类型|性质)")
_NAME_HEADER = re.compile(f"{_PARTY}(?:名称|姓名|姓名/名称|名称/姓名)?|姓名")
_NUMBER_IN_TEXT = f"{_IDENTITY}|{_OLD_IDENTITY}"

# By a pattern of headers: why they cannot be stored, even if the user asks.
BARRED = {
    r".*(?:姓名|代表人|负责人|经营者|联系|电话|手机|住址|事由|事实|内容|情形|原因|结果|义务|摘要|备注).*"
    r"|(?:投诉|举报|申请)人.*|消费者|原告.*": "it may name a person"
}


def rows_about_persons(batch: Batch, source: Source) -> Mapping[str, Mask]:
    link = source.link("enterprise_id")
    assert link, "a source always has the key"
    is_person = np.zeros(len(batch), dtype=bool)
    # Most keys are the credit codes of firms, which need no second look.
    keys = batch.columns[link.position]
    suspects = np.flatnonzero(~mask(pc.match_substring_regex(keys, "^9[123]")))
    keys = _plain(keys.take(suspects))

    # A padded or guarded credit code gets this far.
    may_be_person = ~_are(keys, "9[123].*")
    found = _are(keys, _IDENTITY)
    found[found] = [not _is_firms(key) for key in keys.filter(found).to_pylist()]
    found |= _are(keys, _STARRED)
    if not link.style.has_own_name:
        found |= _are_names(keys)
    has_no_key = _are(keys, _EMPTY)
    for position, header in enumerate(map(bare, source.headers)):
        if _DOCUMENT_HEADER.fullmatch(header):
            cells = _plain(batch.columns[position].take(suspects))
            if position == link.position:
                found |= _are(cells, f"{_OLD_IDENTITY}|{_PASSPORT}")
            else:
                found |= has_no_key & _are(cells, f"{_NUMBER_IN_TEXT}|{_STARRED}|{_PASSPORT}")
        elif _CATEGORY_HEADER.fullmatch(header):
            says_so = _are(_plain(batch.columns[position].take(suspects)), "自然人|个人|公民")
            found |= says_so
        elif _NAME_HEADER.fullmatch(header):
            is_named = _are_names(_plain(batch.columns[position].take(suspects)))
            found |= is_named & (has_no_key | _are(keys, f"{_OLD_IDENTITY}|[0-9]{{17}}[0-9X]"))
    is_person[suspects] = found & may_be_person
    return {"Rows about natural persons, which are not stored": is_person}


def _is_firms(number: str) -> bool:
    """A few credit codes look like identity numbers. Their check characters tell them apart."""
    weighted = sum(int(digit) * 2 ** (17 - place) for place, digit in enumerate(number[:17]))
    return has_check_character(number) and "10X98765432"[weighted % 11] != number[17]


def _plain(cells: pa.Array) -> pa.Array:
    """Without full-width forms, spaces, and the guards that keep digits as text in a sheet."""
    narrow = pc.utf8_upper(pc.utf8_normalize(cells, "NFKC"))
    return pc.replace_substring_regex(narrow, "[\\pZ\\pC'\"=]", "")


def _are(cells: pa.Array, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def _are_names(cells: pa.Array) -> Mask:
    is_a_firm = mask(pc.match_substring_regex(cells, _OF_A_FIRM))
    return _are(cells, _NAME) & ~_are(cells, _EMPTY) & ~is_a_firm


def _note(cells: Cells) -> Readings:
    has_number = mask(pc.match_substring_regex(cells.texts, _NUMBER_IN_TEXT))
    pattern = f"(?<![0-9])(?:{_NUMBER_IN_TEXT})(?![0-9])"
    return texts.read_text(cells, has_number, lambda text: re.sub(pattern, "***", text))


# The user's own text, less any identity number in it.
NOTE = Kind(_note)
