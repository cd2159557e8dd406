"""The numbers that firms had and have no longer, starting with those that the archive shows."""

from alembic import op

revision = "0017"
down_revision = "0016"

COUNTS = ("complaints", "licences", "lawsuits", "penalties", "commendations", "sanctions")


def upgrade() -> None:
    op.execute("""
        CREATE TABLE scoring_private.enterprise_lost_values (
            enterprise_id text COLLATE "C" PRIMARY KEY,
            last_values jsonb NOT NULL
        )
    """)
    columns = ", ".join(
        f"('{name}', a.{name}::float8, e.{name} IS NULL)"
        for name in (*COUNTS, "complaint_reply_rate")
    )
    op.execute(f"""
        INSERT INTO scoring_private.enterprise_lost_values
        SELECT enterprise_id, jsonb_object_agg(input, value) FROM (
            SELECT DISTINCT ON (enterprise_id, input) enterprise_id, input, value
            FROM scoring.enterprises e
            JOIN scoring_private.enterprise_archive a USING (enterprise_id),
                LATERAL (VALUES {columns}) AS numbers (input, value, is_unknown)
            WHERE is_unknown AND value IS NOT NULL
            ORDER BY enterprise_id, input, a.revision DESC
        ) last_known
        WHERE value > 0 OR input = 'complaint_reply_rate' GROUP BY enterprise_id
    """)
