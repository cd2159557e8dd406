"""Questions of what a firm's grade would be, and their answers."""

from alembic import op

revision = "0016"
down_revision = "0015"

TABLES = """
ALTER TABLE scoring_private.tasks
    DROP CONSTRAINT step_is_known,
    ADD CONSTRAINT step_is_known CHECK (step IN (
        'train', 'study', 'analyse', 'admit', 'plan', 'chunk', 'compare', 'publish', 'discard',
        'answer'
    ));

CREATE TABLE scoring_private.what_if_questions (
    question_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    enterprise_id text COLLATE "C" NOT NULL,
    changes jsonb,
    asked_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON scoring_private.what_if_questions (enterprise_id);

CREATE TABLE scoring_private.what_if_answers (
    job_id bigint REFERENCES scoring_private.jobs ON DELETE CASCADE,
    position integer,
    question_id bigint NOT NULL REFERENCES scoring_private.what_if_questions ON DELETE CASCADE,
    changes jsonb NOT NULL,
    steps jsonb,
    as_of date NOT NULL,
    score double precision,
    score_low double precision,
    score_high double precision,
    warnings text,
    grade text,
    grade_rank integer,
    model_grade text,
    rule text,
    override_id bigint,
    obstacle text,
    blocking_rule text,
    PRIMARY KEY (job_id, position)
);
CREATE INDEX ON scoring_private.what_if_answers (question_id);
"""


def upgrade() -> None:
    op.execute(TABLES)
