"""`TenrepNNRegressor()` beside AutoGluon on six public sets: python -m benchmarks.regression

AutoGluon's results are kept and reused, since it takes a quarter of an hour; --fresh measures
them again.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from benchmarks.environments import ENVIRONMENTS, peer_python

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data" / "regression"
AUTOGLUON = ["torch==2.13.0", "autogluon.tabular[lightgbm,catboost]==1.6.3", "xgboost-cpu"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def measure(contestant: str, data_file: Path, reuse: bool) -> dict:
    result = ENVIRONMENTS / f"{contestant}-results" / f"{name_of(data_file)}.json"
    if not (reuse and result.exists()):
        result.parent.mkdir(parents=True, exist_ok=True)
        is_peer = contestant == "autogluon"
        python = peer_python(contestant, AUTOGLUON[:1], AUTOGLUON) if is_peer else sys.executable
        script = Path(__file__).with_name("regression_peer.py")
        command = [python, "-P", script, contestant, data_file, result]
        subprocess.run(command, check=True, env=os.environ | ONE_THREAD)
    return json.loads(result.read_text())


def name_of(data_file: Path) -> str:
    return data_file.name.removesuffix(".csv.gz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="measure AutoGluon again")
    fresh = parser.parse_args().fresh
    files = sorted(DATA.glob("*.csv.gz"))
    if not files:
        sys.exit(f"The data sets are not in {DATA}.")

    print(
        "| Set | RMSE | AutoGluon's | Ratio | Fit, CPU s | AutoGluon's | Rows a second | "
        "AutoGluon's | RMSE over the plain mean's | Coverage | Families |"
    )
    print("|---" * 11 + "|")
    against_peer, against_mean, reasons = [], [], []
    for file in files:
        peer, ours = measure("autogluon", file, not fresh), measure("tenrep", file, False)
        against_peer.append(ours["rmse"] / peer["rmse"])
        against_mean.append(ours["rmse"] / ours["plain_mean_rmse"])
        if "same_top_reason" in ours:
            reasons.append(
                f"{name_of(file)}: the top reason is Shapley's in {ours['same_top_reason']:.0%} of "
                f"rows, and all reasons correlate at {ours['reason_correlation']:.2f}."
            )
        sampling_error = 1.96 * (0.9 * 0.1 / ours["test_rows"]) ** 0.5
        print(
            f"| {name_of(file)} | {ours['rmse']:.5g} | {peer['rmse']:.5g} | {against_peer[-1]:.3f} "
            f"| {ours['fit_seconds']:.0f} | {peer['fit_seconds']:.0f} "
            f"| {ours['rows_per_second']:,.0f} | {peer['rows_per_second']:,.0f} "
            f"| {against_mean[-1]:.3f} | {ours['coverage']:.1%} ± {100 * sampling_error:.1f} "
            f"| {', '.join(ours['families'])} |",
            flush=True,
        )
    print(
        f"\nGeometric means: {geometric_mean(against_peer):.3f} of AutoGluon's RMSE, "
        f"and {geometric_mean(against_mean):.3f} of the plain mean's."
    )
    print(*reasons, sep="\n")


if __name__ == "__main__":
    main()
