"""Which database a command works on."""

from scoring.cli.output import messages
from scoring.embedded.service import Service
from scoring.settings import Settings


def database_url() -> str:
    """The configured database, or else the embedded one, which is started if need be."""
    return Settings().database_url or started(embedded_service()).url


def embedded_service(*, demo: bool = False) -> Service:
    """The demo has a service of its own, so nothing of it can meet the user's records."""
    home = Settings().home
    return Service(home / "demo" if demo else home)


def started(service: Service, workers: int | None = None, port: int | None = None) -> Service:
    with messages.status("Starting the embedded service"):
        service.up(workers, port)
    return service
