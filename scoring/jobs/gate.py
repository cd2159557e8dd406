"""The gate: is a new model no worse than the live one? Their twins meet on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.subjects.contract import Recipe

Floats = NDArray[np.float64]

_Z_95 = 1.96
_ROWS = {"held_out": "the held-out labels", "known": "the labels that the live model already knew"}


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
    name: str, recipe: Recipe, labels: Floats, new: Floats, live: Floats, margin: float
) -> Comparison:
    """Compare two twins' predictions, on the rows that both rated."""
    rated = np.isfinite(new) & np.isfinite(live)
    labels = labels[rated]
    if len(labels) < 2 or not recipe.can_compare(labels):
        return Comparison(name, len(labels), margin, "undecided")
    losses, live_losses = recipe.losses(labels, new[rated]), recipe.losses(labels, live[rated])
    changes = (losses - live_losses) / max(live_losses.mean(), 1e-12)
    change, error = changes.mean(), _Z_95 * changes.std(ddof=1) / np.sqrt(len(changes))
    # Past the margin but within noise of no change, a person has to look.
    verdict = "passed" if change <= margin else "rejected" if change > error else "undecided"
    return Comparison(
        name,
        len(labels),
        margin,
        verdict,
        losses.mean(),
        live_losses.mean(),
        change,
        change - error,
        change + error,
    )


def decide(comparisons: Sequence[Comparison]) -> tuple[str, str]:
    """The worst of the verdicts, and a sentence that gives its reason."""
    worst = min(comparisons, key=lambda c: ("rejected", "undecided", "passed").index(c.verdict))
    rows = _ROWS[worst.comparison]
    if worst.verdict == "passed":
        return "passed", f"Its loss is at most {worst.margin:.0%} above the live model's."
    if worst.change is None:
        return "undecided", f"There are too few of {rows} ({worst.labels}) for the gate to decide."
    doubt = ", though that may be noise" if worst.verdict == "undecided" else ""
    return (
        worst.verdict,
        f"On {rows}, its loss is {worst.change:.0%} above the live model's{doubt}.",
    )
