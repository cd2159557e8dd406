"""A whole service that can be damaged from outside, and the checks of the guarantee."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import psutil
import psycopg2
from psycopg2.sql import SQL, Identifier

from scoring.db.connection import open_engine
from scoring.embedded.processes import stop_all
from scoring.settings import Settings
from scoring.workers.broker import WAKE, celery_app
from tests.support import trained
from tests.support.servers import THROWAWAY, Redis, create_database, running_cluster
from tests.support.service import RunningService, paused
from tests.support.sql import PATIENCE, Sql, eventually

BROKERS = ("redis", "embedded")
# The quickest recipe. Its models stay candidates, so that scores can be compared.
TRAIN = ("train", "patent", '{"trees": 20, "backtest_years": 0, "promote": false}')

_RESULTS = """
    SELECT job_id, enterprise_id AS key, score AS value FROM scoring.enterprise_grade_history
    UNION ALL SELECT job_id, patent_id, probability FROM scoring.patent_prediction_history
"""
# One statement, and so one snapshot. Counts the jobs that break the guarantee.
_BREACHES = (
    "WITH results AS (" + _RESULTS + """), shown AS (
    SELECT job_id FROM scoring.enterprise_grades UNION SELECT job_id FROM scoring.patent_predictions
)
SELECT count(*) FILTER (WHERE visible > keys) AS doubled,
    count(*) FILTER (
        WHERE coalesce(keys, 0) <> CASE WHEN published_at IS NOT NULL THEN rows_total ELSE 0 END
            OR state = 'succeeded' AND published_at IS NULL AND review IS NULL AND rows_total > 0
            OR published_at IS NULL AND job_id IN (TABLE shown)
    ) AS partial
FROM scoring.jobs LEFT JOIN (
    SELECT job_id, count(*) AS visible, count(DISTINCT key) AS keys FROM results GROUP BY job_id
) counted USING (job_id)
WHERE kind = 'score' AND NOT options ? 'preview'
"""
)  # fmt: skip
# Lets a test stall a step at its very end, with everything written. It sleeps and does not wait
# for a lock, since a step that meets one is put aside.
_STALLS = """
    CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
    BEGIN
        -- Of the firms' chunks, only the last stalls.
        IF TG_ARGV[0] = 'chunk' THEN
            PERFORM FROM new_rows
            WHERE enterprise_id = (SELECT max(enterprise_id) FROM scoring.enterprises);
            IF NOT FOUND THEN
                RETURN NULL;
            END IF;
        END IF;
        WHILE NOT pg_try_advisory_xact_lock_shared(hashtext(TG_ARGV[0])) LOOP
            PERFORM pg_sleep(0.02);
        END LOOP;
        RETURN NULL;
    END $$;
    CREATE TRIGGER stall AFTER INSERT ON scoring_private.model_labels
    EXECUTE FUNCTION public.stall('train');
    CREATE TRIGGER stall AFTER INSERT ON scoring_private.drift
    EXECUTE FUNCTION public.stall('publish');
    CREATE TRIGGER stall AFTER INSERT ON scoring_private.enterprise_results_0
    REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION public.stall('chunk');
    CREATE TRIGGER stall AFTER INSERT ON scoring_private.patent_results_0
    EXECUTE FUNCTION public.stall('patent chunk');
"""


def breaches(sql):
    return sql(_BREACHES)[0]._asdict()


def results(sql, job_id):
    """A job's published scores or probabilities, by key."""
    return dict(sql("SELECT key, value FROM (" + _RESULTS + ") r WHERE job_id = %s", job_id))


@contextmanager
def running_rig(folder, dump, broker, **options):
    """Two workers of one process each, on a cluster of their own, restored from `dump`."""
    with ExitStack() as stack:
        cluster = stack.enter_context(running_cluster(folder))
        url = cluster.url(create_database(cluster))
        trained.restore(cluster, url, dump)
        sql = stack.enter_context(Sql(url))
        sql(_STALLS)
        sql("UPDATE scoring.policies SET retrain_after_labels = NULL")
        # Scores depend on the date, so the rig lives where midnight is hours away.
        zone = "UTC" if datetime.now(UTC).hour < 20 else "America/Los_Angeles"
        sql("UPDATE scoring.settings SET time_zone = %s", zone)
        redis = stack.enter_context(Redis()) if broker == "redis" else None
        options = {"workers": 2, "processes": 1, "broker": redis and redis.url} | options
        service = stack.enter_context(RunningService(url, folder / "service.log", **options))
        service.wait_until_ready()
        yield Rig(cluster, redis, service, sql)


class Rig:
    def __init__(self, cluster, redis, service, sql):
        self.cluster, self.redis, self.service, self.sql = cluster, redis, service, sql
        self.url = sql.url

    def tasks(self, job_id):
        return self.sql("SELECT * FROM scoring_private.tasks WHERE job_id = %s", job_id)

    def task(self, task_id):
        return self.sql("SELECT * FROM scoring_private.tasks WHERE task_id = %s", task_id)[0]

    def worker_of(self, task):
        pid = int(task.worker.split(":")[1])
        return next(worker for worker in self.service.workers if worker.pid == pid)

    def child_of(self, task):
        """The pool process that runs a task, as the log names it."""
        line = rf"(\d+) job {task.job_id} .*\(task {task.task_id}\.{task.attempt}\): started"
        return psutil.Process(int(eventually(lambda: re.search(line, self.service.logs()))[1]))

    def has_left(self, task):
        """Whether the log says that this attempt was given up."""
        line = rf"\(task {task.task_id}\.{task.attempt}\): (stopped|failed|lost its lease)"
        return re.search(line, self.service.logs())

    @contextmanager
    def stalled(self, step, kind="score", subject="enterprise", options='{"all": true}'):
        """Enqueue a job that cannot get past `step` until the block ends. Gives the job's id."""
        with Sql(self.url) as blocker:
            blocker("SELECT pg_advisory_lock(hashtext(%s))", step)
            yield self.sql.enqueue(kind, subject, options)

    def stalled_task(self, job_id, after_attempt=0):
        """The job's task once it has stalled, and is the only one left."""

        def find():
            assert self.sql.job(job_id).finished_at is None, self.sql.job(job_id)
            left = [task for task in self.tasks(job_id) if task.state != "done"]
            waiting = self.sql.column(
                "SELECT application_name FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            )
            task = left[0]
            is_stalled = f"scoring task {task.task_id}.{task.attempt}" in waiting
            return len(left) == 1 and is_stalled and task.attempt > after_attempt and task

        return eventually(find, f"job {job_id} to stall")

    def require_each_worker_to_answer(self):
        """One that no longer hears the broker would otherwise hide behind the rest."""
        for worker in self.service.workers:
            with paused([other for other in self.service.workers if other is not worker]):
                job_id = self.sql.enqueue("score", "enterprise")
                eventually(lambda job_id=job_id: self.sql.job(job_id).finished_at, "a worker", 60)

    def replace_worker(self, worker):
        self.service.kill(worker)
        self.service.workers.remove(worker)
        self.service.workers.append(self.service.start_worker())

    def replace_dispatcher(self):
        self.service.kill(self.service.dispatcher)
        self.service.dispatcher = self.service.start_dispatcher()

    def crash_database(self):
        (server,) = self.cluster.processes()
        stop_all([server], signal.SIGQUIT, PATIENCE)
        self.cluster.start(THROWAWAY)
        self.sql.close()

    def flush_broker(self):
        if self.redis:
            self.redis.client.flushall()
        else:
            self.sql("DELETE FROM scoring_private.broker_messages")

    def send_messages(self, count):
        engine = open_engine(self.url, "test")
        app = celery_app(Settings(broker_url=self.redis and self.redis.url), engine)
        with app.connection_for_write() as connection:
            for _ in range(count):
                app.send_task(WAKE, connection=connection)
        engine.dispose()

    @contextmanager
    def disk_full(self, table):
        """Writes to a private table fail with the error that a full disk gives."""
        name = Identifier("scoring_private", table)
        self.sql(
            SQL("""
                CREATE OR REPLACE FUNCTION public.no_space() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
                CREATE TRIGGER no_space AFTER INSERT ON {} EXECUTE FUNCTION public.no_space()
            """).format(name)
        )
        try:
            yield
        finally:
            self.sql(SQL("DROP TRIGGER no_space ON {}").format(name))

    @contextmanager
    def watched(self, seconds=0.2):
        """A reader that looks for parts of jobs. Gives the list of what each look found."""
        looks, ended = [], threading.Event()

        def watch():
            with Sql(self.url) as reader:
                while not ended.wait(seconds):
                    try:
                        looks.append(breaches(reader))
                    except psycopg2.OperationalError:
                        reader.close()

        with ThreadPoolExecutor() as pool:
            watching = pool.submit(watch)
            try:
                yield looks
            finally:
                ended.set()
            watching.result()
