-- Grade scales. One is in force at a time, and none is ever edited.
{% from "enterprise/sql/macros/grading.sql" import cap_under, capped, graded_score, scale_of %}

INSERT INTO scoring_private.grade_scales (name, grades, min_scores, adopted_by, valid_from)
SELECT 'A-E', '{E,D,C,B,A}', '{0,20,40,60,80}', 'default', '-infinity'
WHERE NOT EXISTS (SELECT FROM scoring_private.grade_scales);

-- The score that stands for a grade of today's scale on a scale with other grades.
CREATE OR REPLACE FUNCTION scoring_private.anchor_score(grade text) RETURNS float8
LANGUAGE plpgsql STABLE AS $$
DECLARE
    scale constant scoring_private.current_scale := (SELECT s FROM scoring_private.current_scale s);
    step constant integer := array_position(scale.grades, grade);
BEGIN
    PERFORM scoring_private.require(
        step IS NOT NULL, 'The scale has no grade %L. It has %s.', left(grade, 100), array_to_string(scale.grades, ', ')
    );
    RETURN CASE step
        WHEN 1 THEN 0
        WHEN cardinality(scale.grades) THEN 100
        ELSE (scale.min_scores[step] + scale.min_scores[step + 1]) / 2
    END;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.begin_period(moment timestamptz) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    UPDATE scoring_private.rule_periods SET valid_until = moment WHERE valid_until = 'infinity';
    INSERT INTO scoring_private.rule_periods (valid_from, scale_id, rule_ids)
    SELECT moment, scale_id, ARRAY(SELECT rule_id FROM scoring_private.grade_rules WHERE valid_until = 'infinity' ORDER BY 1)
    FROM scoring_private.current_scale;
    -- A new rule gives results of earlier periods other sets.
    SELECT scoring_private.refresh_caps('-infinity');
END;

{% macro grade_under(terms, override_step) -%}
{{ scale_of(terms, "grades") }}[{{ capped(
    "coalesce(%s, width_bucket(%s, %s))" % (override_step, graded_score("r"), scale_of(terms, "min_scores")), cap_under(terms, "r")
) }}]
{%- endmacro %}
-- Brings a change of the scale or the rules into force, and tells the feed of each grade that it moves.
CREATE OR REPLACE FUNCTION scoring_private.change_terms(policy text, moment timestamptz) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off SET enable_nestloop = off AS $$
DECLARE
    former constant jsonb := scoring_private.enterprise_terms(NULL);
    batch constant bigint := scoring_private.open_batch('enterprise');
    adopted jsonb;
BEGIN
    PERFORM scoring_private.begin_period(moment);
    adopted := scoring_private.enterprise_terms(NULL);
    INSERT INTO scoring_private.changes (batch_id, position, key, from_job_id, job_id, from_outcome, to_outcome, cause, detail)
    SELECT batch, row_number() OVER () - 1, enterprise_id, job_id, job_id, from_grade, to_grade, 'policy', policy
    FROM (
        SELECT r.enterprise_id, r.job_id,
            {{ grade_under("former", "o.former_step") }} AS from_grade,
            {{ grade_under("adopted", "o.step") }} AS to_grade
        FROM scoring_private.enterprise_rows r
        LEFT JOIN (
            SELECT enterprise_id, max(step) FILTER (WHERE scale_id = (former -> 'scale_id')::bigint) AS former_step,
                max(step) FILTER (WHERE scale_id = (adopted -> 'scale_id')::bigint) AS step
            FROM scoring_private.override_steps WHERE is_announced GROUP BY enterprise_id
        ) o USING (enterprise_id)
        WHERE r.is_announced AND (policy = 'scale' OR r.rule_set IS NOT NULL)
    ) graded
    WHERE from_grade IS DISTINCT FROM to_grade;
    PERFORM scoring_private.close_batch(batch);
END $$;

CREATE OR REPLACE FUNCTION scoring.adopt_scale(name text, min_scores jsonb) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    example constant text := 'such as {"A": 85, "B": 70, "C": 50, "D": 0}';
    scale scoring_private.grade_scales;
BEGIN
    PERFORM scoring_private.require(length(btrim(name)) BETWEEN 1 AND 200, 'A scale needs a name of 1 to 200 characters.');
    PERFORM scoring_private.require(
        jsonb_typeof(min_scores) = 'object' AND NOT min_scores @? 'strict $.* ? (@.type() != "number" || @ < 0 || @ > 100)',
        'Give each grade''s lowest score, from 0 to 100, %s.', example
    );
    SELECT array_agg(key ORDER BY value), array_agg(value::float8 ORDER BY value) INTO scale.grades, scale.min_scores
    FROM jsonb_each(min_scores);
    PERFORM scoring_private.require(count(*) BETWEEN 2 AND 30, 'A scale has 2 to 30 grades, %s.', example),
        scoring_private.require(min(score) = 0, 'The worst grade must start at 0, so that every score has a grade.'),
        scoring_private.require(count(DISTINCT score) = count(*), 'Two grades start at the same score.'),
        scoring_private.require(
            bool_and(length(grade) BETWEEN 1 AND 30 AND grade = btrim(grade) AND grade <> 'unrated'),
            'A grade''s name has 1 to 30 characters, no space at either end, and is not "unrated".'
        )
    FROM unnest(scale.grades, scale.min_scores) AS given (grade, score);

    PERFORM scoring_private.enterprise_settle();
    UPDATE scoring_private.grade_scales SET valid_until = clock_timestamp() WHERE valid_until = 'infinity'
    RETURNING valid_until INTO scale.valid_from;
    INSERT INTO scoring_private.grade_scales (name, grades, min_scores, adopted_by, valid_from)
    VALUES (name, scale.grades, scale.min_scores, scoring_private.acting_user(), scale.valid_from)
    RETURNING scale_id INTO scale.scale_id;
    PERFORM scoring_private.change_terms('scale', scale.valid_from);
    PERFORM scoring_private.keep_held_grades();
    PERFORM scoring_private.audit('adopt scale', 'enterprise', jsonb_build_object(
        'scale_id', scale.scale_id, 'name', name, 'min_scores', min_scores
    ));
    RETURN scale.scale_id;
END $$;

COMMENT ON FUNCTION scoring.adopt_scale IS
'Regrades every firm on a new scale, given as each grade''s lowest score, and returns its scale_id. History keeps its grades.';

CREATE OR REPLACE VIEW scoring.grade_scales AS
SELECT scale_id, name, grades, min_scores, valid_until = 'infinity' AS is_current, valid_from, valid_until, adopted_by
FROM scoring_private.grade_scales;

CALL scoring_private.describe('grade_scales', 'Every grade scale, and when it was in force.', $${
    "scale_id": "Rises with each version.",
    "name": "As given to scoring.adopt_scale.",
    "grades": "The grades, from worst to best.",
    "min_scores": "The lowest score of each.",
    "is_current": "Whether it is in force.",
    "valid_from": "When it was adopted.",
    "valid_until": "When the next one was, or infinity.",
    "adopted_by": "The database user."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.adopt_scale');
