"""The stored form of a model: JSON that describes it, then its arrays. Nothing in it is code."""

import json
import struct
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
import pyarrow as pa

from scoring.errors import ScoringError

T = TypeVar("T")

MAGIC = b"SCORING\0"
FORMAT_VERSION = 1
# Magic, format version, and the uncompressed sizes of the description and of the arrays.
HEADER = struct.Struct("<8sIQQ")
NUMERIC_KINDS = "biuf"


def pack(obj: Any) -> bytes:
    """Store a dataclass of numeric arrays, scalars, text, tuples, lists, dicts and dataclasses.

    Equal objects give equal bytes. Every nested dataclass must appear in a field's type hint.
    """
    arrays = bytearray()
    description = json.dumps(_describe(obj, _classes_within(type(obj)), arrays)).encode()
    header = HEADER.pack(MAGIC, FORMAT_VERSION, len(description), len(arrays))
    return header + pa.compress(description + arrays, "zstd", asbytes=True)


def unpack(data: bytes | memoryview, cls: type[T]) -> T:
    """The `cls` that `pack` stored. Only dataclasses that its type hints name can be built."""
    if len(data) < HEADER.size or bytes(data[: len(MAGIC)]) != MAGIC:
        raise _unreadable("it is not in this service's model format")
    _, version, description_size, arrays_size = HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        raise _unreadable(f"its format is version {version}, not {FORMAT_VERSION}")
    try:
        body = pa.decompress(data[HEADER.size :], description_size + arrays_size, "zstd")
    except OSError as error:
        raise _unreadable("it is damaged") from error
    description = json.loads(body[:description_size].to_pybytes())
    obj = _restore(description, _classes_within(cls), body[description_size:])
    if not isinstance(obj, cls):
        raise _unreadable(f"it holds a {type(obj).__name__}, not a {cls.__name__}")
    return obj


def _unreadable(reason: str) -> ScoringError:
    return ScoringError(f"The stored model cannot be read: {reason}. Train a new model.")


def _field_names(cls: Any) -> list[str]:
    return [field.name for field in fields(cls) if field.init]


def _classes_within(root: type) -> dict[str, type]:
    """The dataclasses that can be reached from `root` through type hints, by name."""
    classes: dict[str, type] = {}
    hints: list[Any] = [root]
    while hints:
        hint = hints.pop()
        if not (isinstance(hint, type) and is_dataclass(hint)):
            hints.extend(get_args(hint))
        elif hint.__name__ not in classes:
            classes[hint.__name__] = hint
            hints.extend(get_type_hints(hint).values())
        elif classes[hint.__name__] is not hint:
            raise TypeError(f"Two classes within {root.__name__} are named {hint.__name__}.")
    return classes


def _describe(value: Any, classes: dict[str, type], arrays: bytearray) -> Any:
    """`value` as JSON. The bytes of its arrays are appended to `arrays`."""

    def describe(item: Any) -> Any:
        return _describe(item, classes, arrays)

    match value:
        case np.bool_() | np.integer() | np.floating():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in NUMERIC_KINDS:
            dtype, offset = value.dtype.newbyteorder("<"), len(arrays)
            arrays.extend(value.astype(dtype, copy=False).tobytes())
            return {"array": dtype.str, "shape": value.shape, "offset": offset}
        case tuple():
            return {"tuple": [describe(item) for item in value]}
        case list():
            return [describe(item) for item in value]
        case dict() if all(isinstance(key, str) for key in value):
            return {"dict": {key: describe(item) for key, item in value.items()}}
        case _ if classes.get(type(value).__name__) is type(value):
            content = {name: describe(getattr(value, name)) for name in _field_names(value)}
            return {"class": type(value).__name__, "fields": content}
    raise TypeError(f"This {type(value).__name__} is not plain data or a hinted dataclass.")


def _restore(description: Any, classes: dict[str, type], arrays: pa.Buffer) -> Any:
    def restore(item: Any) -> Any:
        return _restore(item, classes, arrays)

    match description:
        case {"array": dtype, "shape": shape, "offset": offset}:
            count = int(np.prod(shape))
            return np.frombuffer(arrays, dtype, count, offset).reshape(shape).copy()
        case {"tuple": items}:
            return tuple(restore(item) for item in items)
        case list():
            return [restore(item) for item in description]
        case {"dict": items}:
            return {key: restore(item) for key, item in items.items()}
        case {"class": name, "fields": content}:
            if name not in classes or set(content) != set(_field_names(classes[name])):
                raise _unreadable(f"its {name} is not one that this version knows")
            return classes[name](**{key: restore(item) for key, item in content.items()})
    return description
