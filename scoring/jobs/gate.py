"""The gate: is a new model no worse than the live one? Their twins meet on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoring.inference.arrays import Floats
from scoring.subjects.modelling import Recipe

# A 95% interval reaches this many standard errors to each side.
_Z_95 = 1.96
# The share by which the loss on the held-out labels may have risen before a person must look.
_SURPRISE_MARGIN = 0.5
# New labels overrule the old ones only if the new twin's loss on them is at most this share above
# the live twin's on the old, and if they are this near to what the live twin expects. The two
# distances are in standard deviations of the old labels.
_NEW_MARKING_MARGIN = 1.0
_LEAST_CORRELATION = 0.5
_FARTHEST = 1.5
_LARGEST_SHIFT = 0.5
_ROWS = {
    "held_out": "the held-out labels",
    "known": "the labels that the live model already knew",
    "surprise": "the held-out labels as they are now, against those of before",
}


@dataclass(frozen=True)
class Trial:
    """Some labels, what the new twin and the live twin predict for them, and what each weighs."""

    labels: Floats
    new: Floats
    live: Floats
    weights: Floats

    def comparable(self, recipe: Recipe) -> "Trial | None":
        """The rows that both twins rated, if there are enough."""
        rated = np.isfinite(self.new) & np.isfinite(self.live)
        trial = Trial(self.labels[rated], self.new[rated], self.live[rated], self.weights[rated])
        return trial if rated.sum() >= 2 and recipe.can_compare(trial.labels) else None

    def mean(self, values: Floats) -> tuple[float, float]:
        """The weighted mean of a value of each row, and the variance of that mean."""
        shares = self.weights / self.weights.sum()
        mean, rows = shares @ values, len(values)
        return float(mean), float(shares**2 @ (values - mean) ** 2 * rows / (rows - 1))


@dataclass(frozen=True)
class Comparison:
    comparison: str
    labels: int
    margin: float
    verdict: str
    loss: float | None = None
    live_loss: float | None = None
    change: float | None = None
    change_low: float | None = None
    change_high: float | None = None


def compare(
    recipe: Recipe, held_out: Trial, known: Trial, margin: float, later: Trial | None = None
) -> list[Comparison]:
    """`held_out` has today's held-out labels, and `known` those of the live model, as they were.

    `later` has those of the first that are dated after all that the live model knew.
    """
    now, before = held_out.comparable(recipe), known.comparable(recipe)
    comparisons = [
        _paired(name, recipe, rows, margin)
        if rows
        else Comparison(name, len(trial.labels), margin, "undecided")
        for name, trial, rows in (("held_out", held_out, now), ("known", known, before))
    ]
    if now and before:
        # Wrong labels that are all held out reach neither twin, but the model that serves learns
        # them. They show as a jump in the loss, which may also be a real change: a person decides.
        surprise = _unpaired("surprise", recipe, now, before, _SURPRISE_MARGIN)
        verdict = "undecided" if surprise.verdict == "rejected" else "passed"
        comparisons.append(replace(surprise, verdict=verdict))
    if before and later and (rows := later.comparable(recipe)):
        new = _paired("new", recipe, rows, -margin)
        is_better = new.change_high is not None and new.change_high < -margin
        is_accepted = is_better and _is_new_marking(recipe, rows, before)
        comparisons.append(replace(new, verdict="passed" if is_accepted else "undecided"))
    return comparisons


def _is_new_marking(recipe: Recipe, later: Trial, known: Trial) -> bool:
    """Whether labels that the new twin fits better were marked by other rules, and not corrupted.

    Noise cannot be predicted. An inverted or rescaled batch can, but is far from what the live twin
    expects, or differs from it by nothing but a shift.
    """
    if _unpaired("new", recipe, later, known, _NEW_MARKING_MARGIN).verdict != "passed":
        return False
    labels, expected, spread = later.labels, later.live, known.labels.std()
    if not labels.std() or not expected.std():
        return False
    rescaled = np.polyval(np.polyfit(expected, labels, 1), expected).astype(np.float64)
    is_more_than_a_shift = (
        recipe.losses(labels, later.new).mean() < 0.9 * recipe.losses(labels, rescaled).mean()
    )
    return bool(
        np.corrcoef(labels, expected)[0, 1] >= _LEAST_CORRELATION
        and np.sqrt(np.mean((labels - expected) ** 2)) <= _FARTHEST * spread
        and (is_more_than_a_shift or abs(np.mean(labels - expected)) <= _LARGEST_SHIFT * spread)
    )


def decide(comparisons: Sequence[Comparison]) -> tuple[str, str]:
    """The worst of the verdicts, unless the new labels overrule them, and the reason."""
    for new in comparisons:
        if new.comparison == "new" and new.verdict == "passed" and new.change is not None:
            return "passed", (
                f"On {new.labels:,} new held-out labels, its loss is {-new.change:.0%} below the"
                " live model's."
            )
    others = [each for each in comparisons if each.comparison != "new"]
    worst = min(others, key=lambda c: ("rejected", "undecided", "passed").index(c.verdict))
    rows = _ROWS[worst.comparison]
    if worst.verdict == "passed":
        return "passed", f"Its loss is at most {worst.margin:.0%} above the live model's."
    if worst.change is None or worst.change_low is None:
        return "undecided", f"There are too few of {rows} ({worst.labels}) for the gate to decide."
    found = f"On {rows}, its loss is {worst.change:.0%} above the live model's"
    advice = (
        ". See scoring.label_disagreements." if worst.change_low > 0 else ", which may be noise."
    )
    return worst.verdict, found + advice


def _paired(name: str, recipe: Recipe, rows: Trial, margin: float) -> Comparison:
    new, live = (recipe.losses(rows.labels, each) for each in (rows.new, rows.live))
    _, variance = rows.mean(new - live)
    return _judge(name, len(new), rows.mean(new)[0], rows.mean(live)[0], margin, variance)


def _unpaired(name: str, recipe: Recipe, now: Trial, before: Trial, margin: float) -> Comparison:
    """The new twin on some rows against the live twin on others."""
    loss, variance = now.mean(recipe.losses(now.labels, now.new))
    live_loss, live_variance = before.mean(recipe.losses(before.labels, before.live))
    return _judge(name, len(now.labels), loss, live_loss, margin, variance + live_variance)


def _judge(
    name: str, labels: int, loss: float, live_loss: float, margin: float, variance: float
) -> Comparison:
    scale = max(live_loss, 1e-12)
    change, error = (loss - live_loss) / scale, _Z_95 * np.sqrt(variance) / scale
    # Past the margin but within noise of no change, a person has to look.
    verdict = "passed" if change <= margin else "rejected" if change > error else "undecided"
    return Comparison(
        name, labels, margin, verdict, loss, live_loss, change, change - error, change + error
    )
