"""The whole embedded service in one folder: PostgreSQL, and a supervisor with its processes."""

import json
import os
import signal
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from secrets import token_urlsafe

import psutil
from filelock import FileLock
from psycopg2.extensions import encrypt_password

from scoring.embedded.cluster import SUPERUSER, Cluster
from scoring.embedded.processes import eldest, find_marked, last_lines, spawn, stop_all, wait_until
from scoring.errors import ScoringError

DATABASE = "scoring"
SUPERVISOR = "scoring.embedded.supervisor"
# At least two, so that a training leaves one for scoring.
DEFAULT_WORKERS = max(2, min(os.cpu_count() or 1, 4))
READY_SECONDS = 120
# Work that is cut short is done again after the next start, so `down` need not wait for it.
STOP_SECONDS = 5


class Service:
    def __init__(self, home: Path, settings: Mapping[str, str] | None = None) -> None:
        """`settings` overrule the SCORING_* variables that its processes inherit."""
        self._settings = settings or {}
        self.cluster = Cluster(home)
        self.home = self.cluster.folder
        self.log = self.home / "service.log"
        self._options = self.home / "service.json"
        self._password = self.home / "password"
        self.workers = DEFAULT_WORKERS
        self._recall_options()

    @property
    def url(self) -> str:
        return self.cluster.url(DATABASE)

    @property
    def tcp_url(self) -> str:
        if not self.cluster.port:
            raise ScoringError("The service listens on no port. Run `scoring up --port N` first.")
        password = self._password.read_text()
        return f"postgresql://{SUPERUSER}:{password}@127.0.0.1:{self.cluster.port}/{DATABASE}"

    def python(self, *arguments: str) -> list[str]:
        """A Python command line that carries the service's mark."""
        return [sys.executable, "-P", "-X", self.cluster.mark, *arguments]

    def processes(self) -> list[psutil.Process]:
        """The supervisor, the dispatcher and the workers."""
        return find_marked("-X", self.cluster.mark)

    def is_up(self) -> bool:
        return bool(self._supervisors()) and self.cluster.is_ready()

    def up(self, workers: int | None = None, port: int | None = None) -> None:
        """Start what is not running, and return when it can work. None keeps an option."""
        with self._lock():
            self._recall_options()
            workers, port = workers or self.workers, port or self.cluster.port
            if (workers, port) == (self.workers, self.cluster.port) and self.is_up():
                return
            self._stop_processes()
            if port != self.cluster.port or not self.cluster.is_ready():
                self.cluster.stop()
            self.workers, self.cluster.port = workers, port
            self._options.write_text(json.dumps({"workers": workers, "port": port}))
            try:
                self._start()
            except BaseException:
                self._stop()
                raise

    def down(self) -> bool:
        """Stop everything and keep the data. Returns whether anything was running."""
        if not self.home.exists():
            return False
        with self._lock():
            was_running = bool(self.processes() or self.cluster.processes())
            self._stop()
        return was_running

    def _lock(self) -> FileLock:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.home / "service.lock")

    def _recall_options(self) -> None:
        """Options last until `down`, so a start after a crash or a reboot has the same ones."""
        try:
            options = json.loads(self._options.read_text())
        except (FileNotFoundError, json.JSONDecodeError):
            options = {"workers": DEFAULT_WORKERS, "port": None}
        self.workers, self.cluster.port = options["workers"], options["port"]

    def _start(self) -> None:
        # Imported here because Alembic is slow to load, and most commands find the service up.
        from scoring.db.migrate import upgrade

        if not self.cluster.processes():
            self.cluster.start()
        self._prepare_database()
        upgrade(self.url)
        since = datetime.now().astimezone()
        if self.log.exists():
            self.log.replace(self.log.with_name("service.previous.log"))
        settings = {**self._settings, "database_url": self.url}
        environment = os.environ | {f"SCORING_{name.upper()}": v for name, v in settings.items()}
        supervisor = spawn(self.python("-m", SUPERVISOR, str(self.home)), self.log, env=environment)
        wait_until(lambda: supervisor.poll() is not None or self._can_work(since), READY_SECONDS)
        if not self._can_work(since):
            raise ScoringError(
                f"The workers did not start. {self.log} ends:\n{last_lines(self.log)}"
            )

    def _prepare_database(self) -> None:
        with self.cluster.cursor() as cursor:
            cursor.execute("SELECT FROM pg_database WHERE datname = %s", [DATABASE])
            if not cursor.rowcount:
                cursor.execute("CREATE DATABASE scoring")
            if self.cluster.port:
                self._password.touch(mode=0o600)
                password = self._password.read_text() or token_urlsafe(24)
                self._password.write_text(password)
                # Hashed here, so that no statement holds it.
                hashed = encrypt_password(password, SUPERUSER, cursor, "scram-sha-256")
                cursor.execute("ALTER ROLE CURRENT_USER PASSWORD %s", [hashed])

    def _can_work(self, since: datetime) -> bool:
        with self.cluster.cursor(DATABASE) as cursor:
            cursor.execute(
                "SELECT role FROM scoring.workers WHERE is_alive AND started_at >= %s", [since]
            )
            return {role for (role,) in cursor} >= {"dispatcher", "worker"}

    def _supervisors(self) -> list[psutil.Process]:
        return [process for process in self.processes() if SUPERVISOR in process.info["cmdline"]]

    def _stop_processes(self) -> None:
        # The supervisor goes first, or it would replace the others.
        stop_all(self._supervisors(), signal.SIGKILL, STOP_SECONDS)
        # A worker stops its own children.
        stop_all(eldest(self.processes()), signal.SIGTERM, STOP_SECONDS)
        stop_all(self.processes(), signal.SIGKILL, STOP_SECONDS)

    def _stop(self) -> None:
        self._stop_processes()
        self.cluster.stop()
        self._options.unlink(missing_ok=True)
