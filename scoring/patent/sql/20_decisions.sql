-- The rule that turns a probability into a flag.

INSERT INTO scoring_private.decision_rules (rule, decided_by, decided_at)
SELECT 'youden', 'default', '-infinity' WHERE NOT EXISTS (SELECT FROM scoring_private.decision_rules);

CREATE OR REPLACE VIEW scoring.patent_operating_points AS
SELECT model_id, p.*
FROM scoring_private.model_reports,
    jsonb_to_recordset(rows) AS p (threshold float8, sensitivity float8, specificity float8, "precision" float8, is_default boolean)
WHERE name = 'operating_points';

{{ describe("patent_operating_points", "What each threshold would do, measured on validation rows.", {
    "threshold": "The least probability that is flagged.",
    "sensitivity": "The share of emerged patents that it flags.",
    "specificity": "The share of the others that it does not.",
    "precision": "The share of its flags that are right.",
    "is_default": "Whether it is the model's own threshold.",
}) }}

-- Where the rule draws the line once a job's results are current, or with no job, now.
CREATE OR REPLACE FUNCTION scoring_private.patent_cutoff(
    job scoring_private.jobs, OUT rule_id bigint, OUT threshold float8, OUT last_key text
) LANGUAGE plpgsql STABLE {{ BULK }} AS $$
DECLARE
    model constant bigint := coalesce(job.model_id, (SELECT model_id FROM scoring_private.patent_shown LIMIT 1));
    decided scoring_private.decision_rules;
BEGIN
    SELECT * INTO decided FROM scoring_private.decision_rules r ORDER BY r.rule_id DESC LIMIT 1;
    rule_id := decided.rule_id;
    IF decided.rule = 'cost_ratio' THEN
        threshold := 1 / (1 + decided.value);
    ELSIF decided.rule = 'budget' THEN
        SELECT probability, patent_id INTO threshold, last_key FROM (
            SELECT probability, patent_id FROM scoring_private.patent_publishable WHERE job_id = job.job_id
            UNION ALL
            SELECT probability, patent_id FROM scoring_private.patent_shown c
            WHERE NOT EXISTS (
                SELECT FROM scoring_private.patent_results r WHERE (r.patent_id, r.job_id) = (c.patent_id, job.job_id)
            )
        ) ranked
        ORDER BY probability DESC, patent_id OFFSET decided.value - 1 LIMIT 1;
    ELSE
        SELECT max(p.threshold) INTO threshold FROM scoring.patent_operating_points p
        WHERE p.model_id = model
            AND CASE decided.rule WHEN 'youden' THEN p.is_default ELSE p.sensitivity >= decided.value END;
    END IF;
    -- Fewer patents than the budget, or none at all.
    threshold := coalesce(threshold, 0);
END $$;

CREATE OR REPLACE FUNCTION scoring_private.move_patent_cutoff(job scoring_private.jobs, moment timestamptz)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    wanted constant record := scoring_private.patent_cutoff(job);
BEGIN
    IF EXISTS (
        SELECT FROM scoring_private.patent_cutoffs
        WHERE valid_until = 'infinity'
            AND (rule_id, threshold, last_key) IS NOT DISTINCT FROM (wanted.rule_id, wanted.threshold, wanted.last_key)
    ) THEN
        RETURN false;
    END IF;
    UPDATE scoring_private.patent_cutoffs SET valid_until = moment WHERE valid_until = 'infinity';
    INSERT INTO scoring_private.patent_cutoffs (rule_id, threshold, last_key, valid_from)
    VALUES (wanted.rule_id, wanted.threshold, wanted.last_key, moment);
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.apply_decision_rule() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF scoring_private.move_patent_cutoff(NULL, clock_timestamp()) THEN
        PERFORM scoring_private.patent_announce('decision rule');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION scoring.set_decision_rule(rule text, value float8 DEFAULT NULL) RETURNS void
LANGUAGE plpgsql {{ DEFINER }} AS $$
BEGIN
    PERFORM scoring_private.require(
        CASE rule
            WHEN 'youden' THEN value IS NULL
            WHEN 'cost_ratio' THEN value > 0 AND value <= 1e9
            WHEN 'sensitivity' THEN value > 0 AND value <= 1
            WHEN 'budget' THEN value BETWEEN 1 AND 1e9 AND value = floor(value)
        END,
        'Use youden (no value), cost_ratio (what a miss costs, in false alarms; above 0), '
        'sensitivity (above 0, at most 1) or budget (a whole number of patents).'
    );
    PERFORM scoring_private.patent_settle();
    INSERT INTO scoring_private.decision_rules (rule, value, decided_by, decided_at)
    VALUES (rule, value, scoring_private.acting_user(), clock_timestamp());
    PERFORM scoring_private.apply_decision_rule();
    PERFORM scoring_private.audit('set decision rule', 'patent', jsonb_build_object('rule', rule, 'value', value));
END $$;

COMMENT ON FUNCTION scoring.set_decision_rule IS
'Changes which patents are flagged, at once and without retraining: youden, cost_ratio, sensitivity or budget.';

CREATE OR REPLACE VIEW scoring.patent_cutoffs AS
SELECT r.rule, r.value, c.threshold, c.last_key AS last_patent_id, c.valid_until = 'infinity' AS is_current,
    c.valid_from, c.valid_until, r.decided_by
FROM scoring_private.patent_cutoffs c JOIN scoring_private.decision_rules r USING (rule_id);

{{ describe("patent_cutoffs", "The decision rule over time, and where it drew the line.", {
    "rule": "youden, cost_ratio, sensitivity or budget.",
    "value": "The rule's value.",
    "threshold": "The least probability that is flagged.",
    "last_patent_id": "Under a budget, patents exactly at the threshold are flagged up to this key.",
    "is_current": "Whether it applies now.",
    "valid_from": "When the line moved here.",
    "valid_until": "When it moved on, or infinity.",
    "decided_by": "The database user who set the rule.",
}) }}

{{ allow("operator", "EXECUTE ON FUNCTION scoring.set_decision_rule") }}
