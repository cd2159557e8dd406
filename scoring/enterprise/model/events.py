"""A firm's events in force, and the readings that they give."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scoring.enterprise.model.json_objects import json_objects
from scoring.enterprise.tables import FIELDS
from scoring.inference.arrays import Floats, Mask
from scoring.inference.stored import stored, tag
from scoring.inference.tables.columns import as_array, as_numbers
from scoring.inference.tables.warnings import Importance, Warnings

# How the name of an input begins when it is a kind of event that has no column in the record.
EVENTS_PREFIX = "events."
# The kinds that have a column, in the order of their bits in `Events.registers`.
COLUMNS = {field.event_kind: field.name for field in FIELDS if field.event_kind}
_SEPARATOR = "\x1f"
_VALUES_OF_AN_EVENT = 4


def input_of(kind: str) -> str:
    return COLUMNS.get(kind, EVENTS_PREFIX + kind)


@dataclass(frozen=True)
class Events:
    """The events of some firms. All arrays but `registers` have an item for each event."""

    # For each firm, a bit for each of `COLUMNS` whose register is kept.
    registers: NDArray[np.int64]
    # The firm's row. It never falls.
    firms: NDArray[np.intp]
    kinds: pa.DictionaryArray
    # Days since 1970.
    days: NDArray[np.int64]
    amounts: Floats
    fingerprints: NDArray[np.int64]
    # Whether the database has any event.
    are_kept: bool = True

    @classmethod
    def of(cls, records: pa.Table) -> "Events":
        """From the column `events`, which sql/macros/events.sql fills."""
        if "events" not in records.column_names or not pc.count(records["events"]).as_py():
            none = np.zeros(0, np.int64)
            kinds = pa.array([], pa.string()).dictionary_encode()
            return cls(
                np.zeros(len(records), np.int64), none, kinds, none, np.zeros(0), none, False
            )
        lists = pc.split_pattern(as_array(records["events"]).fill_null("0"), _SEPARATOR)
        starts = lists.offsets.to_numpy()
        firms = np.repeat(np.arange(len(records)), np.diff(starts) // _VALUES_OF_AN_EVENT)
        # Each firm's values begin with its registers.
        places = _VALUES_OF_AN_EVENT * np.arange(len(firms)) + firms + 1
        kinds, days, amounts, fingerprints = (lists.values.take(places + n) for n in range(4))
        return cls(
            lists.values.take(starts[:-1]).cast(pa.int64()).to_numpy(),
            firms,
            kinds.dictionary_encode(),
            days.cast(pa.int64()).to_numpy(),
            amounts.cast(pa.float64()).to_numpy(),
            fingerprints.cast(pa.int64()).to_numpy(),
        )

    def is_kept(self, kind: str) -> Mask:
        """Whether a firm with no event of a kind that has a column is known to have none."""
        return (self.registers >> list(COLUMNS).index(kind)) & 1 == 1

    def sums(self, values: Floats | None = None) -> dict[str, Floats]:
        """For each kind that occurs, each firm's sum of a value, or its number of events."""
        names, rows = self.kinds.dictionary.to_pylist(), len(self.registers)
        cells = self.kinds.indices.to_numpy().astype(np.intp) * rows + self.firms
        sums = np.bincount(cells, values, len(names) * rows).astype(np.float64)
        return dict(sorted(zip(names, sums.reshape(len(names), rows), strict=True)))

    @cached_property
    def counts(self) -> dict[str, Floats]:
        return self.sums()

    def count_column(self, records: pa.Table, kind: str) -> Floats:
        """The count that the model uses: the larger of the record's and the register's."""
        own = as_numbers(records[COLUMNS[kind]])
        if not self.registers.any():
            return own
        return np.where(self.is_kept(kind), np.fmax(own, self.counts.get(kind, 0)), own)

    def warn_of_disagreements(self, records: pa.Table, warnings: Warnings) -> None:
        for kind, column in COLUMNS.items() if self.registers.any() else ():
            own = as_numbers(records[column])
            counted = self.counts.get(kind, np.zeros(len(own)))
            warnings.add(
                self.is_kept(kind) & (own != counted) & ~np.isnan(own),
                *(f"{column} is ", own, " but its events in force are ", counted),
                ", so the larger counts",
            )

    def provenance(self, records: pa.Table) -> dict[str, pa.Array]:
        """What a result keeps of its events: the columns `derived` and `counted_events`."""
        if not self.registers.any() and not len(self.firms):
            return {}
        columns = {
            EVENTS_PREFIX + kind: pa.array(counts, mask=counts == 0)
            for kind, counts in self.counts.items()
        }
        for kind, column in COLUMNS.items():
            used = self.count_column(records, kind)
            is_own = (used == as_numbers(records[column])) | np.isnan(used)
            columns[column] = pa.array(used, mask=is_own)

        ends = 8 * np.searchsorted(self.firms, np.arange(len(records) + 1)).astype(np.int32)
        buffers = [pa.array(np.diff(ends) > 0).buffers()[1], ends, self.fingerprints.astype(">i8")]
        return {
            "derived": json_objects(columns, records["derived"]),
            "counted_events": pa.Array.from_buffers(
                pa.binary(), len(records), [pa.py_buffer(each) for each in buffers]
            ),
        }


@stored("event-spec", eq=True)
class EventSpec:
    """Which kinds of event a model reads, besides the counts in the record's columns."""

    kinds: tuple[str, ...] = tag(1, default=())
    with_amounts: tuple[str, ...] = tag(2, default=())
    # An event's recency is 1 on its day, and halves in this many days.
    half_life: float = tag(3, default=180.0)

    @classmethod
    def fit(cls, events: Events, adverse: Iterable[str] = ()) -> "EventSpec":
        """An `adverse` kind counts even if no event is of it, once the database has any event.

        An inspection's finding counts in any case, since it may be the only event of a flat table.
        """
        amounts = events.sums(events.amounts)
        expected = {kind for kind in adverse if events.are_kept or kind == "violation"}
        kinds = sorted({*amounts, *(expected - COLUMNS.keys())})
        return cls(tuple(kinds), tuple(kind for kind, sums in amounts.items() if sums.any()))

    @cached_property
    def sources(self) -> dict[str, str]:
        """Its readings, each with the input to which the reasons credit it."""
        return (
            {input_of(kind): input_of(kind) for kind in self.kinds if kind not in COLUMNS}
            | {f"recency of {input_of(kind)}": input_of(kind) for kind in self.kinds}
            | {f"amount of {input_of(kind)}": input_of(kind) for kind in self.with_amounts}
        )

    def read(self, events: Events, days: Floats | float, warnings: Warnings) -> dict[str, pa.Array]:
        """Every reading is a sum over the events, so one more event lowers none of them."""
        for kind, counts in events.counts.items():
            if kind not in self.kinds and kind not in COLUMNS:
                ending = " does not count, because it never varied in training"
                warnings.add(counts > 0, input_of(kind) + ending, importance=Importance.MAJOR)
        if not self.kinds:
            return {}
        none = np.zeros(len(events.registers))
        ages = np.broadcast_to(days, none.shape)[events.firms] - events.days
        recency = events.sums(np.exp2(-np.maximum(ages, 0) / self.half_life))
        amounts = events.sums(events.amounts) if self.with_amounts else {}
        values = [
            *(events.counts.get(kind, none) for kind in self.kinds if kind not in COLUMNS),
            *(recency.get(kind, none) for kind in self.kinds),
            *(amounts.get(kind, none) for kind in self.with_amounts),
        ]
        # Rounded, so that the order in which the events are added up makes no difference.
        return {name: pa.array(v.round(9)) for name, v in zip(self.sources, values, strict=True)}
