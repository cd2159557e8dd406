"""Which results are shown, and what the next score job must look at."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scoring.db.metadata import INSTANT, check, metadata, reference, required, serial

# A generation holds one result for every record, and the later results that replaced some of them.
generations = sa.Table(
    "generations",
    metadata,
    required("generation", sa.Integer, primary_key=True, autoincrement=False),
    required("subject", sa.Text, sa.ForeignKey("subjects.subject")),
    # The rows that the job which began it wrote, and those that it has now.
    required("first_size", sa.BigInteger, default="0"),
    required("size", sa.BigInteger, default="0"),
    # NULL until the job that began it is published.
    sa.Column("live_from", INSTANT),
    sa.Column("live_until", INSTANT),
    sa.UniqueConstraint("subject", "live_until"),
)
generation_numbers = sa.Sequence("generation_numbers", metadata=metadata)

# A row for each score job that has planned its work. It stays until the job's results are
# discarded, or until all of them have been replaced.
publications = sa.Table(
    "publications",
    metadata,
    reference("job_id", "jobs.job_id", primary_key=True),
    required("subject", sa.Text),
    required("model_id", sa.BigInteger),
    # all: every record. listed: those in `keys`. stale: whichever its chunks find to be stale.
    required("takes", sa.Text),
    sa.Column("keys", ARRAY(sa.Text)),
    required("is_preview", sa.Boolean),
    required("generation", sa.Integer),
    required("begins_generation", sa.Boolean),
    required("chunk_rows", sa.Integer),
    # It takes every result that was published before this moment for too old.
    required("aged_before", INSTANT),
    # The policy under which its chunks work out the old outcomes, and the new ones.
    sa.Column("terms_before", JSONB),
    sa.Column("terms_after", JSONB),
    # The last entry of `regraded_keys` that its changes allow for.
    required("regraded_through", sa.BigInteger),
    required("planned_rows", sa.BigInteger, default="0"),
    required("copied_rows", sa.BigInteger, default="0"),
    sa.Column("bin_counts", JSONB),
    # While it was held, another job may have put its own marks on the rows that this one replaces.
    required("may_lack_marks", sa.Boolean, default="false"),
    # The terms changed while it was held. Its chunks from this position on do not allow for that.
    sa.Column("next_to_compare", sa.Integer),
    # NULL while it is hidden. Results age from this moment, so a held job gets that of its hold.
    sa.Column("published_at", INSTANT),
    check("takes_is_known", "takes IN ('all', 'listed', 'stale')"),
    sa.Index(None, "subject", "published_at"),
)

# The records that may have turned stale. A user's transaction only appends here, and a job takes
# the entries that it can see, so one that commits late is left for the next job.
changed_keys = sa.Table(
    "changed_keys",
    metadata,
    serial("entry_id"),
    required("subject", sa.Text),
    # NULL stands for any record.
    sa.Column("keys", ARRAY(sa.Text)),
    # Set on the entry that a job leaves in place of those that it took, until it is published.
    sa.Column("job_id", sa.BigInteger),
    sa.Index(None, "subject", "entry_id"),
    sa.Index("keys_held_by_jobs", "job_id", postgresql_where=sa.text("job_id IS NOT NULL")),
)

# The records whose outcome moved between jobs, through a deletion or an override. Entries are added
# under the subject's lock, so their ids follow the order of commit.
regraded_keys = sa.Table(
    "regraded_keys",
    metadata,
    serial("entry_id"),
    required("subject", sa.Text),
    required("keys", ARRAY(sa.Text)),
)
