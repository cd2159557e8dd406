"""The tables that every subject has: its records, their archive, and its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from scoring.db.fields import Field, schema_items
from scoring.db.metadata import INSTANT, KEY, PUBLIC, metadata, required

# Never NULL, but not declared so: a staging table made with LIKE would inherit that.
_NEW = "nextval('scoring_private.revisions')"
_SAME = "currval('scoring_private.revisions')"
BOOKKEEPING: dict[str, tuple[Any, str, str]] = {
    "revision": (sa.BigInteger, _NEW, "Moves whenever a value changes."),
    "first_revision": (sa.BigInteger, _SAME, "The revision with which the record was inserted."),
    "label_revision": (sa.BigInteger, _SAME, "The revision that wrote the present label."),
    "written_at": (INSTANT, "statement_timestamp()", "When this revision was written."),
}
# A list of float32 values, four big-endian bytes each. It is written three times as fast as real[].
PACKED_REALS = sa.LargeBinary
# What a result keeps of the inputs that it came from.
PROVENANCE = ("revision", "first_revision", "context", "derived")


@dataclass(frozen=True)
class SubjectTables:
    name: str
    key: str
    label: str
    label_date: str
    fields: Sequence[Field]
    records: sa.Table
    results: sa.Table
    # The result columns that a user reads first. The first of them decides the outcome.
    summary: tuple[str, ...]
    # What a record's reasons add up to, in words.
    explained: str
    not_features: tuple[str, ...]

    @property
    def values(self) -> list[str]:
        """The columns that users write."""
        return [field.name for field in self.fields]

    @property
    def unversioned(self) -> list[str]:
        """Those of them whose change makes no new revision."""
        return [field.name for field in self.fields if not field.is_versioned]

    @property
    def versioned(self) -> list[str]:
        return [field.name for field in self.fields if field.is_versioned]

    @property
    def features(self) -> list[str]:
        """The columns whose change can move a result."""
        return [name for name in self.versioned if name not in self.not_features]

    @property
    def keyed_tables(self) -> list[sa.Table]:
        """The tables in which users write a record's key, the record table included."""
        tables = (table for _, table in sorted(metadata.tables.items()))
        return [table for table in tables if table.schema == PUBLIC and self.key in table.c]

    @property
    def label_tables(self) -> list[sa.Table]:
        return [table for table in self.keyed_tables if self.label in table.c]

    @property
    def label_as_number(self) -> str:
        """The cast that makes a label the number that training stores."""
        is_truth = isinstance(self.records.c[self.label].type, sa.Boolean)
        return "::integer::float8" if is_truth else "::float8"


def declare_subject(
    name: str,
    *,
    table: str,
    comment: str,
    fields: Sequence[Field],
    label: str,
    label_date: str,
    summary: dict[str, Any],
    details: dict[str, Any],
    explained: str,
    not_features: Sequence[str] = (),
    by_policy: dict[str, Any] | None = None,
) -> SubjectTables:
    """Declare a subject's tables. The first field is the key.

    `not_features` are the columns that no model reads, besides the key, the label and its date.
    `by_policy` are the result columns that a policy writes. They come first, since every scan for
    outcomes reads them, and a row is unpacked from its start.
    """
    records = sa.Table(
        table,
        metadata,
        *schema_items(*fields),
        *(
            sa.Column(
                column,
                kind,
                server_default=sa.text(default),
                comment=f"{meaning} Set by the database.",
            )
            for column, (kind, default, meaning) in BOOKKEEPING.items()
        ),
        schema=PUBLIC,
        comment=comment,
    )
    key = records.columns[0].name
    sa.Table(
        f"{name}_archive",
        metadata,
        *_columns({column.name: column.type for column in records.columns}),
        required("archived_at", INSTANT),
        required("is_deleted", sa.Boolean),
        sa.PrimaryKeyConstraint(key, "revision"),
        sa.Index(f"{name}_deletions", "first_revision", postgresql_where=sa.text("is_deleted")),
    )
    # Deletions that the change feed has yet to hear of. A user's transaction only appends here,
    # so it never waits for a publication, nor a publication for it.
    sa.Table(
        f"{name}_withdrawals",
        metadata,
        required("first_revision", sa.BigInteger, primary_key=True, autoincrement=False),
        required(key, KEY),
        required("deleted_at", INSTANT),
    )
    # A changed key makes a new record. This leads back to the old one, so that both can be erased.
    sa.Table(
        f"{name}_key_changes",
        metadata,
        required("former_first_revision", sa.BigInteger, primary_key=True, autoincrement=False),
        required("former_key", KEY),
        required(key, KEY, index=True),
        required("changed_at", INSTANT),
    )
    # No foreign key to jobs: checking one would double the cost of writing a row.
    results = sa.Table(
        f"{name}_results",
        metadata,
        required("generation", sa.Integer),
        # Its place in a batch of first results of the change feed.
        sa.Column("feed_position", sa.Integer),
        required("job_id", sa.BigInteger),
        required("revision", sa.BigInteger),
        required("first_revision", sa.BigInteger),
        # The revision of whatever else the inputs came from, such as an exchange rate.
        required("context", sa.BigInteger),
        # The job that wrote this record's next result in the same generation.
        sa.Column("replaced_by", sa.BigInteger),
        sa.Column("deleted_at", INSTANT),
        required(key, KEY),
        *_columns((by_policy or {}) | summary | details),
        # The inputs that the record does not hold, as JSON.
        sa.Column("derived", sa.Text),
        # The generation from which it was copied, because it was not stale.
        sa.Column("copied_from", sa.Integer),
        sa.PrimaryKeyConstraint("generation", key, "job_id"),
        # Score jobs add the partitions. See sql/generations.sql.
        postgresql_partition_by="RANGE (generation)",
    )
    return SubjectTables(
        name=name,
        key=key,
        label=label,
        label_date=label_date,
        fields=fields,
        records=records,
        results=results,
        summary=tuple(summary),
        explained=explained,
        not_features=(key, label, label_date, *not_features),
    )


def _columns(kinds: dict[str, Any]) -> list[sa.Column]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]
