CREATE OR REPLACE VIEW scoring_private.enterprise_other_inputs AS
SELECT 'events.' || kind COLLATE "default" AS feature,
    upper(left(kind, 1) COLLATE "default") || replace(substr(kind, 2) COLLATE "default", '_', ' ') AS english,
    coalesce(label_zh, kind COLLATE "default") AS chinese, '0' AS value_if_absent
FROM scoring.event_kinds;
