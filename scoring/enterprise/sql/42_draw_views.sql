-- What users see of draws.

CREATE OR REPLACE VIEW scoring.draws AS
SELECT draw_id, drawn_at, drawn_by, year, seed, is_seed_chosen, scale_id, rates, yearly_cap, roster, team_size,
    (SELECT coalesce(sum(cardinality(enterprise_ids)), 0) FROM scoring_private.draw_population p WHERE p.draw_id = d.draw_id)
        AS population,
    (SELECT count(*) FROM scoring_private.inspections i WHERE i.draw_id = d.draw_id) AS drawn,
    note, replaces,
    (SELECT draw_id FROM scoring_private.draws later WHERE later.replaces = d.draw_id) AS replaced_by,
    draw_id - 1 - lag(draw_id, 1, 0::bigint) OVER (ORDER BY draw_id) AS skipped_ids,
    scope
FROM scoring_private.draws d;

CALL scoring_private.describe('draws', 'Every inspection draw.', $${
    "draw_id": "What scoring.draw_inspections returned.",
    "scale_id": "The scale, in scoring.grade_scales.",
    "drawn_at": "When.",
    "drawn_by": "The database user.",
    "year": "The year that it counts toward.",
    "seed": "Decides the draw.",
    "is_seed_chosen": "Whether the user gave the seed.",
    "rates": "The share to draw of each grade.",
    "yearly_cap": "The most draws of one firm in a year.",
    "roster": "The inspectors who were available.",
    "team_size": "Inspectors for each firm. 0 without a roster.",
    "population": "Firms that were considered.",
    "drawn": "Firms that were drawn.",
    "note": "As given.",
    "replaces": "The draw that this one redoes.",
    "replaced_by": "The draw that redid this one.",
    "skipped_ids": "Ids used up just before this one: draws that were rolled back, or a server crash.",
    "scope": "The condition or list of firms that it kept to. NULL for all firms."
}$$);

CREATE OR REPLACE VIEW scoring.draw_population AS
SELECT draw_id, enterprise_id COLLATE "C" AS enterprise_id, stratum AS grade, probability, job_id
FROM scoring_private.draw_population, unnest(enterprise_ids) enterprise_id;

CALL scoring_private.describe('draw_population', 'Every firm that a draw considered.', $${
    "draw_id": "The draw, in scoring.draws.",
    "grade": "The firm's effective grade at the draw, or unrated.",
    "probability": "The firm's chance of being drawn. 0 if it had reached the yearly cap."
}$$);

CREATE OR REPLACE VIEW scoring.draw_shortfalls AS
SELECT draw_id, cause, grade, wanted, wanted - achieved AS shortfall
FROM (
    SELECT draw_id, 'yearly cap' AS cause, stratum AS grade,
        ceil((rates -> stratum)::numeric * sum(cardinality(enterprise_ids)))::bigint AS wanted,
        ceil((rates -> stratum)::numeric * sum(cardinality(enterprise_ids) * (probability > 0)::integer))::bigint AS achieved
    FROM scoring_private.draws JOIN scoring_private.draw_population USING (draw_id)
    GROUP BY draw_id, rates, stratum
    UNION ALL
    SELECT draw_id, 'too few inspectors', stratum, count(*), count(*) FILTER (WHERE cardinality(inspectors) >= team_size)
    FROM scoring_private.draws JOIN scoring_private.inspections USING (draw_id)
    GROUP BY draw_id, stratum
    UNION ALL
    SELECT draw_id, CASE jsonb_typeof(scope) WHEN 'array' THEN 'closed or not scored' ELSE 'not scored' END, NULL,
        left_out + population, population
    FROM scoring_private.draws d, LATERAL (
        SELECT coalesce(sum(cardinality(enterprise_ids)), 0) AS population
        FROM scoring_private.draw_population p WHERE p.draw_id = d.draw_id
    ) considered
    WHERE left_out > 0
) counted
WHERE achieved < wanted;

CALL scoring_private.describe('draw_shortfalls', 'Where a draw gave less than it was asked for.', $${
    "draw_id": "The draw, in scoring.draws.",
    "cause": "yearly cap; too few inspectors; not scored; or, of a list of firms, closed or not scored.",
    "grade": "The grade, or unrated. NULL for firms that were not considered.",
    "wanted": "By cause: the firms that the rate asks for, that need a full team, or that were to be considered.",
    "shortfall": "How many of those were not drawn, have no full team, or were left out."
}$$);
