-- The margin within which a change of model alone does not move a grade.
--
-- Such a result gets a `kept_score`: the nearest score that has its former grade. That is measured
-- from the grade's band and not from the last score, so small moves cannot add up.
{% from "enterprise/sql/macros/grading.sql" import context_of_facts, graded_score %}

-- NULL if the score has the former one's grade anyway, or is too far from it. Scores have six decimals.
CREATE OR REPLACE FUNCTION scoring_private.kept_score(score float8, former float8, min_scores float8[], margin float8)
RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN min_scores[width_bucket(former, min_scores)] - score BETWEEN 1e-9 AND margin
        THEN min_scores[width_bucket(former, min_scores)]
    WHEN score - min_scores[width_bucket(former, min_scores) + 1] BETWEEN 0 AND margin AND margin > 0
        THEN min_scores[width_bucket(former, min_scores) + 1] - 1e-7
END;

-- The results whose grades a model's may keep. Under the model that gave them, only a grade that was
-- kept already stays so. A rollback goes back to what its model last showed.
CREATE OR REPLACE FUNCTION scoring_private.margin_basis(model bigint, OUT generation integer, OUT is_same_model boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_rollback constant boolean := (
        SELECT action = 'rollback' AND model_id = model FROM scoring_private.promotions
        WHERE subject = 'enterprise' ORDER BY promotion_id DESC LIMIT 1
    );
BEGIN
    SELECT g.generation, j.model_id = model INTO generation, is_same_model
    FROM scoring_private.generations g JOIN scoring_private.jobs j ON (j.subject, j.published_at) = (g.subject, g.live_from)
    WHERE g.subject = 'enterprise' AND is_rollback AND j.model_id = model
    ORDER BY g.live_from DESC LIMIT 1;
    IF NOT FOUND THEN
        SELECT g.generation, f.shown_model_id = model OR is_rollback IS TRUE INTO generation, is_same_model
        FROM scoring_private.generations g JOIN scoring_private.freshness f USING (subject)
        WHERE subject = 'enterprise' AND g.live_until = 'infinity';
    END IF;
END $$;

CALL scoring_private.allow('operator', 'UPDATE (grade_margin) ON scoring.policies');

CREATE OR REPLACE FUNCTION scoring_private.keep_grades(job scoring_private.publications, chunk scoring_private.tasks)
RETURNS void LANGUAGE plpgsql {{ plan_each_call }} SET enable_nestloop = off AS $$
DECLARE
    margin constant float8 := job.terms_after -> 'margin';
    basis constant record := scoring_private.margin_basis(job.model_id);
    -- This job, and any that is held.
    hidden constant int8multirange := (SELECT job_ids FROM scoring_private.hidden_jobs WHERE subject = 'enterprise');
    min_scores float8[];
    candidates text[];
    kept_firms text[];
    kept_scores float8[];
BEGIN
    IF margin = 0 OR basis.generation IS NULL THEN
        RETURN;
    END IF;
    SELECT s.min_scores INTO min_scores FROM scoring_private.grade_scales s WHERE scale_id = (job.terms_after -> 'scale_id')::bigint;
    IF basis.is_same_model THEN
        SELECT array_agg(enterprise_id) INTO candidates FROM scoring_private.enterprise_results
        WHERE generation = basis.generation AND scoring_private.in_chunk(enterprise_id, chunk) AND kept_score IS NOT NULL;
    ELSE
        SELECT array_agg(enterprise_id) INTO candidates FROM scoring_private.enterprise_results
        WHERE generation = job.generation AND scoring_private.in_chunk(enterprise_id, chunk)
            AND width_bucket(score - margin - 1e-9, min_scores) <> width_bucket(score + margin, min_scores);
    END IF;
    IF candidates IS NULL THEN
        RETURN;
    END IF;

    -- A subquery and not a join, whose plan would depend on statistics that new rows lack.
    WITH near AS MATERIALIZED (
        SELECT enterprise_id, (
            SELECT scoring_private.kept_score(new.score, {{ graded_score("old") }}, min_scores, margin)
            FROM scoring_private.last_results old
            WHERE (old.generation, old.enterprise_id, old.first_revision) = (basis.generation, new.enterprise_id, new.first_revision)
                AND NOT hidden @> old.job_id AND (old.kept_score IS NOT NULL OR NOT basis.is_same_model)
                AND scoring_private.kept_score(new.score, {{ graded_score("old") }}, min_scores, margin) IS NOT NULL
                AND {{ context_of_facts("old.context") }} = {{ context_of_facts("new.context") }}
                -- A new label or name moves the revision, and is no change of facts.
                AND (old.revision = new.revision OR (
                    SELECT count(DISTINCT ({{ tables.features | of("v") }})) = 1 FROM scoring_private.enterprise_versions v
                    WHERE v.enterprise_id = new.enterprise_id AND v.revision IN (old.revision, new.revision)
                ))
        ) AS score
        FROM scoring_private.enterprise_results new
        WHERE (generation, job_id) = (job.generation, job.job_id) AND enterprise_id = ANY (candidates)
    )
    SELECT array_agg(enterprise_id), array_agg(score) INTO kept_firms, kept_scores FROM near WHERE score IS NOT NULL;

    UPDATE scoring_private.enterprise_results r SET kept_score = kept.score
    FROM unnest(kept_firms, kept_scores) AS kept (firm, score)
    WHERE (generation, job_id) = (job.generation, job.job_id) AND enterprise_id = ANY (kept_firms) AND enterprise_id = firm;
END $$;

-- Kept grades are stored with a held job's results, so a reader of held_changes cannot work them out
-- for another scale or margin. Whoever changes either does it, without waiting for the dispatcher.
CREATE OR REPLACE FUNCTION scoring_private.keep_held_grades() RETURNS void
LANGUAGE sql BEGIN ATOMIC
    SELECT scoring_private.enterprise_bring_up_to_date(job_id) FROM scoring_private.held_jobs WHERE subject = 'enterprise';
END;

CREATE OR REPLACE FUNCTION scoring_private.follow_margin() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM scoring_private.keep_held_grades();
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER follow_margin AFTER UPDATE ON scoring.policies
FOR EACH ROW WHEN (NEW.subject = 'enterprise' AND NEW.grade_margin IS DISTINCT FROM OLD.grade_margin)
EXECUTE FUNCTION scoring_private.follow_margin();
