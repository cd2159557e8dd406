-- Which model is live, and the evidence for it.

CREATE OR REPLACE FUNCTION scoring_private.subject_of_model(model bigint) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    its_subject text;
BEGIN
    -- The lock keeps the model from being pruned meanwhile.
    SELECT subject INTO its_subject FROM scoring_private.models WHERE model_id = model FOR KEY SHARE;
    PERFORM scoring_private.require(FOUND, 'There is no model %s. See scoring.models.', model::text);
    RETURN its_subject;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.locked_live_model(its_subject text) RETURNS bigint
LANGUAGE sql BEGIN ATOMIC
    SELECT live_model_id FROM scoring_private.subjects WHERE subject = its_subject FOR NO KEY UPDATE;
END;

CREATE OR REPLACE FUNCTION scoring_private.go_live(
    its_subject text, model bigint, how text, why text, who text
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scoring_private.require(coalesce(length(why), 0) <= 2000, 'A reason has at most 2000 characters.');
    UPDATE scoring_private.subjects
    SET live_model_id = model, earlier_model_ids = array_remove(CASE
        WHEN how = 'promote' AND live_model_id IS NOT NULL THEN live_model_id || earlier_model_ids
        ELSE earlier_model_ids
    END, model)
    WHERE subject = its_subject;
    INSERT INTO scoring_private.promotions (subject, model_id, action, reason, decided_by)
    VALUES (its_subject, model, how, why, who);
    PERFORM scoring_private.audit(how, its_subject, jsonb_build_object(
        'model_id', model, 'reason', why, 'decided_by', who
    ));
END $$;

-- Decides whether a model that was just trained goes live, and says so in a sentence.
CREATE OR REPLACE FUNCTION scoring_private.admit(trained bigint, job scoring_private.jobs) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    live constant bigint := scoring_private.locked_live_model(job.subject);
    asked constant boolean := (job.options -> 'promote')::boolean;
    model scoring_private.models;
    hindrance text;
BEGIN
    UPDATE scoring_private.models
    SET verdict = 'undecided', verdict_reason = 'The live model changed while this one was being trained.'
    WHERE model_id = trained AND compared_with IS DISTINCT FROM live;
    SELECT * INTO model FROM scoring_private.models WHERE model_id = trained;
    hindrance := CASE
        WHEN asked THEN NULL
        WHEN NOT asked THEN 'The job asked for that.'
        WHEN model.verdict IN ('rejected', 'undecided') THEN model.verdict_reason
        WHEN job.is_automatic AND live IS NOT NULL
            AND NOT (SELECT auto_promote FROM scoring.policies WHERE subject = job.subject)
            THEN 'It passed the gate, and the policy leaves promotion to a person.'
    END;
    IF hindrance IS NOT NULL THEN
        RETURN format('Model %s is not live. %s To use it: SELECT scoring.promote(%1$s).', trained, hindrance);
    END IF;
    PERFORM scoring_private.go_live(
        job.subject, trained, 'promote',
        CASE WHEN asked THEN format('Job %s asked for it.', job.job_id) ELSE model.verdict_reason END,
        CASE WHEN job.is_automatic THEN 'policy' ELSE job.enqueued_by END
    );
    RETURN format('Model %s is live.', trained);
END $$;

CREATE OR REPLACE FUNCTION scoring.promote(model_id bigint, reason text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject constant text := scoring_private.subject_of_model(model_id);
    live constant bigint := scoring_private.locked_live_model(subject);
BEGIN
    IF model_id IS DISTINCT FROM live THEN
        PERFORM scoring_private.go_live(subject, model_id, 'promote', reason, scoring_private.acting_user());
    END IF;
END $$;

COMMENT ON FUNCTION scoring.promote IS
'Makes a model live, whatever the gate said. Results turn stale, and move with the next score job.';

CREATE OR REPLACE FUNCTION scoring.rollback(subject text, reason text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    earlier bigint;
    withdrawn bigint;
    shown bigint;
BEGIN
    PERFORM scoring_private.require_subject(subject);
    SELECT earlier_model_ids[1], live_model_id INTO earlier, withdrawn
    FROM scoring_private.subjects s WHERE s.subject = $1 FOR NO KEY UPDATE;
    PERFORM scoring_private.require(earlier IS NOT NULL, 'There is no earlier live model for %s.', subject);
    PERFORM scoring_private.subject_of_model(earlier);
    PERFORM scoring_private.go_live(subject, earlier, 'rollback', reason, scoring_private.acting_user());

    PERFORM scoring.cancel(job_id) FROM scoring_private.held_jobs WHERE model_id = withdrawn;
    SELECT shown_model_id INTO shown FROM scoring_private.freshness f WHERE f.subject = $1;
    IF shown <> earlier THEN
        -- The move back is what the caller has decided, so no policy holds it.
        PERFORM scoring_private.add_job('score', subject, '{"hold": false}', false);
    ELSIF EXISTS (
        SELECT FROM scoring_private.jobs j
        WHERE (j.subject, kind) = ($1, 'score') AND (state = 'queued' OR state = 'running') AND NOT options ? 'preview'
    ) THEN
        -- That job may yet publish the withdrawn model's results.
        PERFORM scoring_private.add_job('score', subject, '{}', false);
    END IF;
    RETURN earlier;
END $$;

COMMENT ON FUNCTION scoring.rollback IS
'Makes the model that was live before this one live again, enqueues the job that restores its results, and returns its model_id.';

CREATE OR REPLACE FUNCTION scoring.preview(model_id bigint) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp RETURN scoring.enqueue(
    'score', scoring_private.subject_of_model(model_id), jsonb_build_object('preview', model_id)
);

COMMENT ON FUNCTION scoring.preview IS
'Enqueues a job that scores every record with a model, publishes nothing, and fills scoring.previews.';

CREATE OR REPLACE VIEW scoring.models AS
SELECT m.model_id, m.subject, m.method, m.model_id IS NOT DISTINCT FROM s.live_model_id AS is_live,
    m.trained_at, m.job_id, m.labels, m.held_out_labels, m.inputs, m.verdict, m.verdict_reason,
    m.compared_with, m.options
FROM scoring_private.models m JOIN scoring_private.subjects s USING (subject);

CALL scoring_private.describe('models', 'Every stored model.', $${
    "model_id": "Rises with each version.",
    "method": "The recipe.",
    "is_live": "Whether score jobs use it.",
    "trained_at": "When it was stored.",
    "labels": "Labels that it was given.",
    "held_out_labels": "Those that its twin never saw, which give its metrics.",
    "inputs": "The record columns that it uses.",
    "verdict": "What the gate said: first, passed, rejected or undecided.",
    "verdict_reason": "Why.",
    "compared_with": "The model that was live at the time.",
    "options": "Its job's options, over the lasting ones of the model that was live."
}$$);

CREATE OR REPLACE VIEW scoring.model_metrics AS
SELECT model_id, split, metric, value FROM scoring_private.model_metrics;

CALL scoring_private.describe('model_metrics', 'How well each model did.', $${
    "split": "The rows that were measured. test is the held-out labels.",
    "metric": "What was measured.",
    "value": "Its value."
}$$);

CREATE OR REPLACE VIEW scoring.model_comparisons AS
SELECT c.model_id, m.compared_with, c.comparison, c.labels, c.loss, c.live_loss,
    c.change, c.change_low, c.change_high, c.margin, c.verdict
FROM scoring_private.model_comparisons c JOIN scoring_private.models m USING (model_id);

CALL scoring_private.describe('model_comparisons', 'The gate: a new model''s twin against the live model''s.', $${
    "compared_with": "The model that was live at the time.",
    "comparison": "held_out: all held-out labels now. known: those that the live model knew, as they were then. surprise: the new twin on the first against the live twin on the second. new: assessments later than any that the live model knew.",
    "labels": "Rows compared.",
    "loss": "The new twin's mean loss.",
    "live_loss": "The live twin's mean loss.",
    "change": "loss / live_loss - 1. Below 0 is better.",
    "change_low": "The lower end of a 95% interval.",
    "change_high": "The upper end of that interval.",
    "margin": "The largest change that passes.",
    "verdict": "passed, rejected or undecided. If new has passed, the others do not count."
}$$);

CREATE OR REPLACE VIEW scoring.label_disagreements AS
SELECT l.model_id, m.subject, l.key AS record_id, l.label, l.live_prediction,
    abs(l.label - l.live_prediction) AS disagreement, l.labelled_on
FROM scoring_private.model_labels l JOIN scoring_private.models m USING (model_id)
WHERE l.live_prediction IS NOT NULL;

CALL scoring_private.describe('label_disagreements', 'The new and changed labels of each training, beside what the live model expected.', $${
    "record_id": "The record's key.",
    "label": "The label. True is 1.",
    "live_prediction": "What the model that was then live predicted.",
    "disagreement": "The distance between the two. Check the largest first.",
    "labelled_on": "The date of a firm's assessment."
}$$);

CREATE OR REPLACE VIEW scoring.promotions AS
SELECT subject, model_id, action, reason, decided_by, decided_at AS live_from,
    lead(decided_at) OVER (PARTITION BY subject ORDER BY promotion_id) AS live_until
FROM scoring_private.promotions;

CALL scoring_private.describe('promotions', 'Which model was live when, and who decided.', $${
    "action": "promote or rollback.",
    "reason": "Why.",
    "decided_by": "The database user, or policy.",
    "live_from": "When it went live.",
    "live_until": "When another took over. NULL while it is live."
}$$);

CREATE OR REPLACE VIEW scoring.previews AS
SELECT p.job_id, j.subject, j.model_id, p.from_outcome, p.to_outcome, sum(p.records)::bigint AS records,
    p.from_outcome IS DISTINCT FROM p.to_outcome AS would_move
FROM scoring_private.previews p JOIN scoring_private.jobs j USING (job_id)
WHERE j.state = 'succeeded'
GROUP BY p.job_id, j.subject, j.model_id, p.from_outcome, p.to_outcome;

CALL scoring_private.describe('previews', 'How grades or flags would move under a model. Filled by scoring.preview.', $${
    "from_outcome": "The grade or flag at the time of the preview. NULL if none.",
    "to_outcome": "The grade or flag under the model. NULL if not rated.",
    "records": "How many records.",
    "would_move": "Whether the two differ."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.promote, scoring.rollback, scoring.preview');
CALL scoring_private.let_workers_add('models', 'job_id');
CALL scoring_private.let_workers_add('model_arrays', 'model_id');
CALL scoring_private.let_workers_add('model_metrics', 'model_id');
CALL scoring_private.let_workers_add('model_reports', 'model_id');
CALL scoring_private.let_workers_add('model_labels', 'model_id');
CALL scoring_private.let_workers_add('model_comparisons', 'model_id');
