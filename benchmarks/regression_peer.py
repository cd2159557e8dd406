"""One contestant of benchmarks.regression on one data set, in a process of its own.

This runs as a script, in the contestant's environment: CONTESTANT DATA_FILE RESULT_FILE.
"""

import json
import sys
import tempfile
import time
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd

TIMED_ROWS = 20_000
MAX_SHAPLEY_INPUTS, SHAPLEY_ROWS, BACKGROUND_ROWS = 8, 50, 60
# Left alone, AutoGluon takes over a quarter of an hour on the largest set.
TIME_LIMIT, LIMITED_FROM_ROWS = 240, 10_000


def fit_autogluon(train, folder):
    from autogluon.tabular import TabularPredictor

    started = time.process_time()
    predictor = TabularPredictor(
        "target", problem_type="regression", eval_metric="rmse", path=folder, verbosity=0
    ).fit(
        train,
        num_bag_folds=5,
        num_stack_levels=0,
        num_cpus=1,
        time_limit=TIME_LIMIT if len(train) > LIMITED_FROM_ROWS else None,
        excluded_model_types=["FASTAI"],
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    seconds = time.process_time() - started
    # Otherwise every prediction would load the models from disk.
    predictor.persist()
    board = predictor.leaderboard()
    validation = dict(zip(board["model"], -board["score_val"], strict=True))
    return predictor, seconds, lambda inputs, labels: {"validation_rmse": validation}


def fit_tenrep(train, folder):
    # Imports count, since AutoGluon loads its libraries while it fits.
    started = time.process_time()
    from scoring.learn import TenrepNNRegressor

    model = TenrepNNRegressor().fit(train.drop(columns="target"), train["target"])
    seconds = time.process_time() - started

    def details(inputs, labels):
        low, high = model.predict_interval(inputs).T
        return {
            "plain_mean_rmse": rmse(model.predict_learners(inputs).mean(axis=1), labels),
            "coverage": float(np.mean((low <= labels) & (labels <= high))),
            "families": list(model.ensemble_.families),
            **compare_with_shapley(model, inputs, train.drop(columns="target")),
        }

    return model, seconds, details


def compare_with_shapley(model, inputs, known):
    """Our reasons beside exact interventional Shapley values, from every coalition of inputs."""
    import pyarrow as pa

    width = inputs.shape[1]
    if width > MAX_SHAPLEY_INPUTS:
        return {}
    rows = inputs.sample(SHAPLEY_ROWS, random_state=0)
    pairs = rows.iloc[np.arange(SHAPLEY_ROWS).repeat(BACKGROUND_ROWS)].reset_index(drop=True)
    background = known.sample(BACKGROUND_ROWS, random_state=0)
    others = pd.concat([background] * SHAPLEY_ROWS, ignore_index=True)
    exact = np.zeros(rows.shape)
    for present in map(np.array, product([False, True], repeat=width)):
        mixed = others.assign(**{name: pairs[name] for name in inputs.columns[present]})
        worth = model.predict(mixed).reshape(SHAPLEY_ROWS, -1).mean(axis=1)
        size = int(present.sum())
        shares = [
            1 / comb(width - 1, size - 1) if has else -1 / comb(width - 1, size) for has in present
        ]
        exact += np.outer(worth, shares) / width
    ours = model.ensemble_.estimate(pa.Table.from_pandas(rows), explain=True).reasons[:, 1:]
    return {
        "same_top_reason": float(np.mean(abs(ours).argmax(axis=1) == abs(exact).argmax(axis=1))),
        "reason_correlation": float(np.corrcoef(ours.ravel(), exact.ravel())[0, 1]),
    }


def rmse(predictions, labels):
    return float(np.sqrt(np.mean((np.asarray(predictions) - labels) ** 2)))


def measure(contestant, data_file):
    data = pd.read_csv(data_file)
    train = data[data["split"] == "train"].drop(columns="split")
    test = data[data["split"] == "test"].drop(columns="split")
    inputs, labels = test.drop(columns="target"), test["target"].to_numpy()
    fit = {"autogluon": fit_autogluon, "tenrep": fit_tenrep}[contestant]
    with tempfile.TemporaryDirectory() as folder:
        model, fit_seconds, details = fit(train, folder)
        error = rmse(model.predict(inputs), labels)
        batch = inputs.sample(TIMED_ROWS, replace=True, random_state=0).reset_index(drop=True)
        timings = []
        for _ in range(3):
            started = time.process_time()
            model.predict(batch)
            timings.append(time.process_time() - started)
        return {
            "rmse": error,
            "test_rows": len(labels),
            "fit_seconds": fit_seconds,
            "rows_per_second": TIMED_ROWS / min(timings),
            **details(inputs, labels),
        }


if __name__ == "__main__":
    contestant, data_file, result_file = sys.argv[1:]
    Path(result_file).write_text(json.dumps(measure(contestant, data_file)))
