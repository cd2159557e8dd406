"""The paper's comparisons on the user's own firms, all tested on the held-out labels."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from scoring.enterprise.model.diagnostics import GRADE_BOUNDS, accuracy
from scoring.enterprise.model.fitted import to_score
from scoring.enterprise.model.labelled import Labelled, is_held_out, require_labels
from scoring.enterprise.model.training import estimator_for
from scoring.enterprise.options import TIME_BUDGET
from scoring.errors import ScoringError
from scoring.inference.arrays import Floats
from scoring.learn.bootstrap import paired_bootstrap
from scoring.learn.regression import baselines
from scoring.learn.regression.adjusting import out_of_fold
from scoring.learn.regression.catalogue import FAMILIES
from scoring.learn.regression.labels import Labels, hashed_keys
from scoring.learn.regression.residual_network import fit_residual_network
from scoring.learn.regression.tenrep import TenrepNNRegressor
from scoring.progress import Progress, within
from scoring.subjects.modelling import Finding, Request, Study
from scoring.subjects.options import SEED

LEAST_TEST_ROWS = 10
# How many labels all the variants together can learn from in one second of the budget.
LABELS_A_SECOND = 15
REFERENCE = ("second_layer", "residual network")

# By experiment and variant, the predictions for the held-out firms.
Predictions = dict[tuple[str, str], Floats]


def study(request: Request) -> Study:
    require_labels(request.records)
    records, seed = request.records, SEED.value_in(request.options)
    limit = int(LABELS_A_SECOND * TIME_BUDGET.value_in(request.options))
    notes = []
    if len(records) > limit:
        notes.append(
            f"To keep within the time budget, the study used a sample of {limit:,} of the "
            f"{len(records):,} labels. Raise time_budget to use more."
        )
        records = records.take(
            np.sort(np.random.default_rng(seed).permutation(len(records))[:limit])
        )
    held_out = is_held_out(records)
    firms = Labelled.for_new_model(records.filter(~held_out), request.as_of, "paper", {})
    tested = Labelled.read(records.filter(held_out), request.as_of, firms.features)
    if len(tested.labels) < LEAST_TEST_ROWS:
        raise ScoringError(
            f"A study tests on one labelled firm in five and needs {LEAST_TEST_ROWS} such firms, "
            f"but there are {len(tested.labels)}. Label more firms, then try again."
        )

    with threadpool_limits(1):
        paper = estimator_for(request, firms, "paper", seed)
        paper.fit(firms.table, firms.labels, firms.keys, within(request.progress, 0, 0.2))
        predictions = (
            _leaderboard(request, firms, tested.table, seed, within(request.progress, 0.2, 0.4))
            | _comparisons(request, paper, firms, tested.table, seed)
            | _default(request, records.filter(~held_out), tested, seed)
        )
    notes.append(
        f"Every variant learnt from {len(firms.labels):,} firms and was tested on "
        f"{len(tested.labels):,} others. A metric that ends in _difference is the variant's less "
        "the residual network's; where its interval holds 0, the two cannot be told apart."
    )
    return Study(_findings(predictions, tested.labels, seed), notes=notes)


def _leaderboard(
    request: Request, firms: Labelled, test: pa.Table, seed: int, progress: Progress
) -> Predictions:
    """Each candidate family with its default parameters, as the mean of its learners."""
    untuned: dict[str, dict[str, float]] = {name: {} for name in FAMILIES}
    estimator = estimator_for(request, firms, "paper", seed)
    # The study has sampled its labels already, so the estimator must not sample them again.
    estimator.set_params(families=list(FAMILIES), parameters=untuned, time_budget=1e9)
    base = estimator.fit(firms.table, firms.labels, firms.keys, progress).predict_learners(test)
    means = base.reshape(len(base), len(FAMILIES), -1).mean(axis=2)
    return {("leaderboard", name): mean for name, mean in zip(FAMILIES, means.T, strict=True)}


def _comparisons(
    request: Request, paper: TenrepNNRegressor, firms: Labelled, test: pa.Table, seed: int
) -> Predictions:
    """Single models, other second layers over the same learners, and other ensembles."""
    ensemble, used = paper.ensemble_, paper.rows_used_
    learners, mean, scale = ensemble.learners, ensemble.label_mean, ensemble.label_scale
    known, unknown = learners.encoding.transform(firms.table), learners.encoding.transform(test)
    # Second layers work in standard units, and like ours learn from out-of-fold predictions.
    keys = hashed_keys(firms.keys[used])
    outside = paper.cut_.outside(keys)
    _, unseen_means = out_of_fold(learners, known[used], outside)
    means = learners.evaluate(unknown).mean(axis=1)
    standard_labels = Labels((firms.labels[used] - mean) / scale, np.ones(len(keys)), keys)
    in_sample = fit_residual_network(
        learners.evaluate(known[used]).mean(axis=1), standard_labels, False, seed
    )

    smooth = partial(learners.views.matrix, "smooth")
    features = smooth(known), firms.labels, smooth(unknown)
    stacked = mean + scale * unseen_means.T, firms.labels[used], mean + scale * means.T
    grade_of = partial(np.digitize, bins=GRADE_BOUNDS)
    jobs = {
        (experiment, name): (model, *data)
        for experiment, models, data in (
            ("single_model", baselines.single_models(seed, grade_of), features),
            ("second_layer", baselines.second_layers(seed), stacked),
            ("ensemble", baselines.ensembles(seed), features),
        )
        for name, model in models.items()
    }
    parallel = Parallel(request.threads, backend="threading", return_as="generator")
    predictions = {}
    for name, values in zip(
        jobs, parallel(delayed(_fit)(*job) for job in jobs.values()), strict=True
    ):
        predictions[name] = values
        request.progress(0.4 + 0.3 * len(predictions) / len(jobs))
    ours = paper.predict(test)
    return predictions | {
        REFERENCE: ours,
        ("second_layer", "residual network, in sample"): (
            mean + scale * in_sample.corrected(means).mean(axis=0)
        ),
        ("ablation", "plain mean"): mean + scale * means.mean(axis=0),
        ("ablation", "residual network"): ours,
        ("ensemble", "TenrepNN, paper"): ours,
    }


def _fit(model: Any, X: Floats, y: Floats, X_test: Floats) -> Floats:
    return model.fit(X, y).predict(X_test)


def _default(request: Request, known: pa.Table, tested: Labelled, seed: int) -> Predictions:
    """The model of a default train job, which has more readings and monotone columns."""
    firms = Labelled.for_new_model(known, request.as_of, "default", {})
    estimator = estimator_for(request, firms, "default", seed)
    estimator.fit(firms.table, firms.labels, firms.keys, within(request.progress, 0.7, 0.98))
    return {
        ("ensemble", "TenrepNN, default"): estimator.predict(firms.features.table(tested.readings))
    }


def _findings(
    predictions: Mapping[tuple[str, str], Floats], labels: Floats, seed: int
) -> list[Finding]:
    scores = {"/".join(name): to_score(values) for name, values in predictions.items()}
    bootstrap = paired_bootstrap(accuracy, labels, scores, seed=seed)
    findings = []
    for name, values in predictions.items():
        # The reference stands in several experiments, under other names.
        reference = name if values is predictions[REFERENCE] else REFERENCE
        compared = bootstrap.compared("/".join(name), "/".join(reference))
        findings += [Finding(*name, metric, *value) for metric, value in compared.items()]
    return findings
