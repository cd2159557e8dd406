"""How well decision-path contributions agree with the libraries' exact TreeSHAP values."""

from typing import Any

import numpy as np
from catboost import Pool
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from xgboost import DMatrix

from benchmarks.tree_models import BOOSTERS, read_rows
from scoring.inference.evaluator import TreeEvaluator
from scoring.learn.tree_export import export_trees

SETS = ("liquor_firms", "abalone", "concrete", "wine_quality", "california_housing")
ROWS = 500


def tree_shap(name: str, model: Any, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    if name == "CatBoost":
        values = model.get_feature_importance(Pool(rows), type="ShapValues", thread_count=1)
    elif name == "XGBoost":
        values = model.get_booster().predict(DMatrix(rows), pred_contribs=True)
    else:
        values = model.predict(rows, pred_contrib=True)
    # The last column is the baseline.
    return values[:, :-1]


def agreement(paths: NDArray[np.float64], exact: NDArray[np.float64]) -> str:
    top, exact_order = np.abs(paths).argmax(axis=1), np.argsort(-np.abs(exact), axis=1)
    same_top = np.mean(top == exact_order[:, 0])
    in_top_three = np.mean((top[:, None] == exact_order[:, :3]).any(axis=1))
    correlation = np.corrcoef(paths.ravel(), exact.ravel())[0, 1]
    return f"{same_top:10.0%}{in_top_three:14.1%}{correlation:13.3f}"


def main() -> None:
    print(f"{'set':<20}{'model':<15}{'same top':>10}{'in top three':>14}{'correlation':>13}")
    for set_name in SETS:
        data = read_rows(f"regression/{set_name}")
        rows, groups = data.test[:ROWS], np.arange(data.test.shape[1])
        pairs = {}
        for name, make in BOOSTERS.items():
            model = make().fit(data.train, data.labels)
            _, _, paths = TreeEvaluator([export_trees(model)]).explain(rows, [1.0], groups)
            pairs[name] = np.array([paths, tree_shap(name, model, rows)])
        pairs["mean of three"] = np.mean(list(pairs.values()), axis=0)
        for name, (paths, exact) in pairs.items():
            print(f"{set_name:<20}{name:<15}{agreement(paths, exact)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
