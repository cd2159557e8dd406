{% from "patent/sql/macros/flag.sql" import is_flagged %}
CREATE OR REPLACE FUNCTION scoring_private.patent_outcomes(terms jsonb)
RETURNS TABLE (
    patent_id text, generation integer, job_id bigint, revision bigint, first_revision bigint, context bigint,
    feed_position integer, deleted_at timestamptz, is_announced boolean, probability float8, outcome text, decided_by text
) LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT r.patent_id, r.generation, r.job_id, r.revision, r.first_revision, r.context,
        r.feed_position, r.deleted_at, r.is_announced, r.probability,
        CASE WHEN {{ is_flagged("r", "(terms -> 'threshold')::float8", "(terms ->> 'last_key')") }}
            THEN 'emerging' ELSE 'not emerging'
        END, NULL
    FROM scoring_private.patent_rows r;
END;
