"""Training a model version: read, fit, compare with the live model, store."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray

from scoring.db import model_store, tasks
from scoring.errors import DamagedModel
from scoring.inference.arrays import Floats
from scoring.inference.storage import pack
from scoring.jobs import gate
from scoring.jobs.live_labels import LiveLabels
from scoring.jobs.work import Work
from scoring.registry import SUBJECTS
from scoring.subjects.modelling import Model, Recipe, Request, Version
from scoring.subjects.options import SHARED, retraining_options


@dataclass(frozen=True)
class Live:
    version: Version
    labels: LiveLabels


def train(work: Work) -> None:
    task = work.task
    recipe = SUBJECTS[task.subject].recipe
    verdict, live = ("first", "It is the first model."), None
    with tasks.transaction(work.engine, task) as connection:
        if task.kind == "score" and model_store.live_model_id(connection, task.subject):
            # Another job has made a model since this one found none.
            tasks.finish_fit(connection, task, 0, "")
            return
    tasks.pass_erasures(work.engine, task)
    with tasks.transaction(work.engine, task, one_snapshot=True) as connection:
        live_id = model_store.live_model_id(connection, task.subject)
        request = work.read_request(connection)
        margin = model_store.gate_margin(connection, task.subject)
        if live_id is not None:
            request = _keeping_options(request, task.subject, connection, live_id)
            try:
                live = _read_live(connection, work, live_id, request.records)
            except DamagedModel:
                # A damaged model must not stand in the way of its own replacement.
                verdict = "first", f"Model {live_id} is damaged, so nothing could be compared."

    records = request.records
    known = live.labels.given.select(["key", "is_held_out"]).to_pydict().values() if live else ()
    held_out = recipe.hold_out(request, dict(zip(*known, strict=True)))
    version = recipe.train(request, held_out, live.version if live else None)

    comparisons = []
    if live:
        comparisons = _compare(work, recipe, version, live, records, held_out, margin)
        verdict = gate.decide(comparisons)
    labels = {
        "key": records[work.tables.key],
        "label": _labels(work, records),
        "revision": records["revision"],
        "label_revision": records["label_revision"],
        "is_held_out": held_out,
        "twin_prediction": _predict_some(work, version.twin, records, held_out),
        **{
            name: records[name] for name in ("labelled_on", "facts") if name in records.column_names
        },
        **version.label_columns,
    }
    if live:
        is_unknown = live.labels.is_unknown
        labels["live_prediction"] = _predict_some(work, live.version.model, records, is_unknown)
    options = dict(request.options) if task.kind == "train" else {}
    parts = {"model": pack(version.model), "twin": pack(version.twin)}

    with tasks.transaction(work.engine, task) as connection:
        model_store.save(
            connection,
            {
                "subject": task.subject,
                "job_id": task.job_id,
                "method": version.method,
                "options": options,
                "labels": len(records),
                "held_out_labels": held_out.sum(),
                "inputs": version.model.inputs,
                "training_counts": version.model.training_counts,
                "compared_with": live_id,
                "verdict": verdict[0],
                "verdict_reason": verdict[1],
            },
            parts=parts,
            labels=pa.table(labels),
            metrics=map(asdict, version.metrics),
            reports=version.reports,
            own_tables=version.tables,
            comparisons=map(asdict, comparisons),
        )
        tasks.finish_fit(connection, task, len(records), " ".join(version.notes))


def _keeping_options(
    request: Request, subject: str, connection: sa.Connection, live_id: int
) -> Request:
    _, live_options = model_store.recipe(connection, live_id)
    declared = [*SHARED, *SUBJECTS[subject].options]
    options = retraining_options(declared, live_options, request.options)
    return replace(request, options=options, kept_options=[*options.keys() - request.options])


def _read_live(connection: sa.Connection, work: Work, model_id: int, records: pa.Table) -> Live:
    method, _ = model_store.recipe(connection, model_id)
    version = Version(
        method=method,
        model=work.load_model(connection, model_id),
        twin=work.load_model(connection, model_id, "twin"),
        reports=model_store.reports(connection, model_id),
    )
    return Live(version, LiveLabels.read(connection, work.tables, model_id, records))


def _compare(
    work: Work,
    recipe: Recipe,
    version: Version,
    live: Live,
    records: pa.Table,
    held_out: NDArray[np.bool_],
    margin: float,
) -> list[gate.Comparison]:
    key, known = work.tables.key, live.labels
    live_trained_on = known.given.filter(~pc.field("is_held_out"))["key"]
    unseen = held_out & ~pc.is_in(records[key], live_trained_on).to_numpy()
    weights = version.label_columns.get("weight", pa.repeat(1.0, len(records)))
    records = records.append_column("weight", weights)

    def trial(rows: pa.Table) -> gate.Trial:
        rows = rows.filter(pc.field("weight") > 0)
        if version.unused_keys:
            rows = rows.filter(~pc.field(key).isin(version.unused_keys))
        new, old = (_predict(work, each.twin, rows) for each in (version, live.version))
        return gate.Trial(_labels(work, rows), new, old, rows["weight"].to_numpy())

    # The known rows keep their old labels, so a corrupted batch cannot vouch for itself.
    now, before = trial(records.filter(unseen)), trial(known.held_out_records)
    later = trial(records.filter(unseen & known.is_later)) if known.is_later.any() else None
    return gate.compare(recipe, now, before, margin, later)


def _labels(work: Work, records: pa.Table) -> Floats:
    return records[work.tables.label].cast(pa.float64()).to_numpy()


def _predict(work: Work, model: Model, records: pa.Table) -> Floats:
    size = work.settings.chunk_rows
    chunks = (records.slice(start, size) for start in range(0, len(records), size))
    return np.concatenate([[], *(model.predict(chunk, work.task.as_of) for chunk in chunks)])


def _predict_some(work: Work, model: Model, records: pa.Table, wanted: np.ndarray) -> pa.Array:
    predictions = np.full(len(records), np.nan)
    predictions[wanted] = _predict(work, model, records.filter(wanted))
    return pa.array(predictions, mask=np.isnan(predictions))
