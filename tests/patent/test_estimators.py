import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from scoring.errors import ScoringError
from scoring.inference.storage import pack
from scoring.learn import CostSensitiveForest, RareEventClassifier
from scoring.learn.rare import classifier
from scoring.learn.rare.members import MEMBERS
from tests.support.docstrings import check_docstring

QUICK = [
    CostSensitiveForest(n_estimators=15, random_state=0),
    RareEventClassifier(n_folds=2, n_repeats=1, random_state=0),
]


def frame(rows, seed):
    """A number, a category and a Chinese title each raise the odds; a tenth of each is missing."""
    random = np.random.default_rng(seed)
    size, colour = random.normal(size=rows), random.choice(["red", "green", "blue"], rows)
    agent = random.choice(["激酶抑制剂", "单克隆抗体", "植物提取物", "病毒载体"], rows)
    odds = -5 + 1.5 * size + 1.5 * (colour == "red") + 2 * (agent == "激酶抑制剂")
    serials = seed * 10**6 + np.arange(rows)
    titles = [f"一种{name}的制备方法{n}" for name, n in zip(agent, serials, strict=True)]
    table = pd.DataFrame({"size": size, "colour": pd.Categorical(colour), "title": titles})
    is_event = random.logistic(size=rows) < odds
    return table.mask(random.random(table.shape) < 0.1), np.where(is_event, "yes", "no")


@pytest.mark.parametrize("estimator", QUICK, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learn_checks(estimator, monkeypatch):
    monkeypatch.setattr(classifier, "FOREST_TREES", 8)
    # As with scikit-learn's own TunedThresholdClassifierCV.
    costly = {"check_classifiers_train": "predict follows the costs, and not the likelier class"}
    excused = costly if isinstance(estimator, CostSensitiveForest) else {}
    for data in ("dense", "sparse"):
        excused[f"check_sample_weight_equivalence_on_{data}_data"] = "copies fall into other folds"
    check_estimator(estimator, on_skip=None, expected_failed_checks=excused)


@pytest.mark.parametrize("estimator", QUICK, ids=lambda estimator: type(estimator).__name__)
def test_text_and_gaps_give_the_same_model_on_any_number_of_threads(estimator):
    one, two = (
        type(estimator)(**estimator.get_params() | {"n_jobs": jobs}).fit(*frame(1500, 0))
        for jobs in (1, 2)
    )
    X, y = frame(3000, 1)
    assert pack(one.blend_) == pack(two.blend_)
    assert roc_auc_score(y, one.predict_proba(X)[:, 1]) > 0.72
    assert set(one.predict(X)) == {"no", "yes"}


@pytest.mark.parametrize("estimator", QUICK, ids=lambda estimator: type(estimator).__name__)
def test_the_docstring_names_everything_and_its_example_runs(estimator):
    check_docstring(clone(estimator).fit(*frame(300, 0)))


def test_the_blend_is_calibrated_and_flags_from_the_base_rate():
    X, y = frame(5000, 0)
    model = RareEventClassifier(n_repeats=1, random_state=0).fit(X, y)
    new, truth = frame(40_000, 1)
    probabilities = model.predict_proba(new)[:, 1]
    for rows in (probabilities < 0.02, probabilities > 0.2):
        assert probabilities[rows].mean() == pytest.approx((truth[rows] == "yes").mean(), rel=0.3)
    assert model.threshold_ == (y == "yes").mean()
    assert ((model.predict(new) == "yes") == (probabilities >= model.threshold_)).all()
    assert [row["member"] for row in model.members_] == list(MEMBERS)
    assert sum(row["share"] for row in model.members_) == pytest.approx(1)


def test_a_chinese_title_is_read_even_if_training_never_had_it():
    model = RareEventClassifier(members=["linear"], random_state=0).fit(*frame(3000, 0))
    new = pd.DataFrame({"size": 0.0, "colour": "red", "title": ["新型激酶抑制剂", "新型病毒载体"]})
    inhibitor, vector = model.predict_proba(new)[:, 1]
    assert inhibitor > 2 * vector


def test_a_sampled_class_leaves_probabilities_and_threshold_right(monkeypatch):
    monkeypatch.setattr(classifier, "_ROWS_OF_A_CLASS", (2000, 2000))
    X, y = frame(20_000, 0)
    model = RareEventClassifier(members=["linear"], random_state=0).fit(X, y)
    new, truth = frame(40_000, 1)
    assert model.predict_proba(new)[:, 1].sum() == pytest.approx((truth == "yes").sum(), rel=0.1)
    labels, probabilities = model.validation_
    assert probabilities.sum() == pytest.approx(labels.sum(), rel=0.1)
    assert (labels == (y == "yes")).all() and model.threshold_ == labels.mean()


@pytest.mark.parametrize("estimator", QUICK, ids=lambda estimator: type(estimator).__name__)
def test_reasons_are_a_frame_that_adds_up(estimator):
    X, y = frame(1500, 0)
    model, new = clone(estimator).fit(X, y), X[700:800]
    reasons = model.explain(new)
    assert list(reasons) == ["baseline", *X] and reasons.index.equals(new.index)
    np.testing.assert_allclose(
        reasons.sum(axis=1), logit(model.predict_proba(new)[:, 1]), atol=1e-5
    )
    assert reasons["size"].corr(new["size"]) > 0.6


def test_the_blend_follows_a_tfidf_vectorizer():
    (X, y), (new, truth) = frame(3000, 0), frame(3000, 1)
    texts, new_texts = X["title"].fillna(""), new["title"].fillna("")
    words = TfidfVectorizer(analyzer="char", ngram_range=(2, 2))
    pipeline = make_pipeline(words, clone(QUICK[1])).fit(texts, y)
    probabilities = pipeline.predict_proba(new_texts)[:, 1]
    assert roc_auc_score(truth, probabilities) > 0.6
    assert probabilities.sum() == pytest.approx((truth == "yes").sum(), rel=0.25)
    reasons = pipeline[-1].explain(words.transform(new_texts[:50]))
    assert reasons.shape == (50, len(words.vocabulary_) + 1)
    np.testing.assert_allclose(reasons.to_numpy().sum(axis=1), logit(probabilities[:50]), atol=1e-5)


def test_groups_stop_copies_from_vouching_for_each_other():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 4)
    X, y = random.normal(size=(300, 4))[groups], (random.random(300) < 0.15)[groups]
    model = RareEventClassifier(members=["deep_boosting"], n_repeats=1, random_state=0)
    assert roc_auc_score(*model.fit(X, y).validation_) > 0.9
    assert roc_auc_score(*model.fit(X, y, groups).validation_) < 0.62


def test_the_forests_calibrated_threshold_flags_what_its_vote_does():
    model = CostSensitiveForest(n_estimators=30, random_state=0).fit(*frame(3000, 0))
    X, y = frame(5000, 1)
    probabilities = model.predict_proba(X)[:, 1]
    assert (probabilities == model.predict_calibrated(X)).all()
    assert model.predict_vote(X).sum() > 2 * probabilities.sum()
    assert ((probabilities >= model.threshold_) == (model.predict(X) == "yes")).all()
    assert probabilities.mean() == pytest.approx((y == "yes").mean(), rel=0.25)


@pytest.mark.parametrize(
    ("estimator", "complaint"),
    [
        (CostSensitiveForest(sampler="smoat"), "sampler"),
        (CostSensitiveForest(ratio=0.5), "ratio"),
        (CostSensitiveForest(costs=-1), "costs"),
        (CostSensitiveForest(cost_stages="vote"), "cost_stages"),
        (RareEventClassifier(members=[]), "members"),
        (RareEventClassifier(members=["svm"]), "members"),
    ],
)
def test_a_wrong_parameter_is_named(estimator, complaint):
    with pytest.raises(ScoringError, match=complaint):
        estimator.fit(*frame(100, 0))


@pytest.mark.parametrize("member", [*MEMBERS, "forest", "sampled"])
def test_ranking_and_probabilities_follow_the_heavy_rows(member, monkeypatch):
    random = np.random.default_rng(0)
    X, is_new = random.normal(size=(9_000, 2)), np.arange(9_000) % 3 == 0
    y = random.logistic(size=9_000) < np.where(is_new, 2 * X[:, 0] - 3, -2 * X[:, 0] - 1)
    model = clone(QUICK[member != "forest"])
    if member == "sampled":
        monkeypatch.setattr(classifier, "_ROWS_OF_A_CLASS", (900, 900))
    elif member != "forest":
        model.set_params(members=[member])
    model.fit(X[:6_000], y[:6_000], sample_weight=np.where(is_new[:6_000], 50, 0.05))
    probabilities, labels = model.predict_proba(X[6_000::3])[:, 1], y[6_000::3]
    assert roc_auc_score(labels, probabilities) > 0.7
    assert probabilities.mean() == pytest.approx(labels.mean(), rel=0.25)


@pytest.mark.parametrize("estimator", QUICK, ids=lambda estimator: type(estimator).__name__)
def test_a_weight_of_0_leaves_a_row_out(estimator):
    X, y = frame(900, 0)
    weighted = clone(estimator).fit(X, y, sample_weight=3.0 * (np.arange(900) >= 300))
    assert pack(weighted.blend_) == pack(clone(estimator).fit(X[300:], y[300:]).blend_)
