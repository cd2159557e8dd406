"""Early stopping that does not jump.

The step with the lowest error can move far when one label is added, since the error is nearly level
around it. So a learner is the average over the steps at which it might stop.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring.inference.arrays import Floats
from scoring.learn.regression.labels import Labels

# This share of the chances is taken off the last steps, which would cost time and add little.
TRIMMED = 0.2
# The errors count as if they were measured on this share of their rows, which spreads the chances.
TEMPERING = 0.5


def stopping_chances(errors: ArrayLike, labels: Labels) -> Floats:
    """From the RMSE on these labels after each step, the chance that it is the step to stop at.

    That is its likelihood under normal errors, with a prior that slightly favours early steps.
    The steps after the last that has any chance are left out.
    """
    errors = np.maximum(errors, 1e-12)
    rows = labels.weights.sum() ** 2 / (labels.weights @ labels.weights)
    chances = (errors.min() / errors) ** (TEMPERING * rows) / np.arange(1, len(errors) + 1) ** 0.5
    reached = np.minimum(np.cumsum(chances) / chances.sum() / (1 - TRIMMED), 1)
    return np.diff(reached[: np.argmax(reached) + 1], prepend=0)


def average_step(steps: Sequence[NDArray[Any]], errors: ArrayLike, labels: Labels) -> Floats:
    """An array of a network, averaged over the steps by their `stopping_chances`."""
    chances = stopping_chances(errors, labels)
    return np.tensordot(chances, steps[: len(chances)], 1)
