-- What training found out about each patent model.
{% from "db/sql/model_reports.sql" import report_rows %}

CREATE OR REPLACE VIEW scoring.patent_backtest AS
SELECT model_id, d.*
FROM {{ report_rows('patent', 'backtest', '
    year integer, training_rows integer, patents integer, positives integer,
    expected_positives float8, brier float8, calibration_error float8, precision_at_100 float8,
    lift_at_100 float8, unseen_title_auc float8, unseen_title_average_precision float8, auc float8,
    average_precision float8, sensitivity float8, specificity float8, g_mean float8,
    "precision" float8
') }};

CALL scoring_private.describe('patent_backtest', 'For each recent year, how a model made only from earlier patents did on that year''s.', $${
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
    "auc": "Area under the ROC curve.",
    "average_precision": "Average precision. Chance gives the share that emerged.",
    "sensitivity": "The share of emerged patents that were flagged.",
    "specificity": "The share of the others that were not.",
    "g_mean": "The geometric mean of sensitivity and specificity.",
    "precision": "The share of the flags that were right."
}$$);

CREATE OR REPLACE VIEW scoring.patent_curves AS
SELECT model_id, d.*
FROM {{ report_rows('patent', 'curves', 'curve text, "position" integer, x float8, y float8') }};

CALL scoring_private.describe('patent_curves', 'The twin''s curves on the held-out patents.', $${
    "curve": "roc, precision_recall or calibration.",
    "position": "The point's place along the curve, from 1.",
    "x": "False-alarm rate, recall, or mean probability.",
    "y": "Sensitivity, precision, or observed rate."
}$$);

CREATE OR REPLACE VIEW scoring.patent_blend AS
SELECT model_id, d.*
FROM {{ report_rows('patent', 'blend', '
    member text, weight float8, share float8, auc float8, average_precision float8
') }};

CALL scoring_private.describe('patent_blend', 'The members of a default model, with their out-of-fold metrics.', $${
    "member": "The kind of model.",
    "weight": "What its log-odds are multiplied by. 0 means that it was dropped.",
    "share": "Its weight times the spread of its log-odds, as a share of all members'.",
    "auc": "Area under the ROC curve.",
    "average_precision": "Average precision. Chance gives the share that emerged."
}$$);

CREATE OR REPLACE VIEW scoring.patent_recipe AS
SELECT model_id, d.*
FROM {{ report_rows('patent', 'recipe', '
    sampler text, ratio float8, costs text, cost float8, cost_stages text[], trees integer,
    out_of_bag_auc float8
') }};

CALL scoring_private.describe('patent_recipe', 'What a paper model was fitted with.', $${
    "sampler": "How the training rows were resampled.",
    "ratio": "Negatives for each positive; NULL for a sampler that aims at no ratio.",
    "costs": "The rule that gave the cost, or expert.",
    "cost": "What a miss costs, in false alarms.",
    "cost_stages": "Where the cost entered.",
    "trees": "The number of trees.",
    "out_of_bag_auc": "Out-of-bag AUC on the resampled rows. Over-sampling flatters it."
}$$);

CREATE OR REPLACE VIEW scoring.patent_trials AS
SELECT model_id, d.*
FROM {{ report_rows('patent', 'trials', '
    step text, candidate text, is_chosen boolean, auc float8, average_precision float8,
    sensitivity float8, specificity float8, g_mean float8, "precision" float8
') }};

CALL scoring_private.describe('patent_trials', 'What a paper model''s auto options compared, on validation rows.', $${
    "step": "sampler, ratio or costs.",
    "candidate": "The value that was tried.",
    "is_chosen": "Whether it won its step.",
    "auc": "Area under the ROC curve.",
    "average_precision": "Average precision. Chance gives the share that emerged.",
    "sensitivity": "The share of emerged patents that were flagged.",
    "specificity": "The share of the others that were not.",
    "g_mean": "The geometric mean of sensitivity and specificity.",
    "precision": "The share of the flags that were right."
}$$);
