"""The models on which the evaluator's speed and its contributions are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from numpy.typing import NDArray
from xgboost import XGBRegressor

DATA = Path(__file__).parents[2] / "shared" / "data"
MISSING_SHARE = 0.05

BOOSTERS: dict[str, Callable[[], Any]] = {
    "LightGBM": lambda: LGBMRegressor(
        n_estimators=400, learning_rate=0.03, num_leaves=31, n_jobs=1, verbose=-1
    ),
    "XGBoost": lambda: XGBRegressor(n_estimators=400, learning_rate=0.03, max_depth=5, n_jobs=1),
    "CatBoost": lambda: CatBoostRegressor(
        iterations=800, depth=6, thread_count=1, verbose=0, allow_writing_files=False
    ),
}


@dataclass(frozen=True)
class Rows:
    train: NDArray[np.float64]
    labels: NDArray[np.float64]
    test: NDArray[np.float64]


def read_rows(name: str) -> Rows:
    """A public set's numeric columns at float32 precision, with some of the values blanked."""
    frame = pd.read_csv(DATA / f"{name}.csv.gz")
    matrix = frame.drop(columns="target").select_dtypes("number").to_numpy(np.float32).astype(float)
    matrix[np.random.default_rng(0).random(matrix.shape) < MISSING_SHARE] = np.nan
    is_train = (frame["split"] == "train").to_numpy()
    return Rows(matrix[is_train], frame["target"].to_numpy(float)[is_train], matrix[~is_train])
