"""Scoped draws, districts and recusals, and more kinds of inspection and outcome."""

from alembic import op

revision = "0013"
down_revision = "0012"

TABLES = """
ALTER TABLE scoring.inspectors ADD districts text[],
    ADD CONSTRAINT districts_is_null_or_names_a_place CHECK (cardinality(districts) > 0);
COMMENT ON COLUMN scoring.inspectors.districts IS
'Where they inspect: districts, cities, or both as in 宁波市江北区. NULL means anywhere.';

CREATE TABLE scoring.recusals (
    inspector_id text COLLATE "C",
    enterprise_id text COLLATE "C",
    reason text,
    PRIMARY KEY (inspector_id, enterprise_id),
    CONSTRAINT inspector_id_is_not_blank
        CHECK (ascii(inspector_id) > 32 OR ltrim(inspector_id) <> ''),
    CONSTRAINT inspector_id_is_at_most_100_characters
        CHECK (octet_length(inspector_id) <= 100 OR length(inspector_id) <= 100),
    CONSTRAINT enterprise_id_is_not_blank
        CHECK (ascii(enterprise_id) > 32 OR ltrim(enterprise_id) <> ''),
    CONSTRAINT enterprise_id_is_at_most_100_characters
        CHECK (octet_length(enterprise_id) <= 100 OR length(enterprise_id) <= 100),
    CONSTRAINT reason_is_at_most_2000_characters
        CHECK (octet_length(reason) <= 2000 OR length(reason) <= 2000)
);
CREATE INDEX ON scoring.recusals (enterprise_id);
COMMENT ON TABLE scoring.recusals IS '回避: who may not inspect which firm.';
COMMENT ON COLUMN scoring.recusals.inspector_id IS 'The inspector.';
COMMENT ON COLUMN scoring.recusals.enterprise_id IS 'A firm for which they are never drawn.';
COMMENT ON COLUMN scoring.recusals.reason IS 'Why.';

CREATE TABLE scoring.inspection_outcomes (
    outcome text COLLATE "C" PRIMARY KEY,
    found_violation boolean,
    label_zh text UNIQUE,
    CONSTRAINT outcome_is_not_blank CHECK (ascii(outcome) > 32 OR ltrim(outcome) <> ''),
    CONSTRAINT outcome_is_at_most_100_characters
        CHECK (octet_length(outcome) <= 100 OR length(outcome) <= 100)
);
COMMENT ON TABLE scoring.inspection_outcomes IS
'What an inspection can end in. Add your own. An edit changes no recorded finding.';
COMMENT ON COLUMN scoring.inspection_outcomes.outcome IS
'Its name, as scoring.record_inspection takes it.';
COMMENT ON COLUMN scoring.inspection_outcomes.found_violation IS
'NULL if the outcome does not say.';
COMMENT ON COLUMN scoring.inspection_outcomes.label_zh IS
'Its name in Chinese, which is taken too.';

ALTER TABLE scoring_private.draws
    ADD scope jsonb,
    ADD left_out bigint NOT NULL DEFAULT '0',
    ADD earlier_workloads integer[],
    ADD has_fixed_teams boolean NOT NULL DEFAULT 'false';
UPDATE scoring_private.draws SET has_fixed_teams = true;

CREATE TABLE scoring_private.draw_pools (
    draw_id bigint REFERENCES scoring_private.draws ON DELETE CASCADE,
    pool integer,
    inspectors integer[] NOT NULL,
    enterprise_ids text[] NOT NULL,
    PRIMARY KEY (draw_id, pool)
);

ALTER TABLE scoring_private.inspections DROP CONSTRAINT inspections_pkey;
ALTER TABLE scoring_private.inspections
    ADD inspection_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ADD outcome text,
    ALTER draw_id DROP NOT NULL,
    ADD UNIQUE (draw_id, enterprise_id);
CREATE UNIQUE INDEX inspections_outside_a_draw
ON scoring_private.inspections (enterprise_id, inspected_on) WHERE draw_id IS NULL;
UPDATE scoring_private.inspections
SET outcome = CASE WHEN found_violation THEN 'violation' ELSE 'no_violation' END
WHERE found_violation IS NOT NULL
"""

# A function that gains arguments is a new one, so the rights that users gave are carried over to
# an empty one, which the definitions then fill.
WIDENED = """
DO $$
DECLARE
    former constant regprocedure := to_regprocedure('scoring.{name}({former})');
    rights constant aclitem[] := (SELECT proacl FROM pg_proc WHERE oid = former);
    holder regrole;
BEGIN
    IF former IS NULL THEN
        RETURN;
    END IF;
    DROP FUNCTION scoring.{name}({former});
    CREATE FUNCTION scoring.{name}({former}, {added}) RETURNS {result}
    LANGUAGE plpgsql AS 'BEGIN END';
    UPDATE pg_temp.granted_to_public
    SET statement = 'GRANT EXECUTE ON FUNCTION scoring.{name} TO PUBLIC'
    WHERE strpos(statement, ' scoring.{name}(') > 0;
    FOR holder IN SELECT grantee FROM aclexplode(rights) WHERE grantee <> 0 LOOP
        EXECUTE 'GRANT EXECUTE ON FUNCTION scoring.{name} TO ' || holder;
    END LOOP;
END $$
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(
        WIDENED.format(
            name="draw_inspections",
            former="jsonb, integer, integer, text, text, bigint, boolean",
            added="jsonb",
            result="bigint",
        )
    )
    op.execute(
        WIDENED.format(
            name="record_inspection",
            former="bigint, text, boolean, date, text",
            added="text, text[]",
            result="void",
        )
    )
