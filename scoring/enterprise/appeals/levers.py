"""What a firm can do about its grade. It can do nothing about its city, ownership or capital."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from scoring.enterprise.appeals.supposing import Changes, Firm
from scoring.enterprise.model.events import COLUMNS

# The kinds that credit repair (信用修复) covers. A complaint or a lawsuit can only expire.
REPAIRABLE = ("penalty", "sanction", "abnormal_listing", "serious_violation")
MOST_COMMENDATIONS = 10
# So many more percent of its complaints answered count as much as one repair or commendation.
_PERCENT_A_STEP = 10
# Of a kind's events, so many of the newest and of the largest are each tried alone.
_TRIED_ALONE = 20

_RECORD = "SELECT * FROM scoring.enterprises WHERE enterprise_id = :firm"
_KEPT = "SELECT kind FROM scoring_private.registers WHERE is_kept"
_EVENTS = """
    SELECT event_id, kind, amount, counts_until FROM scoring_private.events_in_force(:today)
    WHERE enterprise_id = :firm ORDER BY occurred_on DESC, event_id
"""


class Lever(ABC):
    """Something that can be done to a degree: a level from 0, for not at all, up to `top`."""

    @property
    @abstractmethod
    def top(self) -> int: ...

    @abstractmethod
    def changes(self, level: int) -> Changes: ...

    @abstractmethod
    def step(self, level: int) -> dict[str, Any]:
        """The same for a reader, as in `what_ifs.steps`."""

    def effort(self, level: int) -> float:
        return level


@dataclass(frozen=True)
class Repair(Lever):
    kind: str
    # The one that helps most is first.
    event_ids: Sequence[int]
    # The count in the firm's own column. It must fall too, since the larger counts.
    stated: int

    @property
    def top(self) -> int:
        return max(len(self.event_ids), self.stated)

    def changes(self, level: int) -> Changes:
        changes: dict[str, Any] = {"repair": self.event_ids[:level]} if self.event_ids else {}
        if self.stated > self.top - level:
            changes[COLUMNS[self.kind]] = self.top - level
        return changes

    def step(self, level: int) -> dict[str, Any]:
        return {"action": "repair", "kind": self.kind, "count": level}


@dataclass(frozen=True)
class Earn(Lever):
    stated: int
    # None where no register of commendations is kept.
    registered: int | None

    @property
    def top(self) -> int:
        return MOST_COMMENDATIONS

    def changes(self, level: int) -> Changes:
        changes: dict[str, Any] = {}
        if self.registered is not None:
            changes["add"] = [{"kind": "commendation"}] * level
        if self.registered is None or self.stated > self.registered:
            changes["commendations"] = self.stated + level
        return changes

    def step(self, level: int) -> dict[str, Any]:
        return {"action": "earn", "kind": "commendation", "count": level}


@dataclass(frozen=True)
class Reply(Lever):
    # The share of complaints answered now, rounded down.
    percent: int

    @property
    def top(self) -> int:
        return 100 - self.percent

    def changes(self, level: int) -> Changes:
        return {"complaint_reply_rate": (self.percent + level) / 100}

    def step(self, level: int) -> dict[str, Any]:
        return {"action": "reply", "rate": (self.percent + level) / 100}

    def effort(self, level: int) -> float:
        return level / _PERCENT_A_STEP


@dataclass(frozen=True)
class Wait(Lever):
    # The days on which an event stops counting.
    days: Sequence[date]

    @property
    def top(self) -> int:
        return len(self.days)

    def changes(self, level: int) -> Changes:
        return {"on": self.days[level - 1].isoformat()}

    def step(self, level: int) -> dict[str, Any]:
        return {"action": "wait", "until": self.days[level - 1].isoformat()}


@dataclass(frozen=True)
class Levers:
    actions: Sequence[Lever]
    wait: Wait
    # How many events are in force, which decides what one trial costs.
    events: int


def levers_of(firm: Firm) -> Levers:
    (record,), events = firm.rows(_RECORD), firm.rows(_EVENTS)

    def of_kind(kind: str) -> list[Any]:
        return [event for event in events if event.kind == kind]

    def stated(kind: str) -> int:
        return (getattr(record, COLUMNS[kind]) or 0) if kind in COLUMNS else 0

    def actions() -> Iterator[Lever]:
        for kind in REPAIRABLE:
            yield _best_first(firm, of_kind(kind), Repair(kind, [], stated(kind)))
        has_complaints = record.complaints != 0 or of_kind("complaint")
        if record.complaint_reply_rate is not None and has_complaints:
            yield Reply(math.floor(round(100 * record.complaint_reply_rate, 9)))
        is_kept = ("commendation",) in firm.rows(_KEPT)
        yield Earn(stated("commendation"), len(of_kind("commendation")) if is_kept else None)

    expiries = sorted({event.counts_until for event in events} - {None})
    return Levers([lever for lever in actions() if lever.top], Wait(expiries), len(events))


def combined(changes: Iterable[Changes]) -> Changes:
    whole: dict[str, Any] = {}
    for part in changes:
        for name, value in part.items():
            whole[name] = [*whole.get(name, ()), *value] if name == "repair" else value
    return whole


def _best_first(firm: Firm, newest: Sequence[Any], repair: Repair) -> Repair:
    """Events differ in their dates and amounts, so it matters which of them are repaired."""
    ids = [event.event_id for event in newest]
    if len(ids) > 1:
        largest = sorted(newest, key=lambda event: -(event.amount or 0))[:_TRIED_ALONE]
        tried = list(dict.fromkeys([*ids[:_TRIED_ALONE], *(event.event_id for event in largest)]))
        scores = firm.score([{"repair": [event_id]} for event_id in tried]).scores
        ids = list(dict.fromkeys([*(tried[at] for at in np.argsort(-scores, kind="stable")), *ids]))
    return replace(repair, event_ids=ids)
