CREATE OR REPLACE VIEW scoring_private.current_cutoff AS
SELECT rule_id, threshold, last_key FROM scoring_private.patent_cutoffs WHERE valid_until = 'infinity';

-- Where the latest rule draws the line once a job is published, or for NULL, among today's results.
CREATE OR REPLACE FUNCTION scoring_private.wanted_cutoff(job scoring_private.publications)
RETURNS scoring_private.current_cutoff LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    model constant bigint := coalesce(job.model_id, (SELECT shown_model_id FROM scoring_private.freshness WHERE subject = 'patent'));
    has_results constant boolean := coalesce(job.planned_rows > 0, false);
    is_held constant boolean := EXISTS (SELECT FROM scoring_private.held_jobs WHERE job_id = job.job_id);
    decided scoring_private.decision_rules;
    wanted scoring_private.current_cutoff;
BEGIN
    SELECT * INTO decided FROM scoring_private.decision_rules ORDER BY rule_id DESC LIMIT 1;
    IF decided.rule = 'cost_ratio' THEN
        wanted.threshold := 1 / (1 + decided.value);
    ELSIF decided.rule = 'budget' AND job.job_id IS NOT NULL AND NOT has_results THEN
        -- Until the job has results, the best guess is that the line stays where it is.
        SELECT * INTO wanted FROM scoring_private.current_cutoff;
    ELSIF decided.rule = 'budget' THEN
        SELECT probability, patent_id INTO wanted.threshold, wanted.last_key FROM scoring_private.patent_rows r
        WHERE deleted_at IS NULL AND CASE
            WHEN NOT has_results THEN is_announced
            WHEN job.begins_generation THEN generation = job.generation
            WHEN job.may_lack_marks THEN generation = job.generation AND (job_id = job.job_id OR is_announced AND NOT EXISTS (
                SELECT FROM scoring_private.patent_results own
                WHERE (own.generation, own.patent_id, own.job_id) = (job.generation, r.patent_id, job.job_id)
            ))
            ELSE generation = job.generation AND (job_id = job.job_id OR is_announced AND replaced_by IS DISTINCT FROM job.job_id)
        END
            -- A held job may not have caught up with the latest deletions.
            AND (NOT is_held OR ((
                SELECT range_agg(int8range(first_revision, first_revision, '[]')) FROM scoring_private.patent_archive WHERE is_deleted
            ) @> r.first_revision) IS NOT TRUE)
        ORDER BY probability DESC, patent_id OFFSET decided.value - 1 LIMIT 1;
    ELSE
        SELECT max(p.threshold) INTO wanted.threshold FROM scoring.patent_operating_points p
        WHERE p.model_id = model
            AND CASE decided.rule WHEN 'youden' THEN p.is_default ELSE p.sensitivity >= decided.value END;
    END IF;
    wanted.rule_id := decided.rule_id;
    -- Fewer patents than the budget, or none at all.
    wanted.threshold := coalesce(wanted.threshold, 0);
    RETURN wanted;
END $$;

-- The setting keeps every digit of the threshold, whatever the caller's session has.
CREATE OR REPLACE FUNCTION scoring_private.patent_terms(job scoring_private.publications) RETURNS jsonb
LANGUAGE sql STABLE SET extra_float_digits = 3
RETURN '{"policy": "decision rule"}' || CASE
    WHEN (job).job_id IS NULL THEN (SELECT to_jsonb(c) FROM scoring_private.current_cutoff c)
    ELSE to_jsonb(scoring_private.wanted_cutoff(job))
END;
