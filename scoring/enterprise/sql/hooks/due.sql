-- The firms with an event that began, ended or expired since a score job last looked, and those that
-- reached an age at which a rule turns. If a register was begun or emptied meanwhile, it may be any firm.
-- A change of time zone can set the day back.
CREATE OR REPLACE VIEW scoring_private.enterprise_due AS
SELECT ARRAY(
    SELECT enterprise_id FROM scoring.enterprise_events WHERE ended_on > since AND ended_on <= until
    UNION ALL
    SELECT e.enterprise_id FROM scoring.event_kinds k, LATERAL (
        SELECT enterprise_id FROM scoring.enterprise_events
        WHERE kind = k.kind AND occurred_on > since AND occurred_on <= until
        UNION ALL
        SELECT enterprise_id FROM scoring.enterprise_events
        -- Months differ in length, so the index is asked for a few days more.
        WHERE kind = k.kind AND occurred_on BETWEEN (since - k.counts_for)::date - 7 AND (until - k.counts_for)::date + 7
            AND (occurred_on + k.counts_for)::date BETWEEN since + 1 AND until
        OFFSET 0
    ) e
    LIMIT scoring_private.most_listed_keys() + 1
)::text[] COLLATE "default" AS keys
FROM scoring_private.event_calendar c, scoring_private.scoring_day d,
    LATERAL (SELECT least(c.day, d.day) AS since, greatest(c.day, d.day) AS until) days
WHERE c.day <> d.day
UNION ALL
-- No index leads from a founding date to its firms. A large table is left for the chunks to compare.
SELECT CASE WHEN pg_relation_size('scoring.enterprises') < 500000000 THEN ARRAY(
    SELECT enterprise_id FROM scoring.enterprises WHERE founded_on <@ founded LIMIT scoring_private.most_listed_keys() + 1
)::text[] COLLATE "default" END
FROM (
    SELECT range_agg(daterange(least(c.day, d.day) - age, greatest(c.day, d.day) - age, '(]')) AS founded
    FROM scoring_private.event_calendar c, scoring_private.scoring_day d, scoring_private.grade_rules, unnest(turning_ages) age
    WHERE c.day <> d.day AND (ended_on <= least(c.day, d.day)) IS NOT TRUE
) turning
WHERE founded IS NOT NULL
UNION ALL
SELECT NULL FROM scoring_private.kept_registers
WHERE bits <> coalesce((SELECT registers FROM scoring_private.event_calendar), 0);

CREATE OR REPLACE FUNCTION scoring_private.enterprise_note_due() RETURNS void
LANGUAGE plpgsql {{ use_indexes }} AS $$
DECLARE
    due record;
BEGIN
    -- One statement, so that both parts see the same events.
    FOR due IN
        WITH looked AS (
            INSERT INTO scoring_private.event_calendar AS c (day, registers)
            SELECT day, bits FROM scoring_private.scoring_day, scoring_private.kept_registers
            ON CONFLICT (is_only_row) DO UPDATE SET day = excluded.day, registers = excluded.registers
            WHERE (c.day, c.registers) <> (excluded.day, excluded.registers)
        )
        SELECT keys FROM scoring_private.enterprise_due
    LOOP
        PERFORM scoring_private.note_changed('enterprise', due.keys);
    END LOOP;
END $$;
