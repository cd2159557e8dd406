import pytest

from tests.enterprise.firms import firms, train


@pytest.fixture(scope="session")
def records():
    return firms(400)


@pytest.fixture(scope="session")
def version(records):
    """A default model, search included."""
    return train(records)
