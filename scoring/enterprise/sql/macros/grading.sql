{# From a result to its grade. A step counts from the worst grade, which is 1. All arguments are SQL. #}

{# The score by which a result is graded: its own, unless the margin keeps it in its former grade. #}
{% macro graded_score(result) -%}
coalesce({{ result }}.kept_score, {{ result }}.score)
{%- endmacro %}

{# The step, on a scale, of an override or a rule. Under other grades it takes its anchor's. #}
{% macro step_on(scale, decision) -%}
CASE
    WHEN {{ decision }}.scale_grades = {{ scale }}.grades THEN array_position({{ scale }}.grades, {{ decision }}.grade)
    ELSE width_bucket({{ decision }}.anchor_score, {{ scale }}.min_scores)
END
{%- endmacro %}

{# A result's entry in an array by set of rules. Most results meet no rule, and never fetch the array. #}
{% macro for_rules_of(result, by_set) -%}
CASE WHEN {{ result }}.rule_set IS NOT NULL THEN ({{ by_set }})[{{ result }}.rule_set] END
{%- endmacro %}

{# The same from a column of scoring_private.rule_periods, where the moment differs from row to row. #}
{% macro for_rules_at(result, column, moment) -%}
CASE WHEN {{ result }}.rule_set IS NOT NULL THEN (
    SELECT {{ column }}[{{ result }}.rule_set] FROM scoring_private.rule_periods
    WHERE valid_from <= {{ moment }} AND {{ moment }} < valid_until
) END
{%- endmacro %}

{# A step under a rule's cap, which is NULL without a rule and 0 for no grade.
   "Not rated" counts as step 1.5: a cap at the worst grade reaches it, and no other cap lifts it.
   Steps are doubled to keep that a whole number. #}
{% macro capped(step, cap) -%}
nullif(nullif(least(coalesce(2 * {{ step }}, 3), 2 * {{ cap }}), 0), 3) / 2
{%- endmacro %}

{# Whether a cap changes a step. #}
{% macro is_lowered(step, cap) -%}
2 * {{ cap }} < coalesce(2 * {{ step }}, 3)
{%- endmacro %}

{# A rule applies to the firms that stand at its cap. #}
{% macro applied_rule(step, cap, name) -%}
CASE WHEN {{ cap }} = coalesce({{ step }}, 0) THEN {{ name }} END
{%- endmacro %}

{# The grade that the margin keeps, where that is not the score's own. #}
{% macro kept_grade(result, grades, min_scores) -%}
CASE WHEN {{ result }}.kept_score IS NOT NULL THEN
    ({{ grades }})[nullif(width_bucket({{ result }}.kept_score, {{ min_scores }}), width_bucket({{ result }}.score, {{ min_scores }}))]
END
{%- endmacro %}

{# Parts of a job's terms. #}
{% macro scale_of(terms, column) -%}
(SELECT {{ column }}[:] FROM scoring_private.grade_scales WHERE scale_id = ({{ terms }} -> 'scale_id')::bigint)
{%- endmacro %}

{% macro cap_under(terms, result) -%}
{{ for_rules_of(result, "SELECT (scoring_private.caps_under(%s)).caps" % terms) }}
{%- endmacro %}

{# A result's context is that of its facts, plus a multiple of this for what only a policy reads.
   So a policy can make a result stale without its facts seeming to have changed. #}
{% set policy_context = 2 ** 52 %}

{% macro context_of_facts(context) -%}
({{ context }} & {{ policy_context - 1 }})
{%- endmacro %}

{# The part of a firm's context that moves on each day when it reaches an age at which a rule turns. #}
{% macro context_of_age(founded_on) -%}
coalesce(
    width_bucket({{ founded_on }}, (SELECT array_agg(first_founded ORDER BY first_founded) FROM scoring_private.come_of_age))
    - width_bucket({{ founded_on }}, (SELECT array_agg(next_founded ORDER BY next_founded) FROM scoring_private.come_of_age)), 0
) % 1024 * {{ policy_context }}
{%- endmacro %}
