"""Patents, their results, citations and decision rules."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "patent_citations",
        sa.Column(
            "citing_id",
            sa.Text(collation="C"),
            nullable=False,
            comment="The patent that cites. It need not be in scoring.patents.",
        ),
        sa.Column(
            "cited_id",
            sa.Text(collation="C"),
            nullable=False,
            comment="The patent that is cited. It need not be in scoring.patents.",
        ),
        sa.Column(
            "citing_published_on",
            sa.Date(),
            comment="When the citing patent was granted or published.",
        ),
        sa.Column(
            "cited_published_on",
            sa.Date(),
            comment="When the cited patent was granted or published.",
        ),
        sa.Column(
            "cited_class", sa.Text(), comment="The cited patent's main CPC code or subclass."
        ),
        sa.CheckConstraint(
            "cited_published_on BETWEEN '1700-01-01' AND '2199-12-31'",
            name="cited_published_on_is_from_1700_to_2199",
        ),
        sa.CheckConstraint(
            "citing_published_on BETWEEN '1700-01-01' AND '2199-12-31'",
            name="citing_published_on_is_from_1700_to_2199",
        ),
        sa.CheckConstraint("ltrim(cited_id) <> ''", name="cited_id_is_not_blank"),
        sa.CheckConstraint("ltrim(citing_id) <> ''", name="citing_id_is_not_blank"),
        sa.CheckConstraint("citing_id <> cited_id", name="a_patent_does_not_cite_itself"),
        sa.CheckConstraint(
            "octet_length(cited_class) <= 200 OR length(cited_class) <= 200",
            name="cited_class_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(cited_id) <= 100 OR length(cited_id) <= 100",
            name="cited_id_is_at_most_100_characters",
        ),
        sa.CheckConstraint(
            "octet_length(citing_id) <= 100 OR length(citing_id) <= 100",
            name="citing_id_is_at_most_100_characters",
        ),
        sa.PrimaryKeyConstraint("citing_id", "cited_id", name="patent_citations_pkey"),
        schema="scoring",
        comment="Optional citations, from which indicators that a patent lacks are derived.",
    )
    op.create_index(
        "patent_citations_cited_id_idx", "patent_citations", ["cited_id"], schema="scoring"
    )
    op.create_table(
        "patents",
        sa.Column(
            "patent_id",
            sa.Text(collation="C"),
            nullable=False,
            comment="Country and number, as in US9017669. Brought to that form.",
        ),
        sa.Column("title", sa.Text(), comment="The title."),
        sa.Column("assignee", sa.Text(), comment="The owner at grant."),
        sa.Column("family_id", sa.Text(), comment="Shared by the patents of one family."),
        sa.Column(
            "cpc_codes", postgresql.ARRAY(sa.Text()), comment="CPC codes, such as A61K9/2054."
        ),
        sa.Column("filed_on", sa.Date(), comment="Filing date."),
        sa.Column("granted_on", sa.Date(), comment="Grant date."),
        sa.Column("claims", sa.Integer(), comment="Number of claims."),
        sa.Column("inventors", sa.Integer(), comment="Number of inventors."),
        sa.Column("assignees", sa.Integer(), comment="Number of assignees."),
        sa.Column("backward_citations", sa.Integer(), comment="Patents that it cites."),
        sa.Column("npl_citations", sa.Integer(), comment="Non-patent literature that it cites."),
        sa.Column("family_size", sa.Integer(), comment="Members of its family."),
        sa.Column(
            "early_citations",
            sa.Integer(),
            comment="Citations received up to three years from grant.",
        ),
        sa.Column(
            "originality", sa.REAL(), comment="1 minus the Herfindahl index of the cited classes."
        ),
        sa.Column("cycle_time", sa.REAL(), comment="Median age of the cited patents, in years."),
        sa.Column("emerged", sa.Boolean(), comment="The label. NULL is unknown, never negative."),
        sa.Column("emerged_on", sa.Date(), comment="When the label became known."),
        sa.Column(
            "extra",
            postgresql.JSONB(),
            comment="Further features by name: numbers as numbers, text as categories.",
        ),
        sa.Column(
            "revision",
            sa.BigInteger(),
            server_default=sa.text("nextval('scoring_private.revisions')"),
            comment="Moves whenever a value changes. Set by the database.",
        ),
        sa.Column(
            "first_revision",
            sa.BigInteger(),
            server_default=sa.text("currval('scoring_private.revisions')"),
            comment="The revision with which the record was inserted. Set by the database.",
        ),
        sa.Column(
            "label_revision",
            sa.BigInteger(),
            server_default=sa.text("currval('scoring_private.revisions')"),
            comment="The revision that wrote the present label. Set by the database.",
        ),
        sa.Column(
            "written_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("statement_timestamp()"),
            comment="When this revision was written. Set by the database.",
        ),
        sa.CheckConstraint(
            "emerged_on BETWEEN '1700-01-01' AND '2199-12-31'",
            name="emerged_on_is_from_1700_to_2199",
        ),
        sa.CheckConstraint(
            "filed_on BETWEEN '1700-01-01' AND '2199-12-31'", name="filed_on_is_from_1700_to_2199"
        ),
        sa.CheckConstraint(
            "granted_on BETWEEN '1700-01-01' AND '2199-12-31'",
            name="granted_on_is_from_1700_to_2199",
        ),
        sa.CheckConstraint("jsonb_typeof(extra) = 'object'", name="extra_is_a_json_object"),
        sa.CheckConstraint("ltrim(patent_id) <> ''", name="patent_id_is_not_blank"),
        sa.CheckConstraint(
            "octet_length(array_to_string(cpc_codes, ';')) <= 32768",
            name="cpc_codes_is_at_most_32768_bytes",
        ),
        sa.CheckConstraint("assignees >= 0", name="assignees_is_not_negative"),
        sa.CheckConstraint("backward_citations >= 0", name="backward_citations_is_not_negative"),
        sa.CheckConstraint("claims >= 0", name="claims_is_not_negative"),
        sa.CheckConstraint(
            "cycle_time BETWEEN 0 AND 100000", name="cycle_time_is_from_0_to_100000"
        ),
        sa.CheckConstraint("early_citations >= 0", name="early_citations_is_not_negative"),
        sa.CheckConstraint("family_size >= 0", name="family_size_is_not_negative"),
        sa.CheckConstraint("inventors >= 0", name="inventors_is_not_negative"),
        sa.CheckConstraint("npl_citations >= 0", name="npl_citations_is_not_negative"),
        sa.CheckConstraint(
            "octet_length(assignee) <= 2000 OR length(assignee) <= 2000",
            name="assignee_is_at_most_2000_characters",
        ),
        sa.CheckConstraint("octet_length(extra::text) <= 8192", name="extra_is_at_most_8192_bytes"),
        sa.CheckConstraint(
            "octet_length(family_id) <= 200 OR length(family_id) <= 200",
            name="family_id_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(patent_id) <= 100 OR length(patent_id) <= 100",
            name="patent_id_is_at_most_100_characters",
        ),
        sa.CheckConstraint(
            "octet_length(title) <= 2000 OR length(title) <= 2000",
            name="title_is_at_most_2000_characters",
        ),
        sa.CheckConstraint("originality BETWEEN 0 AND 1", name="originality_is_from_0_to_1"),
        sa.PrimaryKeyConstraint("patent_id", name="patents_pkey"),
        schema="scoring",
        comment="One row for each patent. Only the key is required; NULL means unknown.",
    )
    op.create_table(
        "decision_rules",
        sa.Column("rule_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("value", sa.Double()),
        sa.Column("decided_by", sa.Text(), nullable=False),
        sa.Column("decided_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("rule_id", name="decision_rules_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "patent_archive",
        sa.Column("patent_id", sa.Text(collation="C"), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("assignee", sa.Text()),
        sa.Column("family_id", sa.Text()),
        sa.Column("cpc_codes", postgresql.ARRAY(sa.Text())),
        sa.Column("filed_on", sa.Date()),
        sa.Column("granted_on", sa.Date()),
        sa.Column("claims", sa.Integer()),
        sa.Column("inventors", sa.Integer()),
        sa.Column("assignees", sa.Integer()),
        sa.Column("backward_citations", sa.Integer()),
        sa.Column("npl_citations", sa.Integer()),
        sa.Column("family_size", sa.Integer()),
        sa.Column("early_citations", sa.Integer()),
        sa.Column("originality", sa.REAL()),
        sa.Column("cycle_time", sa.REAL()),
        sa.Column("emerged", sa.Boolean()),
        sa.Column("emerged_on", sa.Date()),
        sa.Column("extra", postgresql.JSONB()),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("first_revision", sa.BigInteger()),
        sa.Column("label_revision", sa.BigInteger()),
        sa.Column("written_at", sa.DateTime(timezone=True)),
        sa.Column("archived_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_deleted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("patent_id", "revision", name="patent_archive_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "patent_deletions",
        "patent_archive",
        ["first_revision"],
        schema="scoring_private",
        postgresql_where=sa.text("is_deleted"),
    )
    op.create_table(
        "patent_citation_revisions",
        sa.Column("patent_id", sa.Text(collation="C"), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("patent_id", "revision", name="patent_citation_revisions_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "patent_current",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("first_revision", sa.BigInteger(), nullable=False),
        sa.Column("context", sa.BigInteger(), nullable=False),
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("scored_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("patent_id", sa.Text(collation="C"), nullable=False),
        sa.Column("probability", sa.Double()),
        sa.Column("warnings", sa.Text()),
        sa.Column("announced", sa.Text()),
        sa.PrimaryKeyConstraint("patent_id", name="patent_current_pkey"),
        schema="scoring_private",
        postgresql_with={"fillfactor": 50},
    )
    op.create_table(
        "patent_results",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("first_revision", sa.BigInteger(), nullable=False),
        sa.Column("context", sa.BigInteger(), nullable=False),
        sa.Column("patent_id", sa.Text(collation="C"), nullable=False),
        sa.Column("probability", sa.Double()),
        sa.Column("warnings", sa.Text()),
        sa.Column("contributions", postgresql.ARRAY(sa.REAL())),
        sa.Column("derived", sa.Text()),
        sa.PrimaryKeyConstraint("patent_id", "job_id", name="patent_results_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "patent_results_job_id_idx", "patent_results", ["job_id"], schema="scoring_private"
    )
    op.create_table(
        "patent_withdrawals",
        sa.Column("first_revision", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("patent_id", sa.Text(collation="C"), nullable=False),
        sa.PrimaryKeyConstraint("first_revision", name="patent_withdrawals_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "patent_cutoffs",
        sa.Column("rule_id", sa.BigInteger(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("last_key", sa.Text(collation="C")),
        sa.Column("valid_from", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "valid_until", sa.DateTime(timezone=True), server_default="infinity", nullable=False
        ),
        sa.ForeignKeyConstraint(
            ["rule_id"],
            ["scoring_private.decision_rules.rule_id"],
            name="patent_cutoffs_rule_id_fkey",
        ),
        sa.PrimaryKeyConstraint("valid_until", name="patent_cutoffs_pkey"),
        schema="scoring_private",
    )
