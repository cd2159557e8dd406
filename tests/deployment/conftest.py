"""A server as a DBA runs it: logins with passwords, and an owner with no special rights."""

import pytest

from scoring.embedded.programs import find_programs
from scoring.errors import ScoringError
from tests.support.dba import DbaServer
from tests.support.servers import free_port, missing, running_cluster


@pytest.fixture(scope="module", params=[15, 18], ids="PostgreSQL {}".format)
def server(request, tmp_path_factory):
    try:
        find_programs(request.param)
    except ScoringError:
        missing(f"PostgreSQL {request.param}")
    folder = tmp_path_factory.mktemp("server")
    with running_cluster(folder, major=request.param, port=free_port()) as cluster:
        yield DbaServer(cluster, request.param)
