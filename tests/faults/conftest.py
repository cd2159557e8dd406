"""Each module's tests share one service for each broker, which must outlive all their faults."""

import pytest

from tests.support.rig import BROKERS, breaches, results, running_rig


@pytest.fixture(scope="module", params=BROKERS)
def shared_rig(request, trained_dump, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    with running_rig(folder, trained_dump, request.param, lease_seconds=3, chunk_rows=100) as rig:
        yield rig


@pytest.fixture(scope="module")
def undisturbed(shared_rig):
    """The firms' scores from a job that met no fault."""
    scores = results(shared_rig.sql, shared_rig.sql.run_job("score", "enterprise").job_id)
    assert len(scores) == 400
    return scores


@pytest.fixture
def rig(shared_rig, undisturbed):
    """Also checks, throughout the test, that no reader sees a doubled result or part of a job."""
    sql, service = shared_rig.sql, shared_rig.service
    service.wait_until_ready()
    logged = len(service.logs())
    with shared_rig.watched() as looks:
        yield shared_rig
    print(service.logs()[logged:])
    unfinished = sql("SELECT scoring.cancel(job_id) FROM scoring.jobs WHERE finished_at IS NULL")
    assert unfinished == []
    assert [look for look in [*looks, breaches(sql)] if any(look.values())] == []
    assert [process.poll() for process in service.started] == [None] * 3
