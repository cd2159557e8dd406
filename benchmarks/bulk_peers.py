"""What a team would write without this service, with the same model and the same cores.

Both peers have it easier than the product: they borrow its compiled feature code and its learners
that are not trees, and they write no reasons, warnings, history or change feed.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pgpq
import pyarrow as pa
import sqlalchemy as sa
from joblib import Parallel, delayed
from psycopg2.sql import SQL, Identifier

from benchmarks.library_models import Originals, in_use
from benchmarks.rig import at_rest, seconds
from scoring.db import model_store
from scoring.db.connection import open_engine
from scoring.db.copy import read_table
from scoring.enterprise.model.fitted import interval, to_score
from scoring.enterprise.model.readings import day_number
from scoring.enterprise.model.safeguards import apply_safeguards
from scoring.inference.storage import unpack
from scoring.inference.tables.warnings import Warnings
from scoring.registry import SUBJECTS
from tests.support.sql import Sql

CORES = os.cpu_count() or 1
CHUNK_ROWS = 25_000
_REALS = pa.list_(pa.float32())
# Open for as long as a process of the expert's script lives.
_EXPERT_PROCESS = ExitStack()


def _score_firms(model: Any, records: pa.Table, as_of: date) -> dict[str, np.ndarray]:
    unread, everyone = Warnings(len(records)), np.ones(len(records), bool)
    readings = model.features.reader.read(records, day_number(as_of), unread)
    guarded = apply_safeguards(
        model.safeguards, model.features, records, readings, everyone, unread
    )
    estimates = model.ensemble.estimate(model.features.table(guarded.readings))
    estimates.predictions[:] -= sum(guarded.costs.values())
    low, high = interval(estimates)
    return {
        "score": to_score(estimates.predictions),
        "score_low": low,
        "score_high": high,
        "base_scores": estimates.base,
        "family_residuals": estimates.family_residuals,
    }


def _score_patents(model: Any, records: pa.Table, as_of: date) -> dict[str, np.ndarray]:
    return {"probability": model.predict(records, as_of)}


_SCORERS = {"enterprise": _score_firms, "patent": _score_patents}


class Scorer:
    def __init__(self, url: str, subject: str) -> None:
        self.engine, self.subject = open_engine(url, "peer"), subject
        self.tables = SUBJECTS[subject].tables
        self.inputs = SQL("SELECT * FROM {} WHERE is_current").format(
            Identifier("scoring_private", f"{subject}_inputs")
        )
        with self.engine.begin() as connection:
            packed = model_store.arrays(
                connection, model_store.live_model_id(connection, subject), "model"
            )
            self.model = unpack(packed, SUBJECTS[subject].model_type)
            self.as_of = connection.scalar(sa.text("SELECT max(as_of) FROM scoring.jobs"))
            self.sample = read_table(connection, self.inputs + SQL(" LIMIT 100"))
        self(self.sample)

    def __call__(self, records: pa.Table) -> dict[str, np.ndarray]:
        return _SCORERS[self.subject](self.model, records, self.as_of)


def usual_pipeline(sql: Sql, subject: str, originals: Originals) -> float:
    """`read_sql`, the libraries' `predict` on every core, `to_sql` into a table without a key."""
    with in_use(originals, CORES):
        scorer = Scorer(sql.url, subject)
        key, schema = scorer.tables.key, scorer.sample.schema
        columns = ", ".join("extra::text" if name == "extra" else name for name in schema.names)

        def run() -> None:
            query = f"SELECT {columns} FROM scoring_private.{subject}_inputs WHERE is_current"
            frame = pd.read_sql(query, scorer.engine)
            records = pa.table({f.name: pa.array(frame[f.name]).cast(f.type) for f in schema})
            flat = {key: frame[key]}
            for name, values in scorer(records).items():
                wide = {f"{name}_{n}": v for n, v in enumerate(values.T)} if values.ndim > 1 else {}
                flat |= wide or {name: values}
            pd.DataFrame(flat).to_sql(
                "peer", scorer.engine, schema="public", index=False, chunksize=10_000
            )

        took = seconds(run)
    scorer.engine.dispose()
    _check_and_drop(sql, subject)
    return took


def experts_script(sql: Sql, subject: str, originals: Originals, folder: Path) -> float:
    """COPY out by key range, the libraries' `predict`, binary COPY in; a warm process a core."""
    with in_use(originals, 1) as used:
        scorer = Scorer(sql.url, subject)
    scorer.engine.dispose()
    key, stored = scorer.tables.key, folder / "originals.pickle"
    stored.write_bytes(cloudpickle.dumps(used))
    columns = ", ".join(
        f"{name} {'real[]' if values.ndim > 1 else 'float8'}"
        for name, values in scorer(scorer.sample).items()
    )
    sql(f'CREATE TABLE public.peer ({key} text COLLATE "C" PRIMARY KEY, {columns})')

    with Parallel(CORES) as parallel:

        def score(ranges: list[tuple[str, str]]) -> None:
            parallel(delayed(_score_range)(sql.url, subject, stored, *keys) for keys in ranges)

        score([("", "")] * 8 * CORES)
        took = seconds(
            lambda: score(
                sql(f"""SELECT min({key}), max({key}) FROM (
                    SELECT {key}, (row_number() OVER (ORDER BY {key}) - 1) / {CHUNK_ROWS} AS chunk
                    FROM scoring.{subject}s) numbered GROUP BY chunk ORDER BY chunk""")
            )
        )
    _check_and_drop(sql, subject)
    return took


@cache
def _warm_scorer(url: str, subject: str, stored: Path) -> Scorer:
    _EXPERT_PROCESS.close()
    SUBJECTS[subject].load_for_scoring()
    _EXPERT_PROCESS.enter_context(in_use(cloudpickle.loads(stored.read_bytes()), 1))
    return Scorer(url, subject)


def _score_range(url: str, subject: str, stored: Path, first: str, last: str) -> None:
    scorer = _warm_scorer(url, subject, stored)
    key = scorer.tables.key
    query = scorer.inputs + SQL(" AND {} BETWEEN %(first)s AND %(last)s").format(Identifier(key))
    with scorer.engine.begin() as connection:
        records = read_table(connection, query, {"first": first, "last": last})
        if not len(records):
            return
        rows = {key: records[key]}
        for name, values in scorer(records).items():
            flat = np.ascontiguousarray(values).ravel()
            is_wide = values.ndim > 1
            rows[name] = (
                pa.FixedSizeListArray.from_arrays(flat, values.shape[1]).cast(_REALS)
                if is_wide
                else flat
            )
        _copy_in(connection, pa.table(rows))


def _copy_in(connection: sa.Connection, rows: pa.Table) -> None:
    """The server stores each piece while the next is encoded."""
    encoder = pgpq.ArrowToPostgresBinaryEncoder(rows.schema)

    def pieces() -> Iterator[bytes]:
        yield encoder.write_header()
        yield from map(encoder.write_batch, rows.to_batches(500))
        yield encoder.finish()

    unsent = filter(None, pieces())
    connection.connection.cursor().copy_expert(
        "COPY public.peer FROM STDIN (FORMAT binary)",
        SimpleNamespace(read=lambda _: next(unsent, b"")),
    )


def floor(sql: Sql, subject: str) -> float:
    """`INSERT ... SELECT` of the result rows, into a table that has only their key."""
    sql(
        "CREATE TABLE public.peer"
        f" (LIKE scoring_private.{subject}_results, PRIMARY KEY ({subject}_id))"
    )
    columns = ", ".join(SUBJECTS[subject].tables.results.columns.keys())
    insert = f"INSERT INTO public.peer SELECT {columns} FROM scoring_private.{subject}_current"
    took = seconds(lambda: sql(insert))
    _check_and_drop(sql, subject)
    return took


def _check_and_drop(sql: Sql, subject: str) -> None:
    value = SUBJECTS[subject].tables.summary[0]
    missing, differing = sql(f"""
        SELECT count(*) FILTER (WHERE peer.{subject}_id IS NULL),
            avg((abs(ours.{value} - peer.{value}) > 1e-3)::integer)
        FROM scoring_private.{subject}_current ours
        LEFT JOIN public.peer USING ({subject}_id)""")[0]
    # Two of the libraries round values to float32, which puts about one row in a hundred
    # across some threshold.
    if missing or differing > 0.02:
        raise AssertionError(f"The peer lacks {missing} rows, and differs on {differing:.2%}.")
    sql("DROP TABLE public.peer")
    at_rest(sql)
