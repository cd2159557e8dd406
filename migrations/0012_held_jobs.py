"""Score jobs that wait for review, and the policies that hold them."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE scoring_private.jobs
            ADD review text,
            ADD CONSTRAINT review_is_known
                CHECK (review IN ('held', 'published', 'cancelled', 'overtaken'));
        ALTER TABLE scoring_private.publications
            ADD may_lack_marks boolean NOT NULL DEFAULT 'false',
            ADD next_to_compare integer;
        ALTER TABLE scoring.policies
            ADD hold_every_job boolean NOT NULL DEFAULT 'false',
            ADD hold_above double precision,
            ADD CONSTRAINT hold_above_is_a_share_from_0_to_1 CHECK (hold_above BETWEEN 0 AND 1);
        COMMENT ON COLUMN scoring.policies.hold_every_job IS
            'Whether every score job waits for scoring.publish.';
        COMMENT ON COLUMN scoring.policies.hold_above IS
            'Hold a score job that moves more than this share of grades or flags. NULL: never.'
    """)
