"""A booster as its own library would hold it, had it been fitted on values and stopped softly.

Training fits boosters on the numbers of bins, and weighs their trees afterwards. Writing both into
the library's model spares a peer the binning, and gives it the same scores.
"""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import lightgbm
import numpy as np
import xgboost

from scoring.inference.arrays import Floats

# The value for a column and a threshold between two of its bins.
Unbin = Callable[[int, float], float]
_HUGE = 1e30


def on_values(model: Any, edges: Sequence[Floats], shares: Floats) -> Any:
    padded = [np.r_[-_HUGE, each, _HUGE] for each in edges]

    def unbin(column: int, threshold: float) -> float:
        return float(padded[column][int(np.clip(np.floor(threshold), -1, len(edges[column]))) + 1])

    if isinstance(model, lightgbm.Booster):
        return _lightgbm(model, unbin, shares)
    if isinstance(model, xgboost.Booster):
        return _xgboost(model, unbin, shares)
    return _catboost(model, unbin, shares)


def _lightgbm(model: lightgbm.Booster, unbin: Unbin, shares: Floats) -> lightgbm.Booster:
    text = re.sub("tree_sizes=.*\n", "", model.model_to_string(num_iteration=len(shares)))
    head, *trees = re.split("(?m)^(?=Tree=)", text)

    def rewritten(tree: str, share: float) -> str:
        lines = dict(re.findall(r"(?m)^(split_feature|threshold|leaf_value)=(.*)$", tree))
        splits = zip(lines["split_feature"].split(), lines["threshold"].split(), strict=True)
        for name, values in {
            "threshold": [unbin(int(column), float(at)) for column, at in splits],
            "leaf_value": [float(value) * float(share) for value in lines["leaf_value"].split()],
        }.items():
            tree = re.sub(f"(?m)^{name}=.*$", f"{name}={' '.join(map(repr, values))}", tree)
        return tree

    return lightgbm.Booster(model_str=head + "".join(map(rewritten, trees, shares)))


def _xgboost(model: xgboost.Booster, unbin: Unbin, shares: Floats) -> xgboost.Booster:
    def just_above(threshold: float) -> float:
        """XGBoost sends a value to the left only if it is below the threshold."""
        return float(np.nextafter(np.float32(threshold), np.float32(np.inf)))

    saved = json.loads(model[: len(shares)].save_raw("json"))
    trees = saved["learner"]["gradient_booster"]["model"]["trees"]
    for tree, share in zip(trees, shares, strict=True):
        nodes = zip(
            tree["left_children"], tree["split_indices"], tree["split_conditions"], strict=True
        )
        tree["split_conditions"] = [
            value * share if left < 0 else just_above(unbin(column, np.ceil(value) - 1))
            for left, column, value in nodes
        ]
    return xgboost.Booster(model_file=bytearray(json.dumps(saved).encode()))


def _catboost(model: catboost.CatBoost, unbin: Unbin, shares: Floats) -> catboost.CatBoost:
    def border(column: int, at: float) -> float:
        # The lowest border of all stands for NaN.
        return at if at < -_HUGE else unbin(column, at)

    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
        for column, feature in enumerate(saved["features_info"]["float_features"]):
            feature["borders"] = [border(column, at) for at in feature["borders"] or []]
        del saved["oblivious_trees"][len(shares) :]
        for tree, share in zip(saved["oblivious_trees"], shares, strict=True):
            tree["leaf_values"] = [value * share for value in tree["leaf_values"]]
            for split in tree["splits"] or []:
                split["border"] = border(split["float_feature_index"], split["border"])
        path.write_text(json.dumps(saved))
        return catboost.CatBoostRegressor().load_model(str(path), format="json")
