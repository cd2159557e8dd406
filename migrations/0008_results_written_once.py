"""Results in generations, the change feed in batches, and draws' populations as lists."""

from alembic import op

revision = "0008"
down_revision = "0007"

SHARED = """
CREATE SEQUENCE scoring_private.generation_numbers;
CREATE TABLE scoring_private.generations (
    generation integer PRIMARY KEY,
    subject text NOT NULL REFERENCES scoring_private.subjects,
    first_size bigint NOT NULL DEFAULT '0',
    size bigint NOT NULL DEFAULT '0',
    live_from timestamptz,
    live_until timestamptz,
    UNIQUE (subject, live_until)
);
CREATE TABLE scoring_private.publications (
    job_id bigint PRIMARY KEY REFERENCES scoring_private.jobs ON DELETE CASCADE,
    subject text NOT NULL,
    model_id bigint NOT NULL,
    takes text NOT NULL,
    keys text[],
    is_preview boolean NOT NULL,
    generation integer NOT NULL,
    begins_generation boolean NOT NULL,
    chunk_rows integer NOT NULL,
    aged_before timestamptz NOT NULL,
    terms_before jsonb,
    terms_after jsonb,
    regraded_through bigint NOT NULL,
    planned_rows bigint NOT NULL DEFAULT '0',
    copied_rows bigint NOT NULL DEFAULT '0',
    bin_counts jsonb,
    published_at timestamptz,
    CONSTRAINT takes_is_known CHECK (takes IN ('all', 'listed', 'stale'))
);
CREATE INDEX ON scoring_private.publications (subject, published_at);
CREATE TABLE scoring_private.changed_keys (
    entry_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,
    keys text[],
    job_id bigint
);
CREATE INDEX ON scoring_private.changed_keys (subject, entry_id);
CREATE INDEX keys_held_by_jobs ON scoring_private.changed_keys (job_id) WHERE job_id IS NOT NULL;
CREATE TABLE scoring_private.regraded_keys (
    entry_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,
    keys text[] NOT NULL
);
-- Nothing logged the records that have changed so far, so the next job compares them all.
INSERT INTO scoring_private.changed_keys (subject) SELECT subject FROM scoring_private.subjects
"""

# All of history becomes one generation. The next job that scores most records begins another.
RESULTS = """
ALTER TABLE scoring_private.{subject}_withdrawals ADD deleted_at timestamptz;
UPDATE scoring_private.{subject}_withdrawals w SET deleted_at = coalesce((
    SELECT min(archived_at) FROM scoring_private.{subject}_archive a
    WHERE a.is_deleted AND a.first_revision = w.first_revision
), now());
ALTER TABLE scoring_private.{subject}_withdrawals ALTER deleted_at SET NOT NULL;
CREATE TABLE scoring_private.{subject}_key_changes (
    former_first_revision bigint PRIMARY KEY,
    former_key text COLLATE "C" NOT NULL,
    {subject}_id text COLLATE "C" NOT NULL,
    changed_at timestamptz NOT NULL
);
CREATE INDEX ON scoring_private.{subject}_key_changes ({subject}_id);

ALTER TABLE scoring_private.{subject}_results RENAME TO {subject}_old_results;
ALTER INDEX scoring_private.{subject}_results_pkey RENAME TO {subject}_old_results_pkey;
CREATE TABLE scoring_private.{subject}_results (
    generation integer NOT NULL,
    feed_position integer,
    job_id bigint NOT NULL,
    revision bigint NOT NULL,
    first_revision bigint NOT NULL,
    context bigint NOT NULL,
    replaced_by bigint,
    deleted_at timestamptz,
    {subject}_id text COLLATE "C" NOT NULL,
    {declarations},
    derived text,
    copied_from integer,
    PRIMARY KEY (generation, {subject}_id, job_id)
) PARTITION BY RANGE (generation);
CREATE TABLE scoring_private.{subject}_results_0 (LIKE scoring_private.{subject}_results);

INSERT INTO scoring_private.generations
    (generation, subject, first_size, size, live_from, live_until)
SELECT nextval('scoring_private.generation_numbers'), '{subject}',
    (SELECT count(*) FROM scoring_private.{subject}_current),
    (SELECT count(*) FROM scoring_private.{subject}_old_results),
    min(published_at), 'infinity'
FROM scoring_private.jobs WHERE subject = '{subject}' HAVING count(published_at) > 0;

INSERT INTO scoring_private.{subject}_results_0
SELECT g.generation, NULL, r.job_id, r.revision, r.first_revision, r.context,
    lead(r.job_id) OVER (PARTITION BY r.{subject}_id ORDER BY j.published_at),
    deleted.archived_at, r.{subject}_id, {values}, r.derived, NULL
FROM scoring_private.{subject}_old_results r
JOIN scoring_private.jobs j ON j.job_id = r.job_id AND j.published_at IS NOT NULL
JOIN scoring_private.generations g ON g.subject = '{subject}'
LEFT JOIN (
    SELECT first_revision, min(archived_at) AS archived_at
    FROM scoring_private.{subject}_archive a
    WHERE is_deleted AND NOT EXISTS (
        SELECT FROM scoring_private.{subject}_withdrawals WHERE first_revision = a.first_revision
    )
    GROUP BY first_revision
) deleted ON deleted.first_revision = r.first_revision;
ALTER TABLE scoring_private.{subject}_results
ATTACH PARTITION scoring_private.{subject}_results_0 FOR VALUES FROM (0) TO (10000000);

INSERT INTO scoring_private.publications (
    job_id, subject, model_id, takes, is_preview, generation, begins_generation, chunk_rows,
    aged_before, regraded_through, published_at
)
SELECT job_id, subject, model_id, 'stale', false, generation, false, 0, '-infinity', 0, published_at
FROM scoring_private.jobs JOIN scoring_private.generations USING (subject)
WHERE subject = '{subject}' AND job_id IN (SELECT job_id FROM scoring_private.{subject}_current);
DROP TABLE scoring_private.{subject}_old_results, scoring_private.{subject}_current
"""
PACKED = """(
    SELECT string_agg(float4send(value), ''::bytea ORDER BY place)
    FROM unnest(r.{name}) WITH ORDINALITY AS list (value, place)
)"""
NEW = ("rule_set", "kept_score")
RESULT_COLUMNS = {
    "enterprise": {
        "rule_set": "integer",
        "kept_score": "float8",
        "score": "float8",
        "score_low": "float8",
        "score_high": "float8",
        "warnings": "text",
        "operating": "boolean",
        "size_class": "smallint",
        "city_tier": "text",
        "ownership_class": "text",
        "base_scores": "bytea",
        "family_residuals": "bytea",
        "contributions": "bytea",
    },
    "patent": {"probability": "float8", "warnings": "text", "contributions": "bytea"},
}

# Each run of changes with one subject and one moment becomes a batch. Every change keeps its id.
FEED = """
ALTER TABLE scoring_private.feed DROP holder;
CREATE SEQUENCE scoring_private.change_ids;
SELECT setval('scoring_private.change_ids', last_value, is_called)
FROM scoring_private.changes_change_id_seq;
CREATE TABLE scoring_private.change_batches (
    batch_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,
    size integer NOT NULL,
    job_id bigint,
    changed_at timestamptz,
    first_change_id bigint UNIQUE,
    generation integer,
    first_key text COLLATE "C",
    last_key text COLLATE "C"
);
CREATE INDEX waiting_batches ON scoring_private.change_batches (job_id) WHERE changed_at IS NULL;
CREATE INDEX batches_of_first_results ON scoring_private.change_batches (subject)
WHERE generation IS NOT NULL;

CREATE TEMPORARY TABLE old_changes ON COMMIT DROP AS
SELECT *, max(change_id) FILTER (WHERE starts_run) OVER (ORDER BY change_id) AS first_change_id
FROM (
    SELECT *, (subject, changed_at)
        IS DISTINCT FROM (lag(subject) OVER ids, lag(changed_at) OVER ids) AS starts_run
    FROM scoring_private.changes WINDOW ids AS (ORDER BY change_id)
) marked;
DROP TABLE scoring_private.changes;
INSERT INTO scoring_private.change_batches (subject, size, changed_at, first_change_id)
SELECT subject, max(change_id) - first_change_id + 1, changed_at, first_change_id
FROM pg_temp.old_changes GROUP BY first_change_id, subject, changed_at ORDER BY first_change_id;

CREATE TABLE scoring_private.changes (
    batch_id bigint NOT NULL,
    from_job_id bigint,
    job_id bigint,
    position integer NOT NULL,
    key text COLLATE "C" NOT NULL,
    from_outcome text,
    to_outcome text,
    cause text NOT NULL,
    detail text
);
INSERT INTO scoring_private.changes
SELECT batch_id, from_job_id, c.job_id, change_id - first_change_id, key, from_outcome, to_outcome,
    cause, detail
FROM pg_temp.old_changes c JOIN scoring_private.change_batches USING (first_change_id);
ALTER TABLE scoring_private.changes ADD PRIMARY KEY (batch_id, position);
CREATE INDEX ON scoring_private.changes (key)
"""

DRAWS = """
ALTER TABLE scoring_private.inspections ADD stratum text, ADD probability float8;
UPDATE scoring_private.inspections i SET stratum = p.stratum, probability = p.probability
FROM scoring_private.draw_population p
WHERE (p.draw_id, p.enterprise_id) = (i.draw_id, i.enterprise_id);

CREATE TEMPORARY TABLE old_population ON COMMIT DROP AS
SELECT draw_id, job_id, stratum, probability, array_agg(enterprise_id) AS enterprise_ids
FROM (SELECT *, row_number() OVER () / 100000 AS part FROM scoring_private.draw_population) firms
GROUP BY draw_id, job_id, stratum, probability, part;
DROP TABLE scoring_private.draw_population;
CREATE TABLE scoring_private.draw_population (
    group_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    draw_id bigint NOT NULL REFERENCES scoring_private.draws ON DELETE CASCADE,
    job_id bigint NOT NULL,
    stratum text NOT NULL,
    probability float8 NOT NULL,
    enterprise_ids text[] NOT NULL
);
CREATE INDEX ON scoring_private.draw_population (draw_id);
INSERT INTO scoring_private.draw_population (draw_id, job_id, stratum, probability, enterprise_ids)
TABLE pg_temp.old_population
"""


def upgrade() -> None:
    op.execute(SHARED)
    for subject, columns in RESULT_COLUMNS.items():
        values = (
            "NULL" if name in NEW else PACKED.format(name=name) if kind == "bytea" else f"r.{name}"
            for name, kind in columns.items()
        )
        declarations = ", ".join(f"{name} {kind}" for name, kind in columns.items())
        op.execute(
            RESULTS.format(subject=subject, declarations=declarations, values=", ".join(values))
        )
    op.execute(FEED)
    op.execute(DRAWS)
