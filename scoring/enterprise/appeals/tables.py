"""The questions put to `scoring.what_if`, and their answers."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from scoring.db.metadata import INSTANT, KEY, NOW, metadata, reference, required, serial

# A job's options name only the question, since neither jobs nor the audit log can be erased.
QUESTIONS = sa.Table(
    "what_if_questions",
    metadata,
    serial("question_id"),
    required("enterprise_id", KEY, index=True),
    # NULL asks for the ways to the next grade.
    sa.Column("changes", JSONB),
    required("asked_at", INSTANT, default=NOW),
)

ANSWERS = sa.Table(
    "what_if_answers",
    metadata,
    reference("job_id", "jobs.job_id", primary_key=True),
    # Position 0 is the firm as it is.
    required("position", sa.Integer, primary_key=True),
    required(
        "question_id",
        sa.BigInteger,
        sa.ForeignKey(QUESTIONS.c.question_id, ondelete="CASCADE"),
        index=True,
    ),
    required("changes", JSONB),
    sa.Column("steps", JSONB(none_as_null=True)),
    required("as_of", sa.Date),
    sa.Column("score", sa.Double),
    sa.Column("score_low", sa.Double),
    sa.Column("score_high", sa.Double),
    sa.Column("warnings", sa.Text),
    sa.Column("grade", sa.Text),
    sa.Column("grade_rank", sa.Integer),
    sa.Column("model_grade", sa.Text),
    sa.Column("rule", sa.Text),
    sa.Column("override_id", sa.BigInteger),
    # What stands between the firm and the next grade, and its name if that is a rule.
    sa.Column("obstacle", sa.Text),
    sa.Column("blocking_rule", sa.Text),
)
