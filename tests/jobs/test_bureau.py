"""Training on years of assessments: a change of marking, a corrupted quarter, and corrections."""

from datetime import date

import pyarrow as pa
import pytest

from scoring.cli.synthetic import load_rows
from scoring.enterprise.registers import ASSESSMENTS
from scoring.enterprise.synthetic_bureau import MARKING, Bureau
from tests.support.bureau import building_template, load_bureau
from tests.support.inline import InlineService
from tests.support.servers import create_database, temporary_database

FIRMS = 900
# Fixed, so that the tests train on the same rows on any day.
LAST_DAY = date(2026, 3, 31)


@pytest.fixture(scope="module")
def template(cluster, migrated_template):
    """Trained on three quarters, of which the last is not the latest that is over."""
    name = create_database(cluster, migrated_template)
    with building_template(cluster, name) as service:
        load_bureau(service, FIRMS, LAST_DAY)
        service("""DELETE FROM scoring.enterprise_assessments
            WHERE assessed_on = (SELECT max(assessed_on) FROM scoring.enterprise_assessments)""")
        service.train_quickly()
    return name


@pytest.fixture
def service(cluster, template):
    with temporary_database(cluster, template) as url, InlineService(url, 1000) as service:
        yield service


@pytest.fixture
def bureau():
    return Bureau(FIRMS, 0, LAST_DAY)


def latest_model(sql):
    return sql("SELECT * FROM scoring.models ORDER BY model_id DESC LIMIT 1")[0]


def test_every_assessment_trains_and_a_firm_stays_on_one_side(service):
    assert service("""SELECT count(*), bool_and(has_dated_facts), min(weight)
        FROM scoring.enterprise_training_rows""") == [
        (service.value("SELECT count(*) FROM scoring.enterprise_assessments"), True, 1)
    ]
    assert not service("""SELECT FROM scoring.enterprise_training_rows
        GROUP BY enterprise_id HAVING count(DISTINCT is_held_out) > 1""")
    rows = dict(service("SELECT split, value FROM scoring.model_metrics WHERE metric = 'rows'"))
    assert 0.25 < rows["latest"] / rows["test"] < 0.42


def test_a_retrain_follows_new_marking_rules_and_so_does_the_next(service, bureau):
    marking = MARKING | {"penalty": -25.0, "commendation": 0.0}
    load_rows(service.url, ASSESSMENTS, bureau.assessments(bureau.quarter_ends(1)[0], 1, marking))
    job = service.train_quickly()
    assert latest_model(service).is_live and "Recent assessments" in job.notes
    assert "new held-out labels" in latest_model(service).verdict_reason
    rmse = service.value(
        "SELECT value FROM scoring.model_metrics WHERE (model_id, split, metric) = (%s, %s, %s)",
        *(job.model_id, "latest", "rmse"),
    )
    assert rmse < 4.5, "the assessors are 3 points off, and the old marking over 8"

    load_rows(service.url, ASSESSMENTS, bureau.assessments(bureau.today, 1, marking))
    service.train_quickly()
    assert latest_model(service).is_live, latest_model(service).verdict_reason


def test_a_corrupted_quarter_is_rejected(service, bureau):
    quarter = bureau.assessments(bureau.quarter_ends(1)[0], 1)
    inverted = pa.array(100 - quarter["assessed_score"].to_numpy())
    load_rows(service.url, ASSESSMENTS, quarter.set_column(2, "assessed_score", inverted))
    service.train_quickly()
    model = latest_model(service)
    assert (model.verdict, model.is_live) == ("rejected", False)


def test_the_notes_count_the_assessments_without_facts_of_their_date(service):
    service("TRUNCATE scoring.enterprise_events")
    rows = service.value("SELECT count(*) FROM scoring.enterprise_assessments")
    assert f"{rows:,} of the {rows:,} assessments had no facts" in service.train_quickly().notes


FIRST_100 = "enterprise_id <= 'SYNTHETIC-00000100'"


@pytest.mark.parametrize(
    ("statement", "is_due"),
    [
        ("UPDATE scoring.enterprises SET capital = capital + 1", False),
        ("UPDATE scoring.enterprise_events SET note = 'Checked'", False),
        ("UPDATE scoring.enterprise_events SET amount = 1", True),
        ("DELETE FROM scoring.enterprise_events", True),
        ("UPDATE scoring.enterprise_assessments SET assessed_score = 1", True),
        ("UPDATE scoring.enterprise_assessments SET insured_staff = 1", True),
        ("SET scoring.correction = on; UPDATE scoring.enterprises SET capital = 1", True),
    ],
)
def test_corrections_count_toward_a_retrain_and_changes_do_not(service, statement, is_due):
    service("UPDATE scoring.policies SET retrain_after_labels = 50")
    assert service.apply_policies() == []
    service(f"{statement} WHERE {FIRST_100}")
    assert len(service.apply_policies()) == is_due


def test_an_assessment_that_is_loaded_late_does_not_judge_later_scores(service):
    service.run_job("score", "enterprise")
    service(f"""INSERT INTO scoring.enterprise_assessments
        SELECT enterprise_id, '2020-01-01', 50 FROM scoring.enterprises WHERE {FIRST_100}""")
    assert service("TABLE scoring.enterprise_track_record") == []
    service(f"""INSERT INTO scoring.enterprise_assessments
        SELECT enterprise_id, day, 50 FROM scoring.enterprises, scoring_private.today
        WHERE {FIRST_100}""")
    assert service.column("SELECT labels FROM scoring.enterprise_track_record") == [100]
