"""Firms' keys that are not in their standard form, and keys that firms used to have."""

import sqlalchemy as sa

from scoring.db.metadata import INSTANT, KEY, metadata, required

# Credit codes that an earlier version stored as they were typed.
sa.Table(
    "odd_keys",
    metadata,
    required("enterprise_id", KEY, primary_key=True),
    required("credit_code", KEY, index=True),
)

# What the feed and the draws said of `former_key` in a period was of the firm `enterprise_id`.
sa.Table(
    "former_keys",
    metadata,
    required("former_key", KEY, primary_key=True),
    required("held_until", INSTANT, primary_key=True),
    required("held_after", INSTANT),
    required("enterprise_id", KEY, index=True),
)
