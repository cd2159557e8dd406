"""Keeps the embedded service's processes running: `python -m scoring.embedded.supervisor HOME`."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from scoring.embedded.processes import is_alive, spawn
from scoring.embedded.service import Service
from scoring.errors import ScoringError

CHECK_SECONDS = 1
# A process that cannot start is not started again and again.
RESTART_SECONDS = 5

log = logging.getLogger("scoring.supervisor")


def supervise(service: Service) -> None:
    commands = {
        "dispatcher": ["dispatcher"],
        "worker": ["worker", "--processes", str(service.workers)],
    }

    def start(role: str) -> subprocess.Popen[bytes]:
        return spawn(service.python("-m", "scoring", *commands[role]), service.log)

    children = {role: start(role) for role in commands}
    restarted = dict.fromkeys(commands, -float("inf"))
    servers = service.cluster.processes()
    # Once its folder is deleted, nobody can find the service to stop it.
    while service.cluster.data.exists():
        time.sleep(CHECK_SECONDS)
        # Looking for the server reads the whole process table, so it is done only at its death.
        if not any(map(is_alive, servers)):
            _revive_database(service)
            servers = service.cluster.processes()
        for role, child in children.items():
            if child.poll() is not None and time.monotonic() > restarted[role] + RESTART_SECONDS:
                log.warning(
                    "The %s ended with status %s; starting another.", role, child.returncode
                )
                _kill_group(child)
                children[role], restarted[role] = start(role), time.monotonic()
    for child in children.values():
        _kill_group(child)
    service.cluster.stop()


def _revive_database(service: Service) -> None:
    cluster = service.cluster
    if cluster.data.exists() and not cluster.processes():
        log.warning("PostgreSQL ended; starting it again.")
        try:
            cluster.start()
        except ScoringError as error:
            log.error("%s", error)
            time.sleep(RESTART_SECONDS)


def _kill_group(leader: subprocess.Popen[bytes]) -> None:
    """A killed worker leaves its pool's processes behind."""
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    supervise(Service(Path(sys.argv[1])))
