"""Standing rules, the margin of grades, and overrides that end when a firm falls."""

from alembic import op

revision = "0014"
down_revision = "0013"

RULES = """
CREATE TABLE scoring_private.grade_rules (
    rule_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    condition jsonb NOT NULL,
    tests jsonb NOT NULL,
    turning_ages integer[] NOT NULL,
    grade text,
    scale_grades text[] NOT NULL,
    anchor_score float8,
    set_by text NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_until timestamptz NOT NULL DEFAULT 'infinity',
    ended_by text,
    set_on date NOT NULL,
    ended_on date,
    UNIQUE (name, valid_until)
);
CREATE TABLE scoring_private.rule_sets (
    set_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rule_ids bigint[] NOT NULL
);
CREATE TABLE scoring_private.rule_periods (
    valid_from timestamptz NOT NULL,
    valid_until timestamptz DEFAULT 'infinity' PRIMARY KEY,
    scale_id bigint NOT NULL REFERENCES scoring_private.grade_scales,
    rule_ids bigint[] NOT NULL,
    caps integer[],
    rule_names text[]
);
-- For a database that an early form of revision 0008 made.
ALTER TABLE scoring_private.enterprise_results
    ADD IF NOT EXISTS rule_set integer, ADD IF NOT EXISTS kept_score float8;
CREATE INDEX kept_grades ON scoring_private.enterprise_results (generation, enterprise_id)
WHERE kept_score IS NOT NULL;
ALTER TABLE scoring.policies
    ADD grade_margin float8 NOT NULL DEFAULT '0.5',
    ADD CONSTRAINT grade_margin_is_from_0_to_5 CHECK (grade_margin BETWEEN 0 AND 5);
COMMENT ON COLUMN scoring.policies.grade_margin IS
'For firms: a new model alone moves a grade only if the score leaves the grade''s band by more \
points than this. 0: always.'
"""

# The score that was shown when an override was granted. Failing that, the first one after it.
OVERRIDES = """
ALTER TABLE scoring_private.overrides ADD granted_score float8;
UPDATE scoring_private.overrides o SET granted_score = (
    SELECT r.score FROM scoring_private.enterprise_results r
    JOIN scoring_private.jobs j ON j.job_id = r.job_id AND j.published_at IS NOT NULL
    WHERE r.generation = ANY (ARRAY(SELECT generation FROM scoring_private.generations))
        AND r.enterprise_id = o.enterprise_id AND r.score IS NOT NULL
    ORDER BY j.published_at > o.created_at, abs(extract(epoch FROM j.published_at - o.created_at))
    LIMIT 1
)
"""


def upgrade() -> None:
    op.execute(RULES)
    op.execute(OVERRIDES)
