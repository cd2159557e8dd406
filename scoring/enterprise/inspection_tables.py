"""Inspectors, draws and inspections."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db import fields
from scoring.db.metadata import (
    INSTANT,
    KEY,
    NOW,
    PUBLIC,
    check,
    metadata,
    reference,
    required,
    serial,
)

sa.Table(
    "inspectors",
    metadata,
    *fields.schema_items(
        fields.key("inspector_id", "The inspector's key."),
        fields.text("name", "The inspector's name."),
    ),
    required("is_available", sa.Boolean, default="true", comment="Whether draws may pick them."),
    sa.Column(
        "districts",
        ARRAY(sa.Text),
        comment="Where they inspect: districts, cities, or both as in 宁波市江北区."
        " NULL means anywhere.",
    ),
    check("districts_is_null_or_names_a_place", "cardinality(districts) > 0"),
    schema=PUBLIC,
    comment="The roster from which draws take inspectors. May stay empty.",
)

sa.Table(
    "recusals",
    metadata,
    *fields.schema_items(
        fields.key("inspector_id", "The inspector."),
        fields.key("enterprise_id", "A firm for which they are never drawn."),
        fields.text("reason", "Why.", longest=2000),
    ),
    sa.Index(None, "enterprise_id"),
    schema=PUBLIC,
    comment="回避: who may not inspect which firm.",
)

sa.Table(
    "inspection_outcomes",
    metadata,
    *fields.key("outcome", "Its name, as scoring.record_inspection takes it.").schema_items(),
    sa.Column("found_violation", sa.Boolean, comment="NULL if the outcome does not say."),
    sa.Column("label_zh", sa.Text, unique=True, comment="Its name in Chinese, which is taken too."),
    schema=PUBLIC,
    comment="What an inspection can end in. Add your own. An edit changes no recorded finding.",
)

sa.Table(
    "draws",
    metadata,
    serial("draw_id"),
    required("drawn_at", INSTANT, default=NOW),
    required("drawn_by", sa.Text),
    required("year", sa.Integer),
    required("seed", sa.Text),
    required("is_seed_chosen", sa.Boolean),
    required("scale_id", sa.BigInteger, sa.ForeignKey("grade_scales.scale_id")),
    required("rates", JSONB),
    required("yearly_cap", sa.Integer),
    required("roster", ARRAY(sa.Text)),
    required("team_size", sa.Integer),
    sa.Column("note", sa.Text),
    sa.Column("replaces", sa.BigInteger, sa.ForeignKey("draws.draw_id"), unique=True),
    sa.Column("scope", JSONB),
    # Firms that it was asked to consider, and could not.
    required("left_out", sa.BigInteger, default="0"),
    # Each inspector's inspections of the year so far, in the order of the roster.
    sa.Column("earlier_workloads", ARRAY(sa.Integer)),
    # True of the first release's draws, which have no pools.
    required("has_fixed_teams", sa.Boolean, default="false"),
)

# A row for each group of firms that had the same chance. One for each firm takes ten times as long.
sa.Table(
    "draw_population",
    metadata,
    serial("group_id"),
    reference("draw_id", "draws.draw_id", index=True),
    required("job_id", sa.BigInteger),
    required("stratum", sa.Text),
    required("probability", sa.Double),
    required("enterprise_ids", ARRAY(sa.Text)),
)

# A row for each group of drawn firms that the same inspectors could be sent to.
sa.Table(
    "draw_pools",
    metadata,
    reference("draw_id", "draws.draw_id", primary_key=True),
    required("pool", sa.Integer, primary_key=True),
    # Places in the draw's roster.
    required("inspectors", ARRAY(sa.Integer)),
    required("enterprise_ids", ARRAY(sa.Text)),
)

sa.Table(
    "inspections",
    metadata,
    serial("inspection_id"),
    sa.Column("draw_id", sa.BigInteger, sa.ForeignKey("draws.draw_id", ondelete="CASCADE")),
    required("enterprise_id", KEY, index=True),
    required("inspectors", ARRAY(sa.Text)),
    sa.Column("found_violation", sa.Boolean),
    sa.Column("inspected_on", sa.Date),
    sa.Column("note", sa.Text),
    sa.Column("recorded_by", sa.Text),
    sa.Column("recorded_at", INSTANT),
    sa.Column("corrected", JSONB),
    sa.Column("stratum", sa.Text),
    sa.Column("probability", sa.Double),
    sa.Column("outcome", sa.Text),
    sa.UniqueConstraint("draw_id", "enterprise_id"),
    sa.Index(
        "inspections_outside_a_draw",
        "enterprise_id",
        "inspected_on",
        unique=True,
        postgresql_where=sa.text("draw_id IS NULL"),
    ),
)
