"""Records as the jobs hand them to the enterprise subject."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.enterprise import synthetic
from scoring.enterprise.model import training
from scoring.subjects.modelling import Request

AS_OF = date(2022, 6, 30)


def firms(rows, seed=0):
    table = synthetic.generate(rows, seed)
    for name in ("industry", "district"):
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(rows, pa.string()))
    rates = pc.if_else(pc.equal(table["capital_currency"], "USD"), 7.0, 1.0)
    fields = [f.with_type(pa.float64()) if pa.types.is_integer(f.type) else f for f in table.schema]
    return table.cast(pa.schema(fields)).append_column("capital_rate", rates)


def with_values(records, **columns):
    """The records with some columns replaced, each by one value or by a value for every row."""
    for name, values in columns.items():
        kind = records[name].type
        if not isinstance(values, list | np.ndarray):
            values = [values] * len(records)
        column = pa.array(values, kind, from_pandas=True)
        records = records.set_column(records.column_names.index(name), name, column)
    return records


def request(records, threads=1, progress=lambda share: None, **options):
    return Request(records, options, AS_OF, threads, progress)


def train(records, live=None, **settings):
    job = request(records, **settings)
    return training.train(job, training.hold_out(job, {}), live)
