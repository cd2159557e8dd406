-- Editions: names for what was published at a moment, which stays readable for as long as they do.

CREATE OR REPLACE FUNCTION scoring.name_edition(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM scoring_private.require(
        length(name) BETWEEN 1 AND 200 AND name = btrim(name),
        'An edition''s name has 1 to 200 characters, and no space at either end.'
    );
    -- With these locks, no publication or policy from before this moment can be yet to commit.
{% for subject in subjects | sort %}
    PERFORM scoring_private.{{ subject }}_settle();
{% endfor %}
    PERFORM scoring_private.require(
        EXISTS (SELECT FROM scoring_private.generations WHERE live_from IS NOT NULL),
        'Nothing has been published yet, so the edition would be empty.'
    );
    INSERT INTO scoring_private.editions VALUES (name, clock_timestamp(), scoring_private.acting_user())
    ON CONFLICT DO NOTHING;
    PERFORM scoring_private.require(
        FOUND, 'There already is an edition %L. Choose another name, or call scoring.drop_edition first.', name
    );
    PERFORM scoring_private.audit('name edition', NULL, jsonb_build_object('name', name));
END $$;

COMMENT ON FUNCTION scoring.name_edition IS
'Names the grades and predictions that are published now. prune keeps them until the edition is dropped.';

CREATE OR REPLACE FUNCTION scoring.drop_edition(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moment constant timestamptz := scoring.edition_moment(name);
BEGIN
    DELETE FROM scoring_private.editions e WHERE e.name = drop_edition.name;
    PERFORM scoring_private.audit('drop edition', NULL, jsonb_build_object('name', name, 'named_at', moment));
END $$;

COMMENT ON FUNCTION scoring.drop_edition IS 'Forgets an edition, so that prune may delete its results.';

CREATE OR REPLACE VIEW scoring.editions AS
SELECT name, named_at, named_by FROM scoring_private.editions;

CALL scoring_private.describe('editions', 'The named states of the published lists, which prune keeps.', $${
    "name": "As given to scoring.name_edition.",
    "named_at": "The moment whose results, scale, overrides and rules it shows.",
    "named_by": "The database user."
}$$);

CREATE OR REPLACE FUNCTION scoring.compare_editions(from_edition text, to_edition text DEFAULT NULL)
RETURNS TABLE (subject text, record_id text, from_outcome text, to_outcome text, from_score float8, to_score float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_custom_plan SET jit = off SET work_mem = '128MB' AS $$
DECLARE
    from_moment constant timestamptz := scoring.edition_moment(from_edition);
    to_moment constant timestamptz := CASE
        WHEN to_edition IS NULL THEN clock_timestamp() ELSE scoring.edition_moment(to_edition)
    END;
BEGIN
{% for subject in subjects %}
    RETURN QUERY
    SELECT '{{ subject }}', key COLLATE "default", old.outcome, new.outcome, old.score, new.score
    FROM scoring_private.{{ subject }}_outcomes_at(from_moment) old
    FULL JOIN scoring_private.{{ subject }}_outcomes_at(to_moment) new USING (key)
    WHERE old.outcome IS DISTINCT FROM new.outcome;
{% endfor %}
END $$;

COMMENT ON FUNCTION scoring.compare_editions IS
'The records whose grade or flag differs between two editions, or between one and now, with both outcomes and both scores or probabilities.';

CALL scoring_private.allow('operator', 'EXECUTE ON FUNCTION scoring.name_edition, scoring.drop_edition');
CALL scoring_private.allow('reader', 'EXECUTE ON FUNCTION scoring.compare_editions');
