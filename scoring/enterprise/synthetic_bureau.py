"""A synthetic bureau: firms, registers of their events, and assessments whose truth is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.enterprise.synthetic import draw_firms
from scoring.inference.arrays import Floats
from scoring.inference.tables.columns import as_numbers

Days = NDArray[np.int64]

# The registers reach this many days back.
_SPAN = 5 * 365


@dataclass(frozen=True)
class _Kind:
    # Events in a year for an average firm, and how that grows with its size and its conduct.
    yearly: float
    with_size: float
    with_conduct: float
    counts_for_days: int | None
    # The share that is repaired within two years.
    repaired: float = 0


KINDS = {
    "complaint": _Kind(0.5, 0.7, -0.7, 365),
    "licence": _Kind(0.25, 0.4, 0, None),
    "lawsuit": _Kind(0.18, 0.7, -0.6, 730),
    "penalty": _Kind(0.15, 0.3, -0.8, 1095, repaired=0.4),
    "commendation": _Kind(0.12, 0.4, 0.6, 730),
    "sanction": _Kind(0.02, 0, -1.0, 1095, repaired=0.3),
    "abnormal_listing": _Kind(0.03, -0.3, -0.6, None, repaired=0.7),
    "serious_violation": _Kind(0.002, 0, -1.0, 1095),
}
# The points for the logarithm of one more than each fact.
MARKING = {
    "complaint": -4.0,
    "licence": 2.0,
    "lawsuit": -3.0,
    "penalty": -7.0,
    "commendation": 6.0,
    "sanction": -14.0,
    "abnormal_listing": -8.0,
    "serious_violation": -20.0,
    "penalties of the last year": -4.0,
    "fines in 10,000 yuan": -1.5,
}
# Each column's values, and the standard deviation of the points that they add.
_GROUPS = {
    "industry": ([f"示例行业{number}" for number in range(1, 121)], 2.0),
    "district": ([f"示例{number}区" for number in range(1, 25)], 1.5),
}
_NOT_IN_THE_RECORD = (
    *("complaints", "licences", "lawsuits", "penalties", "commendations", "sanctions"),
    *("complaint_reply_rate", "assessed_score", "assessed_on"),
)


class Bureau:
    """`firms` and `events` have the columns of their tables. The firms hold no count or label."""

    def __init__(self, rows: int, seed: int, today: date) -> None:
        drawn = draw_firms(rows, seed)
        self.today = int(np.datetime64(today).astype(np.int64))
        self.firms = drawn.records.drop_columns(list(_NOT_IN_THE_RECORD))
        self._seed, self._profile_points = seed, drawn.profile_points
        rng = np.random.default_rng([seed, 1])
        for name, (values, spread) in _GROUPS.items():
            # A value is worth the same points under every seed.
            points = np.random.default_rng(len(values)).normal(0, spread, len(values))
            shares = 1 / np.arange(3, len(values) + 3)
            chosen = rng.choice(len(values), rows, p=shares / shares.sum())
            self.firms = self.firms.append_column(name, pa.array(values).take(chosen))
            self._profile_points += points[chosen]
        firms, kinds = [], []
        for code, kind in enumerate(KINDS.values()):
            traits = kind.with_size * drawn.size + kind.with_conduct * drawn.conduct
            numbers = rng.poisson(kind.yearly * _SPAN / 365 * np.exp(traits))
            firms.append(np.repeat(np.arange(rows), numbers))
            kinds.append(np.full(numbers.sum(), code))
        # In the order of their dates, as a register is kept.
        order = rng.permutation(sum(map(len, firms)))
        self._firms, self._kinds = np.concatenate(firms)[order], np.concatenate(kinds)[order]
        self._days = np.sort(self.today - rng.integers(0, _SPAN, len(order)))

        repaired, periods = np.array(
            [(k.repaired, k.counts_for_days) for k in KINDS.values()], float
        ).T
        ends = self._days + rng.integers(90, 730, len(order))
        is_ended = (rng.random(len(order)) < repaired[self._kinds]) & (ends <= self.today)
        self._until = np.fmin(self._days + periods[self._kinds], np.where(is_ended, ends, np.inf))
        self._is_penalty = self._kinds == list(KINDS).index("penalty")
        self._fines = np.round(np.exp(rng.normal(9, 1.3, len(order))), -2) * self._is_penalty
        self.events = pa.table(
            {
                "enterprise_id": self.firms["enterprise_id"].take(self._firms),
                "kind": pa.array(list(KINDS)).take(self._kinds),
                "occurred_on": as_dates(self._days),
                "ended_on": pa.array(ends.astype("datetime64[D]"), mask=~is_ended),
                "reference": pa.array(np.arange(len(order))).cast(pa.string()),
                "amount": pa.array(self._fines, mask=~self._is_penalty),
            }
        )

    def facts(self, day: int) -> dict[str, Floats]:
        """What the marking rules look at, for each firm."""
        in_force = (self._days <= day) & (day < self._until)

        def sums(values: NDArray) -> Floats:
            return np.bincount(self._firms, in_force * values, len(self.firms)).astype(np.float64)

        return {kind: sums(self._kinds == code) for code, kind in enumerate(KINDS)} | {
            "penalties of the last year": sums(self._is_penalty & (self._days > day - 365)),
            "fines in 10,000 yuan": sums(self._fines / 10_000),
        }

    def true_scores(self, day: int, marking: Mapping[str, float] = MARKING) -> Floats:
        age = np.nan_to_num(day - as_numbers(self.firms["founded_on"]), nan=4_000)
        points = sum(marking[name] * np.log1p(fact) for name, fact in self.facts(day).items())
        return np.clip(62 + 4 * np.log(age / 4_000) + self._profile_points + points, 0, 100)

    def quarter_ends(self, quarters: int) -> Days:
        """The last days of the latest quarters that are over, the earliest first."""
        this_quarter = np.datetime64(self.today, "D").astype("datetime64[M]").astype(np.int64) // 3
        starts = (3 * (this_quarter - np.arange(quarters)[::-1])).astype("datetime64[M]")
        return starts.astype("datetime64[D]").astype(np.int64) - 1

    def assessments(
        self, day: int, share: float, marking: Mapping[str, float] = MARKING
    ) -> pa.Table:
        """Of a random share of the firms, by assessors who are about 3 points off."""
        rng = np.random.default_rng([self._seed, 2, day])
        chosen = np.flatnonzero(rng.random(len(self.firms)) < share)
        scores = self.true_scores(day, marking)[chosen] + rng.normal(0, 3, len(chosen))
        return pa.table(
            {
                "enterprise_id": self.firms["enterprise_id"].take(chosen),
                "assessed_on": as_dates(np.full(len(chosen), day)),
                "assessed_score": np.clip(np.round(scores), 0, 100),
            }
        )


def as_dates(days: Days) -> pa.Array:
    return pa.array(days.astype("datetime64[D]"))


def periods_statement() -> str:
    """The SQL that makes each kind count for as long as it does in this bureau."""
    cases = " ".join(
        f"WHEN '{name}' THEN interval '{kind.counts_for_days} days'"
        for name, kind in KINDS.items()
        if kind.counts_for_days
    )
    return f"UPDATE scoring.event_kinds SET counts_for = CASE kind {cases} END"
