-- What inspections found, in a draw or outside one.

INSERT INTO scoring.inspection_outcomes (outcome, found_violation, label_zh)
SELECT * FROM (VALUES
    ('no_violation', false, '未发现问题'), ('violation', true, '发现问题'),
    ('ordered_to_correct', true, '发现问题已责令改正'), ('unreachable', NULL, '无法联系'),
    ('refused', NULL, '不配合检查'), ('not_operating', NULL, '已停止经营')
) AS usual
WHERE NOT EXISTS (SELECT FROM scoring.inspection_outcomes);

CREATE OR REPLACE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON scoring.inspection_outcomes
FOR EACH ROW EXECUTE FUNCTION scoring_private.audit_edit('enterprise');

CREATE OR REPLACE FUNCTION scoring_private.named_outcome(typed text, is_violation boolean) RETURNS scoring.inspection_outcomes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    named scoring.inspection_outcomes;
BEGIN
    IF typed IS NULL THEN
        PERFORM scoring_private.require(is_violation IS NOT NULL, 'Say whether a violation was found, or give an outcome.');
        named.outcome := CASE WHEN is_violation THEN 'violation' ELSE 'no_violation' END;
        named.found_violation := is_violation;
        RETURN named;
    END IF;
    SELECT * INTO named FROM scoring.inspection_outcomes WHERE btrim(typed) IN (outcome, label_zh) ORDER BY outcome <> btrim(typed);
    PERFORM scoring_private.require(
        FOUND, 'There is no outcome %L. Add it to scoring.inspection_outcomes, or give one of %s.', left(typed, 100),
        (SELECT string_agg(concat(outcome, ' (' || label_zh || ')'), ', ' ORDER BY outcome) FROM scoring.inspection_outcomes)
    );
    PERFORM scoring_private.require(
        is_violation IS NULL OR is_violation = named.found_violation,
        'The outcome %L does not go with found_violation => %s. Give only one of them.', typed, is_violation::text
    );
    RETURN named;
END $$;

-- Stores an inspection's new finding beside those before it, and keeps its event in step.
CREATE OR REPLACE FUNCTION scoring_private.store_finding(before scoring_private.inspections, finding scoring_private.inspections)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    its_reference constant text := 'INSPECTION-' || finding.inspection_id;
BEGIN
    UPDATE scoring_private.inspections
    SET (outcome, found_violation, inspected_on, note, inspectors) =
            (finding.outcome, finding.found_violation, finding.inspected_on, finding.note, finding.inspectors),
        recorded_by = scoring_private.acting_user(), recorded_at = clock_timestamp(),
        corrected = CASE WHEN before.recorded_at IS NOT NULL THEN
            coalesce(corrected, '[]') || (to_jsonb(before) - '{inspection_id,draw_id,enterprise_id,stratum,probability,corrected}'::text[])
        END
    WHERE inspection_id = finding.inspection_id;

    IF finding.found_violation IS NOT TRUE THEN
        DELETE FROM scoring.enterprise_events
        WHERE (enterprise_id, kind, reference) = (finding.enterprise_id, 'violation', its_reference);
    ELSE
        -- An update, so that a repair which was entered meanwhile stays.
        UPDATE scoring.enterprise_events SET occurred_on = finding.inspected_on
        WHERE (enterprise_id, kind, reference) = (finding.enterprise_id, 'violation', its_reference);
        IF NOT FOUND THEN
            INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on, reference)
            VALUES (finding.enterprise_id, 'violation', finding.inspected_on, its_reference);
        END IF;
    END IF;
END $$;

-- An inspection outside a draw is known by its firm and day. It is added if it is new.
CREATE OR REPLACE FUNCTION scoring_private.inspection_outside_a_draw(firm text, day date) RETURNS scoring_private.inspections
LANGUAGE plpgsql AS $$
DECLARE
    inspection scoring_private.inspections;
BEGIN
    PERFORM scoring_private.require(day >= founded_on, 'The firm was founded on %s, after %s.', founded_on::text, day::text)
    FROM scoring.enterprises WHERE enterprise_id = firm AND founded_on IS NOT NULL;
    PERFORM scoring_private.require(day >= '1900-01-01', 'No inspection was made on %s. Give a date with its century.', day::text);
    INSERT INTO scoring_private.inspections (enterprise_id, inspected_on, inspectors) VALUES (firm, day, '{}')
    ON CONFLICT DO NOTHING;
    SELECT * INTO inspection FROM scoring_private.inspections
    WHERE draw_id IS NULL AND (enterprise_id, inspected_on) = (firm, day) FOR UPDATE;
    RETURN inspection;
END $$;

CREATE OR REPLACE FUNCTION scoring.record_inspection(
    draw_id bigint, enterprise_id text, found_violation boolean DEFAULT NULL, inspected_on date DEFAULT NULL,
    note text DEFAULT NULL, outcome text DEFAULT NULL, inspectors text[] DEFAULT NULL
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp {{ use_indexes }} AS $$
#variable_conflict use_variable
DECLARE
    named constant scoring.inspection_outcomes := scoring_private.named_outcome(outcome, found_violation);
    today constant date := (SELECT day FROM scoring_private.today);
    zone constant text := (SELECT time_zone FROM scoring.settings);
    drawn_on constant date := (SELECT timezone(zone, drawn_at) FROM scoring_private.draws d WHERE d.draw_id = draw_id);
    stored_key text;
    before scoring_private.inspections;
    finding scoring_private.inspections;
BEGIN
    PERFORM scoring_private.require(coalesce(length(note), 0) <= 2000, 'A note has at most 2000 characters.');
    IF draw_id IS NULL THEN
        before := scoring_private.inspection_outside_a_draw(scoring_private.typed_firm(enterprise_id), coalesce(inspected_on, today));
    ELSE
        PERFORM scoring_private.require(inspectors IS NULL, 'Give inspectors only outside a draw. A draw chooses its own.');
        SELECT * INTO before FROM scoring_private.inspections i
        WHERE (i.draw_id, i.enterprise_id) = (draw_id, enterprise_id) FOR UPDATE;
        IF NOT FOUND THEN
            stored_key := scoring_private.enterprise_stored_key(enterprise_id);
            SELECT * INTO before FROM scoring_private.inspections i
            WHERE (i.draw_id, i.enterprise_id) = (draw_id, stored_key) FOR UPDATE;
        END IF;
        PERFORM scoring_private.require(FOUND, 'Draw %s did not pick firm %L.', draw_id::text, enterprise_id);
    END IF;

    finding := before;
    finding.outcome := named.outcome;
    finding.found_violation := named.found_violation;
    finding.inspected_on := coalesce(inspected_on, before.inspected_on, today);
    finding.note := coalesce(note, CASE WHEN before.outcome IS NOT NULL THEN before.note END);
    finding.inspectors := CASE WHEN inspectors IS NULL THEN before.inspectors ELSE ARRAY(SELECT DISTINCT unnest(inspectors) ORDER BY 1) END;
    PERFORM scoring_private.require(
        finding.inspected_on <= today, 'inspected_on is %s, which is in the future. It is %s in the time zone %s of scoring.settings.',
        finding.inspected_on::text, today::text, zone
    ), scoring_private.require(
        finding.inspected_on >= drawn_on OR draw_id IS NULL,
        'inspected_on is %s, but draw %s was made on %s. For an inspection outside a draw, give NULL as the draw.',
        finding.inspected_on::text, draw_id::text, drawn_on::text
    );
    PERFORM scoring_private.require(false, 'There is no inspector %L.', left(given, 100))
    FROM unnest(inspectors) given WHERE NOT EXISTS (SELECT FROM scoring.inspectors WHERE inspector_id = given);

    PERFORM scoring_private.store_finding(before, finding);
    PERFORM scoring_private.audit('record inspection', 'enterprise', jsonb_build_object(
        'inspection_id', finding.inspection_id, 'draw_id', draw_id, 'found_violation', finding.found_violation,
        'outcome', finding.outcome
    ));
END $$;

COMMENT ON FUNCTION scoring.record_inspection IS
'Records or corrects what an inspection found: found_violation, or one of inspection_outcomes. The draw is NULL for an inspection outside one. A violation becomes an event.';

CREATE OR REPLACE FUNCTION scoring.retract_inspection(inspection_id bigint, reason text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    before scoring_private.inspections;
    finding scoring_private.inspections;
BEGIN
    PERFORM scoring_private.require(length(btrim(reason)) BETWEEN 1 AND 2000, 'Give a reason of 1 to 2000 characters.');
    SELECT * INTO before FROM scoring_private.inspections i WHERE i.inspection_id = inspection_id AND i.outcome IS NOT NULL FOR UPDATE;
    PERFORM scoring_private.require(FOUND, 'There is no inspection %s, or it has no outcome.', inspection_id::text);
    finding := before;
    finding.outcome := NULL;
    finding.found_violation := NULL;
    finding.inspected_on := CASE WHEN before.draw_id IS NULL THEN before.inspected_on END;
    finding.note := reason;
    PERFORM scoring_private.store_finding(before, finding);
    PERFORM scoring_private.audit('retract inspection', 'enterprise', jsonb_build_object('inspection_id', inspection_id));
END $$;

COMMENT ON FUNCTION scoring.retract_inspection IS
'Takes back an outcome that was recorded by mistake, with its event. A drawn inspection is open again, and any other is void.';

CREATE OR REPLACE VIEW scoring.inspections AS
SELECT draw_id, enterprise_id, coalesce(d.year, extract(year FROM i.inspected_on)::integer) AS year, d.scale_id,
    i.stratum AS grade, i.probability, i.inspectors,
    i.outcome IS NULL AND (draw_id IS NULL OR draw_id IN (SELECT replaces FROM scoring_private.draws WHERE replaces IS NOT NULL))
        AS is_void,
    i.found_violation, i.inspected_on, i.note, i.recorded_by, i.recorded_at, i.corrected, i.inspection_id, i.outcome
FROM scoring_private.inspections i
LEFT JOIN scoring_private.draws d USING (draw_id);

CALL scoring_private.describe('inspections', 'The firms that were drawn or otherwise inspected, and what was found.', $${
    "draw_id": "The draw, in scoring.draws. NULL outside a draw, as are scale_id, grade and probability.",
    "grade": "The firm's effective grade at the draw, or unrated.",
    "probability": "The firm's chance of being drawn.",
    "scale_id": "The scale, in scoring.grade_scales.",
    "inspectors": "Who was drawn for it, or named.",
    "found_violation": "NULL until an outcome is recorded, and for one that does not say.",
    "inspected_on": "The date of the inspection.",
    "note": "As recorded, or the reason for a retraction.",
    "recorded_by": "The database user.",
    "recorded_at": "When the outcome was recorded.",
    "corrected": "The outcomes that were recorded before, oldest first.",
    "year": "The year that it counts toward.",
    "is_void": "Whether it has no outcome and needs none: a redraw replaced it, or it was outside a draw and retracted.",
    "inspection_id": "Its number. Its violation's event has the reference INSPECTION-<number>.",
    "outcome": "One of scoring.inspection_outcomes. NULL until it is recorded."
}$$);

CREATE OR REPLACE VIEW scoring.inspector_workloads AS
SELECT inspector_id COLLATE "C" AS inspector_id, year, count(*) AS inspections, count(*) - count(outcome) AS pending
FROM scoring.inspections, unnest(inspectors) inspector_id
WHERE NOT is_void
GROUP BY 1, year;

CALL scoring_private.describe('inspector_workloads', 'Each inspector''s work, by year.', $${
    "inspector_id": "The inspector, in scoring.inspectors.",
    "year": "The year that the inspections count toward.",
    "inspections": "All that are not void, in a draw or outside one.",
    "pending": "Those without an outcome."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.record_inspection, scoring.retract_inspection');
CALL scoring_private.allow('operator', 'INSERT, UPDATE, DELETE ON scoring.inspection_outcomes');
