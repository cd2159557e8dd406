"""Which way the events of a kind that has no column may move a score."""

import json

import numpy as np
import pyarrow as pa

from scoring.enterprise.model.events import EVENTS_PREFIX
from scoring.inference.tables.columns import as_numbers, is_text

_DIRECTIONS = {"adverse": -1, "favourable": 1, "neutral": 0}
# A kind with no declared effect is favourable if its slope is this many standard errors above 0.
_CLEARLY = 5
_MOST_ROWS = 50_000


def with_effects(records: pa.Table, effects: dict[str, str | None]) -> pa.Table:
    """Labelled records that carry the column `effect` of event_kinds along."""
    return records.replace_schema_metadata({"effects": json.dumps(effects)})


def declared_effects(records: pa.Table) -> dict[str, str | None]:
    """By the name of the input."""
    effects = json.loads((records.schema.metadata or {}).get(b"effects", "{}"))
    return {EVENTS_PREFIX + kind: effect for kind, effect in effects.items()}


def adverse_kinds(records: pa.Table) -> list[str]:
    effects = declared_effects(records).items()
    return [name.removeprefix(EVENTS_PREFIX) for name, e in effects if e in ("adverse", None)]


def directions_of_kinds(records: pa.Table, readings: pa.Table) -> dict[str, int]:
    declared = declared_effects(records)
    inputs = [name for name in readings.column_names if name.startswith(EVENTS_PREFIX)]
    effects = {name: declared.get(name) for name in inputs}
    strengths = _strengths(records, readings) if None in effects.values() else {}
    return {
        name: _DIRECTIONS[effect or ("favourable" if strengths[name] > _CLEARLY else "adverse")]
        for name, effect in effects.items()
    }


def _strengths(records: pa.Table, readings: pa.Table) -> dict[str, float]:
    """Each number's slope in a linear fit of the labels, in standard errors.

    The other numbers are in the fit, since large firms have more events of every kind.
    """
    # One row of each firm, because its rows are no independent evidence.
    keys = records["enterprise_id"]
    rows = np.flatnonzero(np.append(keys[1:].to_numpy() != keys[:-1].to_numpy(), True))
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    names = [
        name
        for name in readings.column_names
        if not is_text(readings[name]) and not name.startswith(("recency of ", "amount of "))
    ]
    values = np.column_stack([as_numbers(readings[name])[rows] for name in names])
    logged = np.nan_to_num(np.copysign(np.log1p(np.abs(values)), values))
    design = np.column_stack([logged, np.isnan(values), np.ones(len(rows))])
    labels = as_numbers(records["assessed_score"])[rows]
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    slopes = inverse @ design.T @ labels
    freedom = max(len(rows) - np.linalg.matrix_rank(inverse, hermitian=True), 1)
    variances = np.sum((labels - design @ slopes) ** 2) / freedom * np.diag(inverse)
    return dict(zip(names, slopes / np.sqrt(np.maximum(variances, 1e-12)), strict=False))
