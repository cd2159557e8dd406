-- The options of the patent's train and study jobs.

{% set samplers = ["random_under", "near_miss", "cluster_centroids", "tomek_links", "random_over",
    "smote", "borderline_smote", "adasyn", "none", "auto"] %}
{% set cost_rules = ["youden", "equal_error", "imbalance", "none", "auto"] %}
{% set stages = ["split", "leaf", "vote"] %}
{% set members = ["cost_forest", "balanced_ensemble", "deep_boosting", "shallow_boosting", "linear",
    "evidence_linear"] %}
{% macro one_of(names, item="$") -%}
    ({{ item }}.type() == "string" && ({% for name in names %}{{ item }} == "{{ name }}"{{ " || " if not loop.last }}{% endfor %}))
{%- endmacro %}
{% macro some_of(names) -%}
    $.type() == "array" && !exists($[*] ? (!{{ one_of(names, "@") }}))
{%- endmacro %}
{% macro whole_number(kind, name, least, most, description) -%}
    {{ option(kind, name, "$ >= %d && $ <= %d && $ == $.floor()" | format(least, most),
        "a whole number from %d to %d" | format(least, most), description) }}
{%- endmacro %}

{{ option("train", "method", one_of(["default", "paper"]), '"default" or "paper"',
    "Which recipe to fit: the blend, or the published forest. An option of the forest implies paper.") }}
{{ whole_number("train", "backtest_years", 0, 50, "How many of the latest years to backtest. The default is 3.") }}
{% for kind in ("train", "study") %}
{{ option(kind, "horizon_years", "$ >= 0 && $ <= 100", "a number of years from 0 to 100",
    "Treat the labels of patents younger than this as unknown. The default is 0.") }}
{% endfor %}

{{ option("train", "members", some_of(members) ~ " && $.size() > 0", "a list from " ~ members | join(", "),
    "Blend: the members that may take part. The default is all.") }}
{{ whole_number("train", "folds", 2, 20, "Blend: the folds of each repeat. The default is 4.") }}
{{ whole_number("train", "repeats", 1, 20,
    "Blend: the repeats of cross-validation. The default is 2, or 1 from 400 emerged patents.") }}

{{ option("train", "sampler", one_of(samplers), "one of " ~ samplers | join(", "),
    "Paper: how to resample. auto takes the best validation AUC. The default is random_under.") }}
{{ option("train", "ratio", one_of(["auto"]) ~ " || ($ >= 1 && $ <= 20)", 'a number from 1 to 20, or "auto"',
    "Paper: negatives for each positive after sampling. auto tries 1 to 20. The default is 2.") }}
{{ option("train", "costs", one_of(cost_rules) ~ " || ($ >= 0.000001 && $ <= 1000000)",
    "a number from 0.000001 to 1000000, or one of " ~ cost_rules | join(", "),
    "Paper: what a miss costs in false alarms, or the rule that derives it. The default is youden.") }}
{{ option("train", "cost_stages", some_of(stages), "a list from " ~ stages | join(", "),
    "Paper: where costs enter. The default is all three.") }}
{{ whole_number("train", "trees", 1, 2000, "Paper: the number of trees. The default is 400.") }}
{{ whole_number("study", "trees", 1, 2000,
    "The trees of each forest. The default is 400, or fewer above 5,000 labels, down to 50.") }}
