CREATE OR REPLACE FUNCTION scoring_private.enterprise_forget(erased text, until timestamptz) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    -- A key that a later firm has been given comes with an `until`, and its events are that firm's.
    DELETE FROM scoring.enterprise_events WHERE enterprise_id = erased AND until = 'infinity';
    DELETE FROM scoring_private.enterprise_event_archive WHERE enterprise_id = erased AND archived_at <= until;
    DELETE FROM scoring.enterprise_assessments WHERE enterprise_id = erased AND written_at <= until;
    DELETE FROM scoring_private.enterprise_lost_values WHERE enterprise_id = erased AND until = 'infinity';
    DELETE FROM scoring_private.enterprise_corrections WHERE enterprise_id = erased AND until = 'infinity';
    DELETE FROM scoring_private.what_if_questions WHERE enterprise_id = erased AND asked_at <= until;
    DELETE FROM scoring_private.overrides WHERE enterprise_id = erased AND created_at <= until;
    DELETE FROM scoring_private.inspections
    WHERE enterprise_id = erased
        AND coalesce((SELECT drawn_at FROM scoring_private.draws d WHERE d.draw_id = inspections.draw_id), recorded_at) <= until;
    DELETE FROM scoring_private.changes c USING scoring_private.change_batches b, scoring_private.former_keys k
    WHERE k.enterprise_id = erased AND k.held_until <= until AND c.key = k.former_key
        AND (b.batch_id, b.subject) = (c.batch_id, 'enterprise') AND k.held_after < b.changed_at AND b.changed_at <= k.held_until;
    DELETE FROM scoring_private.former_keys WHERE enterprise_id = erased AND held_until <= until;
    DELETE FROM scoring_private.odd_keys WHERE enterprise_id = erased AND until = 'infinity';
    SELECT scoring_private.rename_in_rules(erased, NULL) WHERE until = 'infinity';
    DELETE FROM scoring.recusals WHERE enterprise_id = erased AND until = 'infinity';
    UPDATE scoring_private.draws
    SET scope = CASE jsonb_typeof(scope)
        WHEN 'array' THEN scope - erased
        ELSE jsonb_set(scope, '{enterprise_id,in}', (scope #> '{enterprise_id,in}') - erased)
    END
    WHERE drawn_at <= until AND (scope @> jsonb_build_array(erased) OR scope #> '{enterprise_id,in}' ? erased);
    UPDATE scoring_private.draw_pools SET enterprise_ids = array_remove(enterprise_ids, erased)
    WHERE draw_id IN (SELECT draw_id FROM scoring_private.draws WHERE drawn_at <= until) AND erased = ANY (enterprise_ids);
    UPDATE scoring_private.draw_population SET enterprise_ids = array_remove(enterprise_ids, erased)
    WHERE draw_id IN (SELECT draw_id FROM scoring_private.draws WHERE drawn_at <= until) AND erased = ANY (enterprise_ids);
END;
