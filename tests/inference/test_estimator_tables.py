from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.dummy import DummyRegressor

from scoring.learn.tables import read_table, read_training_table


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (pd.Series([1, None], dtype="Int64"), [1.0, None]),
        (pd.Series([True, None], dtype="boolean"), [1.0, None]),
        (pd.Series([Decimal("1.5"), None]), [1.5, None]),
        (pd.Series([2, pd.NA], dtype=object), [2.0, None]),
        (pd.Series([date(1970, 1, 3), None]), [2.0, None]),
        (pd.Series(pd.to_datetime(["1970-01-02 12:00", None])), [1.5, None]),
        (pd.Series(["酒", None]), ["酒", None]),
        (pd.Series(["a", 1]), ["a", "1"]),
        (pd.Series(["a", None], dtype="category"), ["a", None]),
        (pd.Series([7, 8], dtype="category"), ["7", "8"]),
    ],
)
def test_every_kind_of_column_becomes_numbers_or_text(series, expected):
    table, _ = read_training_table(DummyRegressor(), series.to_frame("x"), [0, 1])
    assert table["x"].to_pylist() == expected
    assert table["x"].type == pa.array(expected).type


def test_arrays_and_arrow_tables_are_read_too():
    table, labels = read_training_table(DummyRegressor(), [[1, np.nan]], [3])
    assert table.to_pylist() == [{"x0": 1.0, "x1": None}]
    assert labels.dtype == np.float64

    arrow = pa.table({"city": ["a", None], "size": [None, 2.0]})
    assert read_training_table(DummyRegressor(), arrow, [0, 1])[0] == arrow


@pytest.fixture
def fitted():
    estimator = DummyRegressor()
    read_training_table(estimator, pd.DataFrame({"city": ["a"], "size": [1], "blank": [None]}), [0])
    return estimator


def test_a_column_without_values_fits_either_type(fitted):
    table = read_table(fitted, pd.DataFrame({"city": [np.nan], "size": [None], "blank": ["new"]}))
    assert table.to_pylist() == [{"city": None, "size": None, "blank": None}]
    assert table.schema.types == [pa.string(), pa.float64(), pa.float64()]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"city": [1], "size": [1]}, "city held text"),
        ({"city": ["a"], "size": ["1"]}, "size held numbers"),
        ({"city": ["a"], "size": [np.inf]}, "size holds infinity"),
        ({"size": [1], "city": ["a"]}, "same order"),
        ({"city": [], "size": []}, "0 sample"),
    ],
)
def test_columns_unlike_those_of_training_are_refused(fitted, columns, message):
    with pytest.raises(ValueError, match=message):
        read_table(fitted, pd.DataFrame(columns).assign(blank=None))


@pytest.mark.parametrize(("labels", "message"), [([1], "inconsistent"), ([1, np.nan], "NaN")])
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        read_training_table(DummyRegressor(), pd.DataFrame({"x": ["a", "b"]}), labels)
