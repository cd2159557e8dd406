"""Texts with hundreds of values, and tables with dozens of columns."""

import json

import numpy as np
import pandas as pd

from scoring.enterprise.model.fitted import EnterpriseModel
from scoring.inference.storage import pack, unpack
from scoring.learn import TenrepNNRegressor
from tests.enterprise.firms import AS_OF, firms, train, with_values


def test_industry_district_and_a_key_of_extra_count_with_hundreds_of_values():
    random, records = np.random.default_rng(0), firms(5_000)
    codes, points = random.integers(200, size=(3, 5_000)), random.normal(0, 4, (3, 200))
    effects = np.take_along_axis(points, codes, axis=1)
    records = with_values(
        records,
        industry=[f"行业 {code}" for code in codes[0]],
        district=[f"{code}区" for code in codes[1]],
        extra=[json.dumps({"park": f"park {code}"}) for code in codes[2]],
        assessed_score=records["assessed_score"].to_numpy() + effects.sum(axis=0),
    )
    model = train(records[:4_000], families=["spline_ridge"], n_subsets=3).model
    model, new = unpack(pack(model), EnterpriseModel), records[4_000:]
    rows = model.score(new, AS_OF).rows
    # Without the three, the error would be 7.9.
    assert np.std(rows["score"].to_numpy() - new["assessed_score"].to_numpy()) < 4.4
    reasons = np.array(rows["contributions"].to_pylist())
    for name, effect in zip(("industry", "district", "extra.park"), effects, strict=True):
        assert np.corrcoef(reasons[:, 1 + model.inputs.index(name)], effect[4_000:])[0, 1] > 0.93

    typed = with_values(new.take([0] * 4), industry=[" 行业 7", "行业 7", "新行业", "暂无信息"])
    spaced, plain, unseen, unknown = model.score(typed, AS_OF).rows.to_pylist()
    assert spaced == plain and unseen["score"] == unknown["score"]
    assert 'industry "新行业" was not seen in training' in unseen["warnings"]


def test_no_row_reads_its_own_firm_s_labels_from_a_value_s_effect():
    random = np.random.default_rng(0)
    keys = np.arange(600).repeat(4)
    X = pd.DataFrame({"text": (keys // 2).astype(str), "number": random.normal(size=2_400)})
    noise = random.normal(size=600)[keys]
    model = TenrepNNRegressor(families=["spline_ridge"])
    assert np.diff(model.fit(X, noise).predict_interval(X)).mean() < 2.8
    assert np.diff(model.fit(X, noise, keys).predict_interval(X)).mean() > 3.1


def test_the_network_finds_the_few_columns_that_matter_among_dozens():
    random = np.random.default_rng(0)
    X = random.normal(size=(3_000, 60))
    truth = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
    model = TenrepNNRegressor(families=["network"], parameters={"network": {}}, n_subsets=3)
    model.fit(X[:2_000], truth[:2_000] + random.normal(0, 0.5, 2_000))
    # Without scales and embeddings it finds next to nothing, and errs by about 1.
    assert np.std(model.predict(X[2_000:]) - truth[2_000:]) < 0.6
