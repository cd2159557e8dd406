"""The tree evaluator beside each library's own predict, lleaves, TL2cgen and ONNX Runtime.

Every runtime gets the same model, the same rows and one thread. Times are the least CPU seconds of
five calls. The evaluator's include binning; no runtime's include compiling. TL2cgen needs gcc.
The evaluator must agree with the library on every row. A peer that does not is marked, and still
timed.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from imblearn.under_sampling import RandomUnderSampler
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks.environments import peer_python
from benchmarks.evaluator_peers import Predict, best_time
from benchmarks.tree_models import BOOSTERS, read_rows
from scoring.inference.evaluator import TreeEvaluator
from scoring.learn.tree_export import export_trees

ROWS = 100_000
# Of the spread of the predictions. Some runtimes add up in float32.
TOLERANCE = 1e-4
PEERS = [
    "lleaves==1.3.0",
    "llvmlite<0.45",
    "tl2cgen==1.0.0",
    "treelite",
    "onnxruntime",
    "onnxmltools",
    "skl2onnx",
    # The peers read the pickled models.
    *(f"{name}=={version(name)}" for name in ("lightgbm", "xgboost-cpu", "scikit-learn")),
]

Timings = dict[str, tuple[float, NDArray[np.float64]]]


def cases() -> Iterator[tuple[str, Any, NDArray[np.float64]]]:
    housing = read_rows("regression/california_housing")
    for name, make in BOOSTERS.items():
        yield name, make().fit(housing.train, housing.labels), housing.test

    # The published patent recipe: unpruned trees on rows under-sampled to 1:2.
    rare = read_rows("rare/mammography")
    sampler = RandomUnderSampler(sampling_strategy=0.5, random_state=0)
    forest = RandomForestClassifier(400, max_features=None, random_state=0)
    yield (
        "Forest, small trees",
        forest.fit(*sampler.fit_resample(rare.train, rare.labels)),
        rare.test,
    )

    wine = read_rows("regression/wine_quality")
    forest = RandomForestRegressor(100, min_samples_leaf=5, max_features=0.5, random_state=0)
    yield "Forest, large trees", forest.fit(wine.train, wine.labels), wine.test


def time_library(name: str, model: Any, rows: NDArray[np.float64]) -> Timings:
    """The library's own predict, on the layout of matrix that it likes best."""
    predict: Predict = getattr(model, "predict_proba", model.predict)
    if name == "CatBoost":
        on_one_thread = partial(predict, thread_count=1)  # type: ignore[call-arg]
        return {"library": best_time(on_one_thread, np.asfortranarray(rows, np.float32))}
    return {"library": best_time(predict, rows.astype(np.float32))}


def time_peers(model: Any, rows: NDArray[np.float64]) -> Timings:
    python = peer_python("tree-runtimes", PEERS)
    with TemporaryDirectory() as folder:
        Path(folder, "case.pickle").write_bytes(pickle.dumps((model, rows)))
        command = [str(python), "-m", "benchmarks.evaluator_peers", folder]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return pickle.loads(Path(folder, "results.pickle").read_bytes())


def compare(name: str, model: Any, rows: NDArray[np.float64]) -> None:
    trees = export_trees(model)
    evaluator = TreeEvaluator([trees])
    timings = time_library(name, model, rows)
    if name != "CatBoost":
        timings |= time_peers(model, rows)
    seconds, predictions = best_time(evaluator.predict, rows)
    groups = np.arange(rows.shape[1])
    explaining, _ = best_time(lambda X: evaluator.explain(X, [1.0], groups)[0], rows)

    expected = timings["library"][1]
    tolerance = TOLERANCE * expected.std()
    np.testing.assert_allclose(predictions, expected, rtol=0, atol=tolerance)

    print(f"\n{name}: {len(trees.leaf_counts)} trees of {trees.leaf_counts.mean():.0f} leaves")
    print(f"  {'evaluator':<14}{seconds:7.3f} s  ({explaining:.3f} s with contributions)")
    for peer, (peer_seconds, output) in sorted(timings.items(), key=lambda item: item[1][0]):
        differing = np.mean(~(np.abs(output - expected) <= tolerance))
        remark = f"  differs from the library on {differing:.2%} of rows" if differing else ""
        print(f"  {peer:<14}{peer_seconds:7.3f} s  {peer_seconds / seconds:5.1f} x{remark}")


def main() -> None:
    print(f"CPU seconds for {ROWS:,} rows drawn from each set's test rows")
    with threadpool_limits(1):
        for name, model, test in cases():
            compare(name, model, np.random.default_rng(0).choice(test, ROWS))


if __name__ == "__main__":
    main()
