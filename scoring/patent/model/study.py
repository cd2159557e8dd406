"""The paper's comparisons on the user's own patents, all measured on the latest fifth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats, Mask
from scoring.inference.tables.warnings import Warnings
from scoring.learn.bootstrap import paired_bootstrap
from scoring.learn.rare import metrics
from scoring.learn.rare.base import Steps
from scoring.learn.rare.design import Design
from scoring.learn.rare.dqn import train_dqn
from scoring.learn.rare.forest import HALF
from scoring.learn.rare.recipe import COST_RULES, Trials
from scoring.learn.rare.sampling import RATIOS, SAMPLERS, SamplerError
from scoring.learn.rare.splits import draw_fifth
from scoring.patent.model.evaluation import cautions
from scoring.patent.model.features import build_features
from scoring.patent.model.fitting import fit, make_estimator, usable_features
from scoring.patent.model.holdout import Labelled, hold_out
from scoring.patent.options import STUDY_TREES
from scoring.progress import within
from scoring.subjects.modelling import Curve, Finding, Request, Study
from scoring.subjects.options import SEED

# In each experiment, the paper's winner, from which the others' differences are taken.
REFERENCES = {
    "sampler": "random_under",
    "ratio": "1:2",
    "costs": "1:2, youden",
    "baseline": "cost-sensitive forest",
}
_SAMPLES = {"no sampling": ("none", 1), "1:1": ("random_under", 1), "1:2": ("random_under", 2)}
BOOTSTRAP_ROUNDS = 500
# Over-sampled forests cost time in proportion to trees times labels.
_TREE_LABELS = 400 * 5_000


@dataclass(frozen=True)
class Outcome:
    """A variant's scores and flags on the test rows."""

    scores: Floats
    flags: Mask
    validation_auc: float | None = None


def study(request: Request) -> Study:
    data = Labelled.of(request)
    held_out = hold_out(request, {})
    trained, tested = data.is_usable & ~held_out, data.is_usable & held_out
    if not data.has_both_classes(tested):
        raise ScoringError(
            "The latest fifth of the labelled patents, on which a study is measured, has one class "
            "only. If they are too young to have emerged, set horizon_years; else label more."
        )
    contest = _Contest(request, data, trained, tested)
    variants = list(contest.variants())
    outcomes: dict[str, dict[str, Outcome]] = {experiment: {} for experiment in REFERENCES}
    notes = [
        f"Measured on {tested.sum():,} patents, with {contest.trials.trees} trees in each forest. "
        "Choose settings by validation_auc, not by the test metrics.",
        *cautions(data, trained, tested),
        *data.notes,
    ]
    for done, (experiment, variant, run) in enumerate(variants):
        contest.share = 0.9 * done / len(variants)
        try:
            outcomes[experiment][variant] = run()
        except SamplerError as error:
            notes.append(str(error))

    labels, findings, curves = data.labels[tested], [], []
    step = Steps(len(variants) * BOOTSTRAP_ROUNDS, within(request.progress, 0.9, 1.0))
    for experiment, results in outcomes.items():
        findings += _findings(experiment, results, labels, contest.trials.seed, step)
        curves += [
            Curve(experiment, variant, name, x.tolist(), y.tolist())
            for variant, outcome in results.items()
            for name, (x, y) in metrics.curves(labels, outcome.scores).items()
        ]
    return Study(findings, curves, notes)


class _Contest:
    """Every variant but the blend has the same features, training rows and validation rows."""

    def __init__(self, request: Request, data: Labelled, trained: Mask, tested: Mask) -> None:
        self._request, self._data, self._trained = request, data, trained
        self._test_records = data.records.filter(tested)
        self.share = 0.0
        records, labels = data.records.filter(trained), data.labels[trained]
        extra = data.extra_spec(trained)
        design = Design.of(usable_features(records, extra, with_texts=False))
        test = build_features(
            self._test_records, design.features.inputs, extra, Warnings(len(self._test_records))
        )
        self._features, self._test_matrix = design.features, design.features.matrix(test)
        seed = SEED.value_in(request.options)
        trees = int(
            STUDY_TREES.value_in(request.options)
            or np.clip(_TREE_LABELS // len(data.labels), 50, 400)
        )
        is_validation = draw_fifth(labels, data.families[trained], np.random.default_rng(seed))
        self.trials = Trials(
            design.matrix,
            labels,
            np.ones(len(labels)),
            is_validation,
            trees,
            seed,
            request.threads,
            self._report,
        )

    def variants(self) -> Iterator[tuple[str, str, Callable[[], Outcome]]]:
        for sampler in SAMPLERS:
            yield "sampler", sampler, partial(self._forest, sampler, 1)
        for ratio in RATIOS:
            yield "ratio", f"1:{ratio}", partial(self._forest, "random_under", ratio)
        for name, sample in _SAMPLES.items():
            for rule in COST_RULES:
                yield "costs", f"{name}, {rule}", partial(self._forest, *sample, rule)
        yield "baseline", REFERENCES["baseline"], partial(self._forest, "random_under", 2, "youden")
        for ratio in (1, 2):
            yield "baseline", f"DQN 1:{ratio}", partial(self._dqn, ratio)
        yield "baseline", "default blend", self._blend

    def _forest(self, sampler: str, ratio: int, costs: str = "none") -> Outcome:
        return self._outcome(self.trials.forest(sampler, ratio, costs).votes)

    def _dqn(self, ratio: int) -> Outcome:
        def states(matrix: Floats) -> Floats:
            return np.hstack([self._features.normal_scores(matrix), np.isnan(matrix)])

        matrix, labels, _ = self.trials.sample("random_under", ratio)
        score = train_dqn(states(matrix), labels, self.trials.seed, self._report)
        return self._outcome(lambda rows: score(states(rows)))

    def _blend(self) -> Outcome:
        request = self._request
        estimator = make_estimator("default", request.options, request.threads)
        model = fit(estimator, self._data, self._trained, lambda _: self._report()).model
        probabilities = model.predict(self._test_records, request.as_of)
        return Outcome(probabilities, probabilities >= estimator.threshold_)

    def _outcome(self, score: Callable[[Floats], Floats]) -> Outcome:
        rows = self.trials.is_validation
        validation = metrics.ranking_metrics(
            self.trials.labels[rows], score(self.trials.matrix[rows])
        )
        scores = score(self._test_matrix)
        return Outcome(scores, scores >= HALF, validation["auc"])

    def _report(self) -> None:
        self._request.progress(self.share)


def _findings(
    experiment: str, results: dict[str, Outcome], labels: Mask, seed: int, step: Steps
) -> list[Finding]:
    def measure(labels: Mask, predictions: Floats) -> dict[str, float]:
        step()
        ranking = metrics.ranking_metrics(labels, predictions[:, 0])
        return (
            {"precision": np.nan}
            | ranking
            | metrics.decision_metrics(labels, predictions[:, 1] > 0)
        )

    predictions = {name: np.column_stack([o.scores, o.flags]) for name, o in results.items()}
    draws = paired_bootstrap(
        measure, labels, predictions, stratify=True, rounds=BOOTSTRAP_ROUNDS, seed=seed
    )
    findings = []
    for variant, outcome in results.items():
        compared = draws.compared(variant, REFERENCES[experiment])
        findings += [Finding(experiment, variant, name, *value) for name, value in compared.items()]
        if outcome.validation_auc is not None:
            findings.append(Finding(experiment, variant, "validation_auc", outcome.validation_auc))
    return findings
