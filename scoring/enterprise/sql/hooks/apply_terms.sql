CREATE OR REPLACE FUNCTION scoring_private.enterprise_apply_terms(
    job scoring_private.publications, chunk scoring_private.tasks, is_late boolean
) RETURNS void LANGUAGE plpgsql {{ plan_each_call }} AS $$
BEGIN
    IF is_late THEN
        -- Rules that were set while the job ran.
        PERFORM scoring_private.mark_results(rule_id::bigint, ARRAY[job.generation], chunk)
        FROM jsonb_array_elements(job.terms_after -> 'rule_ids') rule_id
        WHERE NOT job.terms_after -> 'planned_rule_ids' @> rule_id;
        UPDATE scoring_private.enterprise_results SET kept_score = NULL
        WHERE (generation, job_id) = (job.generation, job.job_id) AND scoring_private.in_chunk(enterprise_id, chunk)
            AND kept_score IS NOT NULL;
    END IF;
    PERFORM scoring_private.keep_grades(job, chunk);
END $$;
