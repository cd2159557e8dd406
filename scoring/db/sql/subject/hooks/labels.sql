-- A record has one label, on its own row.

CREATE OR REPLACE VIEW scoring_private.{{ subject }}_labels AS
SELECT {{ key }} AS key, {{ tables.label }}{{ tables.label_as_number }} AS label, NULL::date AS labelled_on, label_revision,
    0::bigint AS facts
FROM {{ records }} WHERE {{ tables.label }} IS NOT NULL;

CREATE OR REPLACE VIEW scoring_private.{{ subject }}_written_labels AS
SELECT DISTINCT ON ({{ key }}, {{ tables.label_date }})
    {{ key }}, {{ tables.label }} AS label, NULL::date AS labelled_on, written_at AS known_from
FROM scoring_private.{{ subject }}_versions
WHERE revision = label_revision AND {{ tables.label }} IS NOT NULL
ORDER BY {{ key }}, {{ tables.label_date }}, revision DESC;

-- A dated label is known again when it is written anew, as by a reload of the whole table. The key
-- is given twice, so that a range of keys can reach both indexes.
CREATE OR REPLACE VIEW scoring_private.{{ subject }}_since_labelled AS
SELECT v.revision, r.{{ key }} AS record_key, v.{{ key }} AS version_key
FROM {{ records }} r JOIN scoring_private.{{ subject }}_versions v USING ({{ key }}, {{ tables.label }})
WHERE v.label_revision = r.label_revision OR v.{{ tables.label_date }} = r.{{ tables.label_date }};
