{% from "enterprise/sql/macros/events.sql" import blank_counts, has_any_event, is_in_force, kept_registers, packed_events %}
{% from "enterprise/sql/macros/grading.sql" import context_of_age %}
CREATE OR REPLACE VIEW scoring_private.built_in_kinds (kind, effect, label_zh) AS VALUES
    ('complaint', 'adverse', '投诉'), ('licence', 'neutral', '行政许可'), ('lawsuit', 'adverse', '司法案件'),
    ('penalty', 'adverse', '行政处罚'), ('commendation', 'favourable', '守信激励'), ('sanction', 'adverse', '失信惩戒'),
    ('abnormal_listing', 'adverse', '经营异常'), ('serious_violation', 'adverse', '严重违法失信'),
    ('violation', 'adverse', '检查发现违法');

-- The record's counts, each with the kind of event that feeds it.
CREATE OR REPLACE VIEW scoring_private.count_columns (name, kind, bit) AS VALUES
{% for field in tables.fields if field.event_kind %}
    ({{ (field.name, field.event_kind) | literals }}, {{ 2 ** loop.index0 }}){{ ";" if loop.last else "," }}
{% endfor %}

-- Once a count's register is kept, a firm that is not in it has 0.
CREATE OR REPLACE VIEW scoring_private.registers AS
SELECT *, (SELECT true FROM scoring.enterprise_events e WHERE e.kind = c.kind ORDER BY occurred_on LIMIT 1) IS TRUE AS is_kept
FROM scoring_private.count_columns c;

CREATE OR REPLACE VIEW scoring_private.kept_registers AS
SELECT coalesce(bit_or(bit), 0) AS bits FROM scoring_private.registers WHERE is_kept;

-- The kinds' periods are looked up in arrays: a join would be set up anew for each firm.
CREATE OR REPLACE VIEW scoring_private.event_spans AS
SELECT *, least(ended_on, (occurred_on + (
    SELECT array_agg(counts_for ORDER BY kind) FROM scoring.event_kinds WHERE counts_for IS NOT NULL
)[array_position(ARRAY(SELECT kind FROM scoring.event_kinds WHERE counts_for IS NOT NULL ORDER BY kind), kind)])::date) AS counts_until
FROM scoring.enterprise_events;

CREATE OR REPLACE FUNCTION scoring_private.events_in_force(day date) RETURNS SETOF scoring_private.event_spans
LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM scoring_private.event_spans WHERE {{ is_in_force("day") }};
END;

-- For each age at which a rule turns, the founding dates of the firms that reached it under that rule:
-- from `first_founded`, and before `next_founded`.
CREATE OR REPLACE VIEW scoring_private.come_of_age AS
SELECT set_on - age + 1 AS first_founded, least(ended_on, (SELECT day FROM scoring_private.scoring_day)) - age + 1 AS next_founded
FROM scoring_private.grade_rules, unnest(turning_ages) age;

-- A firm depends on the exchange rate of its capital, on its events in force, on the registers that
-- turn its unknown counts into 0, and on its age where a rule names one.
CREATE OR REPLACE VIEW scoring_private.enterprise_facts AS
SELECT e.*,
    CASE WHEN e.capital IS NOT NULL AND e.capital_currency <> 'CNY'
        THEN coalesce((SELECT revision FROM scoring.exchange_rates WHERE currency = e.capital_currency), 0)
        ELSE 0
    END + in_force.fingerprint + CASE WHEN {{ kept_registers }} > 0
        THEN ({{ kept_registers }} & {{ blank_counts("e", tables) }})::bigint << 40
        ELSE 0
    END + {{ context_of_age("e.founded_on") }} AS context,
    CASE WHEN {{ has_any_event }} THEN in_force.events END AS events
FROM scoring_private.enterprise_versions e,
LATERAL (
    -- Shifted, so that the sum of a million events still fits.
    SELECT coalesce(sum(fingerprint >> 24)::bigint, 0) AS fingerprint, {{ packed_events(kept_registers) }} AS events
    FROM scoring_private.event_spans
    WHERE {{ has_any_event }} AND enterprise_id = e.enterprise_id
        AND {{ is_in_force("(SELECT day FROM scoring_private.scoring_day)") }}
) in_force;
