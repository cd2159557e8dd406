"""Standing rules, and the margin within which a grade is kept."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db.metadata import INSTANT, check, metadata, required, serial
from scoring.db.tables.lifecycle import policies
from scoring.enterprise.tables import TABLES

# A rule that is set again under the same name is another row.
sa.Table(
    "grade_rules",
    metadata,
    serial("rule_id"),
    required("name", sa.Text),
    required("condition", JSONB),
    # The condition as `condition_tests` gave it.
    required("tests", JSONB),
    # The ages, in days, at which a firm begins or ceases to meet it.
    required("turning_ages", ARRAY(sa.Integer)),
    # As for an override. A NULL grade means that the firm has none.
    sa.Column("grade", sa.Text),
    required("scale_grades", ARRAY(sa.Text)),
    sa.Column("anchor_score", sa.Double),
    required("set_by", sa.Text),
    required("valid_from", INSTANT),
    required("valid_until", INSTANT, default="infinity"),
    sa.Column("ended_by", sa.Text),
    # The same two moments as dates, which stay as they are if the time zone changes.
    required("set_on", sa.Date),
    sa.Column("ended_on", sa.Date),
    sa.UniqueConstraint("name", "valid_until"),
)

# A result names the set of rules that its facts met. Sets are few, so a view finds each row's cap
# in an array, however many rules there are. Two chunks may add the same set, which does no harm.
sa.Table("rule_sets", metadata, serial("set_id"), required("rule_ids", ARRAY(sa.BigInteger)))

# A row for each period in which neither the scale nor the rules changed.
sa.Table(
    "rule_periods",
    metadata,
    required("valid_from", INSTANT),
    required("valid_until", INSTANT, default="infinity", primary_key=True),
    required("scale_id", sa.BigInteger, sa.ForeignKey("grade_scales.scale_id")),
    required("rule_ids", ARRAY(sa.BigInteger)),
    # By set_id: the step that the set's strictest rule allows, and that rule's name.
    sa.Column("caps", ARRAY(sa.Integer)),
    sa.Column("rule_names", ARRAY(sa.Text)),
)

policies.append_column(
    required(
        "grade_margin",
        sa.Double,
        default="0.5",
        comment="For firms: a new model alone moves a grade only if the score leaves the grade's"
        " band by more points than this. 0: always.",
    )
)
policies.append_constraint(check("grade_margin_is_from_0_to_5", "grade_margin BETWEEN 0 AND 5"))

sa.Index(
    "kept_grades",
    TABLES.results.c.generation,
    TABLES.results.c.enterprise_id,
    postgresql_where=sa.text("kept_score IS NOT NULL"),
)
