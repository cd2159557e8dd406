"""JSON objects from columns, against Python's own reader."""

import json

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.enterprise.model.json_objects import json_objects

TEXTS = st.text(st.characters(codec="utf-8"), max_size=5)
OBJECTS = st.dictionaries(st.sampled_from("ab}"), st.just({"inner": {}}) | TEXTS, min_size=1)
ROWS = st.tuples(
    *(st.none() | each for each in (OBJECTS, TEXTS, st.floats(-1e300, 1e300), OBJECTS))
)


@settings(derandomize=True, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=6))
def test_an_object_has_what_it_began_with_and_each_known_value(rows):
    begun, texts, numbers, objects = zip(*rows, strict=True)

    def written(values):
        return pa.array([value and json.dumps(value) for value in values], pa.string())

    columns = {
        '名"称': pa.array(texts, pa.string()),
        "number": pa.array(numbers, pa.float64()),
        "extra": written(objects),
    }
    made = json_objects(columns, written(begun), already_json=["extra"]).to_pylist()
    for text, (first, *values) in zip(made, rows, strict=True):
        known = {name: v for name, v in zip(columns, values, strict=True) if v is not None}
        assert (text and json.loads(text, parse_int=float)) == ((first or {}) | known or None)
