"""The libraries' own models behind a stored one, so that peers can score with the same model.

Training keeps only arrays. `recording` notes what each set of trees was made from, and `in_use`
makes a stored model call those libraries' `predict` in place of our evaluator.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import catboost
import lightgbm
import numpy as np
import xgboost

from benchmarks.boosters import on_values
from scoring.inference.evaluator import TreeEvaluator
from scoring.inference.evaluator import trees as tree_module
from scoring.inference.evaluator.trees import Trees
from scoring.inference.storage import pack
from scoring.learn.regression import tree_learners
from scoring.learn.tree_export import export_trees
from scoring.registry import SUBJECTS


@dataclass(frozen=True)
class Original:
    """A weighted sum of libraries' models, each with an optional function of its output."""

    terms: tuple[tuple[float, Any, Callable | None], ...]
    shift: float = 0

    def scaled(self, factor: float, shift: float = 0) -> "Original":
        terms = tuple((weight * factor, model, then) for weight, model, then in self.terms)
        return Original(terms, self.shift * factor + shift)

    def predict(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        total = np.full(len(matrix), self.shift, float)
        for weight, model, then in self.terms:
            output = _predict(model, matrix, threads)
            total += weight * (then(output) if then else output)
        return total


# By the hash of the packed trees.
Originals = dict[bytes, Original]


def _predict(model: Any, matrix: np.ndarray, threads: int) -> np.ndarray:
    if isinstance(model, lightgbm.Booster):
        return np.asarray(model.predict(matrix, raw_score=True, num_threads=threads))
    if isinstance(model, xgboost.Booster):
        model.set_param({"nthread": threads})
        return model.inplace_predict(matrix)
    if isinstance(model, catboost.CatBoost):
        return model.predict(matrix, thread_count=threads)
    if hasattr(model, "n_jobs"):
        model.n_jobs = threads
    return (
        model.predict_proba(matrix)[:, 1] if hasattr(model, "classes_") else model.predict(matrix)
    )


def _fingerprint(trees: Trees) -> bytes:
    return hashlib.sha256(pack(trees)).digest()


@contextmanager
def _replacing(replacements: dict[Any, Any]) -> Iterator[None]:
    """In every module of the product that imported them."""
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            for old, new in replacements.items():
                if name.startswith("scoring.") and vars(module).get(old.__name__) is old:
                    stack.enter_context(patch.object(module, old.__name__, new))
        yield


@contextmanager
def recording(subject: str) -> Iterator[Originals]:
    # The patches below reach only the modules that are loaded.
    assert SUBJECTS[subject].recipe
    originals: Originals = {}
    scale, average = Trees.scaled, tree_module.mean_trees
    weigh, unbin = tree_learners._weighted, tree_learners._Binned._on_values
    boosters: dict[bytes, tuple[Any, np.ndarray]] = {}

    def exported(model: Any, then: Callable | None = None) -> Trees:
        trees = export_trees(model, then)
        originals[_fingerprint(trees)] = Original(((1, model, then),))
        return trees

    def scaled(trees: Trees, factor: float, shift: float = 0) -> Trees:
        result = scale(trees, factor, shift)
        if original := originals.get(_fingerprint(trees)):
            originals[_fingerprint(result)] = original.scaled(factor, shift)
        return result

    def averaged(parts: Sequence[Trees]) -> Trees:
        result = average(parts)
        shares = [originals[_fingerprint(part)].scaled(1 / len(parts)) for part in parts]
        originals[_fingerprint(result)] = Original(
            sum((share.terms for share in shares), ()), sum(share.shift for share in shares)
        )
        return result

    def weighted(trees: Trees, shares: np.ndarray) -> Trees:
        result = weigh(trees, shares)
        boosters[_fingerprint(result)] = originals[_fingerprint(trees)].terms[0][1], shares
        return result

    def unbinned(binned: Any, trees: Trees) -> Trees:
        result, (model, shares) = unbin(binned, trees), boosters[_fingerprint(trees)]
        remade = on_values(model, binned._edges, shares)
        originals[_fingerprint(result)] = Original(((1, remade, None),))
        return result

    with (
        _replacing({export_trees: exported, average: averaged, weigh: weighted}),
        patch.object(tree_learners._Binned, "_on_values", unbinned),
        patch.object(Trees, "scaled", scaled),
    ):
        yield originals


@contextmanager
def in_use(originals: Originals, threads: int) -> Iterator[Originals]:
    """Yields the originals that were asked for. Nothing is explained."""
    used: Originals = {}

    class LibraryEvaluator:
        def __init__(self, models: Sequence[Trees]) -> None:
            keys = [_fingerprint(trees) for trees in models]
            self._originals = [used.setdefault(key, originals[key]) for key in keys]

        def predict(self, matrix: np.ndarray) -> np.ndarray:
            return np.column_stack([model.predict(matrix, threads) for model in self._originals])

        def explain(self, matrix: np.ndarray, _: Any, __: Any, inputs: int) -> tuple:
            return self.predict(matrix), 0.0, np.zeros((len(matrix), inputs))

    with _replacing({TreeEvaluator: LibraryEvaluator}):
        yield used
