"""What holds of every default model, whatever its labels ask for. Firms and models are random."""

import json
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from scoring.enterprise.model.events import COLUMNS
from scoring.enterprise.model.kinds import with_effects
from scoring.enterprise.model.readings import day_number
from scoring.inference.tables.columns import as_numbers
from scoring.learn.regression.catalogue import FAMILIES
from tests.enterprise.firms import AS_OF, firms, train, with_values

ADVERSE = ("complaints", "lawsuits", "penalties", "sanctions")
RATE = "complaint_reply_rate"
QUICK = {"families": ["spline_ridge", "xgboost"], "n_subsets": 2}
each_seed = pytest.mark.parametrize("seed", range(6))


def column(records, name):
    return as_numbers(records[name])


def blanked(records, name, where):
    return with_values(records, **{name: np.where(where, np.nan, column(records, name))})


def scored(model, records):
    rows = model.score(records, AS_OF).rows
    numbers = {name: as_numbers(rows[name]) for name in ("score", "score_low", "score_high")}
    reasons = rows["contributions"].combine_chunks().values.to_numpy().reshape(len(rows), -1)
    rated = ~np.isnan(numbers["score"])
    assert reasons[rated].sum(axis=1) == pytest.approx(numbers["score"][rated], abs=0.01)
    return numbers | {
        "width": numbers["score_high"] - numbers["score_low"],
        "warnings": [text or "" for text in rows["warnings"].to_pylist()],
        "reasons": dict(zip(model.inputs, reasons.T[1:], strict=False)),
    }


@cache
def random_model(seed):
    """Its labels reward some misconduct, have interactions of either sign, and are bent."""
    random, records = np.random.default_rng(seed), firms(400, seed)
    names = [*ADVERSE, RATE, "commendations", "insured_staff"]
    logged = np.array([np.log1p(np.nan_to_num(column(records, name))) for name in names])
    logged -= logged.mean(axis=1, keepdims=True)
    labels = random.normal(-2, 4, len(names)) @ logged + random.normal(0, 2, len(records))
    for first, second in [(0, 4), *random.integers(len(names), size=(3, 2))]:
        labels += random.normal(0, 6) * logged[first] * logged[second]
    records = with_values(records, assessed_score=60 + 25 * np.tanh(labels / 15))
    for name in random.choice([*ADVERSE, RATE], 2, replace=False):
        records = blanked(records, name, random.random(len(records)) < random.choice([0.03, 0.3]))
    if seed % 3 == 0:
        records = with_values(records, sanctions=0)
    families = random.choice(list(FAMILIES), 2, replace=False).tolist()
    return train(records, families=families, n_subsets=2).model, records


@cache
def usual_model():
    return train(firms(1_500), families=["spline_ridge", "xgboost", "network"], n_subsets=3).model


def random_firms(seed):
    return firms(300, 100 + seed)


def within_range(records, known):
    tops = {name: np.nanmax(column(known, name)) for name in ADVERSE}
    return with_values(records, **{n: column(records, n).clip(0, top) for n, top in tops.items()})


@each_seed
def test_blanking_any_adverse_inputs_never_lifts_a_score(seed):
    (model, known), random = random_model(seed), np.random.default_rng(seed)
    records = within_range(random_firms(seed), known)
    before = scored(model, records)
    assert not np.isnan(before["score"]).any()
    for name in (*ADVERSE, RATE, "commendations"):
        records = blanked(records, name, random.random(len(records)) < 0.3)
    after = scored(model, records)
    is_rated = ~np.isnan(after["score"])
    assert is_rated.sum() > 50 and np.all(after["score"][is_rated] <= before["score"][is_rated])
    for name in ADVERSE:
        if np.isnan(column(known, name)).mean() < 0.1:
            for row in np.flatnonzero(np.isnan(column(records, name))):
                assert not is_rated[row] and f"not rated: {name} is unk" in after["warnings"][row]


@each_seed
def test_a_count_that_was_above_zero_and_is_unknown_leaves_the_firm_unrated(seed):
    (model, _), name = random_model(seed), ADVERSE[seed % 4]
    lost = pa.array([json.dumps({name: 700}), None] * 150)
    records = random_firms(seed).append_column("lost_values", lost)
    assert not np.isnan(scored(model, records)["score"]).any()
    rows = scored(model, with_values(records, **{name: None}))
    assert np.isnan(rows["score"][::2]).all()
    assert set(rows["warnings"][::2]) == {f"not rated: {name} was 700 and is now unknown"}


@each_seed
def test_any_other_blank_widens_the_interval(seed):
    (model, _), records = random_model(seed), random_firms(seed)
    before = scored(model, records)
    for name in ("capital", "insured_staff", "founded_on", "city", "status", "commendations"):
        after = scored(model, with_values(records, **{name: None}))
        is_inside = (after["score_low"] > 0) & (after["score_high"] < 100)
        assert np.all((after["width"] >= before["width"] - 1e-5)[is_inside]), name


@pytest.mark.parametrize(
    "names",
    [
        ["founded_on"],
        ["status"],
        [RATE],
        ["commendations"],
        ["capital", "insured_staff", "staff_size", "licences"],
        ["capital", "insured_staff", "staff_size", "founded_on", "city", "status", "ownership"],
    ],
)
def test_intervals_keep_their_coverage_where_inputs_are_blank(names):
    records = firms(3_000, seed=9)
    rows = scored(usual_model(), with_values(records, **dict.fromkeys(names)))
    labels = column(records, "assessed_score")
    assert np.mean((rows["score_low"] <= labels) & (labels <= rows["score_high"])) > 0.88
    assert rows["width"].mean() > 1.05 * scored(usual_model(), records)["width"].mean()


@each_seed
def test_an_adverse_count_keeps_costing_beyond_the_range_of_training(seed):
    model, known = random_model(seed)
    records = within_range(random_firms(seed), known)
    for name in ADVERSE:
        top = np.nanmax(column(known, name))
        none, at_top, beyond, far = (
            scored(model, with_values(records, **{name: count}))
            for count in (0, top, 2 * top + 1, 5_000)
        )
        slopes = (none["score"] - at_top["score"]) / (np.log1p(top) or 1)
        least = np.minimum(np.maximum(slopes * np.log(2), 2), at_top["score"])
        assert np.all(at_top["score"] - beyond["score"] >= least - 1e-4)
        assert np.all((far["score"] < beyond["score"]) | (far["score"] == 0))
        assert np.all((beyond["width"] > at_top["width"]) | (at_top["score_low"] == 0))
        said = f"{name} is beyond the range" if top else f"{name} never varied in training, so"
        assert all(said in text for text in beyond["warnings"])
        assert not any(said in text for text in at_top["warnings"])


@each_seed
def test_misconduct_never_raises_a_score_and_replies_never_lower_it(seed):
    (model, _), random = random_model(seed), np.random.default_rng(seed)
    records = random_firms(seed)
    records = with_values(records, **{RATE: np.nan_to_num(column(records, RATE), nan=0.3)})
    before = scored(model, records)
    for name in ADVERSE:
        counts = column(records, name)
        more = counts + random.choice([1, 5, 1_000], len(records))
        assert np.all(
            scored(model, with_values(records, **{name: more}))["score"] <= before["score"]
        )
        assert (
            np.all(before["reasons"][name] <= 0) and not before["reasons"][name][counts == 0].any()
        )
    better = random.uniform(column(records, RATE), 1)
    assert np.all(scored(model, with_values(records, **{RATE: better}))["score"] >= before["score"])


def test_the_cost_of_a_complaint_depends_on_the_reply_rate():
    def cost(rate):
        few, many = (
            scored(usual_model(), with_values(random_firms(0), complaints=n, **{RATE: rate}))[
                "score"
            ]
            for n in (1, 15)
        )
        return np.mean(few - many)

    # The synthetic labels take 7 * log(16 / 2) * (1 - rate).
    assert cost(0.2) == pytest.approx(11.6, abs=3) and cost(0.95) == pytest.approx(0.7, abs=2)


@pytest.mark.parametrize("case", ["none is left blank", "few firms have it", "no firm has it"])
def test_where_a_blank_is_the_usual_case_it_marks_no_firm_down(case):
    def as_kept(records):
        where = {
            "none is left blank": column(records, "lawsuits") == 0,
            "few firms have it": np.arange(len(records)) % 5 > 0,
            "no firm has it": True,
        }
        return blanked(records, "lawsuits", where[case])

    model, records = train(as_kept(firms(500)), **QUICK).model, as_kept(random_firms(0))
    errors = scored(model, records)["score"] - column(records, "assessed_score")
    assert abs(errors.mean()) < 1 and errors.std() < 5.5
    few, many = (scored(model, with_values(records, lawsuits=n))["score"] for n in (1, 500))
    assert np.all((many < few - 5) | (many == 0))


def test_a_poor_reply_rate_that_is_lost_lifts_nothing_even_where_few_firms_have_one():
    model = train(blanked(firms(900), RATE, np.arange(900) % 4 > 0), **QUICK).model
    records = with_values(random_firms(0), complaints=9, **{RATE: 0.2})
    lost = records.append_column("lost_values", pa.repeat(json.dumps({RATE: 0.2}), len(records)))
    before = scored(model, records)["score"]
    assert np.all(scored(model, with_values(records, **{RATE: None}))["score"] > before)
    assert np.all(scored(model, with_values(lost, **{RATE: None}))["score"] <= before)


def with_events(records, events):
    """Takes each firm's events as (kind, days ago, amount). Only penalties have a register."""
    registers = 1 << list(COLUMNS).index("penalty")
    packed = [
        [
            registers,
            *(v for kind, ago, amount in own for v in (kind, day_number(AS_OF) - ago, amount, 0)),
        ]
        for own in events
    ]
    texts = pa.array(["\x1f".join(map(str, values)) for values in packed])
    records = with_values(records, penalties=None).append_column("events", texts)
    return records.append_column("derived", pa.nulls(len(records), pa.string()))


@pytest.mark.parametrize("seed", range(3))
def test_the_same_holds_of_what_is_read_from_events(seed):
    random, records = np.random.default_rng(seed), firms(400, seed)

    def drawn(count):
        kinds = random.choice(["penalty", "spill"], count)
        return [(kind, random.integers(30, 900), random.integers(10_000)) for kind in kinds]

    events = [drawn(count) for count in random.poisson(1.5, len(records))]
    effects = [sum(random.normal(-1, 3) * (ago < 300) for _, ago, _ in own) for own in events]
    records = with_values(records, assessed_score=column(records, "assessed_score") + effects)
    declared = {"spill": "adverse", "fraud": "adverse"}
    model = train(with_effects(with_events(records, events), declared), **QUICK).model
    before = scored(model, with_events(records, events))
    for kind, name in {
        "penalty": "penalties",
        "spill": "events.spill",
        "fraud": "events.fraud",
    }.items():
        one, many, more = (
            scored(model, with_events(records, [own + [(kind, 900, 0)] * n for own in events]))
            for n in (1, 20, 41)
        )
        assert np.all(one["score"] <= before["score"])
        assert np.all((more["score"] < many["score"] - 1) | (more["score"] == 0))
        assert all(name in text for text in many["warnings"])
    large, huge = (
        scored(model, with_events(records, [[("penalty", 400, amount)]] * len(records)))
        for amount in (1e5, 1e6)
    )
    assert np.all((huge["score"] < large["score"] - 6) | (huge["score"] == 0))
    assert all("penalties is beyond the range" in text for text in huge["warnings"])
