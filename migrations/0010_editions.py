"""Editions: names for what was published at a moment."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE scoring_private.editions (
            name text PRIMARY KEY, named_at timestamptz NOT NULL, named_by text NOT NULL
        )
    """)
