"""Patents and their results, their citations, and the rule that flags them."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from scoring.db import fields
from scoring.db.metadata import INSTANT, KEY, PUBLIC, check, metadata, reference, required, serial
from scoring.db.records import PACKED_REALS, declare_subject

FIELDS = (
    fields.key("patent_id", "Country and number, as in US9017669. Brought to that form.").spelt(
        "patent number", "patent no", "publication number", "公开(公告)号 公开号 授权公告号 公告号"
    ),
    fields.text("title", "The title.", longest=2000)
    .as_input("Title", "标题")
    .spelt("patent title", "标题 专利名称 发明名称"),
    fields.text("assignee", "The owner at grant.", longest=2000)
    .as_input("Assignee", "专利权人")
    .spelt("专利权人"),
    fields.text("family_id", "Shared by the patents of one family."),
    fields.text_list("cpc_codes", "CPC codes, such as A61K9/2054.")
    .as_input("CPC codes", "CPC分类号")
    .spelt("cpc", "cpc classifications", "cpc分类号"),
    fields.day("filed_on", "Filing date.")
    .as_input("Filing date", "申请日")
    .spelt("filing date", "application date", "申请日"),
    fields.day("granted_on", "Grant date.")
    .as_input("Grant date (time since filing)", "授权日（距申请日）")
    .spelt("grant date", "patent date", "授权日 授权公告日"),
    fields.count("claims", "Number of claims.")
    .as_input("Claims", "权利要求数")
    .spelt("num claims", "权利要求数 权利要求数量"),
    fields.count("inventors", "Number of inventors.")
    .as_input("Inventors", "发明人数")
    .spelt("发明人数量 发明(设计)人数量 发明人数"),
    fields.count("assignees", "Number of assignees.")
    .as_input("Assignees", "专利权人数")
    .spelt("申请人数量 专利权人数量"),
    fields.count("backward_citations", "Patents that it cites.")
    .as_input("Patents cited", "引用专利数")
    .spelt("引用专利数量 引证次数"),
    fields.count("npl_citations", "Non-patent literature that it cites.")
    .as_input("Non-patent literature cited", "引用非专利文献数")
    .spelt("非专利引用文献数量"),
    fields.count("family_size", "Members of its family.").as_input("Family size", "同族专利数"),
    fields.count("early_citations", "Citations received up to three years from grant.").as_input(
        "Early citations received", "早期被引次数"
    ),
    fields.number(
        "originality", sa.REAL, "1 minus the Herfindahl index of the cited classes.", 1
    ).as_input("Originality", "原创性"),
    fields.number(
        "cycle_time", sa.REAL, "Median age of the cited patents, in years.", 100_000
    ).as_input("Technology cycle time", "技术周期"),
    fields.Field("emerged", sa.Boolean, "The label. NULL is unknown, never negative."),
    fields.day("emerged_on", "When the label became known."),
    fields.Field(
        "citation_label",
        sa.Boolean,
        "What label_by_citations set emerged to. A label that differs came from another source.",
    ),
    fields.extra(),
    fields.text("abstract", "The abstract.", longest=50_000)
    .as_input("Abstract", "摘要")
    .spelt("patent abstract", "摘要 摘要文本"),
    fields.text_list("ipc_codes", "IPC codes, such as G02B27/01.")
    .as_input("IPC codes", "IPC分类号")
    .spelt("ipc", "ipc classifications", "ipcr classifications", "ipc分类号"),
    fields.day("published_on", "Publication date: the grant's, or else the application's.")
    .as_input("Publication date", "公开日")
    .spelt("publication date", "公开(公告)日 公开日"),
    fields.year("filed_year", "Year of filing. Used where filed_on is NULL.").spelt(
        "filing year", "application year", "申请年 申请年份"
    ),
    fields.year("published_year", "Year of publication. Used where published_on is NULL.").spelt(
        "publication year", "公开(公告)年 公开(公告)年份 公开年"
    ),
    fields.year("granted_year", "Year of grant. Used where granted_on is NULL.").spelt(
        "grant year", "授权年 授权公告年份"
    ),
    fields.count(
        "forward_citations", "Citations received so far. A source of labels, never a feature."
    )
    .unversioned()
    .spelt(
        "cited by patent count",
        "cited by count",
        "times cited",
        "被引用专利数量 被引证次数 被引用次数 被引次数",
    ),
    fields.text(
        "kind_code",
        "The kind code, such as B2, of the document whose values an import stored.",
        longest=2,
    ).unversioned(),
    fields.Field(
        "is_granted",
        sa.Boolean,
        "Whether that document is a grant. An import lets no application overrule a grant.",
    ).unversioned(),
)

TABLES = declare_subject(
    "patent",
    table="patents",
    comment="One row for each patent. Only the key is required; NULL means unknown.",
    fields=FIELDS,
    label="emerged",
    label_date="emerged_on",
    summary={"probability": sa.Double, "warnings": sa.Text},
    details={"contributions": PACKED_REALS},
    explained="log-odds",
    not_features=[
        "filed_year",
        "published_on",
        "published_year",
        "granted_year",
        "family_id",
        "citation_label",
    ],
)

CITATION_FIELDS = (
    fields.key("citing_id", "The patent that cites. It need not be in scoring.patents.").spelt(
        "citing",
        "citing patent",
        "citing patent id",
        "citing patent number",
        "citing publication number",
        "patent id",
        "施引专利 施引专利号 引用方",
    ),
    fields.key("cited_id", "The patent that is cited. It need not be in scoring.patents.").spelt(
        "cited",
        "cited patent",
        "cited patent id",
        "cited patent number",
        "cited publication number",
        "citation id",
        "被引专利 被引专利号 被引用专利 被引用方",
    ),
    fields.day("citing_published_on", "When the citing patent was granted or published.").spelt(
        "citing date", "citing publication date"
    ),
    fields.day("cited_published_on", "When the cited patent was granted or published.").spelt(
        "cited date", "cited publication date"
    ),
    fields.text("cited_class", "The cited patent's main CPC code or subclass.").spelt(
        "cited cpc", "cited ipc"
    ),
    fields.Field(
        "from_provider",
        sa.Boolean,
        "True if only PatentsView or EPO OPS gave it, whose lists are not complete up to today.",
    ),
    fields.Field(
        "for_cited_only",
        sa.Boolean,
        "True if an import kept it for the cited patent, and left out the citing one's others.",
    ),
)

CITATIONS = sa.Table(
    "patent_citations",
    metadata,
    *fields.schema_items(*CITATION_FIELDS),
    check("a_patent_does_not_cite_itself", "citing_id <> cited_id"),
    sa.Index(None, "cited_id"),
    schema=PUBLIC,
    comment="Optional citations, from which indicators that a patent lacks are derived.",
)

# A row for each statement that touched a patent's citations. Appending cannot deadlock.
# The empty key stands for every patent.
sa.Table(
    "patent_citation_revisions",
    metadata,
    required("patent_id", KEY, primary_key=True),
    required("revision", sa.BigInteger, primary_key=True),
)

# The last day up to which a provider has listed all the citations that a patent received.
# The key "US" stands for every patent that the United States has granted since 1976.
sa.Table(
    "patent_citation_horizons",
    metadata,
    required("patent_id", KEY, primary_key=True),
    required("complete_until", sa.Date),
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

# The weights of a model's text tokens, from which SQL explains a prediction word by word.
sa.Table(
    "patent_tokens",
    metadata,
    reference("model_id", "models.model_id", primary_key=True),
    required("feature", KEY, primary_key=True),
    required("hash", sa.BigInteger, primary_key=True),
    required("rarity", sa.REAL),
    required("weight", sa.REAL),
    # It is a pair of Chinese characters that belong to one word.
    required("is_inside_word", sa.Boolean),
)

# A survey's rows. sql/40_survey.sql describes their columns.
sa.Table(
    "patent_technologies",
    metadata,
    reference("job_id", "jobs.job_id", primary_key=True),
    required("kind", sa.Text, primary_key=True),
    required("technology", sa.Text, primary_key=True),
    sa.Column("language", sa.Text),
    *(required(name, sa.Integer) for name in ("families", "recent_families", "first_year")),
    sa.Column("owners", sa.Integer),
    *(sa.Column(name, sa.Double) for name in ("emergence", "growth", "novelty", "expected_rate")),
    required("leading_owners", ARRAY(sa.Text)),
    required("related", ARRAY(sa.Text)),
    required("example_patents", ARRAY(sa.Text)),
    # A value for each row of patent_survey_years.
    required("families_by_year", ARRAY(sa.Integer)),
    required("shares_by_year", ARRAY(sa.REAL)),
)

sa.Table(
    "patent_survey_years",
    metadata,
    reference("job_id", "jobs.job_id", primary_key=True),
    required("year", sa.Integer, primary_key=True),
    required("families", sa.Integer),
    required("is_complete", sa.Boolean),
)

sa.Table(
    "patent_survey_backtests",
    metadata,
    reference("job_id", "jobs.job_id"),
    required("kind", sa.Text),
    sa.Column("language", sa.Text),
    required("cut_off", sa.Integer),
    required("technologies", sa.Integer),
    *(sa.Column(name, sa.Double) for name in ("emergence", "size", "past_growth")),
)
