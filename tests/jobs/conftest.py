import pytest

from tests.support.inline import InlineService


@pytest.fixture
def empty(database):
    with InlineService(database) as service:
        yield service


@pytest.fixture
def trained(trained_database):
    with InlineService(trained_database) as service:
        yield service


@pytest.fixture
def firms(trained):
    """With every firm scored."""
    trained.run_job("score", "enterprise")
    return trained


@pytest.fixture
def patents(trained):
    """With every patent scored."""
    trained.settings.chunk_rows = 1500
    trained.run_job("score", "patent")
    return trained
