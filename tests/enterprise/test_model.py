import json
import subprocess
import sys
from datetime import date
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.enterprise.model.features import CONDUCT
from scoring.enterprise.model.fitted import EnterpriseModel
from scoring.enterprise.model.readings import COUNTS
from scoring.inference.storage import pack, unpack
from scoring.learn.regression.catalogue import FAMILIES
from tests.enterprise.firms import AS_OF, firms, train, with_values

NEW_FIRMS = firms(300, seed=1)
KEY_ONLY = {name: None for name in NEW_FIRMS.column_names if name != "enterprise_id"}


@pytest.fixture(scope="module")
def model():
    """Every family, on labels that reward a second penalty and bend the second layer."""
    records = firms(450, seed=2)
    penalties = np.nan_to_num(records["penalties"].to_numpy(), nan=2)
    labels = records["assessed_score"].to_numpy() + 25 * (penalties == 2)
    labels = 100 / (1 + np.exp((60 - labels) / 4))
    options = {"families": list(FAMILIES), "n_subsets": 2}
    model = train(with_values(records, assessed_score=labels), **options).model
    assert model.ensemble.network.output.any()
    return model


def scored(model, records):
    rows = model.score(records, AS_OF).rows.to_pydict()
    return {name: np.array(values) for name, values in rows.items()}


def test_a_score_is_the_mean_of_the_corrected_learners_and_the_sum_of_its_reasons(model):
    rows = scored(model, NEW_FIRMS)
    corrected = rows["base_scores"].mean(axis=1) + rows["family_residuals"].mean(axis=1)
    assert rows["score"] == pytest.approx(np.clip(corrected, 0, 100), abs=1e-4)
    assert rows["contributions"].sum(axis=1) == pytest.approx(rows["score"], abs=1e-4)
    assert rows["contributions"].shape[1] == len(model.inputs) + 2
    assert np.ptp(rows["contributions"][:, 0]) == 0
    assert np.all((rows["score_low"] <= rows["score"]) & (rows["score"] <= rows["score_high"]))


def test_the_reasons_go_to_the_input_that_sets_the_label(records):
    labels = np.where(records["city"].to_numpy() == "北京市", 80.0, 40.0)
    model = train(with_values(records, assessed_score=labels), families=["lightgbm"]).model
    reasons = scored(model, with_values(NEW_FIRMS, city="Beijing"))["contributions"]
    assert reasons[:, 1 + model.inputs.index("city")] == pytest.approx(80 - labels.mean(), abs=2)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    column=st.sampled_from([name for name in CONDUCT if name in COUNTS]),
    count=st.integers(0, 6) | st.integers(0, 2**31 - 2),
    others=st.dictionaries(st.sampled_from(COUNTS), st.integers(0, 10_000), max_size=3),
)
def test_one_more_never_moves_anything_the_wrong_way(model, column, count, others):
    direction, place = CONDUCT[column], 1 + model.inputs.index(column)
    none, before, after = (
        scored(model, with_values(NEW_FIRMS[:60], **others | {column: value}))
        for value in (0, count, count + 1)
    )
    for name in ("score", "base_scores"):
        assert np.all(direction * (after[name] - before[name]) >= 0)
    none, before, after = (rows["contributions"][:, place] for rows in (none, before, after))
    assert np.all(none == 0)
    assert np.all(direction * before >= 0) and np.all(direction * (after - before) >= 0)


def test_conduct_does_count(version):
    none = dict.fromkeys(("penalties", "sanctions", "commendations"), 0)
    clean = scored(version.model, with_values(NEW_FIRMS, **none))["score"]
    for column in none:
        direction, counts = CONDUCT[column], none | {column: 2}
        moved = scored(version.model, with_values(NEW_FIRMS, **counts))["score"]
        assert np.mean(direction * (moved - clean)) > 4


def test_a_result_does_not_depend_on_its_batch_or_on_storage(model):
    whole = model.score(NEW_FIRMS, AS_OF).rows
    stored = unpack(pack(model), EnterpriseModel)
    cuts = [0, 1, 2, 9, 290, 300]
    parts = [stored.score(NEW_FIRMS[a:b], AS_OF).rows for a, b in pairwise(cuts)]
    assert pa.concat_tables(parts).equals(whole)
    assert stored.score(NEW_FIRMS[:0], AS_OF).rows.schema == whole.schema


def test_intervals_cover_nine_in_ten_and_vary(version):
    unseen = firms(4_000, seed=3)
    rows, labels = scored(version.model, unseen), unseen["assessed_score"].to_numpy()
    covered = (rows["score_low"] <= labels) & (labels <= rows["score_high"])
    assert covered.mean() == pytest.approx(0.9, abs=0.04)
    assert np.std(rows["score_high"] - rows["score_low"]) > 0.5


def test_the_training_firms_show_no_drift_years_later(records, version):
    assert version.model.score(records, date(2030, 1, 1)).counts == version.model.training_counts


def test_a_firm_needs_three_inputs(records):
    model = train(records, method="paper", families=["spline_ridge"]).model
    known = {"status": "注销", "lawsuits": [None, 1, 1], "licences": [None, None, 2]}
    rows = model.score(with_values(NEW_FIRMS[:3], **KEY_ONLY | known), AS_OF).rows.to_pylist()
    assert [row["warnings"] for row in rows] == [
        "not rated: 1 of the model's 16 inputs known, and a rating needs 3",
        "not rated: 2 of the model's 16 inputs known, and a rating needs 3",
        "thinly supported: 3 of the model's 16 inputs known",
    ]
    for name in ("score", "score_low", "score_high", "base_scores", "contributions"):
        assert [row[name] is None for row in rows] == [True, True, False]
    assert [row["operating"] for row in rows] == [False] * 3


def test_not_rated_outlasts_any_number_of_other_warnings(records):
    def extras(rows, first):
        values = range(first, first + rows)
        return [json.dumps({f"key{key}": f"id {n}" for key in range(64)}) for n in values]

    labelled = with_values(records[:60], extra=extras(60, 0))
    model = train(labelled, families=["lightgbm"], n_subsets=2).model
    record = with_values(NEW_FIRMS[:1], **KEY_ONLY | {"extra": extras(1, 60)})
    (text,) = model.score(record, AS_OF).rows["warnings"].to_pylist()
    *named, not_rated, more = text.split("; ")
    assert not_rated.startswith("not rated") and more == f"and {64 - len(named)} more"
    assert len(text) < 420


def test_unseen_categories_are_named(model):
    record = with_values(NEW_FIRMS[:1], city="拉萨市", ownership="事业单位")
    (row,) = model.score(record, AS_OF).rows.to_pylist()
    assert row["score"] is not None and row["city_tier"] == "other"
    assert row["warnings"] == (
        'ownership "事业单位" was not seen in training and is treated as missing; '
        'city "拉萨市" was not seen in training, so only its tier counts'
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    text=st.none() | st.text(max_size=30),
    count=st.sampled_from([None, 0, 2**31 - 1]),
    capital=st.sampled_from([0, 1e-300, 1e308, float("inf")]),
    rate=st.sampled_from([1e-9, 1e300, float("nan")]),
    founded=st.sampled_from([None, date.min, date.max]),
)
def test_any_record_gets_a_result(model, text, count, capital, rate, founded):
    texts = dict.fromkeys(("listing", "ownership", "city", "status", "company_type"), text)
    values = dict.fromkeys(COUNTS, count) | texts | {"staff_size": text, "founded_on": founded}
    record = with_values(NEW_FIRMS[:1], **values, capital=capital, capital_rate=rate)
    result = model.score(record, AS_OF)
    (row,) = result.rows.to_pylist()
    assert [sum(result.counts[name]) for name in model.inputs] == [1] * len(model.inputs)
    if row["score"] is None:
        assert "not rated" in row["warnings"]
    else:
        assert 0 <= row["score_low"] <= row["score"] <= row["score_high"] <= 100
        assert sum(row["contributions"]) == pytest.approx(row["score"], abs=0.01)


def test_scoring_imports_no_training_library():
    code = "import sys, scoring.enterprise.model.fitted; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"sklearn", "torch", "xgboost", "lightgbm", "catboost"}
