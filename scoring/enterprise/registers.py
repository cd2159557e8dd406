"""A bureau's dated facts: registers of events, and years of assessments."""

from dataclasses import replace

import sqlalchemy as sa

from scoring.db import fields
from scoring.db.metadata import INSTANT, KEY, PUBLIC, check, metadata, one_row, required
from scoring.enterprise.tables import FIELDS

_FIELDS = {field.name: field for field in FIELDS}
_FIRM = replace(_FIELDS["enterprise_id"], is_key=False).required()

EVENT_FIELDS = (
    _FIRM,
    fields.Field("kind", KEY, "One of scoring.event_kinds.").required(),
    fields.day("occurred_on", "The first day on which it counts.").required(),
    fields.day("ended_on", "The first day on which it no longer counts: repaired, or delisted."),
    replace(fields.text("reference", "The document's number."), type=KEY),
    fields.number("amount", sa.Numeric, "A fine or claim, in yuan.", 10**15),
    fields.text("note", "What happened. Never a feature.", longest=2000).spelt("事件说明"),
)
# What an assessment may state of the firm as it was then.
INPUT_FIELDS = tuple(
    field for field in FIELDS if field.labels or field.name in ("capital_currency", "extra")
)
ASSESSMENT_FIELDS = (
    _FIRM,
    replace(
        _FIELDS["assessed_on"],
        comment="The date of the assessment. NULL only for an undated label on enterprises.",
    ),
    _FIELDS["assessed_score"].required(),
    *INPUT_FIELDS,
)

KINDS = sa.Table(
    "event_kinds",
    metadata,
    required("kind", KEY, primary_key=True, comment="The kind's name."),
    sa.Column("counts_for", sa.Interval, comment="How long an event counts. NULL is for ever."),
    sa.Column(
        "effect",
        sa.Text,
        comment="adverse, favourable or neutral."
        " NULL is adverse, unless the assessments clearly show it to be favourable.",
    ),
    sa.Column("label_zh", sa.Text, comment="Its name in Chinese."),
    check(
        "kind_has_1_to_50_characters_and_no_space_at_either_end",
        "length(kind) BETWEEN 1 AND 50 AND kind = btrim(kind) AND kind !~ '[[:cntrl:]]'",
    ),
    check("counts_for_is_from_1_day_to_100_years", "counts_for BETWEEN '1 day' AND '100 years'"),
    check(
        "effect_is_adverse_favourable_or_neutral", "effect IN ('adverse', 'favourable', 'neutral')"
    ),
    check("label_zh_is_at_most_50_characters", "length(label_zh) <= 50"),
    schema=PUBLIC,
    comment="The kinds of event. Add your own.",
)

EVENTS = sa.Table(
    "enterprise_events",
    metadata,
    *fields.schema_items(*EVENT_FIELDS),
    sa.Column(
        "event_id", sa.BigInteger, sa.Identity(), primary_key=True, comment="Set by the database."
    ),
    # A hash and not a revision, so that loading the same register again makes nothing stale.
    sa.Column(
        "fingerprint",
        sa.BigInteger,
        sa.Computed(
            "hash_record_extended(ROW(kind, occurred_on, ended_on, reference, amount, note), 0)",
            persisted=True,
        ),
        comment="Moves whenever a value changes. Set by the database.",
    ),
    check("ended_on_is_not_before_occurred_on", "ended_on >= occurred_on"),
    # Scoring reads a firm's events from this index alone, in whatever order they were loaded.
    sa.Index(
        "one_event_for_each_reference_and_day",
        *("enterprise_id", "kind", "reference", "occurred_on"),
        unique=True,
        postgresql_include=["ended_on", "amount", "fingerprint"],
    ),
    sa.Index("enterprise_events_by_start", "kind", "occurred_on"),
    sa.Index(
        "enterprise_events_by_end", "ended_on", postgresql_where=sa.text("ended_on IS NOT NULL")
    ),
    schema=PUBLIC,
    comment="One row for each penalty, complaint, listing or other event."
    " It may arrive before its firm.",
)

# The events as they were before each change, for the results that counted them.
sa.Table(
    "enterprise_event_archive",
    metadata,
    *(sa.Column(column.name, column.type) for column in EVENTS.columns),
    required("archived_at", INSTANT),
    sa.PrimaryKeyConstraint("enterprise_id", "fingerprint", "event_id"),
)

# The day, and the registers in use, for which the firms that time makes stale were last looked up.
sa.Table(
    "event_calendar",
    metadata,
    *one_row(),
    required("day", sa.Date),
    required("registers", sa.Integer),
)

ASSESSMENTS = sa.Table(
    "enterprise_assessments",
    metadata,
    *fields.schema_items(*ASSESSMENT_FIELDS),
    required(
        "is_from_record",
        sa.Boolean,
        default="false",
        comment="Whether it was written as a label on enterprises. Set by the database.",
    ),
    sa.Column(
        "label_revision",
        sa.BigInteger,
        server_default=sa.text("nextval('scoring_private.revisions')"),
        primary_key=True,
        autoincrement=False,
        comment="Its place among the revisions of the firm's record. Set by the database.",
    ),
    required(
        "written_at",
        INSTANT,
        default=sa.text("statement_timestamp()"),
        comment="When it was first written. Set by the database.",
    ),
    check("assessed_on_is_given", "assessed_on IS NOT NULL OR is_from_record"),
    sa.UniqueConstraint(
        "enterprise_id",
        "assessed_on",
        name="one_assessment_for_each_firm_and_day",
        postgresql_nulls_not_distinct=True,
    ),
    schema=PUBLIC,
    comment="Every assessment of a firm. An input is filled in only to say what it was then.",
)

# The revisions of firms that put right what was never true.
sa.Table(
    "enterprise_corrections",
    metadata,
    required("enterprise_id", KEY, primary_key=True),
    required("revision", sa.BigInteger, primary_key=True),
)
