"""The least ways to the next grade.

A *plan* gives each lever a level. A grid of plans is scored at once, and the cheapest that reach a
better grade are then cut down, until no lever can be lowered any more.
"""

import json
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from scoring.enterprise.appeals.levers import Lever, combined, levers_of
from scoring.enterprise.appeals.supposing import Changes, Firm, Supposed

MOST_WAYS = 3
# A grid has at most so many plans, and its plans together at most so many events.
_MOST_PLANS, _MOST_EVENTS = 1_500, 50_000
# How many of one lever's levels are tried at once.
_LEVELS = 24
_MOST_STARTS = 2 * MOST_WAYS

_SCALE = "SELECT min_scores FROM scoring_private.current_scale"
_RULED_KEYS = "SELECT DISTINCT jsonb_object_keys(condition) FROM scoring.grade_rules"
_OVERRIDES = """
    SELECT override_id FROM scoring.overrides WHERE enterprise_id = :firm AND valid_until > now()
"""

Plan = tuple[int, ...]


@dataclass(frozen=True)
class Ways:
    # As `Firm.outcomes` gives them, each with its `steps`.
    found: list[dict[str, Any]]
    # A rule that caps the firm, or that capped it under a plan which would else have done.
    rule: str | None


def find_ways(firm: Firm, now: dict[str, Any]) -> Ways:
    """`now` is the firm's outcome with no changes."""
    goal, levers = _Goal(firm, now["grade_rank"]), levers_of(firm)
    size = min(_MOST_PLANS, _MOST_EVENTS // (levers.events + 1))
    waiting = _Search(goal, [levers.wait]).least(size, 1)
    ways = _Search(goal, levers.actions).least(size, MOST_WAYS - len(waiting)) + waiting
    # The search shares grades between like plans. Each way is scored and graded once more, alone.
    outcomes = firm.outcomes([changes for changes, _ in ways]) if ways else []
    found = [
        outcome | {"steps": steps}
        for outcome, (_, steps) in zip(outcomes, ways, strict=True)
        if goal.is_better(outcome["grade_rank"])
    ]
    return Ways(found, now["rule"] or (None if found else goal.blocking_rule))


class _Goal:
    """Tells which changes lead to a better grade, and asks the database as seldom as it can."""

    def __init__(self, firm: Firm, rank: int | None) -> None:
        self._firm = firm
        ((self._min_scores,),) = firm.rows(_SCALE)
        # Any grade is better than the none that a rule leaves.
        self._rank = rank or len(self._min_scores) + 1
        self._ruled = [key for (key,) in firm.rows(_RULED_KEYS)]
        self._has_override = bool(firm.rows(_OVERRIDES))
        self._reaches: dict[Hashable, bool] = {}
        self.blocking_rule: str | None = None

    def is_better(self, rank: int | None) -> bool:
        return rank is not None and rank < self._rank

    def reached_by(self, changes: Sequence[Changes]) -> list[bool]:
        supposed = self._firm.score(changes)
        cases = list(self._cases(supposed))
        new = {case: at for at, case in enumerate(cases) if case and case not in self._reaches}
        for case, graded in zip(new, self._firm.grade(supposed, list(new.values())), strict=True):
            self._reaches[case] = self.is_better(graded.grade_rank)
            self.blocking_rule = self.blocking_rule or graded.rule
        return [case is not None and self._reaches[case] for case in cases]

    def _cases(self, supposed: Supposed) -> Iterator[Hashable | None]:
        """What decides each row's grade: its score's own grade, and the facts that rules test.

        None stands for a row that cannot reach the goal.
        """
        scores, inputs = supposed.scores, supposed.inputs
        ranks = len(self._min_scores) + 1 - np.searchsorted(self._min_scores, scores, "right")
        columns = [key for key in self._ruled if key in inputs.column_names]
        columns += ["day"] * (self._has_override or "age_days" in self._ruled)
        stated = [inputs[column].to_pylist() for column in columns]
        for at, derived in enumerate(supposed.derived):
            if np.isnan(scores[at]) or not (self._has_override or self.is_better(ranks[at])):
                yield None
            else:
                counted = json.loads(derived or "{}")
                yield ranks[at], *(c[at] for c in stated), *map(counted.get, self._ruled)


class _Search:
    def __init__(self, goal: _Goal, levers: Sequence[Lever]) -> None:
        self._goal = goal
        self._levers = levers
        self._reaches: dict[Plan, bool] = {(0,) * len(levers): False}

    def least(self, size: int, most: int) -> list[tuple[Changes, list[dict[str, Any]]]]:
        """The changes and the steps of each of the least plans, from a grid of at most `size`."""
        starts, least = self._reaching(self._grid(size)), list[Plan]()
        for _ in range(_MOST_STARTS):
            if not starts or len(least) == most:
                break
            # Ways that differ in their means give the firm more of a choice.
            means = {_means(plan) for plan in least}
            plan = self._cut_down(min(starts, key=lambda start: _means(start) in means))
            starts = [start for start in starts if not _includes(start, plan)]
            if not any(_includes(plan, other) for other in least):
                least = [other for other in least if not _includes(other, plan)] + [plan]
        return [
            (self._changes(plan), [lever.step(level) for lever, level in self._pulled(plan)])
            for plan in sorted(least, key=self._cost)
        ]

    def _grid(self, size: int) -> list[Plan]:
        """Each lever alone, finely, and all of them together, as finely as `size` allows."""
        tops = [lever.top for lever in self._levers]
        count = _LEVELS
        while count > 2 and math.prod(min(count, top + 1) for top in tops) > size:
            count -= 1
        nothing = (0,) * len(tops)
        alone = [_with(nothing, at, level) for at, top in enumerate(tops) for level in _spread(top)]
        return [*alone, *product(*(_spread(top, count) for top in tops))]

    def _cut_down(self, plan: Plan) -> Plan:
        while lower := self._reaching(
            [_with(plan, at, less) for at, level in enumerate(plan) for less in _below(level)]
        ):
            plan = lower[0]
        return plan

    def _reaching(self, plans: Sequence[Plan]) -> list[Plan]:
        """Those of the plans that reach the goal, the cheapest first."""
        if new := list({plan: None for plan in plans if plan not in self._reaches}):
            reached = self._goal.reached_by([self._changes(plan) for plan in new])
            self._reaches.update(zip(new, reached, strict=True))
        return sorted({plan for plan in plans if self._reaches[plan]}, key=self._cost)

    def _pulled(self, plan: Plan) -> list[tuple[Lever, int]]:
        return [(lever, level) for lever, level in zip(self._levers, plan, strict=True) if level]

    def _changes(self, plan: Plan) -> Changes:
        return combined(lever.changes(level) for lever, level in self._pulled(plan))

    def _cost(self, plan: Plan) -> tuple[float, int, Plan]:
        """Of two plans of equal effort, the simpler wins, and then the one that repairs more."""
        effort = sum(lever.effort(level) for lever, level in self._pulled(plan))
        return round(effort, 6), sum(_means(plan)), plan[::-1]


def _spread(top: int, count: int = _LEVELS) -> list[int]:
    """At most `count` levels from 0 to `top`, with both ends."""
    return np.unique(np.linspace(0, top, min(count, top + 1)).round().astype(int)).tolist()


def _below(level: int) -> list[int]:
    return _spread(level - 1) if level else []


def _with(plan: Plan, at: int, level: int) -> Plan:
    return (*plan[:at], level, *plan[at + 1 :])


def _means(plan: Plan) -> tuple[bool, ...]:
    return tuple(map(bool, plan))


def _includes(plan: Plan, other: Plan) -> bool:
    return all(level >= others for level, others in zip(plan, other, strict=True))
