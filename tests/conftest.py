"""Fixtures for all tests. Each pytest-xdist worker has a PostgreSQL cluster of its own."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.servers import Redis, create_database, running_cluster, temporary_database
from tests.support.service import RunningService
from tests.support.sql import Sql


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """No test may reach the developer's own database, broker or embedded service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SCORING_")]:
            patch.delenv(name)
        unused = tmp_path_factory.mktemp("unused")
        patch.setenv("SCORING_HOME", str(unused))
        patch.setenv("XDG_DATA_HOME", str(unused))
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def migrated_template(cluster):
    from scoring.db.migrate import upgrade

    name = create_database(cluster)
    upgrade(cluster.url(name))
    return name


@pytest.fixture(scope="session")
def trained_dump(cluster, migrated_template, tmp_path_factory):
    """The first pytest-xdist worker that needs the models trains them for all."""
    from tests.support import trained

    own = tmp_path_factory.getbasetemp()
    dump = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained.dump"
    with FileLock(dump.with_suffix(".lock")):
        if not dump.exists():
            with temporary_database(cluster, migrated_template) as url:
                trained.train(url, dump.with_suffix(".log"))
                trained.dump(cluster, url, dump)
    return dump


@pytest.fixture(scope="session")
def trained_template(cluster, trained_dump):
    from tests.support import trained

    name = create_database(cluster)
    trained.restore(cluster, cluster.url(name), trained_dump)
    return name


@pytest.fixture
def empty_database(cluster):
    """The URL of a new database without our schema."""
    with temporary_database(cluster) as url:
        yield url


@pytest.fixture
def database(cluster, migrated_template):
    """The URL of a new, migrated database."""
    with temporary_database(cluster, migrated_template) as url:
        yield url


@pytest.fixture
def trained_database(cluster, trained_template):
    """The URL of a new database with synthetic records and a live model of each subject.

    Nothing has been scored yet.
    """
    with temporary_database(cluster, trained_template) as url:
        yield url


@pytest.fixture
def bureau(cluster, bureau_template):
    """Scored firms whose counts come from their events. The tests define `bureau_template`."""
    from tests.support.inline import InlineService

    with temporary_database(cluster, bureau_template) as url, InlineService(url) as service:
        yield service


@pytest.fixture
def connect():
    """Opens sessions that are closed after the test."""
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(Sql(url))


@pytest.fixture
def sql(database, connect):
    return connect(database)


@pytest.fixture
def trained_sql(trained_database, connect):
    return connect(trained_database)


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture
def start_service(tmp_path_factory):
    """`start_service(url, broker=None, workers=1, processes=2, **settings)` returns when ready."""
    services = []

    def start(database, **options):
        log = tmp_path_factory.mktemp("service") / "service.log"
        services.append(RunningService(database, log, **options))
        services[-1].wait_until_ready()
        return services[-1]

    yield start
    for service in services:
        service.stop()
        print(service.logs())
