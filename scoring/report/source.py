"""Where a subject's figures come from, and how far they are up to date."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from scoring.report.snapshot import Snapshot, public_view


@dataclass(frozen=True)
class Source:
    records: int
    scored: int
    stale: int
    warned: int
    first_scored_at: datetime | None
    last_scored_at: datetime | None
    # The model of the current results, or the live one if there are none.
    model_id: int | None
    model: sa.Row | None
    live_model_id: int | None
    metrics: dict[str, dict[str, float]]

    @property
    def unscored(self) -> int:
        return self.records - self.scored


def read_source(snapshot: Snapshot, subject: str, results_view: str) -> Source:
    results = public_view(results_view, "warnings", "job_id").c
    jobs = public_view("jobs", "job_id", "finished_at", "model_id")
    # Counted by job first, since looking up each result's job would take five times as long.
    by_job = (
        sa.select(
            results.job_id,
            sa.func.count().label("scored"),
            sa.func.count(results.warnings).label("warned"),
        )
        .group_by(results.job_id)
        .subquery()
    )
    scored, warned, first, last, model_id = snapshot.first(
        sa.select(
            *(sa.func.coalesce(sa.func.sum(n), 0).cast(sa.BigInteger) for n in by_job.c[1:]),
            sa.func.min(jobs.c.finished_at),
            sa.func.max(jobs.c.finished_at),
            # Current results all come from one model.
            sa.func.max(jobs.c.model_id),
        ).select_from(by_job.join(jobs, jobs.c.job_id == by_job.c.job_id))
    )
    records, due, live_model_id = snapshot.first(
        """
        SELECT records, stale,
            (SELECT model_id FROM scoring.models WHERE subject = :subject AND is_live)
        FROM scoring.stale_counts WHERE subject = :subject
        """,
        subject=subject,
    )
    model_id = model_id or live_model_id
    metrics: dict[str, dict[str, float]] = {}
    for split, metric, value in snapshot.rows(
        "SELECT split, metric, value FROM scoring.model_metrics WHERE model_id = :id", id=model_id
    ):
        metrics.setdefault(split, {})[metric] = value
    return Source(
        records=records,
        scored=scored,
        stale=due - (records - scored),
        warned=warned,
        first_scored_at=first,
        last_scored_at=last,
        model_id=model_id,
        model=snapshot.first("SELECT * FROM scoring.models WHERE model_id = :id", id=model_id),
        live_model_id=live_model_id,
        metrics=metrics,
    )


def read_drift(snapshot: Snapshot, model_id: int | None) -> list[sa.Row]:
    """The drift of the model's latest score job that was large enough to judge, if any was."""
    return snapshot.rows(
        """
        SELECT d.*, j.finished_at FROM scoring.drift d JOIN scoring.jobs j USING (job_id)
        WHERE job_id = (
            SELECT job_id FROM scoring.drift JOIN scoring.jobs USING (job_id, model_id)
            WHERE model_id = :id AND published_at IS NOT NULL
            ORDER BY level = 'too few records', job_id DESC LIMIT 1
        )
        ORDER BY psi DESC, feature
        """,
        id=model_id,
    )
