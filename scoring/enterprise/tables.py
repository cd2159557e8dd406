"""Firms and their results, and the regulator's own tables."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from scoring.db import fields
from scoring.db.metadata import (
    INSTANT,
    KEY,
    NOW,
    PUBLIC,
    check,
    metadata,
    required,
    serial,
)
from scoring.db.records import PACKED_REALS, declare_subject

FIELDS = (
    fields.key("enterprise_id", "统一社会信用代码: the firm's key.").spelt(
        "统一社会信用代码 统一信用代码 社会信用代码 社会统一信用代码 信用代码",
        "统一社会信用代码/注册号",
        "unified social credit code",
        "credit code",
        "uscc",
    ),
    fields.text("name", "企业名称: the firm's name. Never a feature.", longest=500).spelt(
        "企业名称 公司名称 单位名称 主体名称 市场主体名称 经营主体名称 机构名称 名称",
        "enterprise name",
        "company name",
    ),
    fields.count("complaints", "用户投诉量: complaints by users.")
    .counting("complaint")
    .as_input("User complaints", "用户投诉量")
    .spelt("用户投诉量 用户投诉数 投诉量 投诉数 投诉数量"),
    fields.number(
        "complaint_reply_rate", sa.Double, "用户投诉回复率: share of complaints answered.", 1
    )
    .as_input("Complaint reply rate", "用户投诉回复率")
    .spelt("用户投诉回复率 投诉回复率 回复率", "reply rate"),
    fields.text("listing", "上市情况: whether and where the firm is listed.")
    .as_input("Listing", "上市情况")
    .spelt("上市情况 上市状态 是否上市 上市板块"),
    fields.text("ownership", "企业性质: kind of ownership.")
    .as_input("Ownership", "企业性质")
    .spelt("企业性质 公司性质 单位性质 所有制 所有制性质"),
    fields.text("city", "注册属地: city of registration.")
    .as_input("City", "注册属地")
    .spelt("注册属地 所属城市 所在城市 注册城市 城市 所属市 地级市 所属市区 注册地"),
    fields.text("status", "经营状态: operating status.")
    .as_input("Operating status", "经营状态")
    .spelt("经营状态 登记状态 企业状态 公司状态 营业状态 主体状态"),
    fields.text("company_type", "公司类型: legal form.")
    .as_input("Company type", "公司类型")
    .spelt("公司类型 企业类型 企业(机构)类型 市场主体类型 主体类型"),
    fields.text("staff_size", "人员规模: staff, as a number or a range.")
    .as_input("Staff size", "人员规模", is_ordered=True)
    .spelt("人员规模 员工规模 员工人数 从业人数 公司规模 企业规模"),
    fields.day("founded_on", "成立日期: founding date.")
    .as_input("Founding date", "成立日期")
    .spelt("成立日期 成立时间 注册日期 注册时间 设立日期", "founding date"),
    fields.number(
        "capital", sa.Numeric, "注册资本: registered capital in whole units, not 万.", 10**15
    )
    .as_input("Registered capital", "注册资本", unit_column="capital_currency")
    .spelt("注册资本 注册资金 注册资本金", "registered capital"),
    fields.Field(
        "capital_currency",
        sa.Text,
        "ISO 4217 code. NULL means CNY.",
        # The pattern alone would make a load 4% slower.
        {"is_an_iso_code": "capital_currency = 'CNY' OR capital_currency ~ '^[A-Z]{3}$'"},
    ).spelt("注册资本币种 注册资金币种 注册币种 资本币种 币种 货币种类", "currency"),
    fields.count("insured_staff", "参保人数: staff with social insurance.")
    .as_input("Insured staff", "参保人数")
    .spelt("参保人数 社保人数 社保参保人数"),
    fields.count("licences", "行政许可量: administrative licences.")
    .counting("licence")
    .as_input("Licences", "行政许可量")
    .spelt("行政许可量 行政许可数 行政许可数量 行政许可", "licenses"),
    fields.count("lawsuits", "司法案件量: court cases.")
    .counting("lawsuit")
    .as_input("Lawsuits", "司法案件量")
    .spelt("司法案件量 司法案件数 司法案件数量 司法案件"),
    fields.count("penalties", "行政处罚量: administrative penalties.")
    .counting("penalty")
    .as_input("Penalties", "行政处罚量")
    .spelt("行政处罚量 行政处罚数 行政处罚数量 行政处罚"),
    fields.count("commendations", "守信激励量: commendations for good faith.")
    .counting("commendation")
    .as_input("Commendations", "守信激励量")
    .spelt("守信激励量 守信激励数 守信激励数量 守信激励"),
    fields.count("sanctions", "失信惩戒量: sanctions for bad faith.")
    .counting("sanction")
    .as_input("Sanctions", "失信惩戒量")
    .spelt("失信惩戒量 失信惩戒数 失信惩戒数量 失信惩戒"),
    fields.number(
        "assessed_score", sa.Double, "自律性分数: the label, an assessed score.", 100
    ).spelt("自律性分数 自律性得分 自律分数 自律性评分"),
    fields.day("assessed_on", "The date of that assessment.").spelt(
        "评估日期 评定日期 评分日期 评价日期"
    ),
    fields.extra(),
    fields.text("industry", "所属行业: the firm's industry.")
    .as_input("Industry", "所属行业")
    .spelt("所属行业 行业 行业类别 行业分类 国标行业 行业大类 国标行业大类 行业门类 国标行业门类"),
    fields.text("district", "所属区县: district or county of registration.")
    .as_input("District", "所属区县")
    .spelt("所属区县 所属区/县 区县 所在区县 县区", "county"),
)

TABLES = declare_subject(
    "enterprise",
    table="enterprises",
    comment="One row for each firm. Only the key is required; NULL means unknown.",
    fields=FIELDS,
    label="assessed_score",
    label_date="assessed_on",
    by_policy={
        # The standing rules that its facts met, in `rule_sets`.
        "rule_set": sa.Integer,
        # The score by which it is graded, if the margin keeps it in its former grade.
        "kept_score": sa.Double,
    },
    summary={
        "score": sa.Double,
        "score_low": sa.Double,
        "score_high": sa.Double,
        "warnings": sa.Text,
    },
    details={
        "operating": sa.Boolean,
        "size_class": sa.SmallInteger,
        "city_tier": sa.Text,
        "ownership_class": sa.Text,
        "base_scores": PACKED_REALS,
        "family_residuals": PACKED_REALS,
        "contributions": PACKED_REALS,
    },
    explained="score",
    not_features=["name"],
)
# The fingerprint of each event that counted, eight big-endian bytes each.
TABLES.results.append_column(sa.Column("counted_events", sa.LargeBinary))

sa.Table(
    "exchange_rates",
    metadata,
    required("currency", sa.Text, primary_key=True, comment="ISO 4217 code."),
    required("yuan", sa.Double, comment="Yuan for one unit of the currency."),
    sa.Column("revision", sa.BigInteger, comment="Moves with the rate. Set by the database."),
    check("currency_is_a_foreign_iso_code", "currency ~ '^[A-Z]{3}$' AND currency <> 'CNY'"),
    check("yuan_is_above_0_and_at_most_1000000", "yuan > 0 AND yuan <= 1000000"),
    schema=PUBLIC,
    comment="Converts foreign capital. The rates that it starts with are round examples.",
)

sa.Table(
    "grade_scales",
    metadata,
    serial("scale_id"),
    required("name", sa.Text),
    # Both from the worst grade to the best, as width_bucket takes them.
    required("grades", ARRAY(sa.Text)),
    required("min_scores", ARRAY(sa.Double)),
    required("adopted_by", sa.Text),
    required("valid_from", INSTANT),
    required("valid_until", INSTANT, default="infinity", unique=True),
)

sa.Table(
    "overrides",
    metadata,
    serial("override_id"),
    required("enterprise_id", KEY, index=True),
    required("grade", sa.Text),
    # The scale's grades at the time, and a score that stands for this grade on any other scale.
    required("scale_grades", ARRAY(sa.Text)),
    required("anchor_score", sa.Double),
    # The firm's score at the time, or else its first one.
    sa.Column("granted_score", sa.Double),
    required("reason", sa.Text),
    required("author", sa.Text),
    required("created_at", INSTANT, default=NOW),
    required("valid_from", INSTANT),
    required("valid_until", INSTANT),
    sa.Column("ended_by", sa.Text),
    sa.Column("end_reason", sa.Text),
    # Its start, until the change feed has announced that; then its end; then NULL.
    sa.Column("announce_at", INSTANT, index=True),
    check("reason_is_from_1_to_2000_characters", "length(btrim(reason)) BETWEEN 1 AND 2000"),
)
