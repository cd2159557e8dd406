"""Which readings a model uses, and the form in which its learners take them."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scoring.enterprise.model.events import EVENTS_PREFIX
from scoring.enterprise.model.kinds import directions_of_kinds
from scoring.enterprise.model.readings import COUNTS, DETAILS, PLAIN_TEXTS, Reader
from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.inference.stored import pin, stored, tag
from scoring.inference.tables.columns import EXTRA_PREFIX, as_numbers, is_text

# The columns that are monotone by default. 1: the score never falls when the column rises.
# -1: it never rises.
CONDUCT = {
    "penalties": -1,
    "sanctions": -1,
    "lawsuits": -1,
    "complaints": -1,
    "commendations": 1,
    "complaint_reply_rate": 1,
}
# The share of the firms in training from which a reading is expected of every firm.
NEARLY_ALL = 0.9
# A firm is rated if a quarter of the model's inputs are known, or this many.
MOST_INPUTS_REQUIRED = 3
# Stands in for a blank in a monotone count that is never 0, where a blank is how the register says
# none. Being between 0 and 1, it gets an effect between those of none and of one.
UNKNOWN_COUNT = 1e-9


@stored("enterprise-features")
class Features:
    """A *feature* is a reading that the model uses. An *input* is the column that it comes from."""

    reader: Reader = tag(1)
    # For each feature, the record column to which the reasons credit it.
    sources: dict[str, str] = tag(2)
    # For each monotone feature, its direction.
    monotone: dict[str, int] = tag(3)
    # For some features, the value that the learners get in place of a missing one.
    stand_ins: dict[str, float] = tag(4)
    # How many inputs must be known for a firm to be rated.
    least_inputs: int = tag(5)
    # The version of `table` and `known_inputs`, and of how a prediction becomes a score.
    version: int = pin(6, latest=2)
    # The adverse counts that never varied in training. Only their safeguards make them count.
    unvaried: tuple[str, ...] = tag(7, default=(), if_absent=())

    @classmethod
    def fit(
        cls,
        records: pa.Table,
        readings: pa.Table,
        reader: Reader,
        method: str,
        monotone: Mapping[str, int],
    ) -> "Features":
        """The readings that vary among these records, and the adverse counts in any case.

        The paper's method leaves out the `DETAILS` and the `PLAIN_TEXTS`, and makes no column
        monotone unless asked to.
        """
        is_default = method == "default"
        details = DETAILS | reader.events.sources
        sources = {
            name: details.get(name, name)
            for name in readings.column_names
            if is_default or (details.get(name, name) == name and name not in PLAIN_TEXTS)
            if _varies(name, readings[name])
        }
        if not sources:
            raise ScoringError(
                "No input differs among the labelled firms, so there is nothing to learn from. "
                "Fill in columns such as capital, lawsuits and penalties, then train again."
            )
        if "listing" in sources and records["listing"].null_count == records.num_rows:
            # Every listing was then read from the company type.
            sources["listing"] = "company_type"
        stated = {source for name, source in sources.items() if name not in reader.events.sources}
        directions, unvaried = {}, []
        defaults = CONDUCT | directions_of_kinds(records, readings) if is_default else {}
        for name, direction in (defaults | dict(monotone)).items():
            if name not in readings.column_names or is_text(readings[name]):
                raise ScoringError(
                    f"The option monotone names {name}, which is not a column of numbers among "
                    "the labelled firms. Correct its name or leave it out."
                )
            if direction < 0 and name not in sources and _is_count(name):
                sources[name] = name
                unvaried.append(name)
            if direction and name in sources:
                # The feature is the age, which falls as the date rises.
                directions[name] = int(-direction if name == "founded_on" else direction)
            for reading, source in reader.events.sources.items():
                if direction and source == name and reading in sources:
                    directions[reading] = int(direction)
        stand_ins = {
            name: UNKNOWN_COUNT for name in directions if _is_blank_none(name, readings[name])
        }
        least_inputs = min(MOST_INPUTS_REQUIRED, math.ceil(len(stated) / 4))
        return cls(reader, sources, directions, stand_ins, least_inputs, unvaried=tuple(unvaried))

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.sources.values()))

    def numbers(self, readings: pa.Table, name: str) -> Floats:
        """A reading's values, with NaN for the unknown.

        A firm with no complaints has left none unanswered, whatever its reply rate says.
        """
        values = as_numbers(readings[name])
        if name != "complaint_reply_rate" or not self.rate_needs_complaints:
            return values
        complaints = as_numbers(readings["complaints"])
        has_none = complaints == 0
        if "complaints" in self.stand_ins:
            has_none |= np.isnan(complaints) & np.isnan(values)
        return np.where(has_none, 1.0, values)

    @property
    def rate_needs_complaints(self) -> bool:
        directions = self.monotone.get("complaints"), self.monotone.get("complaint_reply_rate")
        return self.version >= 2 and directions == (-1, 1) and "complaints" not in self.unvaried

    def table(self, readings: pa.Table) -> pa.Table:
        """The features for the learners: classes as they are, and numbers as signed logarithms."""
        columns = {name: readings[name] for name in self.sources}
        for name, column in columns.items():
            if not is_text(column) and name != "staff_size":
                values = self.numbers(readings, name)
                if name in self.stand_ins:
                    values = np.nan_to_num(values, nan=self.stand_ins[name])
                columns[name] = pa.array(signed_log(values), from_pandas=True)
        return pa.table(columns)

    def by_input(self, readings: pa.Table, records: pa.Table) -> pa.Table:
        """One reading for each input, on which its drift is measured."""
        # The reading that is named after the input if there is one, or else its first.
        chosen = {source: name for name, source in reversed(self.sources.items())}
        chosen |= {name: name for name in chosen if name in self.sources}
        columns = {source: readings[name] for source, name in chosen.items()}
        # The date and not the age, which would drift although no firm changed.
        return pa.table(columns | {"founded_on": records["founded_on"]}).select(self.inputs)

    def known_inputs(
        self, readings: pa.Table, unseen: Mapping[str, NDArray[np.bool_]]
    ) -> NDArray[np.int64]:
        """How many of each firm's inputs hold something that the model can use."""
        known = {source: np.zeros(readings.num_rows, bool) for source in self.inputs}
        for name, source in self.sources.items():
            if name in self.reader.events.sources:
                # These are 0 for a firm of which nothing is known.
                continue
            if name in self.unvaried:
                continue
            is_valid = readings[name].is_valid().to_numpy(zero_copy_only=False)
            known[source] |= is_valid & ~unseen.get(name, np.False_)
        return np.sum(list(known.values()), axis=0)


def signed_log(values: Floats | float) -> Floats:
    return np.copysign(np.log1p(np.abs(values)), values)


def _is_count(name: str) -> bool:
    return name in COUNTS or name.startswith(EVENTS_PREFIX)


def _is_blank_none(name: str, column: pa.ChunkedArray) -> bool:
    has_blanks = column.null_count > (1 - NEARLY_ALL) * len(column)
    return name in COUNTS and has_blanks and not (as_numbers(column) == 0).any()


def _varies(name: str, column: pa.ChunkedArray) -> bool:
    """A key of `extra` may be a flag that is either there or not, so its absence is a value."""
    mode = "all" if name.startswith(EXTRA_PREFIX) else "only_valid"
    return pc.count_distinct(column, mode=mode).as_py() > 1
