"""What a model keeps of the rows that it learnt from, for the view `enterprise_training_rows`."""

import numpy as np
import pyarrow as pa

from scoring.enterprise.model.events import COLUMNS, EVENTS_PREFIX, Events
from scoring.enterprise.model.json_objects import json_objects
from scoring.enterprise.tables import TABLES
from scoring.inference.tables.columns import Column, as_numbers

# Keeps each piece of text far below the 2 GB that an Arrow array of strings can hold.
_BATCH_ROWS = 50_000


def inputs_as_json(records: pa.Table) -> pa.ChunkedArray:
    starts = range(0, len(records), _BATCH_ROWS)
    return pa.chunked_array(
        [_objects(records.slice(at, _BATCH_ROWS)) for at in starts], pa.string()
    )


def _objects(records: pa.Table) -> pa.Array:
    events = Events.of(records)
    columns: dict[str, Column] = {
        name: records[name] for name in TABLES.features if name in records.column_names
    }
    numbers = {name: events.count_column(records, kind) for kind, name in COLUMNS.items()}
    numbers |= {
        EVENTS_PREFIX + kind: np.where(n > 0, n, np.nan) for kind, n in events.counts.items()
    }
    rates = as_numbers(records["capital_rate"])
    numbers["capital_rate"] = np.where(rates == 1, np.nan, rates)
    columns |= {name: pa.array(values, from_pandas=True) for name, values in numbers.items()}
    return json_objects(columns, pa.nulls(len(records)), already_json=["extra"]).fill_null("{}")
