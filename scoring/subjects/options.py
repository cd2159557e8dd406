"""Job options. Each is declared once: `scoring.enqueue` checks it, `scoring.job_options` lists it,
and the job reads it with `OPTION.value_in(options)`.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Values:
    """What an option accepts: a jsonpath predicate on its value, and the same in words."""

    rule: str
    words: str

    def __or__(self, other: "Values") -> "Values":
        return Values(f"({self.rule}) || ({other.rule})", f"{self.words}, or {other.words}")


@dataclass(frozen=True)
class Option:
    name: str
    # The kinds of job that take it.
    kinds: tuple[str, ...]
    accepts: Values
    meaning: str
    default: Any = None
    # It is meant for one job, so a later retrain does not inherit it.
    is_one_off: bool = False
    # The only method that takes it, which it then implies.
    method: str | None = None

    @property
    def description(self) -> str:
        if self.default is None or self.default is False:
            return self.meaning
        return f"{self.meaning} The default is {json.dumps(self.default)}."

    def value_in(self, options: Mapping[str, Any]) -> Any:
        return options.get(self.name, self.default)


YES_OR_NO = Values('$.type() == "boolean"', "true or false")


def number(least: float, most: float, what: str = "a number") -> Values:
    low, high = (f"{bound:f}".rstrip("0").rstrip(".") for bound in (least, most))
    return Values(f"$ >= {low} && $ <= {high}", f"{what} from {low} to {high}")


def whole_number(least: int, most: int) -> Values:
    within = number(least, most, "a whole number")
    return Values(f"{within.rule} && $ == $.floor()", within.words)


def one_of(names: Iterable[str]) -> Values:
    quoted = [json.dumps(name) for name in names]
    is_any = " || ".join(f"$ == {name}" for name in quoted)
    words = " or ".join(quoted) if len(quoted) <= 2 else f"one of {', '.join(quoted)}"
    return Values(f'$.type() == "string" && ({is_any})', words)


def list_matching(pattern: str, words: str, *, may_be_empty: bool = False) -> Values:
    is_wrong = f'@.type() != "string" || !(@ like_regex "^({pattern})$")'
    least = 0 if may_be_empty else 1
    return Values(
        f'$.type() == "array" && $.size() >= {least} && !exists($[*] ? ({is_wrong}))', words
    )


def list_from(names: Iterable[str], *, may_be_empty: bool = False) -> Values:
    names = list(names)
    words = f"a list from {', '.join(names)}"
    return list_matching("|".join(names), words, may_be_empty=may_be_empty)


ALL = Option("all", ("score",), YES_OR_NO, "Score every record, stale or not.")
HOLD = Option(
    "hold",
    ("score",),
    YES_OR_NO,
    "Keep the results unseen until scoring.publish, or do not, whatever the policy says.",
)
PREVIEW = Option(
    "preview",
    ("score",),
    Values(whole_number(1, 10**15).rule, "a model_id"),
    "Score every record with this model and fill scoring.previews, publishing nothing.",
)
PROMOTE = Option(
    "promote",
    ("train",),
    YES_OR_NO,
    "Make the model live, or do not, whatever the gate says.",
    is_one_off=True,
)
CURRENT_VALUES = Option(
    "current_values",
    ("train", "study"),
    YES_OR_NO,
    "Learn from each record as it is now, not as it was when its label was written."
    " For corrected data.",
    default=False,
    is_one_off=True,
)
SEED = Option("seed", ("train", "study"), whole_number(0, 10**9), "The random seed.", default=0)
RESET = Option(
    "reset",
    ("train",),
    YES_OR_NO,
    "Start from the default options, and keep none of the live model's.",
    default=False,
    is_one_off=True,
)

# The options of every subject.
SHARED = (ALL, HOLD, PREVIEW, PROMOTE, CURRENT_VALUES, SEED, RESET)


def retraining_options(
    declared: Iterable[Option], live: Mapping[str, Any], asked: Mapping[str, Any]
) -> dict[str, Any]:
    """The options that a job asks for, over the lasting ones of the live model.

    An object adds to the live model's, unless it is empty. A change of method leaves behind the
    options that only the old method takes.
    """
    if RESET.value_in(asked):
        return dict(asked)
    lasting = [each for each in declared if "train" in each.kinds and not each.is_one_off]
    implied = (each.method for each in lasting if each.method and each.name in asked)
    method = asked.get("method") or next(implied, None)
    kept = {
        each.name: live[each.name]
        for each in lasting
        if each.name in live and not (method and each.method and each.method != method)
    }
    if method and kept.get("method") != method:
        kept.pop("method", None)
    return kept | {
        name: kept.get(name, {}) | value if value and isinstance(value, dict) else value
        for name, value in asked.items()
    }
