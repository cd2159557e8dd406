from functools import partial

import pytest

from tests.support.service import run_scoring


@pytest.fixture
def scoring(service):
    """The command, on the test module's own `service`."""
    return partial(run_scoring, home=service.home)
