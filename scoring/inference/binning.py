"""Values as bytes that answer every split of several models exactly.

A value's rank among its column's thresholds decides every split on that column. A *page* holds the
rank as one byte: it covers a run of 255 thresholds, and puts missing values below or above them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scoring.inference.kernels import LOWEST_BIN, PAGE_THRESHOLDS, TILE, fill_bins
from scoring.inference.trees import Trees


def starts_of(counts: NDArray[np.integer] | NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.uint32)


class Binning:
    def __init__(self, models: Sequence[Trees]) -> None:
        # Column and threshold as one complex number, since those sort by real part first.
        tests = np.unique(np.concatenate([np.unique(_tests(model)) for model in models]))
        columns, counts = np.unique(tests.real, return_counts=True)
        self.columns = columns.astype(np.intp)
        self._thresholds = tests.imag.copy()
        self._threshold_starts = starts_of(counts)

        # Each run of thresholds can have two pages, for missing values on the left or the right.
        ranks_in_column = np.arange(len(tests)) - np.repeat(self._threshold_starts[:-1], counts)
        self._run_starts = np.flatnonzero(ranks_in_column % PAGE_THRESHOLDS == 0)
        ranks = [np.searchsorted(tests, _tests(model)) for model in models]
        wanted = [
            2 * (np.searchsorted(self._run_starts, rank, "right") - 1) + model.missing_right
            for model, rank in zip(models, ranks, strict=True)
        ]
        is_used = np.zeros(2 * len(self._run_starts), np.bool_)
        for pages in wanted:
            is_used[pages] = True
        runs, missing_right = np.divmod(np.flatnonzero(is_used), 2)
        self._page_first_ranks = self._run_starts[runs].astype(np.int32)
        self._page_missing_ranks = (missing_right * PAGE_THRESHOLDS).astype(np.int32)
        self._page_starts = np.searchsorted(self._page_first_ranks, self._threshold_starts).astype(
            np.uint32
        )
        self.page_count = len(runs)

        # For each model's splits: a row goes right when its byte on that page exceeds the cut.
        page_numbers, cuts = starts_of(is_used), ranks_in_column % PAGE_THRESHOLDS + LOWEST_BIN
        self.pages = [page_numbers[pages] for pages in wanted]
        self.cuts = [cuts[rank].astype(np.int8) for rank in ranks]

    def fill(self, matrix: NDArray[np.floating], bins: NDArray[np.int8]) -> None:
        """Write the rows' bytes to `bins[tile, page, lane]`."""
        fill_bins(
            np.ascontiguousarray(matrix.T[self.columns], np.float64),
            self._thresholds,
            self._threshold_starts,
            self._page_starts,
            self._page_first_ranks,
            self._page_missing_ranks,
            np.empty(TILE, np.uint32),
            np.empty(TILE, np.float64),
            bins,
        )


def _tests(model: Trees) -> NDArray[np.complex128]:
    tests = model.columns.astype(np.complex128)
    tests.imag = model.thresholds
    return tests
