import pytest

from tests.support.bureau import building_template, load_bureau
from tests.support.inline import InlineService
from tests.support.servers import create_database

SCALE = """SELECT scoring.adopt_scale('fine', '{"A": 85, "B": 72, "C": 60, "D": 45, "E": 0}')"""


@pytest.fixture(scope="session")
def bureau_template(cluster, migrated_template):
    name = create_database(cluster, migrated_template)
    with building_template(cluster, name) as service:
        service.settings.chunk_rows = 5000
        load_bureau(service, 400)
        service(SCALE)
        service.train_quickly()
        service.run_job("score", "enterprise")
    return name


@pytest.fixture
def flat(trained_database):
    """Scored firms with one row each, and no events."""
    with InlineService(trained_database, chunk_rows=5000) as service:
        service(SCALE)
        service.run_job("score", "enterprise")
        yield service
