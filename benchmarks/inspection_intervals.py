"""How often the intervals of the inspection views hold the truth, in simulated years.

python -m benchmarks.inspection_intervals
"""

import tempfile
from pathlib import Path

from scoring.db.migrate import upgrade
from tests.support.servers import running_cluster, temporary_database
from tests.support.simulated_inspections import SCENARIOS, coverage
from tests.support.sql import Sql

YEARS = 2000


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_cluster(Path(folder)) as cluster,
        temporary_database(cluster) as url,
        Sql(url) as sql,
    ):
        upgrade(url)
        for name, designs in SCENARIOS.items():
            shares = coverage(sql, designs, YEARS, seed=1)
            print(f"| {name} |", *(f"{share:.1%} |" for share in shares.values()), flush=True)


if __name__ == "__main__":
    main()
