"""Names for what was published at a moment."""

import sqlalchemy as sa

from scoring.db.metadata import INSTANT, metadata, required

# An edition copies nothing. It keeps `prune` from deleting the results of its moment.
editions = sa.Table(
    "editions",
    metadata,
    required("name", sa.Text, primary_key=True),
    required("named_at", INSTANT),
    required("named_by", sa.Text),
)
