"""Where a subject's figures come from, and how far they are up to date."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from scoring.report.snapshot import Snapshot
from scoring.subjects.contract import Subject


@dataclass(frozen=True)
class Source:
    records: int
    scored: int
    # The scored records that are in no total.
    excluded: int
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


# Counted by job first, since looking up each result's job would take five times as long.
_RESULTS = """
    SELECT coalesce(sum(results), 0)::bigint, coalesce(sum(excluded), 0)::bigint,
        coalesce(sum(warned), 0)::bigint, coalesce(sum(stale), 0)::bigint,
        min(published_at), max(published_at),
        -- Current results all come from one model.
        max(model_id)
    FROM (
        SELECT job_id, count(*) AS results, count(*) FILTER (WHERE {excluded}) AS excluded,
            count(warnings) FILTER (WHERE NOT {excluded}) AS warned,
            count(*) FILTER (WHERE {is_stale}) AS stale
        FROM scoring.{results} WHERE {{in_scope}} GROUP BY job_id
    ) by_job JOIN scoring.jobs USING (job_id)
"""
_LIVE_MODEL = "SELECT max(model_id) FROM scoring.models WHERE subject = :subject AND is_live"
_STALE = "SELECT records, stale FROM scoring.stale_counts WHERE subject = :subject"


def read_source(snapshot: Snapshot, subject: Subject, in_scope: int | None) -> Source:
    """`in_scope` is the number of records to which the snapshot was narrowed, if it was."""
    query = _RESULTS.format(
        results=subject.report.results,
        excluded=subject.report.excluded or "false",
        # For the whole table, `stale_counts` is quicker than asking each result.
        is_stale="false" if in_scope is None else "is_stale",
    )
    (counts,) = snapshot.rows_in_scope(query, subject.tables.key)
    scored, excluded, warned, stale, first, last, model_id = counts
    records = in_scope or 0
    if in_scope is None:
        records, due = snapshot.first(_STALE, subject=subject.name)
        stale = due - (records - scored)
    (live_model_id,) = snapshot.first(_LIVE_MODEL, subject=subject.name)
    model_id = model_id or live_model_id
    metrics: dict[str, dict[str, float]] = {}
    for split, metric, value in snapshot.rows(
        "SELECT split, metric, value FROM scoring.model_metrics WHERE model_id = :id", id=model_id
    ):
        metrics.setdefault(split, {})[metric] = value
    return Source(
        records=records,
        scored=scored,
        excluded=excluded,
        stale=stale,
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
