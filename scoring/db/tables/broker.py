"""Celery's messages, when no other broker is configured."""

import sqlalchemy as sa

from scoring.db.metadata import metadata, required, serial

messages = sa.Table(
    "broker_messages",
    metadata,
    serial("message_id"),
    required("queue", sa.Text),
    required("payload", sa.Text),
)
