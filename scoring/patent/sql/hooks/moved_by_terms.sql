CREATE OR REPLACE FUNCTION scoring_private.patent_moved_by_terms(job scoring_private.publications)
RETURNS TABLE (key text, job_id bigint, from_outcome text, to_outcome text)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    former constant scoring_private.current_cutoff := jsonb_populate_record(NULL::scoring_private.current_cutoff, job.terms_before);
    wanted constant scoring_private.current_cutoff := jsonb_populate_record(NULL::scoring_private.current_cutoff, job.terms_after);
BEGIN
    RETURN QUERY SELECT * FROM scoring_private.patents_passed(former, wanted);
END $$;
