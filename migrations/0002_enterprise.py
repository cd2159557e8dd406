"""Firms, their results, and the regulator's tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "enterprises",
        sa.Column(
            "enterprise_id",
            sa.Text(collation="C"),
            nullable=False,
            comment="统一社会信用代码: the firm's key.",
        ),
        sa.Column("name", sa.Text(), comment="企业名称: the firm's name. Never a feature."),
        sa.Column("complaints", sa.Integer(), comment="用户投诉量: complaints by users."),
        sa.Column(
            "complaint_reply_rate",
            sa.Double(),
            comment="用户投诉回复率: share of complaints answered.",
        ),
        sa.Column("listing", sa.Text(), comment="上市情况: whether and where the firm is listed."),
        sa.Column("ownership", sa.Text(), comment="企业性质: kind of ownership."),
        sa.Column("city", sa.Text(), comment="注册属地: city of registration."),
        sa.Column("status", sa.Text(), comment="经营状态: operating status."),
        sa.Column("company_type", sa.Text(), comment="公司类型: legal form."),
        sa.Column("staff_size", sa.Text(), comment="人员规模: staff, as a number or a range."),
        sa.Column("founded_on", sa.Date(), comment="成立日期: founding date."),
        sa.Column(
            "capital", sa.Numeric(), comment="注册资本: registered capital in whole units, not 万."
        ),
        sa.Column("capital_currency", sa.Text(), comment="ISO 4217 code. NULL means CNY."),
        sa.Column("insured_staff", sa.Integer(), comment="参保人数: staff with social insurance."),
        sa.Column("licences", sa.Integer(), comment="行政许可量: administrative licences."),
        sa.Column("lawsuits", sa.Integer(), comment="司法案件量: court cases."),
        sa.Column("penalties", sa.Integer(), comment="行政处罚量: administrative penalties."),
        sa.Column(
            "commendations", sa.Integer(), comment="守信激励量: commendations for good faith."
        ),
        sa.Column("sanctions", sa.Integer(), comment="失信惩戒量: sanctions for bad faith."),
        sa.Column(
            "assessed_score", sa.Double(), comment="自律性分数: the label, an assessed score."
        ),
        sa.Column("assessed_on", sa.Date(), comment="The date of that assessment."),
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
            "assessed_on BETWEEN '1700-01-01' AND '2199-12-31'",
            name="assessed_on_is_from_1700_to_2199",
        ),
        sa.CheckConstraint(
            "capital_currency ~ '^[A-Z]{3}$'", name="capital_currency_is_an_iso_code"
        ),
        sa.CheckConstraint(
            "founded_on BETWEEN '1700-01-01' AND '2199-12-31'",
            name="founded_on_is_from_1700_to_2199",
        ),
        sa.CheckConstraint("jsonb_typeof(extra) = 'object'", name="extra_is_a_json_object"),
        sa.CheckConstraint("ltrim(enterprise_id) <> ''", name="enterprise_id_is_not_blank"),
        sa.CheckConstraint(
            "assessed_score BETWEEN 0 AND 100", name="assessed_score_is_from_0_to_100"
        ),
        sa.CheckConstraint(
            "capital BETWEEN 0 AND 1000000000000000", name="capital_is_from_0_to_1000000000000000"
        ),
        sa.CheckConstraint("commendations >= 0", name="commendations_is_not_negative"),
        sa.CheckConstraint(
            "complaint_reply_rate BETWEEN 0 AND 1", name="complaint_reply_rate_is_from_0_to_1"
        ),
        sa.CheckConstraint("complaints >= 0", name="complaints_is_not_negative"),
        sa.CheckConstraint("insured_staff >= 0", name="insured_staff_is_not_negative"),
        sa.CheckConstraint("lawsuits >= 0", name="lawsuits_is_not_negative"),
        sa.CheckConstraint("licences >= 0", name="licences_is_not_negative"),
        sa.CheckConstraint(
            "octet_length(city) <= 200 OR length(city) <= 200",
            name="city_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(company_type) <= 200 OR length(company_type) <= 200",
            name="company_type_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(enterprise_id) <= 100 OR length(enterprise_id) <= 100",
            name="enterprise_id_is_at_most_100_characters",
        ),
        sa.CheckConstraint("octet_length(extra::text) <= 8192", name="extra_is_at_most_8192_bytes"),
        sa.CheckConstraint(
            "octet_length(listing) <= 200 OR length(listing) <= 200",
            name="listing_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(name) <= 500 OR length(name) <= 500",
            name="name_is_at_most_500_characters",
        ),
        sa.CheckConstraint(
            "octet_length(ownership) <= 200 OR length(ownership) <= 200",
            name="ownership_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(staff_size) <= 200 OR length(staff_size) <= 200",
            name="staff_size_is_at_most_200_characters",
        ),
        sa.CheckConstraint(
            "octet_length(status) <= 200 OR length(status) <= 200",
            name="status_is_at_most_200_characters",
        ),
        sa.CheckConstraint("penalties >= 0", name="penalties_is_not_negative"),
        sa.CheckConstraint("sanctions >= 0", name="sanctions_is_not_negative"),
        sa.PrimaryKeyConstraint("enterprise_id", name="enterprises_pkey"),
        schema="scoring",
        comment="One row for each firm. Only the key is required; NULL means unknown.",
    )
    op.create_table(
        "exchange_rates",
        sa.Column("currency", sa.Text(), nullable=False, comment="ISO 4217 code."),
        sa.Column(
            "yuan", sa.Double(), nullable=False, comment="Yuan for one unit of the currency."
        ),
        sa.Column("revision", sa.BigInteger(), comment="Moves with the rate. Set by the database."),
        sa.CheckConstraint(
            "currency ~ '^[A-Z]{3}$' AND currency <> 'CNY'", name="currency_is_a_foreign_iso_code"
        ),
        sa.CheckConstraint(
            "yuan > 0 AND yuan <= 1000000", name="yuan_is_above_0_and_at_most_1000000"
        ),
        sa.PrimaryKeyConstraint("currency", name="exchange_rates_pkey"),
        schema="scoring",
        comment="Converts foreign capital. The rates that it starts with are round examples.",
    )
    op.create_table(
        "inspectors",
        sa.Column(
            "inspector_id", sa.Text(collation="C"), nullable=False, comment="The inspector's key."
        ),
        sa.Column("name", sa.Text(), comment="The inspector's name."),
        sa.Column(
            "is_available",
            sa.Boolean(),
            server_default="true",
            nullable=False,
            comment="Whether draws may pick them.",
        ),
        sa.CheckConstraint("ltrim(inspector_id) <> ''", name="inspector_id_is_not_blank"),
        sa.CheckConstraint(
            "octet_length(inspector_id) <= 100 OR length(inspector_id) <= 100",
            name="inspector_id_is_at_most_100_characters",
        ),
        sa.CheckConstraint(
            "octet_length(name) <= 200 OR length(name) <= 200",
            name="name_is_at_most_200_characters",
        ),
        sa.PrimaryKeyConstraint("inspector_id", name="inspectors_pkey"),
        schema="scoring",
        comment="The roster from which draws take inspectors. May stay empty.",
    )
    op.create_table(
        "draw_population",
        sa.Column("draw_id", sa.BigInteger(), nullable=False),
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("stratum", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("draw_id", "enterprise_id", name="draw_population_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "enterprise_archive",
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("complaints", sa.Integer()),
        sa.Column("complaint_reply_rate", sa.Double()),
        sa.Column("listing", sa.Text()),
        sa.Column("ownership", sa.Text()),
        sa.Column("city", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("company_type", sa.Text()),
        sa.Column("staff_size", sa.Text()),
        sa.Column("founded_on", sa.Date()),
        sa.Column("capital", sa.Numeric()),
        sa.Column("capital_currency", sa.Text()),
        sa.Column("insured_staff", sa.Integer()),
        sa.Column("licences", sa.Integer()),
        sa.Column("lawsuits", sa.Integer()),
        sa.Column("penalties", sa.Integer()),
        sa.Column("commendations", sa.Integer()),
        sa.Column("sanctions", sa.Integer()),
        sa.Column("assessed_score", sa.Double()),
        sa.Column("assessed_on", sa.Date()),
        sa.Column("extra", postgresql.JSONB()),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("first_revision", sa.BigInteger()),
        sa.Column("label_revision", sa.BigInteger()),
        sa.Column("written_at", sa.DateTime(timezone=True)),
        sa.Column("archived_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_deleted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("enterprise_id", "revision", name="enterprise_archive_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "enterprise_deletions",
        "enterprise_archive",
        ["first_revision"],
        schema="scoring_private",
        postgresql_where=sa.text("is_deleted"),
    )
    op.create_table(
        "enterprise_current",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("first_revision", sa.BigInteger(), nullable=False),
        sa.Column("context", sa.BigInteger(), nullable=False),
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("scored_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("score_low", sa.Double()),
        sa.Column("score_high", sa.Double()),
        sa.Column("warnings", sa.Text()),
        sa.Column("announced", sa.Text()),
        sa.PrimaryKeyConstraint("enterprise_id", name="enterprise_current_pkey"),
        schema="scoring_private",
        postgresql_with={"fillfactor": 50},
    )
    op.create_table(
        "enterprise_results",
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("first_revision", sa.BigInteger(), nullable=False),
        sa.Column("context", sa.BigInteger(), nullable=False),
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("score_low", sa.Double()),
        sa.Column("score_high", sa.Double()),
        sa.Column("warnings", sa.Text()),
        sa.Column("operating", sa.Boolean()),
        sa.Column("size_class", sa.SmallInteger()),
        sa.Column("city_tier", sa.Text()),
        sa.Column("ownership_class", sa.Text()),
        sa.Column("base_scores", postgresql.ARRAY(sa.REAL())),
        sa.Column("family_residuals", postgresql.ARRAY(sa.REAL())),
        sa.Column("contributions", postgresql.ARRAY(sa.REAL())),
        sa.Column("derived", sa.Text()),
        sa.PrimaryKeyConstraint("enterprise_id", "job_id", name="enterprise_results_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "enterprise_results_job_id_idx", "enterprise_results", ["job_id"], schema="scoring_private"
    )
    op.create_table(
        "enterprise_withdrawals",
        sa.Column("first_revision", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.PrimaryKeyConstraint("first_revision", name="enterprise_withdrawals_pkey"),
        schema="scoring_private",
    )
    op.create_table(
        "grade_scales",
        sa.Column("scale_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("grades", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("min_scores", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.Column("adopted_by", sa.Text(), nullable=False),
        sa.Column("valid_from", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "valid_until", sa.DateTime(timezone=True), server_default="infinity", nullable=False
        ),
        sa.PrimaryKeyConstraint("scale_id", name="grade_scales_pkey"),
        sa.UniqueConstraint("valid_until", name="grade_scales_valid_until_key"),
        schema="scoring_private",
    )
    op.create_table(
        "overrides",
        sa.Column("override_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("scale_grades", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("anchor_score", sa.Double(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("valid_from", sa.DateTime(timezone=True), nullable=False),
        sa.Column("valid_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_by", sa.Text()),
        sa.Column("end_reason", sa.Text()),
        sa.Column("announce_at", sa.DateTime(timezone=True)),
        sa.CheckConstraint(
            "length(btrim(reason)) BETWEEN 1 AND 2000", name="reason_is_from_1_to_2000_characters"
        ),
        sa.PrimaryKeyConstraint("override_id", name="overrides_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "overrides_announce_at_idx", "overrides", ["announce_at"], schema="scoring_private"
    )
    op.create_index(
        "overrides_enterprise_id_idx", "overrides", ["enterprise_id"], schema="scoring_private"
    )
    op.create_table(
        "draws",
        sa.Column("draw_id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column(
            "drawn_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("drawn_by", sa.Text(), nullable=False),
        sa.Column("year", sa.Integer(), nullable=False),
        sa.Column("seed", sa.Text(), nullable=False),
        sa.Column("is_seed_chosen", sa.Boolean(), nullable=False),
        sa.Column("scale_id", sa.BigInteger(), nullable=False),
        sa.Column("rates", postgresql.JSONB(), nullable=False),
        sa.Column("yearly_cap", sa.Integer(), nullable=False),
        sa.Column("roster", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("team_size", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("replaces", sa.BigInteger()),
        sa.ForeignKeyConstraint(
            ["replaces"], ["scoring_private.draws.draw_id"], name="draws_replaces_fkey"
        ),
        sa.ForeignKeyConstraint(
            ["scale_id"], ["scoring_private.grade_scales.scale_id"], name="draws_scale_id_fkey"
        ),
        sa.PrimaryKeyConstraint("draw_id", name="draws_pkey"),
        sa.UniqueConstraint("replaces", name="draws_replaces_key"),
        schema="scoring_private",
    )
    op.create_table(
        "inspections",
        sa.Column("draw_id", sa.BigInteger(), nullable=False),
        sa.Column("enterprise_id", sa.Text(collation="C"), nullable=False),
        sa.Column("inspectors", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("found_violation", sa.Boolean()),
        sa.Column("inspected_on", sa.Date()),
        sa.Column("note", sa.Text()),
        sa.Column("recorded_by", sa.Text()),
        sa.Column("recorded_at", sa.DateTime(timezone=True)),
        sa.Column("corrected", postgresql.JSONB()),
        sa.ForeignKeyConstraint(
            ["draw_id"],
            ["scoring_private.draws.draw_id"],
            name="inspections_draw_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("draw_id", "enterprise_id", name="inspections_pkey"),
        schema="scoring_private",
    )
    op.create_index(
        "inspections_enterprise_id_idx", "inspections", ["enterprise_id"], schema="scoring_private"
    )
