"""scikit-learn estimators for both methods."""

from importlib import import_module
from typing import Any

# Imported on first use: each estimator loads libraries that the others do not need.
_MODULES = {
    "TenrepNNRegressor": "scoring.learn.regression.tenrep",
    "CostSensitiveForest": "scoring.learn.rare.forest",
    "RareEventClassifier": "scoring.learn.rare.classifier",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
