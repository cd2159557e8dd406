"""A table of numbers and text as the matrix that the learners take."""

from collections.abc import Iterator
from functools import cached_property
from math import ceil

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.inference.arrays import Floats
from scoring.inference.compiled import kernel
from scoring.inference.stored import stored, tag
from scoring.inference.tables.columns import (
    UNSEEN,
    Categories,
    as_numbers,
    common_values,
    is_text,
)

MAX_INDICATORS = 32
MAX_CATEGORIES = 10_000
# Three of the four tree libraries refuse what float32 cannot hold.
LARGEST_NUMBER = float(np.finfo(np.float32).max)
# Rows taken at a time, so that the matrix and what is made of it stay in the CPU's cache.
BATCH_ROWS = 2_048
# A wide matrix gets fewer rows, so that it has about this many cells.
BATCH_CELLS = 1 << 19


@stored("column-encoding", eq=True)
class ColumnEncoding:
    name: str = tag(1)
    # The texts seen in training, those with an indicator first; None for a number.
    categories: tuple[str, ...] | None = tag(2)
    # Columns of the matrix: one for a number, one for each of the first categories of a text, and
    # then one for its effects if it has any.
    width: int = tag(3)
    # For a text with many values: a number for each category.
    effects: tuple[float, ...] = tag(4, default=(), if_absent=())

    @cached_property
    def numbering(self) -> Categories:
        return Categories(self.categories or ())

    @cached_property
    def effect_of_code(self) -> Floats:
        """The last two are for the negative codes, of missing and unseen values."""
        return np.array([*self.effects, 0.0, 0.0])


@stored("table-encoding", eq=True)
class TableEncoding:
    """Numbers stay as they are, and text becomes 0/1 indicators of its most frequent values.

    A rarer value that training saw has all its indicators at 0. A missing value, or one that
    training never saw, has them all at NaN. A text with many values may also have a column of
    their effects, which is 0 for a missing or unseen value.
    """

    columns: tuple[ColumnEncoding, ...] = tag(1)

    @classmethod
    def fit(cls, table: pa.Table, max_indicators: int = MAX_INDICATORS) -> "TableEncoding":
        columns = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            categories = common_values(column, MAX_CATEGORIES) if is_text(column) else None
            # Even a text that was always missing keeps a column, so that every input has one.
            width = min(len(categories), max_indicators) if categories else 1
            columns.append(ColumnEncoding(name, categories, width))
        return cls(tuple(columns))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """For each column of the matrix, the position of its input."""
        widths = np.array([column.width for column in self.columns], np.intp)
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def is_indicator(self) -> NDArray[np.bool_]:
        """For each column of the matrix, whether it comes from a text."""
        return np.array([c.categories is not None for c in self.columns], np.bool_)[self.groups]

    @cached_property
    def effect_columns(self) -> NDArray[np.intp]:
        """The columns of the matrix that hold effects."""
        ends = np.cumsum([column.width for column in self.columns], dtype=np.intp)
        return ends[[bool(column.effects) for column in self.columns]] - 1

    def transform(self, table: pa.Table) -> Floats:
        """The matrix, in column-major order. Inputs are found by name."""
        return self._expand(self._values(table), 0, table.num_rows)

    def batches(self, table: pa.Table) -> Iterator[tuple[slice, Floats]]:
        """As `transform`, for a few rows at a time: which rows, and their matrix."""
        values = self._values(table)
        size = BATCH_ROWS // ceil(BATCH_ROWS * max(len(self.groups), 1) / BATCH_CELLS) or 1
        for start in range(0, table.num_rows, size):
            stop = min(start + size, table.num_rows)
            yield slice(start, stop), self._expand(values, start, stop)

    def unseen(self, table: pa.Table) -> dict[str, NDArray[np.bool_]]:
        """For each text input, the rows whose value training never saw."""
        return {
            column.name: column.numbering.codes(table[column.name]) == UNSEEN
            for column in self.columns
            if column.categories is not None
        }

    def _values(self, table: pa.Table) -> Floats:
        """A line for each input, of numbers or codes of categories. Then the lines of effects."""
        values = np.empty((len(self.columns) + len(self.effect_columns), table.num_rows))
        effect_lines = iter(values[len(self.columns) :])
        for column, line in zip(self.columns, values, strict=False):
            if column.categories is None:
                np.clip(as_numbers(table[column.name]), -LARGEST_NUMBER, LARGEST_NUMBER, out=line)
            else:
                line[:] = codes = column.numbering.codes(table[column.name])
                if column.effects:
                    next(effect_lines)[:] = column.effect_of_code[codes]
        return values

    def _expand(self, values: Floats, start: int, stop: int) -> Floats:
        columns = np.empty((len(self.groups), stop - start))
        _fill(values, start, self._lines, self._indicated, columns)
        return columns.T

    @cached_property
    def _lines(self) -> NDArray[np.intp]:
        """For each column of the matrix, the line of `_values` that it is made from."""
        lines = self.groups.copy()
        lines[self.effect_columns] = len(self.columns) + np.arange(len(self.effect_columns))
        return lines

    @cached_property
    def _indicated(self) -> NDArray[np.intp]:
        """For each column of the matrix, the code that it indicates, or -1 if it is a number."""
        codes = np.arange(len(self.groups)) - np.searchsorted(self.groups, self.groups)
        codes[self.effect_columns] = -1
        return np.where(self.is_indicator, codes, -1)


@kernel
def _fill(
    values: Floats,
    start: int,
    lines: NDArray[np.intp],
    indicated: NDArray[np.intp],
    columns: Floats,
) -> None:
    for column, code in enumerate(indicated):
        given = values[lines[column]][start:]
        for row in range(columns.shape[1]):
            indicator = np.nan if given[row] < 0 else np.float64(given[row] == code)
            columns[column, row] = given[row] if code < 0 else indicator
