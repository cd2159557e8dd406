"""What a model keeps of the rows that it learnt from, for the view `enterprise_training_rows`."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.enterprise.model.events import COLUMNS, EVENTS_PREFIX, Events
from scoring.enterprise.tables import TABLES
from scoring.inference.tables.columns import Column, as_array, as_numbers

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
    members = [
        pc.binary_join_element_wise(f",{json.dumps(name)}:", _values(name, column), "").fill_null(
            ""
        )
        for name, column in columns.items()
        if column.null_count < len(column)
    ]
    objects = pc.binary_join_element_wise(pa.repeat("", len(records)), *members, "}", "")
    return pc.replace_substring_regex(objects, "^,?", "{", max_replacements=1)


def _values(name: str, column: Column) -> pa.Array:
    texts = as_array(column).cast(pa.string())
    if name == "extra" or pa.types.is_floating(column.type):
        return texts
    encoded = texts.dictionary_encode()
    quoted = [json.dumps(text, ensure_ascii=False) for text in encoded.dictionary.to_pylist()]
    return pa.array(quoted, pa.string()).take(encoded.indices)
