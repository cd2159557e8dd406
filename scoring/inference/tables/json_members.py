"""The members of many JSON objects as columns, with no Python for each row.

The scanner only finds where each key and value begins and ends, so it takes all that PostgreSQL
does. Libraries do not: Arrow's reader refuses a key whose type varies from row to row, and `json`,
orjson and msgspec refuse a deeply nested value, or by default a very long number. They are no
faster on objects of 4 to 60 keys: for `ExtraSpec.expand`, msgspec takes 1.4 to 1.8 times as long,
orjson 2.3 to 2.5 times, and Arrow 0.9 to 1.0. With 300 unused keys besides, msgspec and Arrow take
less than half as long.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scoring.inference.compiled import kernel
from scoring.inference.tables.columns import Column, as_array, as_chunked

NUMBER, TEXT, NULL, NESTED = range(4)
# Objects are read this much at a time, since their members take several times the room.
BATCH_BYTES = 1 << 20
# No member is shorter than `a:0,`, even in text that is not JSON.
SHORTEST_MEMBER = 4
QUOTE, BACKSLASH, COMMA, COLON, SPACE = b'"\\,: '
OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY = b"{}[]"

# A value's kind follows from its first byte. true and false count as text.
KINDS = np.full(256, NUMBER, np.int8)
KINDS[list(b'"tf')], KINDS[list(b"n")], KINDS[list(b"{[")] = TEXT, NULL, NESTED


@dataclass(frozen=True)
class Members:
    """The members of some objects, in order."""

    objects: int
    # For each member: the position of its object, its key, and the kind of its value.
    rows: NDArray[np.int32]
    keys: pa.DictionaryArray
    kinds: NDArray[np.int8]
    # The objects' text, cut into four pieces for each member: key, colon, value and comma.
    pieces: pa.StringArray

    def values(self, members: NDArray[np.intp]) -> pa.StringArray:
        """The JSON text of these members' values, and NULL for a position of -1."""
        return self.pieces.take(pa.array(4 * members + 2, mask=members < 0))


def read_members(objects: Column) -> Iterator[Members]:
    """A batch at a time. Each row must be a valid JSON object, or NULL."""
    for chunk in as_chunked(objects).chunks:
        sizes = pc.binary_length(chunk.cast(pa.string())).fill_null(0).to_numpy()
        batch_of_row = np.cumsum(sizes) // BATCH_BYTES
        _, starts, counts = np.unique(batch_of_row, return_index=True, return_counts=True)
        for start, count in zip(starts, counts, strict=True):
            yield _members(chunk.slice(start, count).cast(pa.string()).fill_null(""))


def as_text(values: Column) -> pa.Array:
    """What JSON strings say. Only the distinct ones that hold an escape are left to Python."""
    values = as_array(values)
    is_quoted = pc.starts_with(values, '"')
    inner = pc.binary_slice(values.cast(pa.binary()), 1, -1)
    texts = pc.if_else(is_quoted, inner, values.cast(pa.binary())).view(pa.string())
    has_escape = pc.match_substring(values, "\\").fill_null(False)
    if not has_escape.true_count:
        return texts
    escaped = values.filter(has_escape).dictionary_encode()
    decoded = pa.array(json.loads(f"[{','.join(escaped.dictionary.to_pylist())}]"), pa.string())
    return pc.replace_with_mask(texts, has_escape, decoded.take(escaped.indices))


def split_objects(objects: Sequence[str | None]) -> list[dict[str, str]]:
    """Each object's members that are not null, with keys and values as they are written."""
    split: list[dict[str, str]] = []
    for members in read_members(pa.array(objects, pa.string())):
        batch: list[dict[str, str]] = [{} for _ in range(members.objects)]
        known = np.flatnonzero(members.kinds != NULL)
        keys, values = (members.pieces.take(4 * known + piece).to_pylist() for piece in (0, 2))
        for row, key, value in zip(members.rows[known], keys, values, strict=True):
            batch[row][key] = value
        split += batch
    return split


def join_members(members: Mapping[str, str]) -> str:
    return "{" + ", ".join(map(": ".join, members.items())) + "}"


def merge_objects(groups: Sequence[Sequence[str]]) -> list[str]:
    """For each group, one object with each key's first value that is not null, as it is written."""
    split = iter(split_objects(list(chain.from_iterable(groups))))
    merged: list[dict[str, str]] = [{} for _ in groups]
    for found, group in zip(merged, groups, strict=True):
        for members in islice(split, len(group)):
            found |= {key: value for key, value in members.items() if key not in found}
    return list(map(join_members, merged))


def _members(objects: pa.StringArray) -> Members:
    _, offset_buffer, data = objects.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(objects) + 1, 4 * objects.offset)
    text = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]].copy()
    rows = np.empty(len(text) // SHORTEST_MEMBER + 1, np.int32)
    bounds = np.empty(4 * len(rows) + 1, np.int32)
    count = _scan(text, offsets - offsets[0], rows, bounds)
    bounds[4 * count] = len(text)
    pieces = pa.StringArray.from_buffers(4 * count, pa.py_buffer(bounds), pa.py_buffer(text))
    written = pieces.take(np.arange(0, 4 * count, 4)).dictionary_encode()
    keys = pa.DictionaryArray.from_arrays(written.indices, as_text(written.dictionary), safe=False)
    kinds = KINDS.take(text.take(bounds[2 : 4 * count : 4]))
    return Members(len(objects), rows[:count], keys, kinds, pieces)


@kernel
def _scan(
    text: NDArray[np.uint8],
    offsets: NDArray[np.int32],
    rows: NDArray[np.int32],
    bounds: NDArray[np.int32],
) -> int:
    """Note each member's row, and where its key and its value start and end. Gives their count."""
    count = 0
    for row in range(len(offsets) - 1):
        depth, start, end, key_start, key_end = 0, -1, -1, -1, -1
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            byte = text[np.uint64(at)]
            if depth == 0:
                depth = 1 if byte == OPEN_OBJECT else 0
            elif depth == 1 and byte == COLON:
                key_start, key_end, start = start, end, -1
            elif depth == 1 and byte in (COMMA, CLOSE_OBJECT):
                if key_start >= 0 and start >= 0:
                    rows[count] = row
                    bounds[4 * count], bounds[4 * count + 1] = key_start, key_end
                    bounds[4 * count + 2], bounds[4 * count + 3] = start, end
                    count += 1
                key_start = start = -1
            elif byte > SPACE:
                if start < 0:
                    start = at
                if byte == QUOTE:
                    at += 1
                    while at < stop and text[np.uint64(at)] != QUOTE:
                        if text[np.uint64(at)] == BACKSLASH:
                            at += 1
                        at += 1
                elif byte in (OPEN_OBJECT, OPEN_ARRAY):
                    depth += 1
                elif byte in (CLOSE_OBJECT, CLOSE_ARRAY):
                    depth -= 1
                end = at + 1
            at += 1
    return count
