"""Times other runtimes on one model. `benchmarks.evaluator` runs it in their own environment."""

import pickle
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Predict = Callable[[NDArray[Any]], Any]

REPEATS = 5


def best_time(predict: Predict, rows: NDArray[Any]) -> tuple[float, NDArray[np.float64]]:
    """The least CPU time of several calls, and the last output column."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        output = predict(rows)
        seconds.append(time.process_time() - start)
    return min(seconds), np.asarray(output, np.float64).reshape(len(rows), -1)[:, -1]


def with_lleaves(model: Any, folder: Path) -> Predict:
    import lleaves

    model.booster_.save_model(folder / "model.txt")
    compiled = lleaves.Model(str(folder / "model.txt"))
    compiled.compile()
    return lambda rows: compiled.predict(rows, n_jobs=1)


def with_tl2cgen(model: Any, library: str, rows: NDArray[Any], folder: Path) -> Predict:
    """With both optimisations that its guide recommends: integer thresholds and branch hints."""
    import tl2cgen
    import treelite

    if library == "lightgbm":
        trees = treelite.frontend.from_lightgbm(model.booster_)
    elif library == "xgboost":
        trees = treelite.frontend.from_xgboost(model.get_booster())
    else:
        trees = treelite.sklearn.import_model(model)
    hints, compiled = folder / "hints.json", folder / "model.so"
    tl2cgen.annotate_branch(trees, tl2cgen.DMatrix(rows[:5000]), hints, nthread=1)
    options = {"quantize": 1, "annotate_in": str(hints), "parallel_comp": 16}
    tl2cgen.export_lib(trees, "gcc", compiled, params=options, nthread=1)
    predictor = tl2cgen.Predictor(compiled, nthread=1)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows))


def with_onnx_runtime(model: Any, library: str, columns: int) -> Predict:
    import onnxmltools
    import onnxruntime
    import skl2onnx
    from onnxmltools.convert.common.data_types import FloatTensorType

    inputs = [("rows", FloatTensorType([None, columns]))]
    if library == "lightgbm":
        graph = onnxmltools.convert_lightgbm(model, initial_types=inputs)
    elif library == "xgboost":
        graph = onnxmltools.convert_xgboost(model, initial_types=inputs)
    else:
        options = {"zipmap": False} if hasattr(model, "classes_") else None
        graph = skl2onnx.to_onnx(model, np.zeros((1, columns), np.float32), options=options)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    return lambda rows: session.run(None, {session.get_inputs()[0].name: rows})[-1]


def peers(model: Any, rows: NDArray[Any], folder: Path) -> Iterator[tuple[str, Predict, type]]:
    """Each peer that takes this model, with the type of matrix that it need not convert."""
    library = type(model).__module__.partition(".")[0]
    if library == "lightgbm":
        yield "lleaves", with_lleaves(model, folder), np.float64
    yield "ONNX Runtime", with_onnx_runtime(model, library, rows.shape[1]), np.float32
    native = np.float32 if library == "xgboost" else np.float64
    yield "TL2cgen", with_tl2cgen(model, library, rows.astype(native), folder), native


def main(folder: Path) -> None:
    model, rows = pickle.loads((folder / "case.pickle").read_bytes())
    results = {
        name: best_time(predict, np.ascontiguousarray(rows, dtype))
        for name, predict, dtype in peers(model, rows, folder)
    }
    (folder / "results.pickle").write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
