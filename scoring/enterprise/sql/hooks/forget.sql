CREATE OR REPLACE FUNCTION scoring_private.enterprise_forget(erased text, until timestamptz) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    -- A key that a later firm has been given comes with an `until`, and its events are that firm's.
    DELETE FROM scoring.enterprise_events WHERE enterprise_id = erased AND until = 'infinity';
    DELETE FROM scoring_private.enterprise_event_archive WHERE enterprise_id = erased AND archived_at <= until;
    DELETE FROM scoring.enterprise_assessments WHERE enterprise_id = erased AND written_at <= until;
    DELETE FROM scoring_private.enterprise_corrections WHERE enterprise_id = erased AND until = 'infinity';
    DELETE FROM scoring_private.overrides WHERE enterprise_id = erased AND created_at <= until;
    DELETE FROM scoring_private.inspections
    WHERE enterprise_id = erased AND draw_id IN (SELECT draw_id FROM scoring_private.draws WHERE drawn_at <= until);
    UPDATE scoring_private.draw_population SET enterprise_ids = array_remove(enterprise_ids, erased)
    WHERE draw_id IN (SELECT draw_id FROM scoring_private.draws WHERE drawn_at <= until) AND erased = ANY (enterprise_ids);
END;
