"""The numbers that firms had and have no longer. See sql/15_lost_values.sql."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from scoring.db.metadata import KEY, metadata, required

# A row outlives its firm's, so that deleting and loading the firm again forgets nothing.
sa.Table(
    "enterprise_lost_values",
    metadata,
    required("enterprise_id", KEY, primary_key=True),
    # By the name of the input.
    required("last_values", JSONB),
)
