"""Scoring one chunk: COPY out, evaluate, COPY in."""

import json

import pyarrow as pa
import sqlalchemy as sa

from scoring.db import inputs, model_store, tasks
from scoring.db.copy import write_table
from scoring.db.records import PROVENANCE
from scoring.jobs.work import Work
from scoring.subjects.contract import Model

# The last model used for each subject, with its checksum.
_loaded: dict[str, tuple[str | None, Model]] = {}


def score_chunk(work: Work) -> None:
    task, tables = work.task, work.tables
    with tasks.transaction(work.engine, task) as connection:
        model = _pinned_model(connection, work)
        records = inputs.chunk(connection, tables, task)
    # Every record of a chunk may have been deleted since the plan.
    scores = model.score(records, task.as_of) if len(records) else None
    with tasks.transaction(work.engine, task) as connection:
        if scores:
            rows = scores.rows.append_column("job_id", pa.repeat(task.job_id, len(records)))
            for name in (tables.key, *PROVENANCE):
                rows = rows.append_column(name, records[name])
            write_table(connection, tables.results, rows)
        counts = model_store.plain(scores.counts) if scores else {}
        tasks.finish_chunk(connection, task, len(records), json.dumps(counts))


def _pinned_model(connection: sa.Connection, work: Work) -> Model:
    subject, model_id = work.task.subject, work.task.model_id
    assert model_id is not None
    checksum = model_store.checksum(connection, model_id)
    if subject not in _loaded or _loaded[subject][0] != checksum:
        _loaded[subject] = checksum, work.load_model(connection, model_id)
    return _loaded[subject][1]
