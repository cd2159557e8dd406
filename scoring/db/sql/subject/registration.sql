-- A subject's rows in the shared tables, and the options that every subject has.

INSERT INTO scoring_private.subjects (subject) VALUES ('{{ subject }}') ON CONFLICT DO NOTHING;
INSERT INTO scoring.policies (subject) VALUES ('{{ subject }}') ON CONFLICT DO NOTHING;
INSERT INTO scoring_private.policy_checks (subject, kind)
VALUES ('{{ subject }}', 'train'), ('{{ subject }}', 'score') ON CONFLICT DO NOTHING;

{% set yes_or_no = ('$.type() == "boolean"', "true or false") %}
{{ option("score", "all", yes_or_no[0], yes_or_no[1], "Score every record, stale or not.") }}
{{ option("score", "preview", '$ >= 1 && $ < 1e15 && $ == $.floor()', "a model_id",
    "Score every record with this model and fill scoring.previews, publishing nothing.") }}
{{ option("train", "promote", yes_or_no[0], yes_or_no[1],
    "Make the model live, or do not, whatever the gate says.", one_off=true) }}
{% for kind in ("train", "study") %}
{{ option(kind, "current_values", yes_or_no[0], yes_or_no[1],
    "Learn from each record as it is now, not as it was when its label was written. For corrected data.",
    one_off=true) }}
{{ option(kind, "seed", '$ >= 0 && $ <= 1000000000 && $ == $.floor()', "a whole number from 0 to 1000000000",
    "The random seed. The default is 0.") }}
{% endfor %}
