"""A retrain keeps the live model's options until it is told otherwise."""

import pytest

from scoring.registry import SUBJECTS
from scoring.subjects.options import SHARED, retraining_options

RULED = {"monotone": {"capital": 1}, "seed": 3}
FOREST = {"method": "paper", "trees": 9, "seed": 3}


@pytest.mark.parametrize(
    ("subject", "live", "asked", "expected"),
    [
        ("enterprise", RULED | {"promote": True, "search": True}, {}, RULED),
        ("enterprise", RULED, {"seed": 4}, RULED | {"seed": 4}),
        ("enterprise", RULED, {"reset": True}, {"reset": True}),
        ("enterprise", RULED, {"monotone": {}}, RULED | {"monotone": {}}),
        (
            "enterprise",
            RULED,
            {"monotone": {"licences": 1}},
            RULED | {"monotone": {"capital": 1, "licences": 1}},
        ),
        ("patent", FOREST, {}, FOREST),
        ("patent", FOREST, {"ratio": 3}, FOREST | {"ratio": 3}),
        ("patent", FOREST, {"method": "default"}, {"method": "default", "seed": 3}),
        ("patent", FOREST, {"folds": 3}, {"folds": 3, "seed": 3}),
        ("patent", {"folds": 3}, {"trees": 9}, {"trees": 9}),
    ],
)
def test_what_is_kept(subject, live, asked, expected):
    assert retraining_options([*SHARED, *SUBJECTS[subject].options], live, asked) == expected


def test_a_rule_outlives_a_plain_retrain(trained):
    def train(options):
        job = trained.run_job("train", "enterprise", options)
        return trained.value("SELECT options FROM scoring.models WHERE model_id = %s", job.model_id)

    trained.train_quickly(monotone={"insured_staff": -1}, promote=True)
    kept = {"monotone": {"insured_staff": -1}, "n_subsets": 3, "promote": True}
    assert train('{"promote": true}') == kept
    scores = "SELECT score FROM scoring.enterprise_grades ORDER BY enterprise_id"
    trained.run_job("score", "enterprise")
    before = trained.column(scores)
    trained("UPDATE scoring.enterprises SET insured_staff = insured_staff + 50")
    trained.run_job("score", "enterprise")
    pairs = zip(before, trained.column(scores), strict=True)
    assert all(after <= first for first, after in pairs if first is not None)
    assert train('{"reset": true}') == {"reset": True}
