-- The events behind each result, as they were known when it was scored.

CREATE OR REPLACE VIEW scoring_private.counted_events AS
SELECT r.enterprise_id, r.job_id, e.event_id, e.kind, e.occurred_on, e.ended_on, e.reference, e.amount, e.note, f.fingerprint
FROM scoring_private.enterprise_published r,
LATERAL (
    SELECT ('x' || encode(substring(r.counted_events FROM 8 * place + 1 FOR 8), 'hex'))::bit(64)::bigint AS fingerprint,
        count(*) AS alike
    FROM generate_series(0, length(r.counted_events) / 8 - 1) place GROUP BY 1
) f,
LATERAL (
    SELECT event_id, kind, occurred_on, ended_on, reference, amount, note FROM (
        SELECT true AS is_current, event_id, kind, occurred_on, ended_on, reference, amount, note
        FROM scoring.enterprise_events WHERE (enterprise_id, fingerprint) = (r.enterprise_id, f.fingerprint)
        UNION ALL
        SELECT false, event_id, kind, occurred_on, ended_on, reference, amount, note
        FROM scoring_private.enterprise_event_archive a
        WHERE (enterprise_id, fingerprint) = (r.enterprise_id, f.fingerprint) AND NOT EXISTS (
            SELECT FROM scoring.enterprise_events
            WHERE (event_id, enterprise_id, fingerprint) = (a.event_id, a.enterprise_id, a.fingerprint)
        )
    ) versions
    ORDER BY is_current DESC, event_id LIMIT f.alike
) e;

CREATE OR REPLACE VIEW scoring.enterprise_scored_events AS
SELECT enterprise_id, job_id,
    coalesce((SELECT name FROM scoring_private.count_columns c WHERE c.kind = e.kind), 'events.' || kind COLLATE "default") AS feature,
    event_id, kind, occurred_on, ended_on, reference, amount, note
FROM scoring_private.counted_events e;

CALL scoring_private.describe('enterprise_scored_events', 'The events that counted in each published result, as they were known then. Join it to enterprise_reasons by enterprise_id, job_id and feature.', $${
    "feature": "The input that it counted in.",
    "event_id": "The event, in scoring.enterprise_events, unless it has been deleted.",
    "kind": "Its kind.",
    "occurred_on": "The first day on which it counts.",
    "ended_on": "The first day on which it no longer counts, if that was known.",
    "reference": "The document's number.",
    "amount": "A fine or claim, in yuan.",
    "note": "What happened."
}$$);
