-- Random inspections (双随机): a draw's population and inspectors are stored, and then lots decide.

INSERT INTO scoring_private.locks (name) VALUES ('draws') ON CONFLICT DO NOTHING;

-- A million keys are written faster as they are.
ALTER TABLE scoring_private.draw_population ALTER enterprise_ids SET STORAGE EXTERNAL;

CREATE OR REPLACE FUNCTION scoring_private.inspection_rates(rates jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    grades constant text[] := (SELECT grades FROM scoring_private.current_scale);
    strata constant text[] := grades || 'unrated'::text;
BEGIN
    IF rates IS NULL THEN
        -- Examples: from a half of the worst grade to a fiftieth of the best, in equal ratios.
        RETURN '{"unrated": 0.2}' || (
            SELECT jsonb_object_agg(grade, round(0.5 * 0.04 ^ ((step - 1.0) / (cardinality(grades) - 1)), 2))
            FROM unnest(grades) WITH ORDINALITY AS g (grade, step)
        );
    END IF;
    PERFORM scoring_private.require(
        jsonb_typeof(rates) = 'object' AND rates ?& strata AND rates - strata = '{}'
            AND NOT rates @? 'strict $.* ? (@.type() != "number" || @ < 0 || @ > 1)',
        'Give a rate from 0 to 1 for each of %s, and for nothing else.', array_to_string(strata, ', ')
    );
    RETURN rates;
END $$;

-- The key of the firm that a user typed. An older database may hold both forms of a credit code.
CREATE OR REPLACE FUNCTION scoring_private.typed_firm(typed text) RETURNS text
LANGUAGE plpgsql STABLE {{ use_indexes }} AS $$
DECLARE
    firm text := typed;
BEGIN
    IF NOT EXISTS (SELECT FROM scoring.enterprises WHERE enterprise_id = firm) THEN
        firm := scoring_private.enterprise_stored_key(typed);
        PERFORM scoring_private.require(
            EXISTS (SELECT FROM scoring.enterprises WHERE enterprise_id = firm), 'There is no firm %L.', left(typed, 100)
        );
    END IF;
    RETURN firm;
END $$;

CREATE OR REPLACE FUNCTION scoring_private.firms_in_scope(scope jsonb) RETURNS text[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    IF jsonb_typeof(scope) = 'object' THEN
        RETURN ARRAY(SELECT scoring.firms_meeting(scope));
    END IF;
    PERFORM scoring_private.require(
        jsonb_typeof(scope) = 'array' AND NOT scope @? 'strict $[*] ? (@.type() != "string")',
        'A scope is a condition, such as {"district": {"in": ["江北区"]}}, or a list of keys, such as ["A1", "A2"].'
    );
    RETURN ARRAY(
        SELECT DISTINCT coalesce(e.enterprise_id, scoring_private.typed_firm(typed))
        FROM unnest(ARRAY(SELECT jsonb_array_elements_text(scope))) typed
        LEFT JOIN scoring.enterprises e ON e.enterprise_id = typed
    );
END $$;

-- The firms of a scope whose results are stale or missing. NULL stands for every firm.
CREATE OR REPLACE FUNCTION scoring_private.stale_in_scope(in_scope text[]) RETURNS text[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET enable_nestloop = on AS $$
DECLARE
    suspects text[] := (
        SELECT (scoring_private.enterprise_suspects(aged_before)).keys FROM scoring_private.freshness
        WHERE subject = 'enterprise' AND NOT is_model_new
    );
    stale text[];
BEGIN
    IF suspects IS NULL AND cardinality(in_scope) <= scoring_private.most_listed_keys() THEN
        suspects := in_scope;
    END IF;
    IF suspects IS NULL THEN
        stale := ARRAY(SELECT enterprise_id FROM scoring_private.enterprise_stale);
    ELSE
        stale := scoring_private.enterprise_stale_among(suspects);
    END IF;
    IF in_scope IS NULL OR stale = '{}' THEN
        RETURN stale;
    END IF;
    RETURN ARRAY(SELECT unnest(stale) INTERSECT SELECT unnest(in_scope));
END $$;

-- Refuses stale results unless they are allowed, and returns how many firms have no result at all.
-- The planner cannot tell how many are stale, so sets are compared and not joined.
CREATE OR REPLACE FUNCTION scoring_private.check_freshness(in_scope text[], allow_stale boolean) RETURNS bigint
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET enable_nestloop = on AS $$
DECLARE
    stale constant text[] := scoring_private.stale_in_scope(in_scope);
    excused bigint;
BEGIN
    IF stale = '{}' THEN
        RETURN 0;
    ELSIF allow_stale THEN
        RETURN (
            SELECT count(*) FROM (SELECT unnest(stale) EXCEPT SELECT enterprise_id FROM scoring_private.enterprise_current) unscored
        );
    END IF;
    -- A finding makes its firm stale, and must not hold up the next draw.
    SELECT count(*) INTO excused
    FROM (
        SELECT unnest(stale) AS firm
        INTERSECT
        SELECT enterprise_id FROM scoring_private.inspections WHERE found_violation OR corrected IS NOT NULL
    ) inspected
    WHERE (
        SELECT NOT c.is_outdated
            AND c.revision = (SELECT revision FROM scoring.enterprises WHERE enterprise_id = firm)
            AND (SELECT started_at FROM scoring_private.jobs WHERE job_id = c.job_id)
                < (SELECT max(recorded_at) FROM scoring_private.inspections WHERE enterprise_id = firm)
        FROM scoring_private.enterprise_current c WHERE c.enterprise_id = firm
    );
    PERFORM scoring_private.require(
        cardinality(stale) = excused,
        '%s firms have a stale result or none. Run a score job first, or pass allow_stale => true to draw '
        'on the results as they are, without the firms that have none.', (cardinality(stale) - excused)::text
    );
    RETURN 0;
END $$;

-- Stores the firms that can be drawn, each with its probability, and returns their number.
CREATE OR REPLACE FUNCTION scoring_private.store_population(draw scoring_private.draws, in_scope text[]) RETURNS bigint
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    INSERT INTO scoring_private.draw_population (draw_id, job_id, stratum, probability, enterprise_ids)
    SELECT draw.draw_id, job_id, stratum,
        CASE WHEN is_capped THEN 0 ELSE ceil((draw.rates -> stratum)::numeric * sum(firms) OVER peers)::float8 / sum(firms) OVER peers END,
        enterprise_ids
    FROM (
        SELECT g.job_id, coalesce(g.grade, 'unrated') AS stratum, capped.enterprise_id IS NOT NULL AS is_capped,
            count(*) AS firms, array_agg(g.enterprise_id) AS enterprise_ids
        FROM (
            SELECT * FROM scoring_private.enterprise_graded WHERE in_scope IS NULL
            UNION ALL
            SELECT * FROM scoring_private.enterprise_graded WHERE enterprise_id IN (SELECT unnest(in_scope))
        ) g
        LEFT JOIN (
            SELECT enterprise_id FROM scoring.inspections WHERE year = draw.year AND draw_id IS NOT NULL AND NOT is_void
            GROUP BY enterprise_id HAVING count(*) >= draw.yearly_cap
        ) capped ON capped.enterprise_id = g.enterprise_id
        WHERE g.operating IS NOT FALSE AND NOT g.is_excluded
        -- The last term keeps each list to at most 131,072 firms.
        GROUP BY 1, 2, 3, g.first_revision >> 17
    ) groups
    WINDOW peers AS (PARTITION BY stratum, is_capped);
    RETURN (SELECT coalesce(sum(cardinality(enterprise_ids)), 0) FROM scoring_private.draw_population WHERE draw_id = draw.draw_id);
END $$;

-- Groups the drawn firms by who may inspect them.
CREATE OR REPLACE FUNCTION scoring_private.store_pools(draw scoring_private.draws, drawn text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET enable_nestloop = on AS $$
BEGIN
    INSERT INTO scoring_private.draw_pools (draw_id, pool, inspectors, enterprise_ids)
    WITH roster AS MATERIALIZED (
        SELECT place::integer, inspector_id, districts IS NULL AS goes_anywhere, ARRAY(SELECT btrim(unnest(districts))) AS districts
        FROM unnest(draw.roster) WITH ORDINALITY AS r (inspector_id, place) JOIN scoring.inspectors USING (inspector_id)
    ), alike AS (
        SELECT btrim(e.city) AS city, btrim(e.district) AS district, r.recused, array_agg(firm) AS firms
        FROM unnest(drawn) firm
        LEFT JOIN scoring.enterprises e ON e.enterprise_id = firm
        LEFT JOIN (
            SELECT enterprise_id, array_agg(inspector_id) AS recused FROM scoring.recusals GROUP BY enterprise_id
        ) r ON r.enterprise_id = firm
        GROUP BY 1, 2, 3
    ), pools AS (
        SELECT dense_rank() OVER (ORDER BY inspectors) AS pool, inspectors, firms
        FROM alike, LATERAL (
            SELECT coalesce(array_agg(place ORDER BY place), '{}') AS inspectors FROM roster
            WHERE (goes_anywhere OR districts && ARRAY[district, city, city || district])
                AND (inspector_id = ANY (recused)) IS NOT TRUE
        ) eligible
    )
    SELECT draw.draw_id, pool, inspectors, firms
    FROM (SELECT DISTINCT ON (pool) pool, inspectors FROM pools) each_pool
    JOIN (SELECT pool, array_agg(firm) AS firms FROM pools, unnest(firms) firm GROUP BY pool) its_firms USING (pool);
END $$;

CREATE OR REPLACE FUNCTION scoring.draw_inspections(
    rates jsonb DEFAULT NULL, yearly_cap integer DEFAULT 2, team_size integer DEFAULT 2, seed text DEFAULT NULL,
    note text DEFAULT NULL, replaces bigint DEFAULT NULL, allow_stale boolean DEFAULT false, scope jsonb DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_nestloop = off SET jit = off SET work_mem = '128MB' AS $$
#variable_conflict use_variable
DECLARE
    roster constant text[] := ARRAY(SELECT inspector_id FROM scoring.inspectors WHERE is_available ORDER BY 1);
    has_roster constant boolean := EXISTS (SELECT FROM scoring.inspectors);
    draw scoring_private.draws;
    in_scope text[];
    unscored bigint;
    population bigint;
    picked record;
    shortfall record;
BEGIN
    -- One draw at a time, so that two cannot both use a firm's last inspection of the year.
    PERFORM scoring_private.take_lock('draws');
    -- The scale must not change under the rates.
    PERFORM FROM scoring_private.grade_scales WHERE valid_until = 'infinity' FOR SHARE;
    rates := scoring_private.inspection_rates(rates);
    PERFORM scoring_private.require(yearly_cap >= 1, 'yearly_cap must be 1 or more.'),
        scoring_private.require(team_size >= 1, 'team_size must be 1 or more.'),
        scoring_private.require(
            NOT has_roster OR cardinality(roster) >= team_size,
            'A team needs %s inspectors, and %s are available.', team_size::text, cardinality(roster)::text
        ),
        scoring_private.require(
            coalesce(length(seed), 1) BETWEEN 1 AND 200 AND coalesce(length(note), 0) <= 2000,
            'A seed has 1 to 200 characters, and a note at most 2000.'
        ),
        scoring_private.require(
            replaces IS NULL OR EXISTS (SELECT FROM scoring.draws d WHERE d.draw_id = replaces AND d.replaced_by IS NULL),
            'There is no draw %s, or it has already been replaced.', replaces::text
        ),
        scoring_private.require(EXISTS (SELECT FROM scoring_private.enterprise_shown), 'No firm has been scored yet.');
    scope := coalesce(scope, (SELECT d.scope FROM scoring_private.draws d WHERE d.draw_id = replaces));
    IF scope <> '{}' THEN
        in_scope := scoring_private.firms_in_scope(scope);
        scope := CASE jsonb_typeof(scope) WHEN 'array' THEN to_jsonb(in_scope) ELSE scope END;
    END IF;
    unscored := scoring_private.check_freshness(in_scope, allow_stale);

    INSERT INTO scoring_private.draws AS d
        (drawn_by, year, seed, is_seed_chosen, scale_id, rates, yearly_cap, roster, team_size, note, replaces, scope)
    VALUES (
        scoring_private.acting_user(), extract(year FROM (SELECT day FROM scoring_private.today)), coalesce(seed, gen_random_uuid()::text),
        seed IS NOT NULL, (SELECT scale_id FROM scoring_private.current_scale), rates, yearly_cap, roster,
        CASE WHEN has_roster THEN team_size ELSE 0 END, note, replaces, nullif(scope, '{}')
    )
    RETURNING d.* INTO draw;

    population := scoring_private.store_population(draw, in_scope);
    PERFORM scoring_private.require(
        population > 0 OR in_scope IS NULL,
        'The scope holds %s firms, and none that is open and scored. Check its spelling.', cardinality(in_scope)::text
    );
    UPDATE scoring_private.draws d
    SET left_out = CASE jsonb_typeof(scope) WHEN 'array' THEN cardinality(in_scope) - population ELSE unscored END,
        earlier_workloads = ARRAY(
            SELECT coalesce(w.inspections, 0) FROM unnest(roster) WITH ORDINALITY AS r (inspector_id, place)
            LEFT JOIN scoring.inspector_workloads w ON (w.inspector_id, w.year) = (r.inspector_id, draw.year)
            ORDER BY place
        )
    WHERE d.draw_id = draw.draw_id RETURNING d.* INTO draw;

    SELECT array_agg(enterprise_id) AS firms, array_agg(stratum) AS strata, array_agg(probability) AS probabilities
    INTO picked FROM scoring_private.drawn_firms(draw);
    IF has_roster THEN
        PERFORM scoring_private.store_pools(draw, picked.firms);
    END IF;
    INSERT INTO scoring_private.inspections (draw_id, enterprise_id, inspectors, stratum, probability)
    SELECT draw.draw_id, enterprise_id, coalesce(inspectors, '{}'), stratum, probability
    FROM unnest(picked.firms, picked.strata, picked.probabilities) AS p (enterprise_id, stratum, probability)
    LEFT JOIN scoring_private.drawn_teams(draw) USING (enterprise_id)
    ORDER BY enterprise_id COLLATE "C";

    FOR shortfall IN SELECT * FROM scoring.draw_shortfalls s WHERE s.draw_id = draw.draw_id ORDER BY cause, grade LOOP
        RAISE WARNING 'Draw % falls short by % of % firms%: %. See scoring.draw_shortfalls.',
            draw.draw_id, shortfall.shortfall, shortfall.wanted, coalesce(' of grade ' || shortfall.grade, ''), shortfall.cause;
    END LOOP;
    -- Without the scope, which may name firms, since nothing can be erased from the log.
    PERFORM scoring_private.audit('draw', 'enterprise', jsonb_build_object(
        'draw_id', draw.draw_id, 'seed', draw.seed, 'rates', rates, 'replaces', replaces, 'firms_in_scope', cardinality(in_scope)
    ));
    RETURN draw.draw_id;
END $$;

COMMENT ON FUNCTION scoring.draw_inspections IS
'Draws firms at a rate for each grade, and inspectors for them, and returns the draw_id. A scope is a condition or a JSON list of keys. The default rates are examples.';

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.draw_inspections');
