-- The options of the enterprise's train and study jobs.

{% set families = ["catboost", "lightgbm", "xgboost", "oblique_boosting", "random_forest",
    "extra_trees", "network", "kernel_ridge", "spline_ridge"] %}
{% set numbers = ["complaints", "complaint_reply_rate", "staff_size", "founded_on", "capital",
    "insured_staff", "licences", "lawsuits", "penalties", "commendations", "sanctions"] %}
{% macro list_of(pattern) -%}
    $.type() == "array" && $.size() > 0 && !exists($[*] ? (@.type() != "string" || !(@ like_regex "^{{ pattern }}$")))
{%- endmacro %}
{% set any_family = "(" ~ families | join("|") ~ ")" %}

{{ option("train", "method", '$ == "default" || $ == "paper"', '"default" or "paper"',
    "Which recipe to fit: the best that we have, or the published one.") }}
{{ option("train", "search", '$.type() == "boolean"', "true or false",
    "Rank and tune the families anew, and do not reuse the live model's winners.", one_off=true) }}
{{ option("train", "families", list_of(any_family), "a list from " ~ families | join(", "),
    "Tune and fit these families, and not the winners of the leaderboard.", one_off=true) }}
{{ option("train", "refit", list_of(any_family ~ "_[0-9]+"), 'a list of learners, such as ["xgboost_2"]',
    "Keep the live model's other learners, and fit only these and the network again.", one_off=true) }}
{{ option("train", "subsets", '$ == "folds" || $ == "sampling"', '"folds" or "sampling"',
    "How the firms are cut into subsets. The default is folds.") }}
{{ option("train", "n_subsets", '$ >= 2 && $ <= 20 && $ == $.floor()', "a whole number from 2 to 20",
    "The number of subsets, on each of which every family is fitted. The default is 5.") }}
{{ option("train", "monotone",
    '$.type() == "object" && !exists($.keyvalue() ? (@.value.type() != "number"'
    ~ ' || !(@.value == 1 || @.value == 0 || @.value == -1)'
    ~ ' || !(@.key like_regex "^(' ~ numbers | join("|") ~ '|extra[.].+)$")))',
    'an object that gives columns of numbers 1, -1 or 0, such as {"lawsuits": -1}',
    "Columns with which the score never falls (1) or never rises (-1). 0 lifts a default rule.") }}
{% for kind in ("train", "study") %}
{{ option(kind, "time_budget", '$ >= 60 && $ <= 86400', "a number of seconds from 60 to 86400",
    "CPU seconds to plan for, by sampling the labels where need be. The default is 600.") }}
{% endfor %}
