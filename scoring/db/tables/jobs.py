"""The queue: jobs, the tasks that they are cut into, and the processes that run them."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db.metadata import INSTANT, KEY, NOW, check, metadata, reference, required, serial

subjects = sa.Table(
    "subjects",
    metadata,
    required("subject", sa.Text, primary_key=True),
    sa.Column("live_model_id", sa.BigInteger),
    # Where rollbacks lead, nearest first.
    required("earlier_model_ids", ARRAY(sa.BigInteger), default="{}"),
    # Results that were superseded before this moment have been pruned.
    required("history_from", INSTANT, default="-infinity"),
)

job_options = sa.Table(
    "job_options",
    metadata,
    required("subject", sa.Text, sa.ForeignKey(subjects.c.subject), primary_key=True),
    required("kind", sa.Text, primary_key=True),
    required("name", sa.Text, primary_key=True),
    required("rule", sa.Text),
    required("expects", sa.Text),
    required("description", sa.Text),
    # Not passed on to an automatic retrain.
    required("is_one_off", sa.Boolean),
)

jobs = sa.Table(
    "jobs",
    metadata,
    serial("job_id"),
    required("kind", sa.Text),
    required("subject", sa.Text, sa.ForeignKey(subjects.c.subject)),
    required("options", JSONB),
    required("state", sa.Text, default="queued"),
    required("is_automatic", sa.Boolean),
    sa.Column("idempotency_key", sa.Text, unique=True),
    required("enqueued_by", sa.Text),
    required("enqueued_at", INSTANT, default=NOW),
    sa.Column("started_at", INSTANT),
    sa.Column("finished_at", INSTANT),
    sa.Column("published_at", INSTANT),
    sa.Column("as_of", sa.Date),
    sa.Column("model_id", sa.BigInteger),
    required("rows_done", sa.BigInteger, default="0"),
    sa.Column("rows_total", sa.BigInteger),
    sa.Column("error", sa.Text),
    sa.Column("notes", sa.Text),
    # NULL unless its results were held for review.
    sa.Column("review", sa.Text),
    # It has ended, and its open tasks are yet to be cleared away.
    required("has_leftovers", sa.Boolean, default="false"),
    check("state_is_known", "state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')"),
    check(
        "only_ended_jobs_are_finished", "(state IN ('queued', 'running')) = (finished_at IS NULL)"
    ),
    check("only_succeeded_jobs_are_published", "published_at IS NULL OR state = 'succeeded'"),
    check("review_is_known", "review IN ('held', 'published', 'cancelled', 'overtaken')"),
    check("failed_jobs_say_why", "(state = 'failed') = (error IS NOT NULL)"),
    sa.Index("jobs_with_leftovers", "job_id", postgresql_where=sa.text("has_leftovers")),
    sa.Index(
        "ended_jobs",
        "subject",
        "kind",
        "job_id",
        postgresql_where=sa.text("finished_at IS NOT NULL"),
    ),
    sa.Index(None, "subject", "published_at"),
    sa.Index(
        "queued_jobs", "subject", "kind", "job_id", postgresql_where=sa.text("state = 'queued'")
    ),
    # So an older result can never be published over a newer one.
    sa.Index(
        "one_running_job_of_a_kind",
        "subject",
        "kind",
        unique=True,
        postgresql_where=sa.text("state = 'running'"),
    ),
)

tasks = sa.Table(
    "tasks",
    metadata,
    serial("task_id"),
    reference("job_id", "jobs.job_id", index=True),
    required("step", sa.Text),
    required("position", sa.Integer, default="0"),
    required("state", sa.Text, default="ready"),
    required("attempt", sa.Integer, default="0"),
    required("failures", sa.Integer, default="0"),
    required("not_before", INSTANT, default=NOW),
    sa.Column("worker", sa.Text),
    sa.Column("leased_until", INSTANT),
    required("progress", sa.REAL, default="0"),
    # A chunk covers the keys after `after_key` up to `last_key`, or with `keys` only those. It
    # leaves out the records that were inserted after `planned_revision`.
    sa.Column("after_key", KEY),
    sa.Column("last_key", KEY),
    sa.Column("keys", ARRAY(sa.Text)),
    sa.Column("planned_revision", sa.BigInteger),
    # No record of the chunk has a result yet.
    required("is_first", sa.Boolean, default="false"),
    # Why the last attempt failed.
    sa.Column("last_error", sa.Text),
    # The session whose lock it waits for, that session's transaction, and when the wait began.
    sa.Column("blocking_pid", sa.Integer),
    sa.Column("blocking_transaction", sa.Text),
    sa.Column("blocked_since", INSTANT),
    check(
        "step_is_known",
        "step IN ('train', 'study', 'analyse', 'admit', 'plan', 'chunk', 'compare', 'publish',"
        " 'discard', 'answer')",
    ),
    check("state_is_known", "state IN ('ready', 'running', 'done')"),
    check("only_running_tasks_are_leased", "(state = 'running') = (leased_until IS NOT NULL)"),
    # With <>, the planner could read all of this index for any query on another state.
    sa.Index(
        "open_tasks",
        "job_id",
        "position",
        postgresql_where=sa.text("state IS DISTINCT FROM 'done'"),
    ),
    sa.Index("running_tasks", "leased_until", postgresql_where=sa.text("state = 'running'")),
    sa.Index(
        "ready_discards",
        "task_id",
        postgresql_where=sa.text("step = 'discard' AND state = 'ready'"),
    ),
    sa.Index("blocked_tasks", "task_id", postgresql_where=sa.text("blocking_pid IS NOT NULL")),
)

processes = sa.Table(
    "processes",
    metadata,
    required("name", sa.Text, primary_key=True),
    required("role", sa.Text),
    required("processes", sa.Integer),
    required("started_at", INSTANT, default=NOW),
    required("last_seen_at", INSTANT),
    required("alive_until", INSTANT),
    sa.Column("problem", sa.Text),
)

study_findings = sa.Table(
    "study_findings",
    metadata,
    reference("job_id", "jobs.job_id", index=True),
    required("experiment", sa.Text),
    required("variant", sa.Text),
    required("metric", sa.Text),
    sa.Column("value", sa.Double),
    sa.Column("low", sa.Double),
    sa.Column("high", sa.Double),
)

study_curves = sa.Table(
    "study_curves",
    metadata,
    reference("job_id", "jobs.job_id", index=True),
    required("experiment", sa.Text),
    required("variant", sa.Text),
    required("curve", sa.Text),
    required("x", ARRAY(sa.Double)),
    required("y", ARRAY(sa.Double)),
)
