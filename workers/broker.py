"""The Celery app. Its one message only wakes a worker, which then asks PostgreSQL for work."""

from celery import Celery
from kombu.transport.sqlalchemy import Transport as DatabaseTransport

from scoring.db.connection import DRIVER_URL, engine_options
from scoring.db.metadata import PRIVATE
from scoring.db.tables import broker
from scoring.settings import Settings

WAKE = "scoring.wake"


def celery_app(settings: Settings, database_url: str) -> Celery:
    app = Celery("scoring", set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_default_queue="scoring",
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_max_memory_per_child=settings.worker_memory_mb * 1024,
        worker_proc_alive_timeout=60,
    )
    if settings.broker_url:
        app.conf.update(
            broker_url=settings.broker_url,
            broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5},
            # So a busy worker leaves the message to an idle one.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
        )
    else:
        # As a transport option this would reach create_engine, which refuses it.
        DatabaseTransport.polling_interval = 0.1
        app.conf.update(
            broker_url=f"sqla+{DRIVER_URL}",
            broker_transport_options={
                **engine_options(database_url, "broker"),
                "execution_options": {"schema_translate_map": {None: PRIVATE}},
                "queue_tablename": broker.queues.name,
                "message_tablename": broker.messages.name,
            },
            # This transport acknowledges seconds late, and must not wait for that to fetch more.
            worker_prefetch_multiplier=64,
        )
    return app
