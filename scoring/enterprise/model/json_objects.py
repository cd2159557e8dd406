"""A JSON object for each row of some columns, with no Python for each row."""

import json
from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from scoring.inference.tables.columns import Column, as_array


def json_objects(
    columns: Mapping[str, Column], begun: Column, already_json: Collection[str] = ()
) -> pa.Array:
    """The objects `begun`, with a member added for each value that is not NULL.

    An object with no member is NULL, both in `begun` and in the result.
    """
    members = [pc.binary_replace_slice(pc.binary_slice(_bytes(begun), 0, -1), 0, 1, ",")]
    for name, column in columns.items():
        if column.null_count < len(column):
            members.append(_members(name, as_array(column), name in already_json))
    objects = pc.binary_join_element_wise(*members, b"}", b"", null_handling="skip")
    is_empty = pc.equal(pc.binary_length(objects), 1)
    return pc.if_else(is_empty, None, pc.binary_replace_slice(objects, 0, 1, "{")).view(pa.string())


def _members(name: str, column: pa.Array, is_json: bool) -> pa.Array:
    """`,"name":value` for each row. Each distinct value is written once."""
    encoded = column.dictionary_encode()
    texts = encoded.dictionary.cast(pa.string())
    if not (is_json or pa.types.is_floating(column.type)):
        texts = pa.array(map(_quoted, texts.to_pylist()), pa.string())
    members = pc.binary_join_element_wise(f",{_quoted(name)}:", texts, "")
    return _bytes(members).take(encoded.indices)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _bytes(texts: Column) -> pa.Array:
    return as_array(texts).cast(pa.binary())
