"""The recipe's arithmetic, against cases worked out on paper and against exhaustive search."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.inference.evaluator import TreeEvaluator
from scoring.inference.evaluator.trees import constant_trees
from scoring.learn import CostSensitiveForest
from scoring.learn.rare.costs import Costs, GrownForest, cost_of, grow_forest, grow_tree
from scoring.learn.rare.metrics import OperatingPoints
from scoring.learn.rare.sampling import SAMPLERS, SamplerError, resample


def stump(values, labels, costs):
    matrix, once = np.array(values, float)[:, None], np.ones(len(values), int)
    tree, _ = grow_tree(matrix, np.array(labels, bool), once, costs, seed=0, max_leaves=2)
    return tree.thresholds[0], TreeEvaluator([tree]).predict(matrix)[:, 0]


def test_costs_move_the_split():
    # A side's impurity times its weight is 2·p·n / (p + n).
    # Equal costs: after row 3, 2·2·3/5 = 2.4; after row 7, 2·1·6/7 = 1.71.
    # A cost of 5: after row 3, 2·10·3/13 = 4.62; after row 7, 2·5·6/11 = 5.45.
    values, labels = range(1, 9), [0, 0, 0, 1, 0, 0, 0, 1]
    assert stump(values, labels, Costs())[0] == pytest.approx(7.5)
    assert stump(values, labels, Costs(split=5))[0] == pytest.approx(3.5)


@pytest.mark.parametrize(
    ("costs", "left", "right"),
    [
        (Costs(), 1 / 4, 2 / 3),
        (Costs(split=6), 1 / 4, 2 / 3),
        (Costs(leaf=6), 6 / 9, 12 / 13),
        (Costs(split=6, leaf=6), 6 / 9, 12 / 13),
    ],
)
def test_a_leaf_is_weighted_once_and_only_by_the_leaf_cost(costs, left, right):
    _, values = stump([0, 0, 0, 0, 1, 1, 1], [1, 0, 0, 0, 1, 1, 0], costs)
    assert values == pytest.approx([left] * 4 + [right] * 3)


def test_one_tree_in_five_is_an_even_vote_at_a_cost_of_four():
    forest = GrownForest(constant_trees(5, bias=0.2), Costs(vote=cost_of(0.2)), np.empty(0))
    assert forest.costs.vote == pytest.approx(4)
    assert forest.votes(np.zeros((1, 1))) == pytest.approx([0.5])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.booleans(), min_size=2, max_size=12), st.integers(1, 80))
def test_the_split_has_the_least_weighted_gini(rest, cost):
    labels = [True, False, *rest]

    def impurity(cut):
        sides = [(cost * sum(side), side.count(False)) for side in (labels[:cut], labels[cut:])]
        return sum(Fraction(2 * p * n, p + n) for p, n in sides)

    threshold, _ = stump(range(len(labels)), labels, Costs(split=cost))
    assert impurity(int(threshold) + 1) == min(map(impurity, range(1, len(labels))))


def test_costs_do_not_change_the_bootstrap_draw():
    labels = np.arange(60) < 6
    blind, costly = (
        grow_forest(np.zeros((60, 1)), labels, Costs(split=cost), trees=5, seed=0)
        for cost in (1, 50)
    )
    np.testing.assert_allclose(costly.trees.leaf_values, blind.trees.leaf_values)
    np.testing.assert_allclose(costly.out_of_bag, blind.out_of_bag)


def test_out_of_bag_estimates_come_only_from_trees_that_never_saw_the_row():
    random = np.random.default_rng(0)
    matrix, labels = random.normal(size=(300, 3)), random.random(300) < 0.5
    forest = grow_forest(matrix, labels, Costs(), trees=30, seed=0)
    assert OperatingPoints.of(labels, forest.shares(matrix)).auc() > 0.99
    assert OperatingPoints.of(labels, forest.out_of_bag).auc() < 0.6


def test_the_two_thresholds_of_the_roc_curve():
    # From the top, sensitivity + specificity: 1.25, 1.5, 1.25, 1.5, 1.25, 1, 1.25, 1.
    # The two are equal, at 0.75, after the fourth row.
    labels = np.array([1, 1, 0, 1, 0, 0, 1, 0], bool)
    points = OperatingPoints.of(labels, np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]))
    assert points.youden() == pytest.approx(0.75)
    assert points.equal_error() == pytest.approx(0.55)


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    labels = np.arange(1050) < 50
    matrix = random.normal(size=(1050, 3)) + 1.5 * labels[:, None]
    matrix[::7, 0] = np.nan
    return matrix, labels


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_each_sampler_reaches_the_ratio_and_keeps_real_gaps(rows, sampler):
    matrix, labels, weights = resample(*rows, np.where(rows[1], 3.0, 1), sampler, 4, seed=0)
    counts = labels.sum(), (~labels).sum()
    if sampler in ("random_under", "near_miss", "cluster_centroids"):
        assert counts == (50, 200)
    elif sampler == "tomek_links":
        assert counts[0] == 50 and 950 < counts[1] < 1000
    else:
        assert counts == (pytest.approx(50 if sampler == "none" else 250, abs=10), 1000)
    np.testing.assert_array_equal(matrix[labels][:50], rows[0][:50])
    np.testing.assert_array_equal(weights, np.where(labels, 3, 1))


def test_a_sampler_that_cannot_work_says_what_to_do(rows):
    with pytest.raises(SamplerError, match="Choose another sampler"):
        resample(rows[0][49:], rows[1][49:], np.ones(1001), "smote", 2, seed=0)


@pytest.mark.parametrize(("costs", "cost"), [("imbalance", 20), (7.5, 7.5), ("none", 1)])
def test_the_cost_enters_only_the_chosen_stages(rows, costs, cost):
    model = CostSensitiveForest(costs=costs, cost_stages=["vote"], n_estimators=3).fit(*rows)
    assert model.forest_.costs == Costs(split=1, leaf=1, vote=cost)


def test_auto_takes_the_best_on_the_validation_rows(rows):
    auto = dict.fromkeys(["sampler", "ratio", "costs"], "auto")
    model = CostSensitiveForest(**auto, n_estimators=4, random_state=0).fit(*rows)
    for step, metric, tried in (
        ("sampler", "auc", 9),
        ("ratio", "auc", 20),
        ("costs", "g_mean", 4),
    ):
        results = {row["candidate"]: row[metric] for row in model.trials_ if row["step"] == step}
        assert len(results) == tried
        assert results[getattr(model, f"{step}_")] == max(results.values())
