"""Several databases in one embedded service, and moving one between them."""

import pytest

from scoring.embedded.projects import database_of, read_name
from scoring.embedded.service import Service
from scoring.errors import ScoringError
from tests.support.service import run_scoring
from tests.support.sql import Sql, eventually, psql


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("home"))
    run_scoring("up", "--workers", 1, home=service.home)
    yield service
    service.down()


def keys_of(scoring, project):
    url = scoring("url", project=project).stdout.strip()
    return psql(url, "SELECT enterprise_id FROM scoring.enterprises").split()


def test_a_project_has_its_own_records_and_workers_and_can_be_copied(service, scoring, tmp_path):
    untouched = set(service.processes("default"))
    firms, backup = tmp_path / "firms.csv", tmp_path / "backup"
    firms.write_text("enterprise_id,name\nF1,Synthetic\n")
    imported = scoring("--project", "白酒-A", "import", "enterprise", firms)
    assert "Created the project 白酒-a." in imported.stderr
    assert (keys_of(scoring, "白酒-a"), keys_of(scoring, None)) == (["F1"], [])
    assert "is empty" in scoring("score", "patent", project="白酒-a", check=False).stderr
    assert psql(service.url(), "TABLE scoring.jobs") == ""
    assert ["白酒-a", "yes"] in [line.split()[:2] for line in scoring("status").stdout.splitlines()]

    scoring("--project", "白酒-a", "backup", backup)
    assert "is in use" in scoring("--project", "白酒-a", "restore", backup, check=False).stderr
    assert "as a backup" in scoring("--project", "copy", "restore", firms, check=False).stderr
    assert "copy" not in service.projects()
    scoring("--project", "copy", "restore", backup)
    assert keys_of(scoring, "copy") == ["F1"]
    assert set(service.processes("default")) == untouched

    psql(service.url(), f'DROP DATABASE "{database_of("白酒-a")}" WITH (FORCE)')
    scoring("up")
    eventually(lambda: not service.processes("白酒-a"))

    # A backup of a stopped service runs no migration and no job.
    scoring("down")
    scoring("--project", "copy", "backup", tmp_path / "second")
    assert not service.processes()
    scoring("up", "--workers", 1)
    with Sql(service.url("copy")) as sql:
        assert "is empty" in sql.ended(sql.enqueue("score", "patent")).error


@pytest.mark.parametrize(
    "command",
    ["status", "url", "report {}.html", "export jobs {}.csv", "backup {}", "score patent"],
)
def test_a_mistyped_name_is_no_empty_project(service, scoring, tmp_path, command):
    arguments = command.format(tmp_path / "file").split()
    done = scoring("--project", "phrama", *arguments, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "There is no project phrama (there are: default" in done.stderr
    assert "phrama" not in service.projects()
    assert not list(tmp_path.iterdir())


def test_a_project_is_never_silently_ignored(scoring):
    both = scoring("url", project="pharma", database_url="postgresql:///other", check=False)
    assert "SCORING_DATABASE_URL names another" in both.stderr
    assert scoring("--project", "", "url", check=False).returncode == 2


def test_more_projects_than_the_server_has_connections_for_are_refused(service, monkeypatch):
    monkeypatch.setattr("scoring.embedded.service.SPARE_CONNECTIONS", 190)
    with pytest.raises(ScoringError, match="raise max_connections"):
        service.up(add="one-more")
    assert "one-more" not in service.projects()
    assert service.is_up()


@pytest.mark.parametrize("name", ["a b", "-a", "a/b", 'a"', "a\n", "a?host=b", "x" * 46, "酒" * 16])
def test_bad_names_are_refused(name):
    with pytest.raises(ScoringError, match="cannot name a project"):
        read_name(name)


def test_a_name_has_one_spelling_and_fits_a_database():
    assert read_name("ＡＲ_Glasses") == "ar_glasses"
    assert len(database_of(read_name("酒" * 15)).encode()) <= 63
