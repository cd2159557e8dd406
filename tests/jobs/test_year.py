"""A year of monthly loads of synthetic firms, through SQL alone, on the running service."""

import json

from scoring.cli.synthetic import load_synthetic
from tests.support.inline import QUICK
from tests.support.sql import eventually

GRADES = "SELECT enterprise_id, score, grade, model_id, job_id FROM {} ORDER BY enterprise_id"
COLUMNS = """enterprise_id, name, complaints, complaint_reply_rate, listing, ownership, city,
    status, company_type, staff_size, founded_on, capital, capital_currency, insured_staff,
    licences, lawsuits, penalties, commendations, sanctions, extra"""


def test_a_year_of_monthly_loads(database, sql, start_service):
    _stage_months(sql)
    start_service(database, worker_memory_mb=4000)
    sql("UPDATE scoring.policies SET retrain_after_labels = 300, auto_promote = true")
    months = []

    def load(month):
        sql(
            f"INSERT INTO scoring.enterprises ({COLUMNS}) SELECT {COLUMNS} FROM staged"
            " WHERE month = %s",
            month,
        )

    def assess(first, last, label="s.assessed_score"):
        sql(
            f"UPDATE scoring.enterprises e SET assessed_score = {label} FROM staged s"
            " WHERE s.enterprise_id = e.enterprise_id AND month BETWEEN %s AND %s",
            first,
            last,
        )

    def close_month():
        job_id = sql.enqueue("score", "enterprise")
        sql("CALL scoring.wait(%s, '5 minutes')", job_id)
        inputs = sql("SELECT enterprise_id, penalties FROM scoring.enterprises ORDER BY 1")
        grades = sql(GRADES.format("scoring.enterprise_grades"))
        months.append((sql.value("SELECT now()"), grades, inputs))
        return job_id

    def next_model(after):
        # An edit of the policy has it checked at once.
        sql("UPDATE scoring.policies SET auto_promote = true")
        query = "SELECT * FROM scoring.models WHERE model_id > %s"
        return eventually(lambda: sql(query, after.model_id), "an automatic retrain")[0]

    load(1)
    assess(1, 1)
    sql.run_job("train", "enterprise", json.dumps(QUICK))
    (first,) = sql("TABLE scoring.models")
    close_month()
    for month in (2, 3):
        load(month)
        steady = close_month()
    assert sql.value("SELECT max(psi) FROM scoring.drift WHERE job_id = %s", steady) < 0.25

    # April: labels that were entered upside down.
    load(4)
    assess(2, 4, label="100 - s.assessed_score")
    corrupted = next_model(first)
    assert (corrupted.verdict, corrupted.is_live) == ("rejected", False)
    verdicts = dict(sql("SELECT comparison, verdict FROM scoring.model_comparisons"))
    assert verdicts == {"held_out": "passed", "known": "rejected", "surprise": "undecided"}
    assert sql.column("""SELECT DISTINCT month > 1 FROM scoring.label_disagreements
        JOIN staged ON enterprise_id = record_id""") == [True]
    close_month()

    # May: the right labels.
    load(5)
    assess(2, 5)
    good = next_model(corrupted)
    assert (good.verdict, good.is_live) == ("passed", True), sql("TABLE scoring.model_comparisons")
    close_month()
    (record,) = sql("TABLE scoring.enterprise_track_record")
    assert 880 < record.labels <= 900, "February to April were scored before their labels came"
    assert record.model_id == first.model_id and record.rmse < 10

    # June: a batch with far more penalties.
    sql("UPDATE staged SET penalties = 6 + revision % 5, licences = NULL WHERE month = 6")
    load(6)
    drift = {
        d.feature: d for d in sql("SELECT * FROM scoring.drift WHERE job_id = %s", close_month())
    }
    assert (drift["penalties"].level, drift["licences"].missing_rate) == ("large", 1)
    assert drift["capital"].level != "large"

    for month in range(7, 13):
        load(month)
        sql("UPDATE scoring.enterprises SET penalties = 9 WHERE first_revision %% 50 = %s", month)
        sql("DELETE FROM scoring.enterprises WHERE first_revision %% 50 = 20 + %s", month)
        if month == 9:
            sql("SELECT scoring.rollback('enterprise', 'objections')")
        if month == 11:
            sql("""SELECT scoring.adopt_scale('A-D', '{"A": 85, "B": 70, "C": 50, "D": 0}')""")
        close_month()

    assert [{firm.model_id for firm in grades} for _, grades, _ in months] == (
        [{first.model_id}] * 4 + [{good.model_id}] * 4 + [{first.model_id}] * 4
    )
    for moment, grades, inputs in months:
        then = "scoring.enterprise_grades_at(%s)"
        assert sql(GRADES.format(then), moment) == grades
        query = f"SELECT enterprise_id, inputs -> 'penalties' FROM {then} ORDER BY 1"
        assert sql(query, moment) == inputs

    mirror = dict(sql("SELECT record_id, to_outcome FROM scoring.changes_after(0, 1000000)"))
    assert {firm: grade for firm, grade in mirror.items() if grade} == {
        firm.enterprise_id: firm.grade for firm in months[-1][1] if firm.grade
    }
    causes = set(sql.column("SELECT cause FROM scoring.enterprise_grade_changes"))
    assert causes >= {"data", "model", "policy", "deleted"}
    change = sql("SELECT * FROM scoring.enterprise_grade_changes WHERE cause = 'data'")[-1]
    assert list(change.changed_inputs) == ["penalties"]
    assert change.changed_inputs["penalties"]["to"] == 9 and change.to_score < change.from_score


def _stage_months(sql):
    """Twelve batches of 300 firms, in a table of the user's own."""
    load_synthetic(sql.url, "enterprise", 3600)
    sql("""CREATE TABLE staged AS
        SELECT *, ntile(12) OVER (ORDER BY md5(enterprise_id || 'month')) AS month
        FROM scoring.enterprises;
        DELETE FROM scoring.enterprises""")
