"""Settings, policies, locks, roles and the audit log."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from scoring.db.metadata import (
    INSTANT,
    KEY,
    NOW,
    PUBLIC,
    check,
    metadata,
    one_row,
    required,
    serial,
)

revisions = sa.Sequence("revisions", metadata=metadata)

settings = sa.Table(
    "settings",
    metadata,
    required("time_zone", sa.Text, default="UTC", comment="The zone in which dates are taken."),
    *one_row(),
    # PostgreSQL reads UTC+8 as eight hours west, and CST as American.
    check("time_zone_is_a_name_like_asia_shanghai", "time_zone ~ '^(UTC|[A-Za-z]+/[A-Za-z_/-]+)$'"),
    check("time_zone_is_known", "timezone(time_zone, to_timestamp(0)) IS NOT NULL"),
    schema=PUBLIC,
    comment="Settings of the whole service, in one row.",
)

policies = sa.Table(
    "policies",
    metadata,
    required(
        "subject",
        sa.Text,
        sa.ForeignKey("subjects.subject"),
        primary_key=True,
        comment="The subject that this row governs.",
    ),
    sa.Column(
        "retrain_after_labels",
        sa.Integer,
        server_default="200",
        comment="Retrain once this many labels are new or changed. NULL: never.",
    ),
    sa.Column("retrain_every", sa.Interval, comment="Retrain on this schedule. NULL: never."),
    required(
        "auto_promote",
        sa.Boolean,
        default="false",
        comment="Whether an automatic retrain goes live when it passes the gate.",
    ),
    required(
        "gate_margin",
        sa.Double,
        default="0.05",
        comment="The share by which a new model's loss may exceed the live model's.",
    ),
    sa.Column("score_every", sa.Interval, comment="Score stale records this often. NULL: never."),
    sa.Column(
        "stale_after",
        sa.Interval,
        server_default="30 days",
        comment="The age at which a result turns stale although nothing changed. NULL: never.",
    ),
    required(
        "hold_every_job",
        sa.Boolean,
        default="false",
        comment="Whether every score job waits for scoring.publish.",
    ),
    sa.Column(
        "hold_above",
        sa.Double,
        comment="Hold a score job that moves more than this share of grades or flags. NULL: never.",
    ),
    check("hold_above_is_a_share_from_0_to_1", "hold_above BETWEEN 0 AND 1"),
    check("retrain_after_labels_is_positive", "retrain_after_labels > 0"),
    check("gate_margin_is_from_0_to_1", "gate_margin BETWEEN 0 AND 1"),
    *(
        check(f"{name}_is_from_1_second_to_100_years", f"{name} BETWEEN '1 second' AND '100 years'")
        for name in ("retrain_every", "score_every", "stale_after")
    ),
    schema=PUBLIC,
    comment="What the service does on its own, for each subject.",
)

policy_checks = sa.Table(
    "policy_checks",
    metadata,
    required("subject", sa.Text, sa.ForeignKey("subjects.subject"), primary_key=True),
    required("kind", sa.Text, primary_key=True),
    required("checked_at", INSTANT, default="-infinity"),
    required("took", sa.Interval, default="0"),
    # Stands for the labels that the last automatic retrain was given.
    sa.Column("labels_fingerprint", sa.Numeric),
    # Labels are counted a piece at a time. These hold the count that is under way.
    sa.Column("counted_through", KEY),
    sa.Column("changed_so_far", sa.BigInteger),
    sa.Column("fingerprint_so_far", sa.Numeric),
)

# A row for each lock that `take_lock` can take.
locks = sa.Table(
    "locks",
    metadata,
    required("name", sa.Text, primary_key=True),
    required("holder", sa.Text, default=""),
)

audit_log = sa.Table(
    "audit_log",
    metadata,
    serial("entry_id"),
    required("logged_at", INSTANT, default=NOW),
    required("login", sa.Text),
    required("acting_as", sa.Text),
    required("action", sa.Text),
    sa.Column("subject", sa.Text),
    required("details", JSONB),
)

# What each kind of role is given. The definitions fill it.
privileges = sa.Table(
    "privileges",
    metadata,
    required("role_kind", sa.Text, primary_key=True),
    required("privilege", sa.Text, primary_key=True),
)

# Always empty. A role is of a kind if it holds REFERENCES on that column. Unlike a list of names,
# such a right follows a role that is renamed, goes with one that is dropped, and is in every dump.
role_kinds = sa.Table(
    "role_kinds",
    metadata,
    *(sa.Column(kind, sa.Boolean) for kind in ("reader", "loader", "operator", "worker")),
)

# The checksum and the number of the installed functions and views.
definitions = sa.Table(
    "definitions",
    metadata,
    *one_row(),
    required("sha256", sa.Text),
    required("version", sa.Integer, default="0"),
)
