"""The whole service on real records, with nothing but psql."""

import pytest

from scoring.embedded.service import Service
from tests.support.service import run_scoring
from tests.support.sql import psql


@pytest.fixture(params=["embedded", "redis"])
def url(request, shared_data, tmp_path, start_service):
    if request.param == "embedded":
        request.addfinalizer(Service(tmp_path).down)
        run_scoring("up", "--workers", 3, home=tmp_path, training_threads=1)
        return run_scoring("url", home=tmp_path).stdout.strip()
    database, broker = map(request.getfixturevalue, ("database", "redis_url"))
    start_service(database, broker=broker, workers=2, processes=1, chunk_rows=500)
    return database


def copy(table, path):
    with path.open(encoding="utf-8") as file:
        return f"\\copy {table} ({file.readline().strip()}) FROM '{path}' CSV HEADER\n"


SCORE_BOTH = r"""
SELECT scoring.enqueue('score', 'enterprise') AS firms \gset
SELECT scoring.enqueue('score', 'patent') AS patents \gset
CALL scoring.wait(:firms);
CALL scoring.wait(:patents);
"""


def test_copy_enqueue_wait_select(url, shared_data):
    firms = shared_data / "enterprises"
    psql(url, copy("scoring.enterprises", firms / "liquor_firms.csv"))
    psql(url, copy("scoring.patents", shared_data / "patents" / "pharma.csv"))
    psql(url, SCORE_BOTH)

    assert psql(url, "SELECT count(*), count(score) FROM scoring.enterprise_grades") == "2080|2080"
    predictions = "SELECT count(*), count(probability) FROM scoring.patent_predictions"
    assert psql(url, predictions) == "6958|6958"
    answered, rmse = psql(
        url,
        "CREATE TEMP TABLE answers (enterprise_id text, assessed_score float8);\n"
        + copy("answers", firms / "liquor_firms_answers.csv")
        + "SELECT count(*), sqrt(avg((score - a.assessed_score) ^ 2))"
        " FROM answers a JOIN scoring.enterprise_grades USING (enterprise_id)",
    ).split("|")
    assert answered == "520"
    assert float(rmse) <= 11.2
    adding_up = """
        SELECT count(*) FROM scoring.enterprise_grades JOIN (
            SELECT enterprise_id, avg(base_score + predicted_residual) AS mean
            FROM scoring.enterprise_residuals GROUP BY enterprise_id
        ) learners USING (enterprise_id)
        WHERE abs(score - least(greatest(mean, 0), 100)) < 1e-4
    """
    assert psql(url, adding_up) == "2080"

    def change_ten(table, key, column):
        return psql(
            url,
            f"WITH changed AS (UPDATE scoring.{table} SET {column} = coalesce({column}, 0) + 1"
            f" WHERE {key} IN (SELECT {key} FROM scoring.{table} ORDER BY md5({key}) LIMIT 10)"
            f" RETURNING {key}) TABLE changed ORDER BY 1",
        ).split()

    changed = change_ten("enterprises", "enterprise_id", "insured_staff")
    changed += change_ten("patents", "patent_id", "claims")
    again = psql(
        url,
        SCORE_BOTH
        + "SELECT enterprise_id FROM scoring.enterprise_grade_history WHERE job_id = :firms"
        " ORDER BY 1;"
        "SELECT patent_id FROM scoring.patent_prediction_history WHERE job_id = :patents"
        " ORDER BY 1",
    )
    assert len(changed) == 20
    assert again.split() == changed
