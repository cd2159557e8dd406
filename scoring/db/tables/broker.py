"""The tables of kombu's SQLAlchemy transport, declared so that workers need no CREATE right."""

import sqlalchemy as sa

from scoring.db.metadata import metadata, required

sa.Sequence("queue_id_sequence", metadata=metadata)
sa.Sequence("message_id_sequence", metadata=metadata)

queues = sa.Table(
    "broker_queues",
    metadata,
    required("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, unique=True),
)

messages = sa.Table(
    "broker_messages",
    metadata,
    required("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("queue_id", sa.BigInteger),
    sa.Column("visible", sa.Boolean),
    sa.Column("timestamp", sa.DateTime),
    required("payload", sa.Text),
    required("version", sa.SmallInteger),
)
