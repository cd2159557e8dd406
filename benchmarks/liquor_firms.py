"""The default firm model on real firms: python -m benchmarks.liquor_firms

Its error on the firms without a label, and how many grades a retrain moves when there is one more
label. The database takes no part, and no margin holds a grade.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.enterprise.model.diagnostics import GRADE_BOUNDS
from scoring.inference.arrays import Floats
from scoring.subjects.modelling import Version
from tests.enterprise.firms import AS_OF, firms, train, with_values

DATA = Path(__file__).parents[2] / "shared" / "data" / "enterprises"
TRIALS = 10


def read_firms() -> pa.Table:
    frame = pd.read_csv(DATA / "liquor_firms.csv")
    records = firms(len(frame))
    columns = dict.fromkeys(records.column_names) | {"capital_currency": "CNY", "capital_rate": 1}
    return with_values(records, **columns | {name: frame[name].to_numpy() for name in frame})


def main() -> None:
    if not DATA.exists():
        sys.exit(f"The firms are not in {DATA}.")
    records = read_firms()
    labelled = records.filter(records["assessed_score"].is_valid())

    def scores(version: Version) -> Floats:
        return version.model.score(records, AS_OF).rows["score"].to_numpy()

    live = train(labelled)
    answers = pd.read_csv(DATA / "liquor_firms_answers.csv", index_col=0).iloc[:, 0]
    found = pd.Series(scores(live), records["enterprise_id"].to_numpy())
    print(
        f"RMSE on {len(answers)} firms: {np.mean((found[answers.index] - answers) ** 2) ** 0.5:.2f}"
    )

    moved, shifts = [], []
    for row in np.random.default_rng(0).choice(len(labelled), TRIALS, replace=False):
        before = scores(train(labelled.filter(np.arange(len(labelled)) != row), live))
        moved.append(
            int(sum(np.digitize(before, GRADE_BOUNDS) != np.digitize(found, GRADE_BOUNDS)))
        )
        shifts.append(np.abs(found - before).mean())
    print(f"Grades of {len(records):,} that one more label moved: {np.mean(moved):.1f}, {moved}")
    print(f"Points by which it moved a score: {np.mean(shifts):.3f}")


if __name__ == "__main__":
    main()
