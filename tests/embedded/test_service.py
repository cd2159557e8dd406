"""`up`, `down`, `status` and `url`, as a user runs them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg2
import pytest

from scoring.embedded.account import NOBODY
from scoring.embedded.processes import eldest, stop_all
from scoring.embedded.programs import is_open_to_all
from scoring.embedded.service import Service
from tests.support.servers import free_port
from tests.support.sql import PATIENCE, Sql, eventually, psql

ROOT = Path(__file__).parents[2]


@pytest.fixture
def service(tmp_path):
    service = Service(tmp_path / "home")
    yield service
    service.down()


def leaders(service, word):
    """The service's processes of one kind, without a worker's children."""
    return eldest([process for process in service.processes() if word in process.info["cmdline"]])


def assert_does_work(url):
    """An empty table fails a job, which only a worker that got the message can find out."""
    with Sql(url) as sql:
        assert "is empty" in sql.ended(sql.enqueue("score", "patent")).error


def test_records_survive_down_and_a_crash_of_everything(service, scoring):
    assert "not running" in scoring("status", check=False).stderr
    assert not service.home.exists()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: scoring("up", "--workers", 1), range(3)))
    assert [len(leaders(service, role)) for role in ("dispatcher", "worker")] == [1, 1]
    assert "0 of 1" in scoring("status").stdout
    (url,) = scoring("url").stdout.splitlines()
    psql(url, "INSERT INTO scoring.enterprises (enterprise_id) VALUES ('before down')")

    assert scoring("down").stdout == "Stopped.\n"
    assert service.processes() == service.cluster.processes() == []
    assert scoring("status", check=False).returncode == 1
    assert scoring("down").stdout == "Nothing was running.\n"

    assert scoring("url").stdout.strip() == url
    psql(url, "INSERT INTO scoring.enterprises (enterprise_id) VALUES ('before the crash')")
    (server,) = service.cluster.processes()
    stop_all([*service.processes(), server, *server.children()], signal.SIGKILL, PATIENCE)
    assert scoring("status", check=False).returncode == 1
    scoring("up")
    keys = psql(url, "SELECT enterprise_id FROM scoring.enterprises ORDER BY 1")
    assert keys.splitlines() == ["before down", "before the crash"]
    assert_does_work(url)


def test_whatever_dies_is_replaced(service, scoring):
    scoring("up")
    worker, dispatcher = leaders(service, "worker") + leaders(service, "dispatcher")
    orphans = worker.children()
    stop_all([worker, dispatcher, *service.cluster.processes()], signal.SIGKILL, PATIENCE)
    eventually(lambda: leaders(service, "dispatcher") and service.is_up())
    assert_does_work(service.url())
    assert not set(orphans) & set(service.processes())

    stop_all(leaders(service, "scoring.embedded.supervisor"), signal.SIGKILL, PATIENCE)
    assert scoring("status", check=False).returncode == 1
    scoring("up")
    assert [len(leaders(service, role)) for role in ("dispatcher", "worker")] == [1, 1]

    service.home.rename(service.home.with_name("bin"))
    eventually(lambda: not service.processes() + service.cluster.processes())


def test_a_port_is_on_loopback_and_needs_the_password(service, scoring):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = scoring("up", "--port", taken.getsockname()[1], check=False)
    assert refused.returncode == 1
    assert "Address already in use" in refused.stderr
    assert "scoring up --port" in scoring("url", "--tcp", check=False).stderr

    port = free_port()
    shown = scoring("up", "--port", port).stdout
    url = scoring("url", "--tcp").stdout.strip()
    assert url in shown
    assert psql(url, "SHOW listen_addresses") == "127.0.0.1"
    assert psql(scoring("url").stdout.strip(), "SHOW port") == str(port)
    with pytest.raises(psycopg2.OperationalError, match="no password supplied"):
        psycopg2.connect(host="127.0.0.1", port=port, user="scoring", dbname="scoring")
    password = service.home / "password"
    assert password.stat().st_mode & 0o077 == 0
    assert password.read_text() not in service.log.read_text() + service.cluster.log.read_text()


def test_an_ordinary_user_can_run_it():
    # Root's own Python may be in root's home.
    python = shutil.which("python{}.{}".format(*sys.version_info), path="/usr/bin")
    packages = Path(sysconfig.get_path("purelib"))
    if os.geteuid() != 0:
        pytest.skip("every other test already runs as an ordinary user")
    if not (python and is_open_to_all(packages) and is_open_to_all(ROOT)):
        pytest.skip("an ordinary user cannot reach this Python or this checkout")
    user = NOBODY
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, user, user)

        def scoring(command):
            return subprocess.check_output(
                [python, "-m", "scoring", command],
                env={"HOME": home, "PATH": os.defpath, "PYTHONPATH": f"{ROOT}:{packages}"},
                cwd=home,
                user=user,
                group=user,
                extra_groups=[],
                text=True,
            )

        try:
            assert f"Data and logs: {home}/.local/share/scoring" in scoring("up")
            assert_does_work(scoring("url").strip())
        finally:
            assert scoring("down") == "Stopped.\n"
