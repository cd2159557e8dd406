-- Whether the grades work, judged by the random draws alone. docs/inspections.md has the method.

{# An end of the 95% Agresti-Coull interval of a share that rests on `size` equal observations. #}
{% macro share_bound(share, size, sign) -%}
(
        SELECT greatest(0, least(1, centre {{ sign }} 1.96 * sqrt(centre * (1 - centre) / ({{ size }} + 3.84))))
        FROM (SELECT ({{ share }} * {{ size }} + 1.92) / ({{ size }} + 3.84) AS centre) adjusted WHERE centre IS NOT NULL
    )
{%- endmacro %}
{# This macro and the next take the inspections to count, as SQL. #}
{% macro hit_rates(inspections) -%}
SELECT scale_id, year, grade, drawn, inspected, violations, violations / nullif(inspected, 0)::float8 AS hit_rate,
    undecided, weighted_hit_rate,
    {{ share_bound("weighted_hit_rate", "effective_size", "-") }} AS hit_rate_low,
    {{ share_bound("weighted_hit_rate", "effective_size", "+") }} AS hit_rate_high
FROM (
    SELECT scale_id, year, grade, count(*) AS drawn, count(found_violation) AS inspected,
        count(*) FILTER (WHERE found_violation) AS violations, count(outcome) - count(found_violation) AS undecided,
        sum(weight * found_violation::integer) / sum(weight) AS weighted_hit_rate,
        sum(weight) ^ 2 / sum(weight ^ 2) AS effective_size
    FROM {{ inspections }} i, LATERAL (SELECT CASE WHEN found_violation IS NOT NULL THEN 1 / probability END AS weight) w
    WHERE draw_id IS NOT NULL AND NOT is_void
    GROUP BY scale_id, year, grade
) counted
{%- endmacro %}
{% macro yields(inspections) -%}
WITH strata AS (
    SELECT draw_id, year, scale_id, grade, sum(1 / probability) AS firms, count(found_violation)::float8 AS inspected,
        count(*) FILTER (WHERE found_violation)::float8 AS violations
    FROM {{ inspections }} i WHERE draw_id IS NOT NULL
    GROUP BY draw_id, year, scale_id, grade HAVING count(found_violation) > 0
), compared AS (
    -- `if_uniform` is how many of its draw's inspections a uniform draw would have given a stratum.
    SELECT *, firms * sum(inspected) OVER its_draw / sum(firms) OVER its_draw AS if_uniform,
        -- Never 0 or 1, so that a grade without a violation so far still adds to the uncertainty.
        (sum(violations) OVER its_grade + 1) / (sum(inspected) OVER its_grade + 2) AS likely_rate
    FROM strata
    WINDOW its_draw AS (PARTITION BY draw_id), its_grade AS (PARTITION BY year, scale_id, grade)
), years AS (
    SELECT year, sum(inspected) AS inspected, sum(violations) AS violations,
        sum(violations) / sum(inspected) AS hit_rate,
        sum(if_uniform * violations / inspected) / sum(inspected) AS uniform_hit_rate,
        sum(violations) / nullif(sum(if_uniform * violations / inspected), 0) AS lift,
        sum(inspected) ^ 2 / sum(if_uniform ^ 2 / inspected) AS effective_size
    FROM compared GROUP BY year
)
SELECT year, inspected::bigint, violations::bigint, hit_rate,
    {{ share_bound("hit_rate", "inspected", "-") }} AS hit_rate_low,
    {{ share_bound("hit_rate", "inspected", "+") }} AS hit_rate_high,
    uniform_hit_rate,
    {{ share_bound("uniform_hit_rate", "effective_size", "-") }} AS uniform_hit_rate_low,
    {{ share_bound("uniform_hit_rate", "effective_size", "+") }} AS uniform_hit_rate_high,
    lift,
    CASE WHEN lift > 0 THEN greatest(least_lift, lift / margin) END AS lift_low,
    CASE WHEN lift > 0 THEN least(most_lift, lift * margin) END AS lift_high,
    ARRAY(
        SELECT DISTINCT stratum FROM scoring_private.draw_population p
        WHERE draw_id IN (SELECT draw_id FROM strata s WHERE s.year = years.year)
            AND (draw_id, stratum) NOT IN (SELECT draw_id, grade FROM strata)
        ORDER BY 1
    ) AS missing_grades
FROM years JOIN (
    SELECT year, min(c.inspected / if_uniform) AS least_lift, max(c.inspected / if_uniform) AS most_lift,
        exp(least(700, 1.96 * sqrt(sum((c.inspected - lift * if_uniform) ^ 2 * likely_rate * (1 - likely_rate) / c.inspected))
            / nullif(y.violations, 0))) AS margin
    FROM compared c JOIN years y USING (year) GROUP BY year, y.violations
) spread USING (year)
{%- endmacro %}
CREATE OR REPLACE VIEW scoring.inspection_hit_rates AS
{{ hit_rates("scoring.inspections") }};

CALL scoring_private.describe('inspection_hit_rates', 'How often a drawn inspection found a violation, by grade.', $${
    "grade": "The firm's effective grade at the draw, or unrated.",
    "scale_id": "The scale, in scoring.grade_scales.",
    "year": "The year of the draws.",
    "drawn": "Inspections drawn, less those that a redraw voided.",
    "inspected": "Those whose outcome says whether there was a violation.",
    "violations": "Those that found one.",
    "hit_rate": "violations / inspected.",
    "undecided": "Those with another outcome, such as unreachable.",
    "weighted_hit_rate": "The share of all such firms that would show a violation. Each inspection weighs 1 / probability.",
    "hit_rate_low": "The lower end of its 95% interval.",
    "hit_rate_high": "The upper end."
}$$);

CREATE OR REPLACE VIEW scoring.inspection_yield AS
{{ yields("scoring.inspections") }};

CALL scoring_private.describe('inspection_yield', 'Violations found for each inspection, against uniform draws of the same sizes.', $${
    "year": "The year of the draws.",
    "inspected": "Drawn inspections whose outcome says whether there was a violation.",
    "violations": "Those that found one.",
    "hit_rate": "violations / inspected.",
    "hit_rate_low": "The lower end of its 95% interval.",
    "hit_rate_high": "The upper end.",
    "uniform_hit_rate": "What it would have been if every firm had had the same chance.",
    "uniform_hit_rate_low": "The lower end of its 95% interval.",
    "uniform_hit_rate_high": "The upper end.",
    "lift": "hit_rate / uniform_hit_rate. Above 1, drawing by grade finds more. NULL until a violation is found.",
    "lift_low": "The lower end of its 95% interval.",
    "lift_high": "The upper end.",
    "missing_grades": "Grades of which some draw has no finding. The uniform draw leaves those firms out."
}$$);

{% set among = "(SELECT * FROM scoring.inspections WHERE enterprise_id IN (SELECT scoring.firms_meeting(condition)))" %}
CREATE OR REPLACE FUNCTION scoring.inspection_hit_rates_among(condition jsonb) RETURNS SETOF scoring.inspection_hit_rates
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off BEGIN ATOMIC
{{ hit_rates(among) }};
END;

COMMENT ON FUNCTION scoring.inspection_hit_rates_among IS 'inspection_hit_rates, of the firms that meet a condition now.';

CREATE OR REPLACE FUNCTION scoring.inspection_yield_among(condition jsonb) RETURNS SETOF scoring.inspection_yield
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off BEGIN ATOMIC
{{ yields(among) }};
END;

COMMENT ON FUNCTION scoring.inspection_yield_among IS 'inspection_yield, of the firms that meet a condition now.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.inspection_hit_rates_among, scoring.inspection_yield_among');
