-- The drawing itself. It reads only what a draw has stored, so it gives the same whenever it runs.
{% from "enterprise/sql/macros/keys.sql" import present_key %}

-- Things are drawn in the order of their lots. The purpose keeps one order from deciding another.
CREATE OR REPLACE FUNCTION scoring_private.lot(seed text, purpose text, key text) RETURNS bytea
LANGUAGE sql STABLE RETURN sha256(convert_to(seed || '/' || purpose || '/' || key, 'UTF8'));

CREATE OR REPLACE FUNCTION scoring_private.drawn_firms(draw scoring_private.draws)
RETURNS TABLE (enterprise_id text, stratum text, probability float8)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET jit = off SET work_mem = '128MB' AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH strata AS (
        SELECT stratum, probability, round(probability * sum(cardinality(enterprise_ids))) AS wanted
        FROM scoring_private.draw_population WHERE draw_id = draw.draw_id AND probability > 0
        GROUP BY stratum, probability
    )
    SELECT firm, s.stratum, s.probability
    FROM strata s, LATERAL (
        SELECT firm FROM (
            SELECT unnest(enterprise_ids) AS firm FROM scoring_private.draw_population p
            WHERE (p.draw_id, p.stratum, p.probability) = (draw.draw_id, s.stratum, s.probability)
        ) firms
        ORDER BY scoring_private.lot(draw.seed, 'firm', firm) LIMIT s.wanted
    ) lowest;
END $$;

-- Each firm in turn gets those of its pool's inspectors who have least work, and a fresh lot breaks
-- the ties. All pools advance at one pace, so an inspector who is in several is shared among them.
CREATE OR REPLACE FUNCTION scoring_private.drawn_teams(draw scoring_private.draws)
RETURNS TABLE (enterprise_id text, inspectors text[])
LANGUAGE plpgsql STABLE ROWS 100000 SET plan_cache_mode = force_generic_plan SET enable_nestloop = on
{{ use_indexes }} SET work_mem = '128MB' AS $$
#variable_conflict use_column
DECLARE
    roster constant text[] := draw.roster;
    earlier_workloads constant integer[] := draw.earlier_workloads;
    workloads integer[] := array_fill(0, ARRAY[cardinality(roster)]);
    -- For each pool: its inspectors from least to most work, and how many of its firms have a team.
    waiting integer[];
    least_work integer;
    served integer[];
    firms text[];
    turn record;
    seat integer;
    member integer;
BEGIN
    firms := ARRAY(
        SELECT firm FROM scoring_private.draw_pools, unnest(enterprise_ids) firm WHERE draw_id = draw.draw_id
        ORDER BY pool, scoring_private.lot(draw.seed, 'turn', firm)
    );
    FOR turn IN
        SELECT * FROM (
            SELECT pool, cardinality(enterprise_ids) AS size, cardinality(inspectors) AS eligible,
                least(cardinality(inspectors), draw.team_size) AS seats,
                (sum(cardinality(enterprise_ids)) OVER (ORDER BY pool) - cardinality(enterprise_ids))::integer AS firms_before
            FROM scoring_private.draw_pools WHERE draw_id = draw.draw_id
        ) pools, generate_series(0, size - 1) AS done
        WHERE seats > 0 ORDER BY done::float8 / size, eligible, pool
    LOOP
        CONTINUE WHEN turn.done < served[turn.pool];
        served[turn.pool] := turn.done;
        waiting := ARRAY(
            SELECT place FROM scoring_private.draw_pools, unnest(inspectors) place
            WHERE (draw_id, pool) = (draw.draw_id, turn.pool)
            ORDER BY workloads[place],
                -- What does not go round falls to those who have had least this year.
                CASE WHEN (turn.size - turn.done) * turn.seats < turn.eligible THEN earlier_workloads[place] END,
                scoring_private.lot(draw.seed, 'team ' || turn.pool::text || ' ' || turn.done::text, roster[place])
        );
        -- One sorting serves for as many teams as can be made of those with least work.
        least_work := workloads[waiting[1]];
        seat := 0;
        LOOP
            inspectors := '{}';
            FOREACH member IN ARRAY waiting[seat + 1 : seat + turn.seats] LOOP
                inspectors := inspectors || roster[member];
                workloads[member] := workloads[member] + 1;
            END LOOP;
            seat := seat + turn.seats;
            served[turn.pool] := served[turn.pool] + 1;
            enterprise_id := firms[turn.firms_before + served[turn.pool]];
            RETURN NEXT;
            EXIT WHEN served[turn.pool] = turn.size OR workloads[waiting[seat + turn.seats]] IS DISTINCT FROM least_work;
        END LOOP;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION scoring.replay_draw(draw_id bigint)
RETURNS TABLE (enterprise_id text, inspectors text[]) LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off SET work_mem = '128MB' AS $$
DECLARE
    draw scoring_private.draws;
    shuffled text[];
BEGIN
    SELECT * INTO draw FROM scoring_private.draws d WHERE d.draw_id = replay_draw.draw_id;
    IF NOT draw.has_fixed_teams THEN
        RETURN QUERY
        SELECT {{ present_key("f.enterprise_id", "draw.drawn_at") }}, coalesce(t.inspectors, '{}')
        FROM scoring_private.drawn_firms(draw) f LEFT JOIN scoring_private.drawn_teams(draw) t USING (enterprise_id);
    ELSE
        -- The first release shuffled the roster once, and dealt it round and round.
        shuffled := ARRAY(SELECT i FROM unnest(draw.roster) i ORDER BY scoring_private.lot(draw.seed, 'inspector', i));
        RETURN QUERY
        SELECT {{ present_key("f.enterprise_id", "draw.drawn_at") }}, ARRAY(
            SELECT shuffled[(turn * draw.team_size + seat) % cardinality(shuffled) + 1]
            FROM generate_series(0, draw.team_size - 1) seat ORDER BY seat
        )
        FROM (
            SELECT d.enterprise_id, row_number() OVER (ORDER BY scoring_private.lot(draw.seed, 'turn', d.enterprise_id)) - 1 AS turn
            FROM scoring_private.drawn_firms(draw) d
        ) f;
    END IF;
END $$;

COMMENT ON FUNCTION scoring.replay_draw IS
'Draws again from a draw''s stored seed and population, and returns the same firms and inspectors.';

CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.replay_draw');
