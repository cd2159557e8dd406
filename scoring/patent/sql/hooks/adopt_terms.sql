{% from "patent/sql/macros/flag.sql" import is_flagged %}
-- The patents whose flag differs between two lines.
CREATE OR REPLACE FUNCTION scoring_private.patents_passed(former scoring_private.current_cutoff, wanted scoring_private.current_cutoff)
RETURNS TABLE (key text, job_id bigint, from_outcome text, to_outcome text) LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT patent_id, job_id,
        CASE WHEN was_flagged THEN 'emerging' ELSE 'not emerging' END,
        CASE WHEN was_flagged THEN 'not emerging' ELSE 'emerging' END
    FROM (
        SELECT r.patent_id, r.job_id, {{ is_flagged("r", "(former).threshold", "(former).last_key") }} AS was_flagged,
            {{ is_flagged("r", "(wanted).threshold", "(wanted).last_key") }} AS is_flagged
        FROM scoring_private.patent_rows r WHERE r.is_announced
    ) flags
    WHERE was_flagged <> is_flagged;
END;

-- Draws the line anew, and tells the feed of the patents that it passes. Those of `moving_job` are
-- left out, since that job's own changes allow for the new line.
CREATE OR REPLACE FUNCTION scoring_private.move_cutoff(wanted scoring_private.current_cutoff, moment timestamptz, moving_job scoring_private.publications)
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    former scoring_private.current_cutoff;
    batch bigint;
BEGIN
    SELECT * INTO former FROM scoring_private.current_cutoff;
    IF wanted IS NOT DISTINCT FROM former THEN
        RETURN;
    END IF;
    UPDATE scoring_private.patent_cutoffs SET valid_until = moment WHERE valid_until = 'infinity';
    INSERT INTO scoring_private.patent_cutoffs (rule_id, threshold, last_key, valid_from)
    VALUES (wanted.rule_id, wanted.threshold, wanted.last_key, moment);
    IF moving_job.takes IS DISTINCT FROM 'all' THEN
        batch := scoring_private.open_batch('patent');
        INSERT INTO scoring_private.changes (batch_id, position, key, from_job_id, job_id, from_outcome, to_outcome, cause, detail)
        SELECT batch, row_number() OVER () - 1, key, job_id, job_id, from_outcome, to_outcome, 'policy', 'decision rule'
        FROM scoring_private.patents_passed(former, wanted) WHERE job_id IS DISTINCT FROM moving_job.job_id;
        PERFORM scoring_private.close_batch(batch);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.patent_adopt_terms(job scoring_private.publications, moment timestamptz)
RETURNS void LANGUAGE sql
RETURN scoring_private.move_cutoff(jsonb_populate_record(NULL::scoring_private.current_cutoff, (job).terms_after), moment, job);
