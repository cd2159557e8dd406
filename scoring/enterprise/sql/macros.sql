{# What the shared definitions need to know about firms. #}

{% set explained = "score" %}
{% set not_features = ["name"] %}
{# What can move an outcome during a publication, when the result itself did not move. #}
{% set shifting_policy = "override" %}
{% macro record_key(given) %}{{ given }}{% endmacro %}
{% macro label_number(label) %}{{ label }}{% endmacro %}

{% macro context(record) -%}
    CASE WHEN {{ record }}.capital IS NOT NULL AND {{ record }}.capital_currency <> 'CNY'
        THEN coalesce((SELECT revision FROM scoring.exchange_rates WHERE currency = {{ record }}.capital_currency), 0)
        ELSE 0
    END
{%- endmacro %}

{% macro scale(column) -%}
    (SELECT {{ column }} FROM scoring_private.grade_scales WHERE valid_until = 'infinity')
{%- endmacro %}

{# A grade's step counts from the worst, which is 1. #}
{% macro model_step(result) %}width_bucket({{ result }}.score, {{ scale("min_scores") }}){% endmacro %}
{% macro step(result) %}coalesce(o.step, {{ model_step(result) }}){% endmacro %}
{% macro override_step(override, scale) -%}
    CASE WHEN {{ override }}.scale_grades = {{ scale }}.grades
        THEN array_position({{ scale }}.grades, {{ override }}.grade)
        ELSE width_bucket({{ override }}.anchor_score, {{ scale }}.min_scores)
    END
{%- endmacro %}

{% macro outcome(result, previewed=none) %}{{ scale("grades") }}[{{ step(result) }}]{% endmacro %}
{% macro outcome_joins(result) -%}
    LEFT JOIN scoring_private.active_overrides o ON o.enterprise_id = {{ result }}.enterprise_id
{%- endmacro %}

{% macro is_unsettled() -%}
    EXISTS (SELECT FROM scoring_private.overrides WHERE announce_at <= statement_timestamp())
{%- endmacro %}
{% macro settle(were_withdrawn) %}PERFORM scoring_private.announce_overrides();{% endmacro %}
{% macro before_publication(job, moment) %}{% endmacro %}
{% macro after_publication(moment) %}{% endmacro %}

{% macro erase(key) -%}
    DELETE FROM scoring_private.overrides WHERE enterprise_id = {{ key }};
    DELETE FROM scoring_private.inspections WHERE enterprise_id = {{ key }};
    DELETE FROM scoring_private.draw_population
    WHERE enterprise_id = {{ key }} AND draw_id = ANY (ARRAY(SELECT draw_id FROM scoring_private.draws));
{%- endmacro %}

{% macro feature_labels() -%}
    ('complaints', 'User complaints', '用户投诉量', NULL),
    ('complaint_reply_rate', 'Complaint reply rate', '用户投诉回复率', NULL),
    ('listing', 'Listing', '上市情况', NULL),
    ('ownership', 'Ownership', '企业性质', NULL),
    ('city', 'City', '注册属地', NULL),
    ('status', 'Operating status', '经营状态', NULL),
    ('company_type', 'Company type', '公司类型', NULL),
    ('staff_size', 'Staff size', '人员规模', NULL),
    ('founded_on', 'Founding date', '成立日期', NULL),
    ('capital', 'Registered capital', '注册资本', 'capital_currency'),
    ('insured_staff', 'Insured staff', '参保人数', NULL),
    ('licences', 'Licences', '行政许可量', NULL),
    ('lawsuits', 'Lawsuits', '司法案件量', NULL),
    ('penalties', 'Penalties', '行政处罚量', NULL),
    ('commendations', 'Commendations', '守信激励量', NULL),
    ('sanctions', 'Sanctions', '失信惩戒量', NULL)
{%- endmacro %}
