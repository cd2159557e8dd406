"""What `scoring status` tells a person and a monitor."""

import json
import os
import subprocess

import pytest

from scoring.db.migrate import upgrade
from tests.support.inline import InlineService
from tests.support.service import run_scoring
from tests.support.sql import eventually


def status(url, *options):
    return run_scoring("status", *options, database_url=url, check=False)


def pretend_to_run(sql):
    sql("""SELECT scoring_private.report_presence(role, role, 1, '1 day', NULL)
        FROM unnest('{worker,dispatcher}'::text[]) role""")


def test_it_names_a_blocking_session_and_a_waiting_model(trained_database, connect):
    with InlineService(trained_database) as service:
        pretend_to_run(service)
        candidate = service.train_quickly(promote=False).model_id
        user = connect(trained_database)
        user("BEGIN; LOCK scoring.enterprises")
        job_id = service.enqueue("score", "enterprise")
        pid = eventually(lambda: service.drain() == [] and service.job(job_id).blocking_pid)

    shown = status(trained_database)
    assert shown.returncode == 0
    assert f"Job {job_id} (score enterprise) waits for session {pid} of user" in shown.stdout
    assert f"Model {candidate} for enterprise waits for promotion" in shown.stdout
    found = json.loads(status(trained_database, "--json").stdout)
    assert (found["can_work"], found["problems"]) == (True, [])
    assert [model["model_id"] for model in found["candidates"]] == [candidate]
    assert [(job["blocking_pid"], job["blocking_age"] > 0) for job in found["delayed_jobs"]] == [
        (pid, True)
    ]


def test_score_and_status_say_that_a_job_is_held(trained_sql, start_service):
    url = trained_sql.url
    start_service(url, processes=1)
    scored = run_scoring("score", "enterprise", "--hold", database_url=url)
    (held,) = json.loads(status(url, "--json").stdout)["held_jobs"]
    for shown in (scored.stdout, status(url).stdout):
        assert f"Job {held['job_id']} is held" in shown
    trained_sql("SELECT scoring.publish(%s), scoring.name_edition('一月')", held["job_id"])
    shown = status(url).stdout
    assert "is held" not in shown and "latest edition is 一月" in shown


def test_a_monitor_gets_json_when_there_is_no_database(cluster):
    done = status(cluster.url("absent"), "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["can_work"]) == (1, False)
    assert "does not exist" in found["problems"][0]


def test_a_read_only_database_is_not_healthy(sql):
    pretend_to_run(sql)
    name = sql.value("SELECT current_database()")
    sql(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    done = status(sql.url)
    assert done.returncode == 1 and "cannot write. It is read-only" in done.stderr


@pytest.fixture
def small_disk(cluster, tmp_path_factory):
    """A tablespace on a file system of its own. Gives its folder."""
    folder = cluster.sockets / "disk"
    folder.mkdir()
    owner = cluster.data.stat().st_uid
    mount = ["mount", "-t", "tmpfs", "-o", f"size=24m,mode=700,uid={owner}", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        folder.rmdir()
        pytest.skip("mounting a file system is not allowed here")
    with cluster.cursor() as cursor:
        cursor.execute("CREATE TABLESPACE small LOCATION %s", [str(folder)])
        cursor.execute("CREATE DATABASE small TEMPLATE template0 TABLESPACE small")
        yield folder
        cursor.execute("DROP DATABASE small WITH (FORCE)")
        cursor.execute("DROP TABLESPACE small")
    subprocess.run(["umount", "--lazy", folder], check=True)
    folder.rmdir()


def test_a_database_whose_disk_is_full_is_not_healthy(cluster, small_disk, connect):
    url = cluster.url("small")
    upgrade(url)
    pretend_to_run(connect(url))
    assert status(url).returncode == 0
    space = os.statvfs(small_disk)
    (small_disk / "filler").write_bytes(bytes(space.f_bavail * space.f_frsize - 200_000))
    done = status(url)
    assert done.returncode == 1 and "cannot write" in done.stderr and "space" in done.stderr
    (small_disk / "filler").unlink()
    assert status(url).returncode == 0
