"""The family `network`: ReLU layers behind a learned scale and embedding for each column.

The scales turn down the many columns of a wide table that tell nothing. An embedding adds periodic
functions of a column to it, so that the layers need not spend units on its shape. All is trained in
numpy, since on a network this small torch's overhead would take most of the time.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scoring.inference.arrays import Floats, Singles
from scoring.inference.curve import Curve
from scoring.inference.regression.network import Network
from scoring.learn.regression.family import LearnerFit, Trial
from scoring.learn.regression.labels import lots
from scoring.learn.regression.stopping import average_step

LAYERS = (48, 32)
# Few rows make short epochs, and may take more of them to reach this many steps.
MAX_EPOCHS, MAX_STEPS = 150, 1_600
PATIENCE = 10
BATCH_ROWS = 128
# An epoch over more rows than this takes a random draw of them.
EPOCH_ROWS = 16_384
LEARNING_RATE = 0.005
# How many times as fast the scales and embeddings learn.
SCALE_RATE = 6
# Adam's usual 1e-8 would blow up the smallest slopes, in which one label can make the difference.
EPSILON = 1e-3
# A running average of the weights is steadier than any one epoch's.
AVERAGING_RATE = 0.2

# A column with fewer values, such as an indicator, gets only a scale.
LEAST_EMBEDDED_VALUES = 5
# The periodic functions, shaped (waves, knots). They are straight between the knots, so that an
# embedding can be stored as a curve, and are 0 for the average row.
KNOTS = np.r_[-100, np.linspace(-3, 3, 13), 100]
_ANGLES = np.outer((1.5, 3.5), KNOTS.clip(-3, 3))
WAVES = 0.35 * np.vstack([np.sin(_ANGLES), np.cos(_ANGLES) - 1])


def fit_network(task: LearnerFit, penalty: float) -> Trial:
    # A row's batch goes by its key, and their number by powers of two. So a new row moves no other.
    batch_rows = BATCH_ROWS if len(task.y) < 2_000 else 2 * BATCH_ROWS
    batches = 2 ** max(0, round(np.log2(len(task.y) / batch_rows)))
    y, weights = task.y.astype(np.float32), task.labels.weights.astype(np.float32)
    weights *= batches / weights.sum()
    trainee = _Trainee(task.X, penalty / BATCH_ROWS, np.random.default_rng(task.seed))
    epochs, errors = [trainee.values.copy()], []
    for epoch in range(max(MAX_EPOCHS, MAX_STEPS // max(batches, 4))):
        places = (lots(task.labels.keys, task.seed, epoch) * batches).astype(int)
        for batch in range(min(batches, EPOCH_ROWS // batch_rows)):
            rows = np.flatnonzero(places == batch)
            trainee.learn(rows, y[rows], weights[rows])
        rate = max(AVERAGING_RATE, 1 / (epoch + 1))
        epochs.append((1 - rate) * epochs[-1] + rate * trainee.values)
        errors.append(task.labels_outside.rmse(trainee.stored(epochs[-1]).evaluate(task.X_outside)))
        if epoch > 1.2 * np.argmin(errors) + PATIENCE:
            break
    network = trainee.stored(average_step(epochs[1:], errors, task.labels_outside))
    cost = sum(layer.size for layer in network.weights) / 20_000 + 0.004 * len(network.embeddings)
    return Trial(network.evaluate(task.X_outside), cost, lambda: network)


class _Trainee:
    """A network that Adam trains. Its parameters are views of one vector, as are their slopes."""

    def __init__(self, X: Floats, penalty: float, random: np.random.Generator) -> None:
        self._X, columns = X.astype(np.float32, order="C"), X.shape[1]
        self._embedded = np.flatnonzero([len(np.unique(x)) >= LEAST_EMBEDDED_VALUES for x in X.T])
        self._waves = np.empty((len(X), len(WAVES), len(self._embedded)), np.float32)
        for place, wave in enumerate(WAVES):
            self._waves[:, place] = np.interp(X[:, self._embedded], KNOTS, wave)

        layers = [(units, inputs) for inputs, units in pairwise((columns, *LAYERS, 1))]
        self._shapes = [(columns,), self._waves.shape[1:], *layers, *((n,) for n, _ in layers)]
        self._ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        vectors = np.zeros((6, self._ends[-1]), np.float32)
        self.values, self._slopes, self._means, self._squares, self._rates, self._pulls = vectors
        self._scales, self._mixes, self._weights, self._biases = self._parts(self.values)
        self._slope_parts, self._steps = self._parts(self._slopes), 0
        self._scales[:] = 1
        for weights, biases in zip(self._weights, self._biases, strict=True):
            bound = (6 / sum(weights.shape)) ** 0.5
            weights[:] = random.uniform(-bound, bound, weights.shape)
            biases[:] = random.uniform(-bound, bound, biases.shape)
        self._rates[:] = LEARNING_RATE
        self._rates[: self._ends[1]] *= SCALE_RATE
        # Biases go free.
        self._pulls[: self._ends[1 + len(layers)]] = penalty

    def learn(self, rows: NDArray[np.intp], y: Singles, row_weights: Singles) -> None:
        """One step down the weighted sum of squared errors, plus the penalty."""
        X, waves = self._X[rows], self._waves[rows]
        activity = [X * self._scales]
        activity[0][:, self._embedded] += np.einsum("rwc,wc->rc", waves, self._mixes)
        for weights, biases in zip(self._weights[:-1], self._biases, strict=False):
            activity.append(np.maximum(activity[-1] @ weights.T + biases, 0))
        errors = activity[-1] @ self._weights[-1].T + self._biases[-1] - y[:, None]
        errors *= row_weights[:, None]
        of_scales, of_mixes, of_weights, of_biases = self._slope_parts
        for layer in reversed(range(len(activity))):
            of_weights[layer][:], of_biases[layer][:] = errors.T @ activity[layer], errors.sum(0)
            errors = errors @ self._weights[layer]
            if layer:
                errors *= activity[layer] > 0
        of_scales[:] = np.einsum("rc,rc->c", X, errors)
        of_mixes[:] = np.einsum("rwc,rc->wc", waves, errors[:, self._embedded])

        self._steps += 1
        slopes = self._slopes + self._pulls * self.values
        self._means += 0.1 * (slopes - self._means)
        self._squares += 0.001 * (slopes**2 - self._squares)
        sizes = np.sqrt(self._squares / (1 - 0.999**self._steps)) + EPSILON
        self.values -= self._rates / (1 - 0.9**self._steps) * self._means / sizes
        # Weights that decay unused would become subnormal, and slow every step many times over.
        self.values[np.abs(self.values) < 1e-10] = 0

    def stored(self, values: Floats | Singles) -> Network:
        """The network with these values of the parameters."""
        scales, mixes, weights, biases = self._parts(values.astype(np.float32))
        embeddings = tuple(
            Curve.through(int(column), KNOTS, scales[column] * KNOTS + mix @ WAVES, 0.0)
            for column, mix in zip(self._embedded, mixes.T, strict=True)
        )
        # The other columns' scales become part of the first layer.
        scales[self._embedded] = 1
        return Network((weights[0] * scales, *weights[1:]), tuple(biases), embeddings)

    def _parts(self, vector: Singles) -> tuple[Singles, Singles, list[Singles], list[Singles]]:
        scales, mixes, *rest = map(np.reshape, np.split(vector, self._ends[:-1]), self._shapes)
        return scales, mixes, rest[: len(LAYERS) + 1], rest[len(LAYERS) + 1 :]
