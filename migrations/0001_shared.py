"""Jobs, models, policies, the change feed and the audit log."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE SEQUENCE scoring_private.revisions")
    op.create_table(
        "settings",
        sa.Column(
            "time_zone",
            sa.Text(),
            server_default="UTC",
            nullable=False,
            comment="The zone in which dates are taken.",
        ),
        sa.Column(
            "is_only_row",
            sa.Boolean(),
            server_default="true",
            nullable=False,
            comment="Always true.",
        ),
        sa.CheckConstraint(
            "time_zone ~ '^(UTC|[A-Za-z]+/[A-Za-z_/-]+)$'",
            name="time_zone_is_a_name_like_asia_shanghai",
        ),
        sa.CheckConstraint("is_only_row", name="table_has_one_row"),
        sa.CheckConstraint(
            "timezone(time_zone, to_timestamp(0)) IS NOT NULL", name="time_zone_is_known"
        ),
        sa.PrimaryKeyConstraint("is_only_row", name="settings_pkey"),
        schema="scoring",
        comment="Settings of the whole service, in one row.",
    )
    op.create_table(
        "audit_log",
        sa.Column("entry_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column(
            "logged_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("acting_as", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("details", postgresql.JSONB(), nullable=False),
        sa.PrimaryKeyConstraint("entry_id", name="audit_log_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "broker_messages",
        sa.Column("message_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("message_id", name="broker_messages_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "changes",
        sa.Column("change_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("from_job_id", sa.BigInteger()),
        sa.Column("job_id", sa.BigInteger()),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(collation="C"), nullable=False),
        sa.Column("from_outcome", sa.Text()),
        sa.Column("to_outcome", sa.Text()),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text()),
        sa.PrimaryKeyConstraint("change_id", name="changes_pkey"),
        schema="scoring_private",
    )
    op.create_index("changes_key_idx", "changes", ["key"], schema="scoring_private")
    op.create_table(
        "definitions",
        sa.Column(
            "is_only_row",
            sa.Boolean(),
            server_default="true",
            nullable=False,
            comment="Always true.",
        ),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.CheckConstraint("is_only_row", name="table_has_one_row"),
        sa.PrimaryKeyConstraint("is_only_row", name="definitions_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "feed",
        sa.Column(
            "is_only_row",
            sa.Boolean(),
            server_default="true",
            nullable=False,
            comment="Always true.",
        ),
        sa.Column("holder", sa.Text(), server_default="", nullable=False),
        sa.Column("pruned_through", sa.BigInteger(), server_default="0", nullable=False),
        sa.CheckConstraint("is_only_row", name="table_has_one_row"),
        sa.PrimaryKeyConstraint("is_only_row", name="feed_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "model_labels",
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(collation="C"), nullable=False),
        sa.Column("label", sa.Double(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("label_revision", sa.BigInteger(), nullable=False),
        sa.Column("is_held_out", sa.Boolean(), nullable=False),
        sa.Column("twin_prediction", sa.Double()),
        sa.Column("live_prediction", sa.Double()),
        sa.PrimaryKeyConstraint("model_id", "key", name="model_labels_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "processes",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("processes", sa.Integer(), nullable=False),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("last_seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("alive_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.PrimaryKeyConstraint("name", name="processes_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "role_grants",
        sa.Column("database_role", sa.Text(), nullable=False),
        sa.Column("role_kind", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("database_role", "role_kind", name="role_grants_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "subjects",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("live_model_id", sa.BigInteger()),
        sa.Column(
            "earlier_model_ids",
            postgresql.ARRAY(sa.BigInteger()),
            server_default="{}",
            nullable=False,
        ),
        sa.Column(
            "history_from", sa.DateTime(timezone=True), server_default="-infinity", nullable=False
        ),
        sa.PrimaryKeyConstraint("subject", name="subjects_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "policies",
        sa.Column(
            "subject", sa.Text(), nullable=False, comment="The subject that this row governs."
        ),
        sa.Column(
            "retrain_after_labels",
            sa.Integer(),
            server_default="200",
            comment="Retrain once this many labels are new or changed. NULL: never.",
        ),
        sa.Column("retrain_every", sa.Interval(), comment="Retrain on this schedule. NULL: never."),
        sa.Column(
            "auto_promote",
            sa.Boolean(),
            server_default="false",
            nullable=False,
            comment="Whether an automatic retrain goes live when it passes the gate.",
        ),
        sa.Column(
            "gate_margin",
            sa.Double(),
            server_default="0.05",
            nullable=False,
            comment="The share by which a new model's loss may exceed the live model's.",
        ),
        sa.Column(
            "score_every", sa.Interval(), comment="Score stale records this often. NULL: never."
        ),
        sa.Column(
            "stale_after",
            sa.Interval(),
            server_default="30 days",
            comment="The age at which a result turns stale although nothing changed. NULL: never.",
        ),
        sa.CheckConstraint(
            "retrain_every BETWEEN '1 second' AND '100 years'",
            name="retrain_every_is_from_1_second_to_100_years",
        ),
        sa.CheckConstraint(
            "score_every BETWEEN '1 second' AND '100 years'",
            name="score_every_is_from_1_second_to_100_years",
        ),
        sa.CheckConstraint(
            "stale_after BETWEEN '1 second' AND '100 years'",
            name="stale_after_is_from_1_second_to_100_years",
        ),
        sa.CheckConstraint("gate_margin BETWEEN 0 AND 1", name="gate_margin_is_from_0_to_1"),
        sa.CheckConstraint("retrain_after_labels > 0", name="retrain_after_labels_is_positive"),
        sa.ForeignKeyConstraint(
            ["subject"], ["scoring_private.subjects.subject"], name="policies_subject_fkey"
        ),
        sa.PrimaryKeyConstraint("subject", name="policies_pkey"),
        schema="scoring",
        comment="What the service does on its own, for each subject.",
    )
    op.create_table(
        "job_options",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("expects", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("is_one_off", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["subject"], ["scoring_private.subjects.subject"], name="job_options_subject_fkey"
        ),
        sa.PrimaryKeyConstraint("subject", "kind", "name", name="job_options_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "jobs",
        sa.Column("job_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("options", postgresql.JSONB(), nullable=False),
        sa.Column("state", sa.Text(), server_default="queued", nullable=False),
        sa.Column("is_automatic", sa.Boolean(), nullable=False),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("enqueued_by", sa.Text(), nullable=False),
        sa.Column(
            "enqueued_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("published_at", sa.DateTime(timezone=True)),
        sa.Column("as_of", sa.Date()),
        sa.Column("model_id", sa.BigInteger()),
        sa.Column("rows_done", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("rows_total", sa.BigInteger()),
        sa.Column("error", sa.Text()),
        sa.Column("notes", sa.Text()),
        sa.CheckConstraint("(state = 'failed') = (error IS NOT NULL)", name="failed_jobs_say_why"),
        sa.CheckConstraint(
            "(state IN ('queued', 'running')) = (finished_at IS NULL)",
            name="only_ended_jobs_are_finished",
        ),
        sa.CheckConstraint("kind IN ('train', 'score', 'study')", name="kind_is_known"),
        sa.CheckConstraint(
            "published_at IS NULL OR state = 'succeeded'", name="only_succeeded_jobs_are_published"
        ),
        sa.CheckConstraint(
            "state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name="state_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["subject"], ["scoring_private.subjects.subject"], name="jobs_subject_fkey"
        ),
        sa.PrimaryKeyConstraint("job_id", name="jobs_pkey"),
        sa.UniqueConstraint("idempotency_key", name="jobs_idempotency_key_key"),
        schema="scoring_private",
    )
    op.create_index(
        "one_running_job_of_a_kind",
        "jobs",
        ["subject", "kind"],
        unique=True,
        schema="scoring_private",
        postgresql_where=sa.text("state = 'running'"),
    )
    op.create_index(
        "open_jobs",
        "jobs",
        ["subject", "job_id"],
        schema="scoring_private",
        postgresql_where=sa.text("finished_at IS NULL"),
    )
    op.create_table(
        "policy_checks",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column(
            "checked_at", sa.DateTime(timezone=True), server_default="-infinity", nullable=False
        ),
        sa.Column("took", sa.Interval(), server_default="0", nullable=False),
        sa.Column("labels_fingerprint", sa.Numeric()),
        sa.ForeignKeyConstraint(
            ["subject"], ["scoring_private.subjects.subject"], name="policy_checks_subject_fkey"
        ),
        sa.PrimaryKeyConstraint("subject", "kind", name="policy_checks_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "promotions",
        sa.Column("promotion_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("decided_by", sa.Text(), nullable=False),
        sa.Column(
            "decided_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["subject"], ["scoring_private.subjects.subject"], name="promotions_subject_fkey"
        ),
        sa.PrimaryKeyConstraint("promotion_id", name="promotions_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "drift",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("feature", sa.Text(), nullable=False),
        sa.Column("records", sa.BigInteger(), nullable=False),
        sa.Column("psi", sa.Double(), nullable=False),
        sa.Column("missing_rate", sa.Double(), nullable=False),
        sa.Column("training_missing_rate", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["scoring_private.jobs.job_id"],
            name="drift_job_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("job_id", "feature", name="drift_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "models",
        sa.Column("model_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("options", postgresql.JSONB(), nullable=False),
        sa.Column(
            "trained_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("labels", sa.BigInteger(), nullable=False),
        sa.Column("held_out_labels", sa.BigInteger(), nullable=False),
        sa.Column("inputs", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("training_counts", postgresql.JSONB(), nullable=False),
        sa.Column("compared_with", sa.BigInteger()),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("verdict_reason", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "verdict IN ('first', 'passed', 'rejected', 'undecided')", name="verdict_is_known"
        ),
        sa.ForeignKeyConstraint(
            ["job_id"], ["scoring_private.jobs.job_id"], name="models_job_id_fkey"
        ),
        sa.ForeignKeyConstraint(
            ["subject"], ["scoring_private.subjects.subject"], name="models_subject_fkey"
        ),
        sa.PrimaryKeyConstraint("model_id", name="models_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "previews",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("from_outcome", sa.Text()),
        sa.Column("to_outcome", sa.Text()),
        sa.Column("records", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["scoring_private.jobs.job_id"],
            name="previews_job_id_fkey",
            ondelete="CASCADE",
        ),
        schema="scoring_private",
    )
    op.create_index("previews_job_id_idx", "previews", ["job_id"], schema="scoring_private")
    op.create_table(
        "study_curves",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("experiment", sa.Text(), nullable=False),
        sa.Column("variant", sa.Text(), nullable=False),
        sa.Column("curve", sa.Text(), nullable=False),
        sa.Column("x", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.Column("y", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["scoring_private.jobs.job_id"],
            name="study_curves_job_id_fkey",
            ondelete="CASCADE",
        ),
        schema="scoring_private",
    )
    op.create_index("study_curves_job_id_idx", "study_curves", ["job_id"], schema="scoring_private")
    op.create_table(
        "study_findings",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("experiment", sa.Text(), nullable=False),
        sa.Column("variant", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("value", sa.Double()),
        sa.Column("low", sa.Double()),
        sa.Column("high", sa.Double()),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["scoring_private.jobs.job_id"],
            name="study_findings_job_id_fkey",
            ondelete="CASCADE",
        ),
        schema="scoring_private",
    )
    op.create_index(
        "study_findings_job_id_idx", "study_findings", ["job_id"], schema="scoring_private"
    )
    op.create_table(
        "tasks",
        sa.Column("task_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), server_default="0", nullable=False),
        sa.Column("state", sa.Text(), server_default="ready", nullable=False),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "not_before",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("worker", sa.Text()),
        sa.Column("leased_until", sa.DateTime(timezone=True)),
        sa.Column("progress", sa.REAL(), server_default="0", nullable=False),
        sa.Column("first_key", sa.Text(collation="C")),
        sa.Column("last_key", sa.Text(collation="C")),
        sa.Column("keys", postgresql.ARRAY(sa.Text())),
        sa.Column("planned_revision", sa.BigInteger()),
        sa.Column("bin_counts", postgresql.JSONB()),
        sa.CheckConstraint(
            "(state = 'running') = (leased_until IS NOT NULL)", name="only_running_tasks_are_leased"
        ),
        sa.CheckConstraint("state IN ('ready', 'running', 'done')", name="state_is_known"),
        sa.CheckConstraint(
            "step IN ('train', 'study', 'plan', 'chunk', 'publish', 'discard')",
            name="step_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["scoring_private.jobs.job_id"],
            name="tasks_job_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("task_id", name="tasks_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "open_tasks",
        "tasks",
        ["job_id"],
        schema="scoring_private",
        postgresql_where=sa.text("state <> 'done'"),
    )
    op.create_index("tasks_job_id_idx", "tasks", ["job_id"], schema="scoring_private")
    op.create_table(
        "model_arrays",
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.CheckConstraint("part IN ('model', 'twin')", name="part_is_known"),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["scoring_private.models.model_id"],
            name="model_arrays_model_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "part", name="model_arrays_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "model_comparisons",
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("comparison", sa.Text(), nullable=False),
        sa.Column("labels", sa.BigInteger(), nullable=False),
        sa.Column("loss", sa.Double()),
        sa.Column("live_loss", sa.Double()),
        sa.Column("change", sa.Double()),
        sa.Column("change_low", sa.Double()),
        sa.Column("change_high", sa.Double()),
        sa.Column("margin", sa.Double(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["scoring_private.models.model_id"],
            name="model_comparisons_model_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "comparison", name="model_comparisons_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "model_metrics",
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("value", sa.Double()),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["scoring_private.models.model_id"],
            name="model_metrics_model_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "split", "metric", name="model_metrics_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "model_reports",
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rows", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["scoring_private.models.model_id"],
            name="model_reports_model_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "name", name="model_reports_pkey"),
        schema="scoring_private",
    )
