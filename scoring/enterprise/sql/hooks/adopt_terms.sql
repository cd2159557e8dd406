{% from "enterprise/sql/macros/grading.sql" import graded_score %}
-- The job's changes have already told the feed of the overrides that its results end.
CREATE OR REPLACE FUNCTION scoring_private.enterprise_adopt_terms(job scoring_private.publications, moment timestamptz)
RETURNS void LANGUAGE plpgsql {{ plan_each_call }} AS $$
DECLARE
    overridden constant text[] := ARRAY(
        SELECT enterprise_id FROM scoring_private.overrides
        WHERE announce_at IS NOT NULL AND (job.keys IS NULL OR enterprise_id = ANY (job.keys))
    );
    scored record;
BEGIN
    PERFORM scoring_private.refresh_caps(moment);
    IF overridden = '{}' THEN
        RETURN;
    END IF;
    FOR scored IN
        SELECT o.override_id, {{ graded_score("r") }} AS score, o.ends_below
        FROM scoring_private.enterprise_results r
        JOIN scoring_private.override_steps o USING (enterprise_id)
        JOIN scoring_private.overrides stored USING (override_id)
        WHERE (r.generation, r.job_id) = (job.generation, job.job_id) AND r.enterprise_id = ANY (overridden)
            AND r.deleted_at IS NULL AND r.score IS NOT NULL
            AND o.scale_id = (job.terms_after -> 'scale_id')::bigint AND stored.announce_at IS NOT NULL
            AND ({{ graded_score("r") }} < o.ends_below OR stored.granted_score IS NULL)
    LOOP
        IF scored.score < scored.ends_below THEN
            UPDATE scoring_private.overrides
            SET valid_until = greatest(valid_from, moment), announce_at = NULL, ended_by = 'policy',
                end_reason = 'The model grade fell below what it was when the override was granted.'
            WHERE override_id = scored.override_id;
            PERFORM scoring_private.audit('end override', 'enterprise', jsonb_build_object(
                'override_id', scored.override_id, 'job_id', job.job_id, 'decided_by', 'policy'
            ));
        ELSE
            -- It was granted to a firm that had no score, so the first one counts.
            UPDATE scoring_private.overrides SET granted_score = scored.score WHERE override_id = scored.override_id;
        END IF;
    END LOOP;
END $$;
