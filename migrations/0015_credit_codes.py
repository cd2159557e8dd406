"""Credit codes that were stored in another form, and the keys that firms used to have."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE scoring_private.odd_keys (
            enterprise_id text COLLATE "C" PRIMARY KEY,
            credit_code text COLLATE "C" NOT NULL
        );
        CREATE INDEX ON scoring_private.odd_keys (credit_code);
        CREATE TABLE scoring_private.former_keys (
            former_key text COLLATE "C",
            held_until timestamptz,
            held_after timestamptz NOT NULL,
            enterprise_id text COLLATE "C" NOT NULL,
            PRIMARY KEY (former_key, held_until)
        );
        CREATE INDEX ON scoring_private.former_keys (enterprise_id)
    """)
