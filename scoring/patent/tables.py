"""Patents and their results, their citations, and the rule that flags them."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from scoring.db import fields
from scoring.db.metadata import INSTANT, KEY, PUBLIC, check, metadata, required, serial
from scoring.db.records import declare_subject

TABLES = declare_subject(
    "patent",
    table="patents",
    comment="One row for each patent. Only the key is required; NULL means unknown.",
    fields=[
        fields.key("patent_id", "Country and number, as in US9017669. Brought to that form."),
        fields.text("title", "The title.", longest=2000),
        fields.text("assignee", "The owner at grant.", longest=2000),
        fields.text("family_id", "Shared by the patents of one family."),
        [
            sa.Column("cpc_codes", ARRAY(sa.Text), comment="CPC codes, such as A61K9/2054."),
            check(
                "cpc_codes_is_at_most_32768_bytes",
                "octet_length(array_to_string(cpc_codes, ';')) <= 32768",
            ),
        ],
        fields.day("filed_on", "Filing date."),
        fields.day("granted_on", "Grant date."),
        fields.count("claims", "Number of claims."),
        fields.count("inventors", "Number of inventors."),
        fields.count("assignees", "Number of assignees."),
        fields.count("backward_citations", "Patents that it cites."),
        fields.count("npl_citations", "Non-patent literature that it cites."),
        fields.count("family_size", "Members of its family."),
        fields.count("early_citations", "Citations received up to three years from grant."),
        fields.number(
            "originality", sa.REAL, "1 minus the Herfindahl index of the cited classes.", 1
        ),
        fields.number("cycle_time", sa.REAL, "Median age of the cited patents, in years.", 100_000),
        [sa.Column("emerged", sa.Boolean, comment="The label. NULL is unknown, never negative.")],
        fields.day("emerged_on", "When the label became known."),
        fields.extra(),
    ],
    label="emerged",
    label_date="emerged_on",
    summary={"probability": sa.Double, "warnings": sa.Text},
    details={"contributions": ARRAY(sa.REAL)},
)

sa.Table(
    "patent_citations",
    metadata,
    *fields.key("citing_id", "The patent that cites. It need not be in scoring.patents."),
    *fields.key("cited_id", "The patent that is cited. It need not be in scoring.patents."),
    *fields.day("citing_published_on", "When the citing patent was granted or published."),
    *fields.day("cited_published_on", "When the cited patent was granted or published."),
    *fields.text("cited_class", "The cited patent's main CPC code or subclass."),
    check("a_patent_does_not_cite_itself", "citing_id <> cited_id"),
    sa.Index(None, "cited_id"),
    schema=PUBLIC,
    comment="Optional citations, from which indicators that a patent lacks are derived.",
)

# A row for each statement that touched a patent's citations. Appending cannot deadlock.
sa.Table(
    "patent_citation_revisions",
    metadata,
    required("patent_id", KEY, primary_key=True),
    required("revision", sa.BigInteger, primary_key=True),
)

sa.Table(
    "decision_rules",
    metadata,
    serial("rule_id"),
    required("rule", sa.Text),
    sa.Column("value", sa.Double),
    required("decided_by", sa.Text),
    required("decided_at", INSTANT),
)

# Where the rule drew the line, and when. Patents at the threshold are flagged up to `last_key`.
sa.Table(
    "patent_cutoffs",
    metadata,
    required("rule_id", sa.BigInteger, sa.ForeignKey("decision_rules.rule_id")),
    required("threshold", sa.Double),
    sa.Column("last_key", KEY),
    required("valid_from", INSTANT),
    required("valid_until", INSTANT, default="infinity", primary_key=True),
)
