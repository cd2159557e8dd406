"""A database with synthetic records and a live model of each subject."""

import subprocess

from scoring.cli.synthetic import load_synthetic
from tests.support.service import RunningService
from tests.support.sql import Sql

ROWS = {"enterprise": 400, "patent": 4000}


def train(url, log):
    for subject, rows in ROWS.items():
        load_synthetic(url, subject, rows)
    with RunningService(url, log, processes=3) as service, Sql(url) as sql:
        service.wait_until_ready()
        for job_id in [sql.enqueue("train", subject) for subject in ROWS]:
            sql.succeeded(job_id)
        service.stop()
        sql("DELETE FROM scoring_private.processes")


def dump(cluster, url, path):
    subprocess.run(
        [cluster.programs / "pg_dump", "--format=custom", "--schema=scoring*", "-f", path, url],
        check=True,
    )


def restore(cluster, url, path):
    subprocess.run(
        [cluster.programs / "pg_restore", "--exit-on-error", "-d", url, path], check=True
    )
