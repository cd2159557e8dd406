"""Inspectors, draws and inspections."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db import fields
from scoring.db.metadata import INSTANT, KEY, NOW, PUBLIC, metadata, reference, required, serial

sa.Table(
    "inspectors",
    metadata,
    *fields.schema_items(
        fields.key("inspector_id", "The inspector's key."),
        fields.text("name", "The inspector's name."),
    ),
    required("is_available", sa.Boolean, default="true", comment="Whether draws may pick them."),
    schema=PUBLIC,
    comment="The roster from which draws take inspectors. May stay empty.",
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

sa.Table(
    "inspections",
    metadata,
    reference("draw_id", "draws.draw_id", primary_key=True),
    required("enterprise_id", KEY, primary_key=True, index=True),
    required("inspectors", ARRAY(sa.Text)),
    sa.Column("found_violation", sa.Boolean),
    sa.Column("inspected_on", sa.Date),
    sa.Column("note", sa.Text),
    sa.Column("recorded_by", sa.Text),
    sa.Column("recorded_at", INSTANT),
    sa.Column("corrected", JSONB),
    sa.Column("stratum", sa.Text),
    sa.Column("probability", sa.Double),
)
