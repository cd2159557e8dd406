import json

import numpy as np
import pyarrow as pa
import pytest

from scoring.enterprise.model import diagnostics
from scoring.enterprise.model.labelled import is_held_out
from scoring.errors import ScoringError
from scoring.inference.storage import pack
from scoring.learn.regression.catalogue import FAMILIES
from tests.enterprise.firms import AS_OF, firms, train, with_values

QUICK = {"families": ["spline_ridge"], "n_subsets": 2}
INPUTS = [
    name
    for name in firms(0).column_names
    if name not in ("enterprise_id", "assessed_score", "assessed_on")
]


def labels_of(records):
    return records["assessed_score"].to_numpy()


def metrics_of(version):
    return {metric.metric: metric.value for metric in version.metrics}


def base_scores(model, records):
    return np.array(model.score(records, AS_OF).rows["base_scores"].to_pylist())


def test_the_default_ranks_every_family_and_learns(version):
    leaderboard = version.reports["leaderboard"]
    assert sorted(row["family"] for row in leaderboard) == sorted(FAMILIES)
    chosen = [row["family"] for row in leaderboard if row["is_chosen"]]
    assert chosen == version.model.ensemble.families == version.twin.ensemble.families
    assert metrics_of(version)["rmse"] < 0.4 * metrics_of(version)["constant_rmse"]
    json.dumps(version.reports, allow_nan=False)


def test_held_out_labels_reach_nothing_of_the_twin_and_threads_change_nothing(records, version):
    held_out, labels = is_held_out(records), labels_of(records)
    assert held_out.mean() == pytest.approx(0.2, abs=0.05)
    assert np.array_equal(is_held_out(records[100:]), held_out[100:])
    changed = with_values(records, assessed_score=np.where(held_out, 100 - labels, labels))
    other = train(changed, threads=2)
    assert pack(other.twin) == pack(version.twin)
    assert pack(other.model) != pack(version.model)
    assert metrics_of(other)["rmse"] > 20


def test_a_retrain_reuses_the_winners_and_gives_the_same_model(records, version):
    shares = []
    again = train(records, version, progress=shares.append)
    assert pack(again.model) == pack(version.model)
    assert again.reports == version.reports
    assert "reused" in again.notes[0]
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 20


def test_the_paper_keeps_the_three_boosters_until_another_search(records):
    few = records[:120]
    live = train(few, method="paper", families=["spline_ridge"])
    assert train(few, live, method="paper").model.ensemble.families == ["spline_ridge"]
    paper = train(few, live, method="paper", search=True)
    assert sorted(row["learner"] for row in paper.reports["learners"]) == [
        f"{family}_{k}" for family in ("catboost", "lightgbm", "xgboost") for k in range(1, 6)
    ]
    assert not paper.model.features.monotone


def test_a_refit_changes_only_the_named_learners(records, version):
    names = version.model.ensemble.learners.names
    named = [names[1], names[-1]]
    more = pa.concat_tables([records, firms(460, seed=5)[400:]])
    refitted = train(more, version, refit=named)
    for part in ("model", "twin"):
        before, after = (base_scores(getattr(v, part), records) for v in (version, refitted))
        assert [
            n for n, moved in zip(names, (before != after).any(axis=0), strict=True) if moved
        ] == named
    assert refitted.model.cut == version.model.cut


def test_a_refit_that_cannot_be_done_says_why(records, version):
    with pytest.raises(ScoringError, match="no live model"):
        train(records, refit=["xgboost_1"])
    with pytest.raises(ScoringError, match=r"no learner xgboost_9. Choose from"):
        train(records, version, refit=["xgboost_9"])
    with pytest.raises(ScoringError, match="cannot take search, method"):
        train(records, version, refit=["xgboost_1"], search=True, method="paper")


def test_a_learner_is_weak_only_if_clearly_worse():
    errors = np.random.default_rng(0).normal(size=(2_000, 1)) * [1, 1, 1, 1.02, 1.3]
    assert diagnostics.weak_learners(errors) == [False] * 4 + [True]
    assert not any(diagnostics.weak_learners(np.array([[1, 1, 2.0], [1, 1, 0.1], [1, 1, 1]])))


def test_helpful_lawsuits_are_forbidden_or_else_named(records):
    lawsuits = np.nan_to_num(records["lawsuits"].to_numpy())
    helped = with_values(records, assessed_score=0.6 * labels_of(records) + 9 * np.log1p(lawsuits))
    free = train(helped, monotone={"lawsuits": 0}, **QUICK)
    assert "against expectation with lawsuits" in free.notes[-1]
    held = train(helped, **QUICK)
    (row,) = [row for row in held.reports["directions"] if row["feature"] == "lawsuits"]
    assert row["effect"] <= 0 and not row["is_unexpected"]


def test_one_more_label_hardly_moves_the_scores():
    known, others = firms(1_203), firms(1_000, seed=1)
    options = {"families": ["xgboost", "network", "kernel_ridge"]}
    # On so few labels nothing is tuned, which keeps this quick.
    live = train(known[:400], **options)
    scores = train(known[:1_200], live).model.predict(others, AS_OF)
    for row in (1_200, 1_201):
        more = known.take([*range(600), row, *range(600, 1_200)])
        assert np.abs(train(more, live).model.predict(others, AS_OF) - scores).mean() < 0.05


def test_a_direction_for_the_founding_date_is_about_the_date(records):
    model = train(records, monotone={"founded_on": -1}, **QUICK).model
    old, young = (
        model.predict(with_values(records, founded_on=AS_OF.replace(year=year)), AS_OF)
        for year in (2000, 2020)
    )
    assert np.all(old > young)


def test_columns_that_never_varied_are_not_used_and_the_result_says_so(records):
    only_none = [0, None] * (len(records) // 2)
    model = train(with_values(records, commendations=only_none, city=None), **QUICK).model
    assert not {"commendations", "city"} & set(model.inputs)
    rows = model.score(
        with_values(records.take([0, 0]), commendations=[0, 9]), AS_OF
    ).rows.to_pydict()
    assert rows["score"][0] == rows["score"][1]
    assert rows["warnings"] == [
        None,
        "commendations does not count, because it never varied in training",
    ]


def test_keys_of_extra_are_inputs(records):
    awards = np.arange(len(records)) % 3
    extra = [json.dumps({"awards": int(n), "zone": "ab"[n % 2]}) for n in awards]
    changed = with_values(records, extra=extra, assessed_score=20.0 + 30 * awards)
    version = train(changed, monotone={"extra.awards": 1}, **QUICK)
    assert version.model.inputs[-2:] == ("extra.awards", "extra.zone")
    assert metrics_of(version)["rmse"] < 2
    with pytest.raises(ScoringError, match=r"extra.zone, which is not a column of numbers"):
        train(changed, monotone={"extra.zone": 1}, **QUICK)


def test_labels_beyond_the_budget_are_sampled_aloud():
    version = train(firms(2_000), time_budget=2, families=["random_forest"])
    assert any("a sample of" in note and "of the 2,000 labels" in note for note in version.notes)


def test_the_fewest_labels_with_one_input_are_enough():
    blank = dict.fromkeys(INPUTS) | {"penalties": [0, 1, 2] * 10}
    version = train(with_values(firms(30), **blank, assessed_score=[90.0, 60.0, 30.0] * 10))
    assert set(version.model.inputs) - set(version.model.features.unvaried) == {"penalties"}
    scores = version.model.predict(with_values(firms(3), penalties=[0, 1, 2]), AS_OF)
    assert scores == pytest.approx([90, 60, 30], abs=5)


@pytest.mark.parametrize(
    ("rows", "values", "message"),
    [
        (0, {}, "at least 30 firms with a label, and there are 0"),
        (29, {}, "at least 30 firms with a label, and there are 29"),
        (50, {"assessed_score": 70.0}, "the same assessed_score, 70"),
        (50, dict.fromkeys(INPUTS), "No input differs"),
        (50, dict.fromkeys(INPUTS) | {"lawsuits": [1, 2] * 4 + [None] * 42}, "left to learn from"),
    ],
)
def test_bad_input_says_what_is_missing(rows, values, message):
    with pytest.raises(ScoringError, match=message):
        train(with_values(firms(rows), **values))
