"""How an enterprise model is trained.

First comes the *twin*, which never sees the held-out labels and so can be measured on them. The
model that serves then takes the twin's families and parameters, and learns from every label.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.enterprise.model import diagnostics
from scoring.enterprise.model.fitted import EnterpriseModel
from scoring.enterprise.model.labelled import Labelled, is_held_out, require_labels
from scoring.enterprise.model.recency import EVEN, Fading, choose_fading, quarters_back
from scoring.enterprise.model.safeguards import blank_notes, fit_safeguards
from scoring.enterprise.model.training_rows import inputs_as_json
from scoring.enterprise.options import (
    FAMILIES,
    METHOD,
    MONOTONE,
    N_SUBSETS,
    REFIT,
    SEARCH,
    SUBSETS,
    TIME_BUDGET,
)
from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.inference.regression.ensemble import Estimates
from scoring.inference.tables.profile import Profile
from scoring.learn.regression.family import Parameters
from scoring.learn.regression.subsets import Cut
from scoring.learn.regression.tenrep import TenrepNNRegressor
from scoring.progress import Progress, within
from scoring.subjects.modelling import Metric, Request, Version
from scoring.subjects.options import RESET, SEED

LEAST_TO_COMPARE = 30
# A grade that moves when nothing happened costs more than a little accuracy does.
STEADINESS = 0.2
# How far the job's progress has come when a twin that had to search is done.
SEARCHING_TWIN = 0.75
_FIXED_BY_REFIT = (FAMILIES, SEARCH, MONOTONE, SUBSETS, N_SUBSETS, RESET)


def hold_out(request: Request, before: Mapping[str, bool]) -> NDArray[np.bool_]:
    return is_held_out(request.records)


def losses(labels: Floats, predictions: Floats) -> Floats:
    return (predictions - labels) ** 2


def can_compare(labels: Floats) -> bool:
    return len(labels) >= LEAST_TO_COMPARE


def train(request: Request, held_out: NDArray[np.bool_], live: Version | None) -> Version:
    require_labels(request.records)
    request, fading = _weighted(request, held_out)
    options, for_twin = request.options, request.records.filter(~held_out)
    if REFIT.name in options:
        live = _refittable(live, request)
        method, leaderboard = live.method, live.reports["leaderboard"]
        twin, *_ = _refit(request, for_twin, live.twin, method, within(request.progress, 0, 0.45))
        model, firms, estimator = _refit(
            request, request.records, live.model, method, within(request.progress, 0.45, 0.95)
        )
        notes = [f"Only {', '.join(REFIT.value_in(options))} and the network were fitted again."]
    else:
        method, winners, leaderboard, notes = METHOD.value_in(options), None, [], []
        if (
            live
            and live.method == method
            and not (SEARCH.value_in(options) or FAMILIES.name in options)
        ):
            winners, leaderboard = _winners(live.twin), live.reports["leaderboard"]
            notes = [
                "The live model's families and parameters were reused. Train with "
                '{"search": true} to choose them anew.'
            ]
        middle = 0.45 if winners else SEARCHING_TWIN
        # Only the twin searches, so the held-out labels take part in no choice.
        twin, _, searched = _fit(request, for_twin, winners, within(request.progress, 0, middle))
        leaderboard = leaderboard or [asdict(standing) for standing in searched.leaderboard_]
        model, firms, estimator = _fit(
            request, request.records, _winners(twin), within(request.progress, middle, 0.95)
        )

    tested = Labelled.read(request.records.filter(held_out), request.as_of, twin.features)
    estimates = twin.ensemble.estimate(tested.table)
    reports = diagnostics.learner_reports(twin.ensemble.learners.names, tested.labels, estimates)
    reports["leaderboard"] = [dict(row) for row in leaderboard]
    reports["families"] = [
        {"family": member.family, "parameters": member.parameters, "weight": float(weight)}
        for member, weight in zip(
            model.ensemble.learners.members, model.ensemble.weights, strict=True
        )
    ]
    reports["directions"] = diagnostics.directions(model, firms.readings)
    notes += _dating_notes(request.records, fading)
    notes += _notes(request.records.num_rows, firms, len(estimator.rows_used_), reports)
    notes += blank_notes(model.safeguards, model.features, firms.readings)
    request.progress(1)
    metrics = diagnostics.metrics(tested.labels, estimates, twin.ensemble.label_mean)
    metrics += _latest_metrics(tested, estimates, twin.ensemble.label_mean)
    columns = _as_seen(request.records, firms)
    return Version(method, model, twin, metrics, reports, notes, label_columns=columns)


def _weighted(request: Request, held_out: NDArray[np.bool_]) -> tuple[Request, Fading]:
    """The request, with the columns `quarters_back` and `weight` added to its records."""
    back, fading = quarters_back(request.records), EVEN
    records = request.records.append_column("quarters_back", pa.array(back))
    if METHOD.value_in(request.options) == "default":
        fading = choose_fading(
            records.filter(~held_out), request.as_of, SEED.value_in(request.options)
        )
    records = records.append_column("weight", pa.array(fading.weights(back)))
    return replace(request, records=records), fading


def _latest_metrics(tested: Labelled, estimates: Estimates, mean: float) -> list[Metric]:
    is_dated = tested.records["assessed_on"].is_valid().to_numpy()
    is_latest = is_dated & (tested.records["quarters_back"].to_numpy() == 0)
    metrics = diagnostics.metrics(tested.labels[is_latest], estimates.of(is_latest), mean)
    return [replace(metric, split="latest") for metric in metrics]


def _as_seen(records: pa.Table, firms: Labelled) -> dict[str, pa.Array]:
    return {
        "has_dated_facts": pa.array(_has_dated_facts(records)),
        "weight": pa.array(np.where(firms.is_rated, records["weight"], 0)),
        "inputs": inputs_as_json(records),
    }


def _has_dated_facts(records: pa.Table) -> NDArray[np.bool_]:
    """A flat table does not say, since each of its rows is of its own date."""
    if "has_dated_facts" in records.column_names:
        return records["has_dated_facts"].to_numpy()
    return np.ones(len(records), bool)


_Fitted = tuple[EnterpriseModel, Labelled, TenrepNNRegressor]


def _fit(
    request: Request, records: pa.Table, winners: dict[str, Parameters] | None, progress: Progress
) -> _Fitted:
    options = request.options
    method = METHOD.value_in(options)
    firms = Labelled.for_new_model(records, request.as_of, method, MONOTONE.value_in(options) or {})
    estimator = estimator_for(request, firms, method, SEED.value_in(options)).set_params(
        families=list(winners) if winners else FAMILIES.value_in(options),
        parameters=winners,
        subsets=SUBSETS.value_in(options),
        n_subsets=N_SUBSETS.value_in(options),
    )
    estimator.fit(firms.table, firms.labels, firms.keys, progress, firms.weights)
    return _model(firms, estimator, refits=0), firms, estimator


def _refit(
    request: Request, records: pa.Table, live: object, method: str, progress: Progress
) -> _Fitted:
    earlier = cast(EnterpriseModel, live)
    firms = Labelled.read(records, request.as_of, earlier.features).enough_to_learn()
    # Another seed, or unchanged labels would give the same learners once more.
    seed = (SEED.value_in(request.options) + earlier.refits + 1) % 2**32
    estimator = estimator_for(request, firms, method, seed).refit(
        firms.table,
        firms.labels,
        REFIT.value_in(request.options),
        (earlier.ensemble, Cut(*earlier.cut)),
        firms.keys,
        progress,
        firms.weights,
    )
    return _model(firms, estimator, earlier.refits + 1), firms, estimator


def estimator_for(request: Request, firms: Labelled, method: str, seed: int) -> TenrepNNRegressor:
    return TenrepNNRegressor(
        method=method,
        monotone=firms.features.monotone,
        steadiness=STEADINESS if method == "default" else 0,
        # The twin and the model that serves have half each.
        time_budget=TIME_BUDGET.value_in(request.options) / 2,
        random_state=seed,
        n_jobs=request.threads,
    )


def _model(firms: Labelled, estimator: TenrepNNRegressor, refits: int) -> EnterpriseModel:
    return EnterpriseModel(
        features=firms.features,
        ensemble=estimator.ensemble_,
        profile=Profile.fit(firms.features.by_input(firms.readings, firms.records)),
        usual_inputs=float(np.median(firms.features.known_inputs(firms.readings, {}))),
        cut=astuple(estimator.cut_),
        refits=refits,
        safeguards=fit_safeguards(
            firms.features, firms.readings, firms.weights, estimator.ensemble_
        ),
    )


def _winners(model: object) -> dict[str, Parameters]:
    """The families that a model's search chose, with their parameters."""
    members = cast(EnterpriseModel, model).ensemble.learners.members
    return {member.family: member.parameters for member in members}


def _refittable(live: Version | None, request: Request) -> Version:
    if live is None:
        raise ScoringError("There is no live model whose learners could be refitted. Train one.")
    asked = request.options.keys() - set(request.kept_options)
    changed = [option.name for option in _FIXED_BY_REFIT if option.name in asked]
    if request.options.get(METHOD.name, live.method) != live.method:
        changed.append(METHOD.name)
    if changed:
        raise ScoringError(
            f"A refit keeps the live model's design, so it cannot take {', '.join(changed)}. "
            "Leave out one or the other."
        )
    return live


def _dating_notes(records: pa.Table, fading: Fading) -> list[str]:
    notes = [] if fading == EVEN else [fading.note]
    if undated := np.count_nonzero(~_has_dated_facts(records)):
        notes.append(
            f"{undated:,} of the {len(records):,} assessments had no facts of their date, and were "
            "paired with a later record. Load the events or the inputs of that time. See "
            "scoring.enterprise_training_rows."
        )
    return notes


def _notes(
    labels: int, firms: Labelled, used: int, reports: Mapping[str, Sequence[Mapping[str, Any]]]
) -> list[str]:
    notes, rated = list(firms.features.reader.extra.notes), len(firms.labels)
    if rated < labels:
        notes.append(
            f"{labels - rated:,} labelled firm(s) were left out, because fewer than "
            f"{firms.features.least_inputs} of their inputs are known."
        )
    if used < rated:
        notes.append(
            f"To keep within the time budget, the model learnt from a sample of {used:,} of the "
            f"{rated:,} labels. Raise time_budget to use more."
        )
    if weak := [row["learner"] for row in reports["learners"] if row["is_weak"]]:
        notes.append(f"Weak learners: {', '.join(weak)}. The option refit fits them again.")
    if odd := [row["feature"] for row in reports["directions"] if row["is_unexpected"]]:
        notes.append(
            f"The score moves against expectation with {', '.join(odd)}. See "
            "scoring.enterprise_directions; the option monotone forbids a direction."
        )
    return notes
