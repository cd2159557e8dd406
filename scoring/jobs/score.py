"""Scoring one chunk: COPY out, evaluate, COPY in."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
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
        batches = inputs.chunk(connection, tables, task)
    # Wide records make several batches, and records deleted since the plan may leave none.
    results, counts = [], defaultdict[str, Any](int)
    for batch in filter(len, batches):
        records = pa.table(batch)
        scores = model.score(records, task.as_of)
        rows = scores.rows.append_column("job_id", pa.repeat(task.job_id, len(records)))
        for name in (tables.key, *PROVENANCE):
            rows = rows.append_column(name, records[name])
        results.append(rows)
        for name, bins in scores.counts.items():
            counts[name] += np.array(bins)
    with tasks.transaction(work.engine, task) as connection:
        for rows in results:
            write_table(connection, tables.results, rows)
        scored = sum(map(len, results))
        tasks.finish_chunk(connection, task, scored, json.dumps(model_store.plain(counts)))


def _pinned_model(connection: sa.Connection, work: Work) -> Model:
    subject, model_id = work.task.subject, work.task.model_id
    assert model_id is not None
    checksum = model_store.checksum(connection, model_id)
    if subject not in _loaded or _loaded[subject][0] != checksum:
        _loaded[subject] = checksum, work.load_model(connection, model_id)
    return _loaded[subject][1]
