"""A subject's latest study, as tables of variants by metrics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import sqlalchemy as sa

from scoring.report.snapshot import Snapshot


@dataclass(frozen=True)
class Experiment:
    name: str
    variants: list[str]
    metrics: list[str]
    findings: dict[tuple[str, str], sa.Row]

    def digits(self, metric: str) -> int:
        """A column's decimals: fewer where its intervals are wide."""
        rows = [row for row in self.findings.values() if row.metric == metric]
        width = median([row.high - row.low for row in rows if row.low is not None] or [0])
        return 2 if width >= 0.05 else 3


@dataclass(frozen=True)
class Study:
    job: sa.Row
    experiments: list[Experiment]


def read_study(
    snapshot: Snapshot, subject: str, metrics: Sequence[str], order: list[str]
) -> Study | None:
    """Names follow `order`. Those that it lacks come last, by their numbers and letters."""
    job = snapshot.first(
        """
        SELECT job_id, finished_at, rows_done, notes FROM scoring.jobs
        WHERE subject = :subject AND kind = 'study' AND state = 'succeeded'
        ORDER BY job_id DESC LIMIT 1
        """,
        subject=subject,
    )
    if job is None:
        return None
    rows = snapshot.rows(
        "SELECT * FROM scoring.study_results WHERE job_id = :id AND metric = ANY (:metrics)",
        id=job.job_id,
        metrics=list(metrics),
    )

    def place(name: str) -> list[tuple[int, str]]:
        return [
            (order.index(part) if part in order else len(order), _padded(part))
            for part in ([name] if name in order else name.split(", "))
        ]

    experiments = []
    for name in sorted({row.experiment for row in rows}, key=place):
        findings = {(row.variant, row.metric): row for row in rows if row.experiment == name}
        variants, measured = map(set, zip(*findings, strict=True))
        columns = [metric for metric in metrics if metric in measured]
        experiments.append(Experiment(name, sorted(variants, key=place), columns, findings))
    return Study(job, experiments)


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)
