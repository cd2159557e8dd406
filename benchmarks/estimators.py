"""The three Python estimators with their defaults, on generated tables of 20 columns."""

from functools import partial

from sklearn.datasets import make_classification, make_friedman1

from benchmarks.rig import seconds, show
from scoring.learn import CostSensitiveForest, RareEventClassifier, TenrepNNRegressor

COLUMNS, PREDICTED_ROWS = 20, 200_000
_numbers = partial(make_friedman1, n_features=COLUMNS, noise=1, random_state=0)
_rare_events = partial(
    make_classification, n_features=COLUMNS, n_informative=8, weights=[0.98], random_state=0
)


def main() -> None:
    for kind, generate in (
        (TenrepNNRegressor, _numbers),
        (RareEventClassifier, _rare_events),
        (CostSensitiveForest, _rare_events),
    ):
        for rows in (2_000, 100_000):
            X, y = generate(rows + PREDICTED_ROWS)
            model, name = kind(n_jobs=2), kind.__name__
            show(f"`{name}.fit`, {rows:,} rows", seconds(partial(model.fit, X[:rows], y[:rows])))
            predicting = seconds(partial(model.predict, X[rows:]), 3)
            show(f"its `predict`, {PREDICTED_ROWS:,} rows", predicting)


if __name__ == "__main__":
    main()
