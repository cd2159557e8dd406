import pytest

from tests.support.inline import InlineService
from tests.support.servers import create_database, temporary_database


@pytest.fixture(scope="session")
def scored_templates(cluster, trained_template):
    """Databases in which one subject's records are scored, and in which both are."""
    templates, template = {}, trained_template
    for name, subject in (("firms", "enterprise"), ("both", "patent")):
        template = templates[name] = create_database(cluster, template)
        with InlineService(cluster.url(template), chunk_rows=5000) as service:
            # So that no default rule applies until a test wants one.
            service("UPDATE scoring.enterprises SET status = '存续' WHERE status ~ '销'")
            service.run_job("score", subject)
    return templates


@pytest.fixture
def firms(cluster, scored_templates):
    """Scored firms, and no patents."""
    with temporary_database(cluster, scored_templates["firms"]) as url, InlineService(url) as sql:
        sql("DELETE FROM scoring.patents")
        yield sql


@pytest.fixture
def both(cluster, scored_templates):
    with temporary_database(cluster, scored_templates["both"]) as url, InlineService(url) as sql:
        yield sql
