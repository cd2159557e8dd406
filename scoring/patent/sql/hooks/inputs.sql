-- What the model reads, with the indicators that citations give where the user gave none.
CREATE OR REPLACE VIEW scoring_private.patent_inputs AS
SELECT p.patent_id, p.is_current, p.revision, p.first_revision, p.label_revision,
    p.context, nullif(d.derived, '{}')::text AS derived,
    p.title, p.assignee, p.family_id, array_to_string(p.cpc_codes, ';') AS cpc_codes, p.filed_on, p.granted_on,
    p.claims, p.inventors, p.assignees, p.npl_citations, p.family_size,
    coalesce(p.backward_citations, (d.derived -> 'backward_citations')::integer) AS backward_citations,
    coalesce(p.early_citations, (d.derived -> 'early_citations')::integer) AS early_citations,
    coalesce(p.originality, (d.derived -> 'originality')::real) AS originality,
    coalesce(p.cycle_time, (d.derived -> 'cycle_time')::real) AS cycle_time,
    p.extra, p.emerged, p.emerged_on,
    p.abstract, array_to_string(p.ipc_codes, ';') AS ipc_codes, p.published_on,
    coalesce(date_part('year', p.filed_on)::integer, p.filed_year) AS filed_year,
    coalesce(date_part('year', p.published_on)::integer, p.published_year) AS published_year,
    coalesce(date_part('year', p.granted_on)::integer, p.granted_year) AS granted_year,
    p.citation_label
FROM scoring_private.patent_facts p
CROSS JOIN LATERAL (SELECT CASE WHEN p.may_derive THEN (
    SELECT jsonb_strip_nulls(jsonb_build_object(
        'backward_citations', CASE WHEN p.backward_citations IS NULL THEN nullif(made.citations, 0) END,
        'originality', CASE WHEN p.originality IS NULL THEN made.originality::real END,
        'cycle_time', CASE WHEN p.cycle_time IS NULL THEN made.cycle_time::real END,
        -- Unknown while the window is open, if a citation has no date, or if the table holds
        -- nothing of this patent from inside the window.
        'early_citations', CASE
            WHEN p.early_citations IS NULL AND (p.granted_on + interval '3 years')::date < (SELECT day FROM scoring_private.scoring_day)
                AND received.undated = 0 AND made.citations + received.citations > 0
                -- The user's own citations are taken as complete, and a provider's only up to its horizon.
                AND (
                    made.from_provider + received.from_provider = 0 OR received.citations > received.from_provider
                    OR (p.granted_on + interval '3 years')::date <= (
                        SELECT max(complete_until) FROM scoring_private.patent_citation_horizons h
                        WHERE h.patent_id IN (p.patent_id, CASE WHEN p.granted_on >= '1976-01-01' THEN left(p.patent_id, 2) END)
                    )
                )
            THEN received.citations
        END
    ))
    FROM (
        SELECT count(*) AS citations, count(*) FILTER (WHERE from_provider) AS from_provider,
            1 - sum(class_size) FILTER (WHERE class IS NOT NULL) / nullif(count(class), 0)::float8 ^ 2 AS originality,
            percentile_cont(0.5) WITHIN GROUP (ORDER BY age) / 365.25 AS cycle_time
        FROM (
            SELECT class, count(*) OVER (PARTITION BY class) AS class_size, age, from_provider
            FROM scoring.patent_citations, LATERAL (
                SELECT nullif(upper(left(replace(cited_class, ' ', ''), 4)), '') AS class,
                    coalesce(p.granted_on, citing_published_on) - cited_published_on AS age
            ) described
            -- A patent cannot have cited what came after it.
            WHERE citing_id = p.patent_id AND (age < 0) IS NOT TRUE AND for_cited_only IS NOT TRUE
        ) cited
    ) made, (
        SELECT count(*) FILTER (WHERE is_early) AS citations, count(*) FILTER (WHERE is_early AND from_provider) AS from_provider,
            count(*) FILTER (WHERE citing_published_on IS NULL) AS undated
        FROM scoring.patent_citations, LATERAL (
            SELECT citing_published_on <= (p.granted_on + interval '3 years')::date AS is_early
        ) described
        WHERE cited_id = p.patent_id
    ) received
) END AS derived OFFSET 0) d;
