"""The built wheel is the whole product: its demo runs with no checkout in reach."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.servers import free_port
from tests.support.service import environment
from tests.support.sql import psql

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, cwd=folder)
    (path,) = folder.glob("*.whl")
    return path


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    places = {"scoring": "", "alembic": "scoring/db/", "migrations": "scoring/db/"}
    expected = {
        prefix + path.relative_to(ROOT).as_posix()
        for folder, prefix in places.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_installed_demo_runs_and_keeps_away_from_the_users_own(wheel, tmp_path, database, sql):
    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    install = ["--python", programs / "python", "install", "--no-deps", "--no-index", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # The dependencies are borrowed. Their folder's own .pth files, and so the checkout, are not.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    home = tmp_path / "home"
    # Nothing listens there, so a demo that used this broker would never finish.
    own = {"database_url": database, "broker_url": f"redis://127.0.0.1:{free_port()}"}

    def scoring(*arguments):
        command = [programs / "scoring", *arguments]
        variables = environment(home=home, **own)
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True, timeout=900)

    try:
        shown = scoring("demo")
        url = scoring("url", "--demo").strip()
        assert "Every record above is synthetic" in shown
        assert psql(url, "SELECT count(*) FROM scoring.enterprise_grades") == "3868"
        assert psql(url, "SELECT count(*) FROM scoring.patent_predictions") == "61988"
        suggested = [line for line in shown.splitlines() if line.lstrip().startswith("SELECT")]
        assert len(psql(url, "\n".join(suggested)).splitlines()) == 30
    finally:
        assert scoring("down") == "Stopped.\n"
    assert sql.value("SELECT sum(records) FROM scoring.stale_counts") == 0
    assert sql("TABLE scoring.jobs") == sql("TABLE scoring.workers") == []
    assert not (home / "postgres").exists()
