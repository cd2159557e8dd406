-- Grades that a person has set. A firm has at most one at a time, and the past is never edited.
-- One that lifts a grade ends when the firm falls: see hooks/adopt_terms.sql.
{% from "enterprise/sql/macros/grading.sql" import graded_score %}

CREATE OR REPLACE VIEW scoring_private.active_overrides AS
SELECT enterprise_id, override_id, step FROM scoring_private.override_steps
WHERE is_active AND scale_id = (SELECT scale_id FROM scoring_private.current_scale);

CREATE OR REPLACE FUNCTION scoring.override_grade(
    enterprise_id text, grade text, reason text,
    valid_until timestamptz DEFAULT NULL, valid_from timestamptz DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    anchor float8;
    added bigint;
    before jsonb;
BEGIN
    enterprise_id := scoring_private.enterprise_stored_key(enterprise_id);
    -- The lock waits for a change of the key, which would leave this override behind.
    PERFORM FROM scoring.enterprises e WHERE e.enterprise_id = enterprise_id FOR KEY SHARE;
    PERFORM scoring_private.require(FOUND, 'There is no firm %L.', left(enterprise_id, 100));
    PERFORM scoring_private.require(length(btrim(reason)) BETWEEN 1 AND 2000, 'An override needs a reason of 1 to 2000 characters.');
    PERFORM scoring_private.enterprise_settle();
    anchor := scoring_private.anchor_score(grade);
    valid_from := greatest(valid_from, clock_timestamp());
    valid_until := coalesce(valid_until, 'infinity');
    PERFORM scoring_private.require(valid_until > valid_from, 'An override must end in the future, and after it starts.');
    PERFORM scoring_private.require(
        count(*) = 0, 'Override %s already covers part of that period. End it first, with scoring.end_override.',
        min(o.override_id)::text
    ) FROM scoring_private.overrides o
    WHERE o.enterprise_id = enterprise_id AND tstzrange(o.valid_from, o.valid_until) && tstzrange(valid_from, valid_until);

    before := scoring_private.enterprise_outcomes_of(ARRAY[enterprise_id]);
    INSERT INTO scoring_private.overrides AS o
        (enterprise_id, grade, scale_grades, anchor_score, granted_score, reason, author, valid_from, valid_until, announce_at)
    VALUES (
        enterprise_id, grade, (SELECT grades FROM scoring_private.current_scale), anchor,
        (SELECT {{ graded_score("r") }} FROM scoring_private.enterprise_current r WHERE r.enterprise_id = enterprise_id),
        reason, scoring_private.acting_user(), valid_from, valid_until,
        CASE WHEN valid_from <= clock_timestamp() THEN valid_until ELSE valid_from END
    )
    RETURNING o.override_id INTO added;
    PERFORM scoring_private.enterprise_announce('override', ARRAY[enterprise_id], before);
    -- Without the firm's key, since nothing can be erased from the log.
    PERFORM scoring_private.audit('override', 'enterprise', jsonb_build_object(
        'override_id', added, 'grade', grade, 'valid_from', valid_from, 'valid_until', valid_until
    ));
    RETURN added;
END $$;

COMMENT ON FUNCTION scoring.override_grade IS
'Sets a firm''s effective grade for a period, which starts now at the earliest, and returns the override_id.';

CREATE OR REPLACE FUNCTION scoring.end_override(override_id bigint, reason text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    firm constant text := (SELECT o.enterprise_id FROM scoring_private.overrides o WHERE o.override_id = override_id);
    before jsonb;
BEGIN
    PERFORM scoring_private.require(length(btrim(reason)) BETWEEN 1 AND 2000, 'Give a reason of 1 to 2000 characters.');
    PERFORM scoring_private.enterprise_settle();
    before := scoring_private.enterprise_outcomes_of(ARRAY[firm]);
    UPDATE scoring_private.overrides o
    SET valid_until = greatest(o.valid_from, clock_timestamp()), announce_at = NULL,
        ended_by = scoring_private.acting_user(), end_reason = reason
    WHERE o.override_id = override_id AND o.valid_until > clock_timestamp() AND o.announce_at IS NOT NULL;
    PERFORM scoring_private.require(FOUND, 'There is no override %s, or it has already ended.', override_id::text);
    PERFORM scoring_private.enterprise_announce('override', ARRAY[firm], before);
    PERFORM scoring_private.audit('end override', 'enterprise', jsonb_build_object('override_id', override_id));
END $$;

COMMENT ON FUNCTION scoring.end_override IS 'Ends an override now, or before it starts.';

CREATE OR REPLACE VIEW scoring.overrides AS
SELECT override_id, enterprise_id, grade, reason, author, created_at, valid_from, valid_until,
    override_id IN (SELECT override_id FROM scoring_private.active_overrides) AS is_active,
    ended_by, end_reason, scale_grades, anchor_score
FROM scoring_private.overrides;

CALL scoring_private.describe('overrides', 'Every grade that a person has set.', $${
    "override_id": "What scoring.override_grade returned.",
    "grade": "The grade, on the scale of the time.",
    "reason": "Why.",
    "author": "The database user.",
    "created_at": "When it was entered.",
    "valid_from": "When it starts.",
    "valid_until": "When it ends, or infinity.",
    "is_active": "Whether it applies now.",
    "ended_by": "Who ended it early, or policy if the firm's model grade fell.",
    "end_reason": "Why.",
    "scale_grades": "The grades of the scale of the time.",
    "anchor_score": "On a scale with other grades, the override takes this score's grade."
}$$);

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.override_grade, scoring.end_override');
