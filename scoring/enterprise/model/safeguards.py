"""What a model does with a monotone reading that is blank, or beyond the range of its training.

Left to the learners, a blank would count as typical, and 500 penalties as the most they had seen.
"""

import json
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.enterprise.model.features import NEARLY_ALL, Features, signed_log
from scoring.enterprise.model.readings import COUNTS
from scoring.inference.arrays import Floats, Mask
from scoring.inference.regression.ensemble import Ensemble
from scoring.inference.stored import stored, tag
from scoring.inference.tables.columns import as_array, as_numbers
from scoring.inference.tables.warnings import Importance, Warnings

# Where a smaller share of the firms had a reading, a blank is the usual case. To count it as the
# worst would then mark down most firms.
MOST = 0.5
# Points for each unit of log(1 + value) beyond the range, which is 2 for each doubling.
LEAST_SLOPE = 2 / math.log(2)


@stored("safeguard")
class Safeguard:
    reading: str = tag(1)
    # The highest value in training if the reading is adverse, else the lowest.
    worst: float = tag(2)
    # A blank leaves the firm unrated, counts as `worst`, or is left to the learners.
    if_blank: Literal["unrated", "worst", "usual"] = tag(3)
    # Points lost for each unit of log(1 + value) beyond `worst`. 0 unless the reading is adverse.
    slope: float = tag(4)


def fit_safeguards(
    features: Features, readings: pa.Table, weights: Floats, ensemble: Ensemble
) -> tuple[Safeguard, ...]:
    """One for each monotone reading, the adverse first. A refit of a released model has none."""
    if features.version < 2:
        return ()
    safeguards = []
    for name, direction in sorted(features.monotone.items(), key=lambda each: each[1]):
        values = features.numbers(readings, name)
        share, known = np.average(~np.isnan(values), weights=weights), values[~np.isnan(values)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
        if name in features.unvaried and share < MOST:
            low = high = 0.0
        if_blank: Literal["unrated", "worst", "usual"] = "worst"
        if direction < 0 and share >= NEARLY_ALL:
            if_blank = "unrated"
        elif name in features.stand_ins or (share < MOST and (direction < 0 or name not in COUNTS)):
            if_blank = "usual"
        slope = 0.0
        if direction < 0:
            span = signed_log(high) - signed_log(low)
            effect = ensemble.largest_effect(name)
            if name == "complaints" and features.rate_needs_complaints:
                # The first complaint also brings the reply rate into play.
                effect += ensemble.largest_effect("complaint_reply_rate")
            slope = max(float(effect / (span or 1)), LEAST_SLOPE)
        safeguards.append(Safeguard(name, high if direction < 0 else low, if_blank, slope))

    # A count that never varied costs what the other adverse counts do.
    slopes = [
        each.slope
        for each in safeguards
        if each.slope and features.sources[each.reading] == each.reading
        if each.reading not in features.unvaried
    ]
    borrowed = float(np.median(slopes or [LEAST_SLOPE]))
    return tuple(
        replace(each, slope=borrowed) if each.reading in features.unvaried else each
        for each in safeguards
    )


def blank_notes(
    safeguards: tuple[Safeguard, ...], features: Features, readings: pa.Table
) -> list[str]:
    """For a training job: the adverse blanks that will cost labelled firms points or a grade."""
    outcomes = {"unrated": "is not rated", "worst": "is scored at the worst value in training"}
    return [
        f"{blanks:,} of the {len(readings):,} labels have no {each.reading}, and such a firm "
        f"{outcomes[each.if_blank]}. Write 0 where it has none."
        for each in safeguards
        if each.slope and each.if_blank in outcomes
        if (blanks := np.isnan(features.numbers(readings, each.reading)).sum())
    ]


@dataclass(frozen=True)
class Guarded:
    """Some firms' readings, with the safeguards applied."""

    readings: pa.Table
    is_unrated: Mask
    # Where a blank was replaced by the worst value.
    is_assumed: Mask
    # By reading, the points that each firm loses beyond the range. Left out if no firm does.
    costs: dict[str, Floats]


def apply_safeguards(
    safeguards: tuple[Safeguard, ...],
    features: Features,
    records: pa.Table,
    readings: pa.Table,
    is_rated: Mask,
    warnings: Warnings,
) -> Guarded:
    """`is_rated` marks the firms that have enough inputs. The others get no further warning."""
    warn = partial(warnings.add, importance=Importance.MAJOR)
    is_unrated, is_assumed, costs = ~is_rated, np.zeros(len(readings), bool), {}
    lost, beyond, assumed = _lost_values(records), dict[str, Mask](), {}
    for each in safeguards:
        name, values = each.reading, features.numbers(readings, each.reading)
        is_blank, before = np.isnan(values), lost.get(name, np.full(len(values), -1.0))
        if each.slope:
            # A register turns a blank into a count, which must not hide what the column said.
            stated = as_numbers(records[name]) if name in COUNTS else values
            is_lost = np.isnan(stated) & (before > np.nan_to_num(values))
            warn(is_rated & is_lost, f"not rated: {name} was ", before, " and is now unknown")
            is_lacking = is_blank & ~is_lost & (each.if_blank == "unrated")
            ending = " is unknown, and nearly all firms had it in training"
            warn(is_rated & is_lacking, f"not rated: {name}{ending}")
            is_unrated |= is_lost | is_lacking
            if (is_beyond := values > each.worst).any():
                excess = signed_log(np.fmax(values, each.worst)) - signed_log(each.worst)
                costs[name], source = each.slope * excess, features.sources[name]
                beyond[source] = beyond.get(source, np.False_) | is_beyond
        # Even where blanks are usual, a firm gains nothing by losing a poor value that it had.
        where = is_blank & ((each.if_blank == "worst") | (before >= 0))
        if name not in features.stand_ins:
            assumed[name] = where
        if name in assumed and where.any():
            is_assumed |= where
            filled = pc.if_else(where, each.worst, readings[name])
            readings = readings.set_column(readings.column_names.index(name), name, filled)

    for name, where in assumed.items():
        warn(where & ~is_unrated, f"{name} is unknown, so it counts as the worst value in training")
    for source, where in beyond.items():
        ending = " is beyond the range of training, so its cost is extrapolated"
        if source in features.unvaried:
            ending = " never varied in training, so its cost is assumed"
        warn(where & ~is_unrated, source + ending)
    return Guarded(readings, is_unrated, is_assumed & ~is_unrated, costs)


def _lost_values(records: pa.Table) -> dict[str, Floats]:
    """By input, what each firm had before it turned unknown, or -1. See sql/15_lost_values.sql."""
    if "lost_values" not in records.column_names or not pc.count(records["lost_values"]).as_py():
        return {}
    encoded = as_array(records["lost_values"]).fill_null("{}").dictionary_encode()
    objects = [json.loads(text, parse_int=float) for text in encoded.dictionary.to_pylist()]
    return {
        name: np.array([each.get(name, -1.0) for each in objects])[encoded.indices]
        for name in set().union(*objects)
    }
