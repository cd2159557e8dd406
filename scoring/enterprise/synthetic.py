"""Synthetic firms for the demo, the tests and the benchmarks. No real firm is described."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scoring.inference.arrays import Floats

_ASSESSED_ON = np.datetime64(date(2022, 6, 30))

# Each spelling, with its share of the firms and the points that it adds to the label.
_Spellings = Mapping[str, tuple[float, float]]
_CITIES: _Spellings = {
    "北京市": (0.17, 3),
    "上海市": (0.12, 3),
    "广东省深圳市": (0.08, 3),
    "Guangzhou": (0.05, 3),
    "成都市": (0.09, 1),
    "杭州": (0.08, 1),
    "武汉市": (0.05, 1),
    "Xi'an": (0.03, 1),
    "厦门市": (0.09, -2),
    "济南市": (0.09, -2),
    "海口市": (0.08, -2),
    "Kunming": (0.07, -2),
}
_STATUSES: _Spellings = {
    "存续": (0.58, 0),
    "在营（开业）企业": (0.2, 0),
    "在业": (0.1, 0),
    "Active": (0.04, 0),
    "注销": (0.05, -12),
    "吊销，未注销": (0.02, -12),
    "迁出": (0.01, -12),
}
_OWNERSHIPS: _Spellings = {
    "民营公司": (0.5, 0),
    "私营企业": (0.22, 0),
    "Private": (0.06, 0),
    "国企": (0.09, 4),
    "合资": (0.07, 2),
    "外资（欧美）": (0.06, 2),
}
_COMPANY_TYPES: _Spellings = {
    "有限责任公司(自然人投资或控股)": (0.48, 0),
    "有限责任公司(自然人独资)": (0.2, -1),
    "其他有限责任公司": (0.14, 0),
    "Limited liability company": (0.05, 0),
    "股份有限公司": (0.09, 2),
    "个人独资企业": (0.04, -3),
}
_LISTINGS: _Spellings = {
    "非上市": (0.72, 0),
    "未上市": (0.14, 0),
    "Unlisted": (0.05, 0),
    "新三板": (0.05, 2),
    "已上市": (0.04, 5),
}
_STAFF_SIZES = pa.array(["少于20人", "20-99人", "100-499人", "500-999人", "1000人以上"])
_ADVERSE = ("complaints", "lawsuits", "penalties", "sanctions")


@dataclass(frozen=True)
class Firms:
    records: pa.Table
    size: Floats
    conduct: Floats
    # The part of the label that comes from what a firm is, and not from its age or what it did.
    profile_points: Floats


def generate(rows: int, seed: int) -> pa.Table:
    """Labelled firms with the columns of `scoring.enterprises`."""
    return draw_firms(rows, seed).records


def draw_firms(rows: int, seed: int) -> Firms:
    rng = np.random.default_rng(seed)
    # Two hidden traits drive the counts, so that the columns correlate as real ones do.
    size, conduct = rng.normal(size=(2, rows))
    age = np.clip(rng.gamma(4, 650, rows) * np.exp(0.2 * size), 60, 12_000).astype(np.int64)
    staff = np.exp(3.2 + 1.3 * size + rng.normal(0, 0.4, rows))
    capital = np.maximum(np.round(np.exp(6.3 + size + rng.normal(0, 0.8, rows)), -1), 10) * 1e4
    in_dollars = rng.random(rows) < 0.02
    reply_rate = np.round(1 / (1 + np.exp(-1 - conduct - rng.normal(0, 0.8, rows))), 2)
    counts = {
        "complaints": rng.poisson(np.exp(1 + 0.9 * size - 0.7 * conduct)),
        "insured_staff": rng.poisson(0.8 * staff),
        "licences": rng.poisson(np.exp(1.2 + 0.4 * size)),
        "lawsuits": rng.poisson(np.exp(0.2 + 0.8 * size - 0.7 * conduct)),
        "penalties": rng.poisson(np.exp(-1.2 + 0.3 * size - 0.9 * conduct)),
        "commendations": rng.poisson(np.exp(-0.5 + 0.5 * size + 0.6 * conduct)),
        "sanctions": rng.poisson(np.exp(-2.8 - 1.1 * conduct)),
    }
    logged = {name: np.log1p(values) for name, values in counts.items()}
    label = (
        56
        + 4 * np.log(age / 2_000)
        + 1.2 * np.log(capital / 5e6)
        + 2.2 * logged["insured_staff"]
        + 2 * logged["licences"]
        + 6 * logged["commendations"]
        - 9 * logged["penalties"]
        - 14 * logged["sanctions"]
        - 3 * logged["lawsuits"]
        - 7 * logged["complaints"] * (1 - reply_rate)
        + rng.normal(size=rows) * (2.5 + 2 / (1 + np.exp(2 * size)))
    )
    profile_points = 1.2 * np.log(capital / 5e6) + 2.2 * logged["insured_staff"]
    texts = {}
    for name, spellings in {
        "listing": _LISTINGS,
        "ownership": _OWNERSHIPS,
        "city": _CITIES,
        "status": _STATUSES,
        "company_type": _COMPANY_TYPES,
    }.items():
        shares, points = np.array(list(spellings.values())).T
        chosen = rng.choice(len(spellings), rows, p=shares)
        texts[name] = pa.array(list(spellings)).take(_with_gaps(chosen, rng))
        label += points[chosen]
        profile_points += points[chosen]

    number = pc.utf8_lpad(pa.array(np.arange(1, rows + 1)).cast(pa.string()), 8, "0")
    records = pa.table(
        {
            "enterprise_id": pc.binary_join_element_wise("SYNTHETIC", number, "-"),
            "name": pc.binary_join_element_wise("合成企业 Synthetic firm", number, " "),
            **{name: _with_gaps(values.astype(np.int32), rng) for name, values in counts.items()},
            # A firm that lacked one of these would not be rated.
            **{name: pa.array(counts[name], pa.int32()) for name in _ADVERSE},
            "complaint_reply_rate": pa.array(reply_rate, mask=counts["complaints"] == 0),
            **texts,
            "staff_size": _STAFF_SIZES.take(
                _with_gaps(np.digitize(staff, [20, 100, 500, 1_000]), rng)
            ),
            "founded_on": _with_gaps(_ASSESSED_ON - age, rng),
            "capital": np.where(in_dollars, np.round(capital / 7, -3), capital),
            "capital_currency": pa.array(["CNY", "USD"]).take(in_dollars.astype(np.int8)),
            "assessed_score": np.clip(np.round(label), 1, 100),
            "assessed_on": np.full(rows, _ASSESSED_ON),
            "extra": pa.nulls(rows, pa.string()),
        }
    )
    return Firms(records, size, conduct, profile_points)


def _with_gaps(values: NDArray, rng: np.random.Generator) -> pa.Array:
    return pa.array(values, mask=rng.random(len(values)) < 0.01)
