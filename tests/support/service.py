"""The dispatcher and the workers as real processes, started by the commands of production."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

from tests.support.sql import PATIENCE, Sql, eventually

SCORING = [sys.executable, "-m", "scoring"]


def environment(**settings):
    """This process's environment with only the given SCORING_* settings."""
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("SCORING_")}
    given = {f"SCORING_{name.upper()}": str(v) for name, v in settings.items() if v is not None}
    return inherited | given


def run_scoring(*arguments, check=True, **settings):
    """Run a command to its end: `run_scoring("status", database_url=url).stdout`."""
    done = subprocess.run(
        [*SCORING, *map(str, arguments)],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def signal_group(process, how):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, how)


@contextmanager
def paused(processes):
    for process in processes:
        signal_group(process, signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            signal_group(process, signal.SIGCONT)


class RunningService:
    """A dispatcher, and `workers` workers of `processes` processes each."""

    def __init__(self, database, log, *, broker=None, workers=1, processes=2, **settings):
        self.database = database
        self.log = log
        self.processes = processes
        self.settings = {"database_url": database, "broker_url": broker, "training_threads": 1}
        self.settings |= settings
        self.started = []
        self.dispatcher = self.start_dispatcher()
        self.workers = [self.start_worker() for _ in range(workers)]

    def start_dispatcher(self):
        return self._start("dispatcher")

    def start_worker(self):
        return self._start("worker", "--processes", str(self.processes))

    def wait_until_ready(self, url=None):
        """Asks through `url`, or else with the service's own login."""

        def is_ready():
            assert all(process.poll() is None for process in self.started), self.logs()
            alive = sql.value("SELECT count(*) FROM scoring.workers WHERE is_alive")
            return alive >= len(self.started)

        with Sql(url or self.database) as sql:
            eventually(is_ready, "the service to start")

    def kill(self, process):
        """`kill -9` a dispatcher, or a worker with its children."""
        signal_group(process, signal.SIGKILL)
        process.wait()
        self.started.remove(process)

    def stop(self):
        for process in list(self.started):
            self.kill(process)

    def logs(self):
        return self.log.read_text()

    def _start(self, *arguments):
        with self.log.open("ab") as output:
            process = subprocess.Popen(
                [*SCORING, *arguments],
                env=environment(**self.settings),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.started.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
