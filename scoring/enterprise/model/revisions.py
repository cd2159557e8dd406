"""The revisions of firms' records, with the corrections applied that training needs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scoring.inference.arrays import Mask
from scoring.inference.tables.columns import as_array, as_numbers
from scoring.inference.tables.json_members import join_members, split_objects

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Revisions:
    """Rows of the view `revisions_to_pair`, by firm and then in the order of writing."""

    rows: pa.Table
    # Each row's firm, as a number that never falls.
    firms: Places

    def bounds(self, firms: Places) -> tuple[Places, Places]:
        """Where each firm's revisions start and stop."""
        return np.searchsorted(self.firms, firms), np.searchsorted(self.firms, firms, "right")

    def first_reaching(self, column: str, firms: Places, values: NDArray[np.int64]) -> Places:
        """Each firm's first revision with at least a value, or else the place after its last.

        NULL is above every value.
        """
        own = as_numbers(self.rows[column])
        above_all = int(max(np.nanmax(own, initial=0), values.max(initial=0))) + 1
        least = int(min(np.nanmin(own, initial=0), values.min(initial=0)))
        span = above_all - least + 1
        ranks = self.firms * span + np.nan_to_num(own, nan=above_all).astype(np.int64) - least
        return np.searchsorted(np.maximum.accumulate(ranks), firms * span + values - least)

    def true_places(self, *columns: str) -> Places:
        """For each revision, the one that holds the value that these columns really had.

        A correction puts a value right as far back as it had stood unchanged.
        """
        is_correction = self._is_correction
        if not is_correction.any():
            return np.arange(len(self.firms))
        has_changed = np.logical_or.reduce([self._changes(column) for column in columns])
        is_last = np.append((has_changed & ~is_correction[1:]) | (np.diff(self.firms) > 0), True)
        return next_where(is_last)

    def true_extras(self) -> list[str | None]:
        """The column `extra`, with each key put right as `true_places` does a column."""
        extras: list[str | None] = self.rows["extra"].to_pylist()
        corrected = np.flatnonzero(np.isin(self.firms, self.firms[self._is_correction]))
        written = split_objects([extras[place] for place in corrected])
        true = [dict(members) for members in written]
        is_correction = self._is_correction[corrected]
        for at in np.flatnonzero(np.diff(self.firms[corrected]) == 0)[::-1]:
            for key in written[at].keys() | written[at + 1].keys() | true[at + 1].keys():
                if is_correction[at + 1] or written[at].get(key) == written[at + 1].get(key):
                    true[at].pop(key, None)
                    true[at] |= {key: true[at + 1][key]} if key in true[at + 1] else {}
            extras[corrected[at]] = join_members(true[at]) if true[at] else None
        return extras

    @property
    def _is_correction(self) -> Mask:
        return self.rows["is_correction"].to_numpy()

    def _changes(self, column: str) -> Mask:
        """Whether each revision's successor has another value."""
        codes = pc.dictionary_encode(as_array(self.rows[column]), "encode").indices.to_numpy()
        return np.diff(codes) != 0


def next_where(holds: Mask) -> Places:
    """For each place, the first from there on at which something holds, or else the length."""
    places = np.where(holds, np.arange(len(holds)), len(holds))
    return np.minimum.accumulate(places[::-1])[::-1]
