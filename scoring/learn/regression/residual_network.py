"""Train the second layer, which predicts each family's residual from all their predictions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import nnls
from torch.optim.adam import adam

from scoring.inference.arrays import Floats
from scoring.inference.regression.residual_network import ResidualNetwork
from scoring.learn.regression.labels import Labels, Sampler
from scoring.learn.regression.stopping import average_step
from scoring.learn.weights import deviation

HIDDEN_UNITS = 10
MAX_ROWS = 10_000
MAX_STEPS = 300
PATIENCE = 40
# Adam is called as a function, since `torch.optim.Adam` imports a compiler, which takes longer than
# this whole fit.
ADAM: dict[str, Any] = {"lr": 0.004, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False}
# Copies of the network that are trained only to find when to stop.
CHECKS = 3
# How far a family's weight is expected to lie from an equal share.
WEIGHT_DEVIATION = 0.2


def blend_charge(weights: Any, charges: Any) -> Any:
    """The share by which a blend's squared error counts as larger, because it is unsteady.

    Each family's charge is what it would cost alone. Their jitters are independent, and so add up
    in squares. Takes arrays or tensors, with the families on the last axis.
    """
    return (charges * weights**2).sum(-1) / (weights.sum(-1) ** 2 + 1e-6)


def blend_weights(predictions: Floats, labels: Labels, charges: Floats) -> tuple[Floats, float]:
    """Non-negative weights, drawn towards the plain mean, and a bias. Takes (families, rows)."""
    families = len(predictions)
    means, mean, roots = labels.mean(predictions), labels.mean(labels.values), labels.weights**0.5
    noise = deviation(labels.values - predictions.mean(axis=0), labels.weights) + 1e-9
    pull = noise / WEIGHT_DEVIATION
    design = np.vstack([roots[:, None] * (predictions.T - means), pull * np.eye(families)])
    targets = np.concatenate([roots * (labels.values - mean), np.full(families, pull / families)])
    weights, _ = nnls(design, targets)
    if charges.any():
        # The charges move weight between the families, and the last row holds the sum as it was.
        size = noise * labels.weights.sum() ** 0.5
        design = np.vstack([design, size * np.diag(charges**0.5), np.full(families, 100 * size)])
        weights, _ = nnls(design, np.r_[targets, np.zeros(families), 100 * size * weights.sum()])
    return weights, float(mean - weights @ means)


def fit_residual_network(
    predictions: Floats, labels: Labels, monotone: bool, seed: int, charges: Floats | None = None
) -> ResidualNetwork:
    """Takes predictions shaped (families, rows), made for rows that the learners did not see.

    The output layer starts at 0, so training begins from the `direct` path alone. In a monotone
    network that is the best blend of the families, and every weight stays non-negative. In the
    paper's it passes each prediction on unchanged, and is not trained.
    """
    random = np.random.default_rng(seed)
    families = len(predictions)
    charges = np.zeros(families) if charges is None else charges
    direct, bias = np.eye(families), 0.0
    hidden = random.normal(0, families**-0.5, (HIDDEN_UNITS, families))
    if monotone:
        weights, bias = blend_weights(predictions, labels, charges)
        direct = np.tile(weights, (families, 1))
        hidden = 2 * random.dirichlet(np.full(families, 3.0), HIDDEN_UNITS)
    # Each unit starts out bending at another level of the predictions.
    levels = np.quantile(labels.values, np.linspace(0.02, 0.98, HIDDEN_UNITS))
    start = ResidualNetwork(
        direct=direct,
        hidden=hidden,
        hidden_biases=-(hidden.sum(axis=1) * levels)[:, None],
        output=np.zeros((families, HIDDEN_UNITS)),
        output_biases=np.full((families, 1), bias),
    )
    rows, sample = Sampler(labels, CHECKS, seed, 4).draw(MAX_ROWS)
    # The salt differs from the sample's, or a sample would fall into the first fold.
    folds = sample.folds(CHECKS, seed, 5)
    with _one_thread():
        return _backpropagate(start, predictions[:, rows], sample, folds, monotone, charges)


def _backpropagate(
    start: ResidualNetwork,
    predictions: Floats,
    labels: Labels,
    folds: NDArray[np.intp],
    monotone: bool,
    charges: Floats,
) -> ResidualNetwork:
    """Train on all the rows, and stop early by cross-validation.

    `CHECKS` copies, each of which leaves out a share of the keys, are trained in the same tensors
    as the real network, which comes last. It is averaged over the steps at which they did best on
    those rows.
    """
    shares = labels.weights * (folds != np.arange(CHECKS + 1)[:, None])
    row_weights = torch.tensor(shares / shares.sum(axis=1, keepdims=True)).float()
    inputs, targets = torch.tensor(predictions).float(), torch.tensor(labels.values).float()
    tensors = [torch.tensor(a).float().repeat(CHECKS + 1, 1, 1) for a in vars(start).values()]
    direct, hidden, hidden_biases, output, output_biases = tensors
    learnt = [tensor.requires_grad_() for tensor in (tensors if monotone else tensors[1:])]
    means, squares = ([torch.zeros_like(tensor) for tensor in learnt] for _ in range(2))
    steps = [torch.zeros(()) for _ in learnt]

    history, rmses = [], []
    for step in range(MAX_STEPS):
        activity = torch.tanh(hidden @ inputs + hidden_biases)
        errors = direct @ inputs + output @ activity + output_biases - targets
        slopes = direct + (output * (1 - activity**2).mean(dim=2)[:, None]) @ hidden
        markups = 1 + blend_charge(slopes.mean(dim=1), torch.tensor(charges).float())[:, None]
        losses = (errors.mean(dim=1) ** 2 * markups).detach().numpy()[folds, np.arange(len(folds))]
        if step == 0:
            first_losses = losses
        # Half a standard error is taken off the gain, so that a lucky step is not kept.
        rmses.append(
            (labels.mean(losses) + labels.standard_error(losses - first_losses) / 2) ** 0.5
        )
        history.append([tensor[-1].detach().double().numpy() for tensor in tensors])
        if step > np.argmin(rmses) + PATIENCE:
            break
        loss = (errors.square().mean(dim=1) * markups * row_weights).sum()
        gradients = list(torch.autograd.grad(loss, learnt))
        adam([tensor.detach() for tensor in learnt], gradients, means, squares, [], steps, **ADAM)
        if monotone:
            for weights in (direct, hidden, output):
                weights.detach().clamp_(min=0)
    return ResidualNetwork(
        *(average_step(each, rmses, labels) for each in zip(*history, strict=True))
    )


@contextmanager
def _one_thread() -> Iterator[None]:
    """More threads would add up the gradients in another order, and give another model."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
