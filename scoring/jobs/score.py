"""Scoring one chunk: COPY out, evaluate, COPY in."""

from collections import defaultdict
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from scoring.db import chunks, model_store, tasks
from scoring.db.records import PROVENANCE
from scoring.jobs.work import Work
from scoring.subjects.modelling import Model

# The last model used for each subject, with the job that used it and its checksum.
_loaded: dict[str, tuple[int, str | None, Model]] = {}


class _Unstamped(Exception):
    """A record has no revision, because it was loaded while the triggers were disabled."""


def score_chunk(work: Work) -> None:
    try:
        _score(work)
    except _Unstamped:
        with tasks.transaction(work.engine, work.task) as connection:
            chunks.stamp(connection, work.tables, work.task)
        _score(work)


def _score(work: Work) -> None:
    task, tables = work.task, work.tables
    results, counts = [], defaultdict[str, Any](int)
    with ExitStack() as spool:
        with tasks.transaction(work.engine, task) as connection:
            model = pinned_model(connection, work)
            chunk = chunks.find(connection, task)
            batches = spool.enter_context(chunks.read(connection, tables, task, chunk))
        # Wide records make several batches, and records deleted since the plan may leave none.
        for batch in filter(len, batches):
            records = pa.table(batch)
            if records["revision"].null_count or records["first_revision"].null_count:
                raise _Unstamped
            scores = model.score(records, task.as_of)
            rows = scores.rows
            for name in (tables.key, *PROVENANCE):
                # A model that derives further inputs gives `derived` itself.
                if name not in rows.column_names:
                    rows = rows.append_column(name, records[name])
            if chunks.RULES_MET in records.column_names:
                rows = rows.append_column(chunks.RULES_MET, records[chunks.RULES_MET])
            results.append(rows)
            for name, bins in scores.counts.items():
                counts[name] += np.array(bins)
    with tasks.transaction(work.engine, task) as connection:
        chunks.finish(connection, tables, task, chunk, results, model_store.plain(counts))


def pinned_model(connection: sa.Connection, work: Work) -> Model:
    """Each job reads and checks its model anew, and unpacks it only if it is another one."""
    task = work.task
    assert task.model_id is not None
    checksum = model_store.checksum(connection, task.model_id)
    last_job, last_checksum, model = _loaded.get(task.subject, (None, None, None))
    if model is None or last_checksum != checksum:
        model = work.load_model(connection, task.model_id)
    elif last_job != task.job_id:
        model_store.arrays(connection, task.model_id, "model")
    _loaded[task.subject] = task.job_id, checksum, model
    return model
