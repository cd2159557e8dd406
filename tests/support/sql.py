"""Running statements, and waiting for their answers to change."""

import os
import subprocess
import time

import psycopg2
from psycopg2.extras import NamedTupleCursor

# Generous, because a busy machine must not fail a test. A passing test never waits this long.
PATIENCE = int(os.environ.get("TEST_PATIENCE_SECONDS", 300))


class Sql:
    """One autocommitting session: `sql("SELECT %s AS n", 1)[0].n`. Errors are psycopg2's."""

    def __init__(self, url):
        self.url = url
        self._connection = None

    @property
    def connection(self):
        if self._connection is None or self._connection.closed:
            self._connection = psycopg2.connect(self.url, application_name="test")
            self._connection.autocommit = True
        return self._connection

    def __call__(self, statement, *values, **named):
        with self.connection.cursor(cursor_factory=NamedTupleCursor) as cursor:
            try:
                cursor.execute(statement, values or named or None)
            except psycopg2.DatabaseError as error:
                # psycopg2 reports a lost connection under several classes, and may not close it.
                if cursor.connection.closed or "server closed the connection" in str(error):
                    raise psycopg2.OperationalError(error) from error
                raise
            return [] if cursor.description is None else cursor.fetchall()

    def value(self, statement, *values, **named):
        ((value,),) = self(statement, *values, **named)
        return value

    def column(self, statement, *values, **named):
        return [value for (value,) in self(statement, *values, **named)]

    def enqueue(self, kind, subject, options="{}"):
        return self.value("SELECT scoring.enqueue(%s, %s, %s)", kind, subject, options)

    def job(self, job_id):
        return self("SELECT * FROM scoring.jobs WHERE job_id = %s", job_id)[0]

    def ended(self, job_id):
        """The job's row once it has ended, in whatever state."""
        eventually(lambda: self.job(job_id).finished_at, f"job {job_id} to end")
        return self.job(job_id)

    def succeeded(self, job_id):
        job = self.ended(job_id)
        assert job.state == "succeeded", job
        return job

    def run_job(self, kind, subject, options="{}"):
        return self.succeeded(self.enqueue(kind, subject, options))

    def close(self):
        if self._connection is not None:
            self._connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def eventually(condition, what="a condition", seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}."
        time.sleep(0.05)
    return value


def psql(url, script):
    """What the real psql prints for a script, unaligned and without headers."""
    done = subprocess.run(
        ["psql", "-XAtq", "--set=ON_ERROR_STOP=1", url],
        input=script,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
