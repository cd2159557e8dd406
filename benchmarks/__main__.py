"""Every speed benchmark, one after the other: `python -m benchmarks [--rows N] [PART...]`."""

import argparse
import subprocess
import sys
from contextlib import ExitStack

from benchmarks import appeals, backup, bulk, bureau, inspections, paths, rules
from benchmarks.rig import Rig

ON_THE_RIG = {
    "firms": bulk.firms,
    "boosters": bulk.boosters,
    "paper": bulk.paper_firms,
    "patents": bulk.patents,
    "unordered": bulk.unordered,
    "usual": bulk.usual,
    "growth": bulk.growth,
    "events": bureau.events,
    "bureau": bureau.accuracy,
    "marking": bureau.new_marking,
    "review": bulk.review,
    "inspections": inspections.inspections,
    "rules": rules.run,
    "appeals": appeals.appeals,
    "queue": paths.queue,
    "loading": paths.loading,
    "training": paths.training,
    "small": paths.small,
    "backup": backup.backup,
}
# Modules that set up what they need themselves.
ON_THEIR_OWN = ("evaluator", "importing", "estimators")


def main() -> None:
    known = [*ON_THE_RIG, *ON_THEIR_OWN]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    parts = arguments.parts or known
    if unknown := set(parts) - set(known):
        parser.error(f"there is no part {', '.join(unknown)}")
    print("| What | Ours | Beside | Ours / theirs (speed-up) |")
    with ExitStack() as stack:
        rig = Rig(stack)
        for part in filter(ON_THE_RIG.__contains__, parts):
            print(f"\n{part}")
            ON_THE_RIG[part](rig, arguments.rows)
    for part in filter(ON_THEIR_OWN.__contains__, parts):
        print(f"\n{part}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)


if __name__ == "__main__":
    main()
