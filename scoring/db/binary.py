"""Arrow rows in the binary format of PostgreSQL's COPY, with no Python for each row.

A row is its number of fields, then each field's length (-1 for NULL) and its big-endian bytes.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
# Arrow counts days from 1970, and PostgreSQL from 2000.
_DAYS_TO_2000 = 10_957
_FIXED_TYPES = {
    sa.Boolean: np.dtype("?"),
    sa.SmallInteger: np.dtype(">i2"),
    sa.Integer: np.dtype(">i4"),
    sa.BigInteger: np.dtype(">i8"),
    sa.REAL: np.dtype(">f4"),
    sa.Double: np.dtype(">f8"),
}

# A piece of every row: a numpy array if it is equally long in all, and else binary Arrow values.
_Piece: TypeAlias = np.ndarray | pa.Array


def encode_rows(rows: pa.Table, types: Sequence[Any]) -> bytes:
    """`types` are the columns' SQLAlchemy types. A list of floats goes into a bytea as float32."""
    pieces: list[_Piece] = [np.full(len(rows), rows.num_columns, ">i2")]
    for column, kind in zip(rows.columns, types, strict=True):
        pieces += _field(column.combine_chunks(), kind)
    # Joining costs the same for a piece of any length, so neighbouring even ones are merged first.
    merged: list[pa.Array] = []
    for is_even, neighbours in groupby(pieces, lambda piece: isinstance(piece, np.ndarray)):
        run = list(neighbours)
        merged += [_as_binary(np.hstack(list(map(_bytes_by_row, run))))] if is_even else run
    joined = pc.binary_join_element_wise(*merged, b"", null_handling="skip")
    size = pc.sum(pc.binary_length(joined)).as_py()
    return b"".join([_HEADER, joined.buffers()[2][:size], _TRAILER])


def _field(column: pa.Array, kind: Any) -> list[_Piece]:
    if column.null_count == len(column):
        return [np.full(len(column), -1, ">i4")]
    if isinstance(kind, sa.Text):
        values = column.cast(pa.string()).cast(pa.binary())
    elif pa.types.is_binary(column.type):
        values = column
    else:
        data = _bytes_by_row(_big_endian(column, kind))
        if not column.null_count:
            return [np.full(len(column), data.shape[1], ">i4"), data]
        values = _as_binary(data, validity=column.is_valid().buffers()[1])
    return [pc.binary_length(values).fill_null(-1).to_numpy().astype(">i4"), values]


def _big_endian(column: pa.Array, kind: Any) -> np.ndarray:
    if isinstance(kind, sa.LargeBinary):
        width = column.type.list_size
        floats = column.values.slice(column.offset * width, len(column) * width)
        return floats.to_numpy(zero_copy_only=False).astype(">f4").reshape(-1, width)
    if isinstance(kind, sa.Date):
        return (column.cast(pa.int32()).fill_null(0).to_numpy() - _DAYS_TO_2000).astype(">i4")
    dtype = _FIXED_TYPES[type(kind)]
    native = column.cast(pa.from_numpy_dtype(dtype.newbyteorder("=")))
    filled = native.fill_null(pa.scalar(0).cast(native.type)) if native.null_count else native
    return filled.to_numpy(zero_copy_only=False).astype(dtype)


def _bytes_by_row(values: np.ndarray) -> np.ndarray:
    return values.view(np.uint8).reshape(len(values), -1)


def _as_binary(data: np.ndarray, validity: pa.Buffer | None = None) -> pa.Array:
    offsets = np.arange(len(data) + 1, dtype=np.int32) * data.shape[1]
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(data), buffers)
