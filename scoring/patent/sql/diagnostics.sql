-- What training found out about each patent model.

{# A view of one report. A column is float8 unless `types` says otherwise. #}
{% macro report_view(view, report, description, columns, types) %}
CREATE OR REPLACE VIEW scoring.{{ view }} AS
SELECT model_id, d.*
FROM scoring_private.model_reports r JOIN scoring_private.models m USING (model_id),
    jsonb_to_recordset(r.rows) AS d (
        {% for name in columns %}"{{ name }}" {{ types.get(name, "float8") }}{{ ", " if not loop.last }}{% endfor %}
    )
WHERE m.subject = '{{ subject }}' AND r.name = '{{ report }}';

{{ describe(view, description, columns) }}
{% endmacro %}
{% set ranking = {
    "auc": "Area under the ROC curve.",
    "average_precision": "Average precision. Chance gives the share that emerged.",
} %}
{% set flagging = {
    "sensitivity": "The share of emerged patents that were flagged.",
    "specificity": "The share of the others that were not.",
    "g_mean": "The geometric mean of sensitivity and specificity.",
    "precision": "The share of the flags that were right.",
} %}

{{ report_view("patent_backtest", "backtest",
    "For each recent year, how a model made only from earlier patents did on that year's.",
    dict({
        "year": "The year of grant, else of filing.",
        "training_rows": "The earlier patents trained on, without this year's families.",
        "patents": "The labelled patents of the year.",
        "positives": "How many of them emerged.",
        "expected_positives": "The sum of their probabilities.",
        "brier": "Mean squared error of the probabilities.",
        "calibration_error": "Mean gap between probability and observed rate, over ten bins.",
        "precision_at_100": "The share that emerged, of the 100 most probable.",
        "lift_at_100": "That share divided by the year's.",
        "unseen_title_auc": "AUC among titles that no training patent had.",
        "unseen_title_average_precision": "Average precision among those titles.",
    }, **dict(ranking, **flagging)),
    {"year": "integer", "training_rows": "integer", "patents": "integer", "positives": "integer"}) }}

{{ report_view("patent_curves", "curves", "The twin's curves on the held-out patents.", {
    "curve": "roc, precision_recall or calibration.",
    "position": "The point's place along the curve, from 1.",
    "x": "False-alarm rate, recall, or mean probability.",
    "y": "Sensitivity, precision, or observed rate.",
}, {"curve": "text", "position": "integer"}) }}

{{ report_view("patent_blend", "blend", "The members of a default model, with their out-of-fold metrics.",
    dict({
        "member": "The kind of model.",
        "weight": "What its log-odds are multiplied by. 0 means that it was dropped.",
        "share": "Its weight times the spread of its log-odds, as a share of all members'.",
    }, **ranking), {"member": "text"}) }}

{{ report_view("patent_recipe", "recipe", "What a paper model was fitted with.", {
    "sampler": "How the training rows were resampled.",
    "ratio": "Negatives for each positive; NULL for a sampler that aims at no ratio.",
    "costs": "The rule that gave the cost, or expert.",
    "cost": "What a miss costs, in false alarms.",
    "cost_stages": "Where the cost entered.",
    "trees": "The number of trees.",
    "out_of_bag_auc": "Out-of-bag AUC on the resampled rows. Over-sampling flatters it.",
}, {"sampler": "text", "costs": "text", "cost_stages": "text[]", "trees": "integer"}) }}

{{ report_view("patent_trials", "trials", "What a paper model's auto options compared, on validation rows.",
    dict({
        "step": "sampler, ratio or costs.",
        "candidate": "The value that was tried.",
        "is_chosen": "Whether it won its step.",
    }, **dict(ranking, **flagging)), {"step": "text", "candidate": "text", "is_chosen": "boolean"}) }}
