-- The grade that a firm would get, for a result that is only supposed.
{% from "enterprise/sql/macros/grading.sql" import applied_rule, capped, graded_score %}

-- What a score job under the live model would publish on a day, for a firm with this score and these
-- inputs, which are as in the history's `inputs`. `rule` and `override_id` are as in the grade views.
CREATE OR REPLACE FUNCTION scoring_private.grade_if(
    key text, score float8, inputs jsonb, day date,
    OUT grade text, OUT rule text, OUT grade_rank integer, OUT model_grade text, OUT override_id bigint, OUT is_excluded boolean
) LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    scale constant scoring_private.current_scale := (SELECT s FROM scoring_private.current_scale s);
    basis constant record := scoring_private.margin_basis((SELECT live_model_id FROM scoring_private.subjects WHERE subject = 'enterprise'));
    moment constant timestamptz := (SELECT greatest(statement_timestamp(), timezone(time_zone, day::timestamp)) FROM scoring.settings);
    unscored constant text[] := ARRAY[{{ tables.not_features | literals }}];
    graded float8;
    step integer;
    cap integer;
    rules record;
BEGIN
    SELECT scoring_private.kept_score(
        score, {{ graded_score("old") }}, scale.min_scores, (SELECT grade_margin FROM scoring.policies WHERE subject = 'enterprise')
    ) INTO graded
    FROM scoring_private.enterprise_traced old
    WHERE (old.generation, old.enterprise_id) = (basis.generation, key)
        AND (old.is_announced OR old.replaced_by IS NULL AND old.deleted_at IS NULL AND old.scored_at IS NOT NULL)
        AND (old.kept_score IS NOT NULL OR NOT basis.is_same_model)
        AND jsonb_strip_nulls(old.inputs - unscored) = jsonb_strip_nulls(inputs - unscored);
    graded := coalesce(graded, score);

    SELECT o.override_id, o.step INTO override_id, step FROM scoring_private.override_steps o
    WHERE (o.enterprise_id, o.scale_id) = (key, scale.scale_id) AND o.valid_from <= moment AND moment < o.valid_until
        AND (graded < o.ends_below) IS NOT TRUE;

    SELECT jsonb_agg(tests ORDER BY place) AS tests, array_agg(r.name ORDER BY place) AS names,
        array_agg(r.step ORDER BY place) AS caps,
        string_agg(scoring_private.tests_as_sql(
            tests, format('$1 -> %s', place - 1), '$2', '($3 ->> (%1$s ->> ''key''))::numeric'
        ), ', ' ORDER BY place) AS are_met
    INTO rules
    FROM (
        SELECT g.name, g.tests, s.step, row_number() OVER (ORDER BY s.step, rule_id) AS place
        FROM scoring_private.grade_rules g JOIN scoring_private.rule_steps s USING (rule_id)
        WHERE g.valid_until = 'infinity' AND s.scale_id = scale.scale_id
    ) r;
    IF rules.are_met IS NOT NULL THEN
        EXECUTE format(
            'SELECT $4[strictest], $5[strictest] FROM jsonb_populate_record(NULL::scoring_private.enterprise_archive, $3) f, '
            'array_position(ARRAY[%s], true) strictest', rules.are_met
        ) INTO cap, rule USING rules.tests, day, inputs || jsonb_build_object('enterprise_id', key), rules.caps, rules.names;
    END IF;

    step := {{ capped("coalesce(step, width_bucket(graded, scale.min_scores))", "cap") }};
    grade := scale.grades[step];
    rule := {{ applied_rule("step", "cap", "rule") }};
    grade_rank := cardinality(scale.grades) + 1 - step;
    model_grade := scale.grades[width_bucket(score, scale.min_scores)];
    is_excluded := (cap = 0) IS TRUE;
END $$;

CALL scoring_private.allow('worker', 'EXECUTE ON FUNCTION scoring_private.grade_if');
