"""From a batch of cells to rows for staging, and the problems found on the way."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.errors import ScoringError
from scoring.files.cells import BESIDE, UNKNOWN, Readings, mask
from scoring.files.filler import BLANK, filler_rows
from scoring.files.grids import Batch
from scoring.files.mapping import EXTRA, EXTRA_PREFIX, Link, Source
from scoring.inference.arrays import Mask

SHOWN_CHARACTERS = 80


@dataclass
class Tally:
    """What was passed over in one source."""

    rows: int = 0
    blank_rows: int = 0
    # By row number.
    other_filler: dict[int, str] = field(default_factory=dict)
    # By header.
    unknown_cells: Counter[str] = field(default_factory=Counter)
    # By a phrase for the user that says what was counted.
    remarks: Counter[str] = field(default_factory=Counter)


@dataclass
class Rows:
    """What a batch says, by column. Each value is text as PostgreSQL takes it, or null."""

    source: Source
    tally: Tally
    count: int
    values: dict[str, pa.Array] = field(default_factory=dict)
    # Whether each row sets or clears the column. If not, the stored value stays.
    said: dict[str, Mask] = field(default_factory=dict)
    # What the rules with `is_hint` read.
    hints: dict[str, pa.Array] = field(default_factory=dict)
    # Bad rows that only several cells together show: which rows, the cell to name, and the reason.
    faults: list[tuple[Mask, Link, str]] = field(default_factory=list)

    def __getitem__(self, column: str) -> pa.Array:
        return self.values.get(column, pa.nulls(self.count, pa.string()))

    def put(self, column: str, values: pa.Array) -> None:
        """Give the column these values, in the rows where they are not null."""
        if values.null_count < self.count:
            self.said[column] = self.said.get(column, False) | mask(values.is_valid())
            self.values[column] = pc.coalesce(values, self[column])

    def fill(self, column: str, values: pa.Array) -> None:
        """The same, but only in the rows that have no value yet."""
        self.put(column, pc.if_else(self[column].is_null(), values, None))

    def clear_nothing(self, where: Mask | bool, columns: Sequence[str] | None = None) -> None:
        """In these rows, an empty cell leaves the stored value alone."""
        for column in self.said.keys() & (self.said if columns is None else columns):
            self.said[column] = self.said[column] & ~(where & mask(self[column].is_null()))


class BatchReader:
    """Reads one batch. `table` and `problems` have the columns of the staging tables."""

    def __init__(
        self,
        batch: Batch,
        source: Source,
        tally: Tally,
        amend: Callable[[Rows], None],
        left_out: Mapping[str, Mask],
    ) -> None:
        self._batch = batch
        self._source = source
        self._tally = tally
        self._rows = rows = Rows(source, tally, len(batch))
        self._numbers = np.arange(len(batch)) + batch.first_row
        self._has_bad_cell: dict[str, Mask] = {}
        self.problems: list[pa.Table] = []

        self._is_record = self._records()
        self._is_even = self._is_record & self._even()
        for what, is_such in left_out.items():
            tally.remarks[what] += int((self._is_even & is_such).sum())
            self._is_even &= ~is_such
        self._read_columns()
        amend(rows)
        for where, link, reason in rows.faults:
            self._report(self._is_even & where, link, pa.repeat(reason, len(batch)))
        self._require_values()
        self._keep_labels()
        if source.layout:
            rows.clear_nothing(True)

        bits = source.target.bits
        said = sum(is_said * bits[name] for name, is_said in rows.said.items())
        columns = {"row_number": self._numbers, "said": said, **rows.values}
        self.table = pa.table(columns).filter(self._is_even)
        tally.rows += int(self._is_record.sum())

    def _records(self) -> Mask:
        key = self._source.link(self._source.target.key[0])
        assert key, "a source always has the key"
        is_record = np.ones(len(self._batch), dtype=bool)
        for index, what in filler_rows(self._batch, self._source, key.position):
            is_record[index] = False
            if what == BLANK:
                self._tally.blank_rows += 1
            else:
                self._tally.other_filler[int(self._numbers[index])] = what
        return is_record

    def _even(self) -> Mask:
        if not self._batch.ragged:
            return np.ones(len(self._batch), dtype=bool)
        reasons: list[str | None] = [None] * len(self._batch)
        for index, cells in self._batch.ragged.items():
            reasons[index] = (
                f"has {cells} cells, and the header {len(self._source.headers)}. Add the missing"
                " cells, or put quotation marks around one that holds the separator."
            )
        faults = pa.array(reasons, pa.string())
        self._report(self._is_record & mask(faults.is_valid()), None, faults)
        return mask(faults.is_null())

    def _read_columns(self) -> None:
        rows, extras = self._rows, {}
        for link in self._source.links:
            column, cells = link.rule.column, link_cells(self._batch, link)
            readings = link.rule.kind.read(cells, link.style)
            self._has_bad_cell[column] = is_bad = mask(readings.faults.is_valid())
            self._report(self._is_even & is_bad, link, readings.faults)
            if unknown := int((readings.is_unknown & self._is_even).sum()):
                self._tally.unknown_cells[self._source.title(link.position)] += unknown
            if link.rule.is_hint:
                rows.hints[column] = readings.values
            elif column.startswith(EXTRA_PREFIX):
                extras[column.removeprefix(EXTRA_PREFIX)] = readings.values
            else:
                self._set(column, readings, link)
            for other, kind in link.rule.also.items():
                self._set(other, kind.read(cells, link.style), link)
        if extras:
            rows.values[EXTRA] = _json_objects(rows.values.get(EXTRA), extras)
        if EXTRA in rows.values:
            rows.said[EXTRA] = mask(rows[EXTRA].is_valid())

    def _set(self, column: str, readings: Readings, link: Link) -> None:
        """Two cells of a row may speak of one column, as an amount and a currency do."""
        rows, values, is_said = self._rows, readings.values, readings.is_said
        if (earlier := rows.values.get(column)) is not None:
            differs = mask(pc.not_equal(earlier, values).fill_null(False))
            reasons = pc.binary_join_element_wise(
                f"gives {column} ", values, ", but another cell of the row gives ", earlier, ".", ""
            )
            self._report(self._is_even & differs, link, reasons)
            values, is_said = pc.coalesce(earlier, values), is_said | rows.said[column]
        elif column != link.rule.column and not is_said.any():
            return
        rows.values[column], rows.said[column] = values, is_said

    def _require_values(self) -> None:
        source = self._source
        for column in source.target.required:
            if column not in self._rows.values:
                raise ScoringError(
                    f"{source.grid.name} has no column for {column}. Its headers are"
                    f" {', '.join(source.headers)}. Name one with --map 'HEADER={column}'."
                )
            is_missing = self._is_even & mask(self._rows[column].is_null())
            what = f"its key, {column}" if column in source.target.key else column
            self._report(
                is_missing & ~self._has_bad_cell.get(column, np.False_),
                source.link(column),
                pa.repeat(f"leaves the row without {what}.", len(self._batch)),
            )

    def _keep_labels(self) -> None:
        """An empty cell clears no label, nor the date of a label that the row leaves alone."""
        label, label_date = self._source.target.label, self._source.target.label_date
        if label and label_date:
            self._rows.clear_nothing(mask(self._rows[label].is_null()), [label, label_date])

    def _report(self, where: Mask, link: Link | None, reasons: pa.Array) -> None:
        if not where.any():
            return
        problems = {"row_number": self._numbers[where], "reason": reasons.filter(where)}
        if link:
            cells = self._batch.columns[link.position].filter(where)
            shown = pc.utf8_slice_codeunits(cells, 0, SHOWN_CHARACTERS)
            problems["cell"] = pc.replace_substring(shown, "\0", "␀")
            problems["position"] = pa.repeat(link.position, len(cells))
        self.problems.append(pa.table(problems))


def link_cells(batch: Batch, link: Link) -> pa.Array:
    """What a link's kind reads: each row's cell, joined to the cells that its rule wants too."""
    cells = batch.columns[link.position]
    for position in link.fallbacks:
        is_empty = pc.match_substring_regex(cells, rf"^\s*(?:{UNKNOWN})?\s*$")
        cells = pc.if_else(is_empty, batch.columns[position], cells)
    if not link.beside:
        return cells
    beside = ["" if position is None else batch.columns[position] for position in link.beside]
    return pc.binary_join_element_wise(cells, *beside, BESIDE)


def _json_objects(given: pa.Array | None, values: dict[str, pa.Array]) -> pa.Array:
    """JSON objects of the values, added to those that the file gives. An empty cell is null."""
    parts: list[str | pa.Array] = []
    for key, column in values.items():
        parts += [", ", json.dumps(key, ensure_ascii=False), ": ", column.fill_null("null")]
    opening: Sequence[str | pa.Array] = ["{"]
    if given is not None:
        unclosed = pc.replace_substring_regex(given.fill_null("{}"), r"\s*\}$", "")
        opening = [unclosed, pc.if_else(pc.equal(unclosed, "{"), "", ", ")]
    return pc.binary_join_element_wise(*opening, *parts[1:], "}", "")
