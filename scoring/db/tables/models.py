"""Models, what they learned from, and which one was live when."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db.metadata import INSTANT, KEY, NOW, check, metadata, reference, required, serial

models = sa.Table(
    "models",
    metadata,
    serial("model_id"),
    required("subject", sa.Text, sa.ForeignKey("subjects.subject")),
    required("job_id", sa.BigInteger, sa.ForeignKey("jobs.job_id")),
    required("method", sa.Text),
    required("options", JSONB),
    required("trained_at", INSTANT, default=NOW),
    required("labels", sa.BigInteger),
    required("held_out_labels", sa.BigInteger),
    required("inputs", ARRAY(sa.Text)),
    required("training_counts", JSONB),
    sa.Column("compared_with", sa.BigInteger),
    required("verdict", sa.Text),
    required("verdict_reason", sa.Text),
    check("verdict_is_known", "verdict IN ('first', 'passed', 'rejected', 'undecided')"),
)

model_arrays = sa.Table(
    "model_arrays",
    metadata,
    reference("model_id", "models.model_id", primary_key=True),
    required("part", sa.Text, primary_key=True),
    required("sha256", sa.Text),
    required("data", sa.LargeBinary),
    check("part_is_known", "part IN ('model', 'twin')"),
)

model_metrics = sa.Table(
    "model_metrics",
    metadata,
    reference("model_id", "models.model_id", primary_key=True),
    required("split", sa.Text, primary_key=True),
    required("metric", sa.Text, primary_key=True),
    sa.Column("value", sa.Double),
)

model_reports = sa.Table(
    "model_reports",
    metadata,
    reference("model_id", "models.model_id", primary_key=True),
    required("name", sa.Text, primary_key=True),
    required("rows", JSONB),
)

# Written in bulk, so without a foreign key.
model_labels = sa.Table(
    "model_labels",
    metadata,
    required("model_id", sa.BigInteger, primary_key=True),
    required("key", KEY, primary_key=True),
    required("label", sa.Double),
    required("revision", sa.BigInteger),
    required("label_revision", sa.BigInteger, primary_key=True),
    required("is_held_out", sa.Boolean),
    # For a held-out label.
    sa.Column("twin_prediction", sa.Double),
    # What the model that was then live predicted for a label that it did not know.
    sa.Column("live_prediction", sa.Double),
    # The next two are those of the SQL hook `labels`.
    sa.Column("labelled_on", sa.Date),
    sa.Column("facts", sa.BigInteger),
    # NULL is 1.
    sa.Column("weight", sa.Double),
    # The values that it was paired with, as JSON, where the subject keeps them.
    sa.Column("inputs", sa.Text),
    sa.Column("has_dated_facts", sa.Boolean),
)

model_comparisons = sa.Table(
    "model_comparisons",
    metadata,
    reference("model_id", "models.model_id", primary_key=True),
    required("comparison", sa.Text, primary_key=True),
    required("labels", sa.BigInteger),
    sa.Column("loss", sa.Double),
    sa.Column("live_loss", sa.Double),
    sa.Column("change", sa.Double),
    sa.Column("change_low", sa.Double),
    sa.Column("change_high", sa.Double),
    required("margin", sa.Double),
    required("verdict", sa.Text),
)

promotions = sa.Table(
    "promotions",
    metadata,
    serial("promotion_id"),
    required("subject", sa.Text, sa.ForeignKey("subjects.subject")),
    # No foreign key: the log outlives a pruned model.
    required("model_id", sa.BigInteger),
    required("action", sa.Text),
    sa.Column("reason", sa.Text),
    required("decided_by", sa.Text),
    required("decided_at", INSTANT, default=NOW),
)

drift = sa.Table(
    "drift",
    metadata,
    reference("job_id", "jobs.job_id", primary_key=True),
    required("feature", sa.Text, primary_key=True),
    required("records", sa.BigInteger),
    required("psi", sa.Double),
    required("missing_rate", sa.Double),
    required("training_missing_rate", sa.Double),
)

previews = sa.Table(
    "previews",
    metadata,
    reference("job_id", "jobs.job_id", index=True),
    sa.Column("from_outcome", sa.Text),
    sa.Column("to_outcome", sa.Text),
    required("records", sa.BigInteger),
)
