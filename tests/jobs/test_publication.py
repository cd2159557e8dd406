"""However users' actions fall between a job's steps, the views, the feed and history agree."""

import random

import psycopg2
import pytest

from tests.support.conditions import set_rule
from tests.support.sql import eventually

VIEWS = {
    "enterprise": "SELECT enterprise_id, grade, score, job_id FROM scoring.enterprise_grades{}",
    "patent": """SELECT patent_id, CASE WHEN is_emerging THEN 'emerging' ELSE 'not emerging' END,
        probability, job_id FROM scoring.patent_predictions{}""",
}
HISTORIES = {"enterprise": "enterprise_grade_history", "patent": "patent_prediction_history"}
WORKING = """SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'scoring inline'"""
ROWS_READ = """SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables
    WHERE relname IN ('patents', 'patent_results_0')"""
PROMISED = """SELECT record_id, from_outcome, from_score, to_outcome, to_score
    FROM scoring.held_changes WHERE job_id = %s"""
ABOVE_A_CAP = """SELECT FROM scoring.grade_rules, scoring.firms_meeting(condition) enterprise_id
    JOIN scoring.enterprise_grades USING (enterprise_id)
    WHERE grade < at_most OR at_most IS NULL AND NOT is_excluded"""
SOME = "abs(hashtext({subject}_id || %(n)s)) %% %(every)s = 0"


class World:
    """Acts at random on one subject, and remembers what a reader and a follower of the feed saw."""

    def __init__(self, service, subject, seed):
        self.sql, self.subject, self.random = service, subject, random.Random(seed)
        self.table, self.key = f"scoring.{subject}s", f"{subject}_id"
        self.followed, self.cursor, self.seen, self.pruned_before = {}, 0, [], 0
        self.editions = {}
        self.sql(f"DELETE FROM {self.table} WHERE first_revision % 400 >= 120")
        self.sql(f"CREATE TABLE public.spare AS TABLE {self.table}")
        self.sql.settings.chunk_rows = self.value(f"SELECT count(*) FROM {self.table}") // 3

    def value(self, query):
        return self.sql.value(query)

    def on_some(self, statement, every):
        condition = SOME.format(subject=self.subject)
        self.sql(statement.format(some=condition), n=self.random.randrange(999), every=every)

    def change(self):
        column = "penalties" if self.subject == "enterprise" else "claims"
        value = self.random.choice([0, 1, 30])
        statement = f"UPDATE {self.table} SET {column} = {value} WHERE {{some}}"
        self.on_some(statement, self.random.choice([1, 2, 20]))

    def delete(self):
        self.on_some(f"DELETE FROM {self.table} WHERE {{some}}", 15)

    def insert(self):
        self.on_some(
            f"INSERT INTO {self.table} SELECT * FROM spare WHERE {{some}} ON CONFLICT DO NOTHING", 2
        )

    def lose_track(self):
        """As after a change of more records than can be listed."""
        self.sql("SELECT scoring_private.note_changed(%s, NULL)", self.subject)

    def age(self):
        self.sql("""UPDATE scoring_private.publications SET published_at = '2000-01-01'
            WHERE job_id = (SELECT min(job_id) FROM scoring_private.publications
                WHERE published_at IS NOT NULL)""")

    def set_policy(self):
        if self.subject == "patent":
            rule = self.random.choice(["'budget', 40", "'budget', 300", "'cost_ratio', 90"])
            self.sql(f"SELECT scoring.set_decision_rule({rule})")
        else:
            bounds = sorted(self.random.sample(range(30, 90), 2))
            scale = f'{{"A": {bounds[1]}, "B": {bounds[0]}, "C": 0}}'
            self.sql("SELECT scoring.adopt_scale('any', %s)", scale)

    def set_rule(self):
        if self.subject == "enterprise":
            name, least = self.random.choice(["first", "second"]), self.random.choice([1, 30])
            ending = "SELECT scoring.end_grade_rule(name) FROM scoring.grade_rules WHERE name = %s"
            if self.random.random() < 0.7 or not self.sql(ending, name):
                cap = self.random.choice(["B", "C", None])
                set_rule(self.sql, name, {"penalties": {"min": least}}, cap)

    def override(self):
        if self.subject == "enterprise":
            self.sql("""SELECT scoring.end_override(override_id, 'over') FROM scoring.overrides
                WHERE is_active""")
            self.on_some(
                f"SELECT scoring.override_grade({self.key}, 'B', 'why') FROM {self.table}"
                " WHERE {some}",
                20,
            )

    def enqueue(self):
        self.sql.enqueue("score", self.subject, self.random.choice(["{}", "{}", '{"all": true}']))

    def cancel(self):
        self.sql("SELECT scoring.cancel(job_id) FROM scoring.jobs WHERE state = 'running'")

    def held_job(self):
        held = self.sql.column("SELECT job_id FROM scoring.jobs WHERE review = 'held' ORDER BY 1")
        return held and self.random.choice(held)

    def hold(self):
        self.random.choice([self.change, self.insert])()
        self.sql.enqueue("score", self.subject, '{"hold": true}')
        self.sql.drain()

    def drop_held(self):
        if job_id := self.held_job():
            assert self.sql.value("SELECT scoring.cancel(%s)", job_id)

    def publish(self):
        """It makes exactly the moves that the reviewer saw, however stale the job's own list is."""
        if not (job_id := self.held_job()):
            return
        self.cancel()
        self.sql(f"SELECT scoring_private.{self.subject}_settle()")
        before = self.shown()
        promised = self.sql(PROMISED, job_id)
        assert self.sql.value("SELECT scoring.publish(%s)", job_id)
        after, nothing = self.shown(), (None, None)
        moves = [(key, before.get(key, nothing)[:2], row[:2]) for key, row in after.items()]
        assert sorted(promised) == sorted(
            (key, *old, *new) for key, old, new in moves if old[0] != new[0]
        )
        assert before.keys() <= after.keys()

    def erase(self):
        """A key at which a held job's chunk ends is the hardest."""
        ends = f"""SELECT {self.key} FROM {self.table} JOIN scoring_private.tasks
            ON {self.key} IN (last_key, keys[1]) ORDER BY 1"""
        if keys := self.sql.column(ends):
            self.cancel()
            self.check()
            key = self.random.choice(keys)
            self.sql("SELECT scoring.erase(%s, %s)", self.subject, key)
            self.sql(f"DELETE FROM spare WHERE {self.key} = %s", key)
            assert not self.sql("SELECT FROM scoring_private.tasks t WHERE t::text ~ %s", key)
            self.followed.pop(key, None)
            for shown in [*self.editions.values(), *(shown for _, shown in self.seen)]:
                shown.pop(key, None)

    def step(self):
        if not self.sql.step():
            self.enqueue()

    def prune(self):
        self.sql.settle()
        self.follow()
        self.sql("SELECT scoring.prune('0')")
        self.pruned_before = len(self.seen)

    def name_edition(self):
        if self.shown():
            name = f"edition {len(self.editions)}"
            self.sql("SELECT scoring.name_edition(%s)", name)
            self.editions[name] = self.shown()

    def shown(self, at=""):
        rows = self.sql(VIEWS[self.subject].format(at))
        shown = {row[0]: row[1:] for row in rows}
        assert len(shown) == len(rows)
        return shown

    def follow(self):
        query = "SELECT * FROM scoring.changes_after(%s, 70)"
        while changes := self.sql(query, self.cursor):
            for change in changes:
                assert change.change_id > self.cursor
                assert change.from_outcome == self.followed.get(change.record_id), change
                assert change.to_outcome != change.from_outcome or change.cause == "erased"
                self.followed[change.record_id], self.cursor = change.to_outcome, change.change_id

    def check(self):
        self.sql.settle()
        self.follow()
        expected = {key: row[0] for key, row in self.shown().items() if row[0]}
        assert {key: value for key, value in self.followed.items() if value} == expected

    def play(self, turns, is_reviewed):
        actions = {self.step: 16, self.change: 3, self.delete: 2, self.insert: 2, self.check: 4}
        rarer = [self.set_policy, self.override, self.lose_track, self.age, self.cancel]
        rarer += [self.name_edition, self.set_rule, self.set_rule]
        actions |= dict.fromkeys(rarer, 1) | {self.prune: 0.2}
        if is_reviewed:
            actions |= {self.step: 2, self.check: 1, self.prune: 0.5, self.hold: 4, self.publish: 3}
            actions |= {self.drop_held: 1, self.erase: 1}
        for action in self.random.choices(list(actions), list(actions.values()), k=turns):
            action()
            if self.random.random() < 0.25:
                self.seen.append((self.sql.now(), self.shown()))


@pytest.mark.parametrize("seed", [0, 2, 4, 1, 9])
@pytest.mark.parametrize("subject", list(VIEWS))
def test_views_feed_and_history_agree(trained, subject, seed):
    world = World(trained, subject, seed)
    is_reviewed = seed % 2 == 1
    world.play(70 if is_reviewed else 130, is_reviewed)
    trained.drain()
    trained.run_job("score", subject)
    world.check()

    assert not trained("SELECT error FROM scoring.jobs WHERE state = 'failed'")
    assert trained.value("SELECT sum(failures) FROM scoring_private.tasks") == 0
    counts = trained("SELECT * FROM scoring.stale_counts WHERE subject = %s", subject)[0]
    assert (counts.stale, counts.records) == (0, len(world.shown()))
    assert subject != "enterprise" or not trained(ABOVE_A_CAP)
    for moment, shown in world.seen[world.pruned_before :]:
        assert world.shown(f"_at('{moment}')") == shown
    doubled = f"SELECT FROM scoring.{HISTORIES[subject]} GROUP BY {world.key}, job_id"
    assert not trained(doubled + " HAVING count(*) > 1")

    world.prune()
    for name, shown in world.editions.items():
        assert world.shown(f"_at(scoring.edition_moment('{name}'))") == shown
    assert trained(doubled + " HAVING count(*) > 1") == []
    in_history = trained(f"SELECT {world.key}, job_id FROM scoring.{HISTORIES[subject]}")
    assert {(key, row[-1]) for key, row in world.shown().items()} <= set(in_history)


def test_a_job_that_finds_most_results_stale_keeps_the_others_as_they_were(firms):
    fresh = "SELECT * FROM scoring.enterprise_{} WHERE enterprise_id = ANY (%s) ORDER BY 1, 2"
    keys = firms.column("SELECT enterprise_id FROM scoring.enterprises ORDER BY md5(name) LIMIT 9")
    firms("UPDATE scoring.enterprises SET penalties = 7 WHERE enterprise_id = ANY (%s)", keys)
    firms.run_job("score", "enterprise")
    before = [firms(fresh.format(view), keys) for view in ("grades", "reasons")]
    firms("UPDATE scoring_private.publications SET published_at = '2000-01-01' WHERE takes = 'all'")
    assert firms.run_job("score", "enterprise").rows_total == 391
    assert firms.value("SELECT count(*) FROM scoring_private.generations") == 2
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grade_history") == 800
    firms("SELECT scoring.prune('0')")
    assert [firms(fresh.format(view), keys) for view in ("grades", "reasons")] == before
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grade_history") == 400


def test_a_large_generation_gets_a_partition_of_its_own_and_prune_frees_it(firms):
    def score_into():
        firms("UPDATE scoring_private.generations SET size = 1000000")
        job = firms.run_job("score", "enterprise", '{"all": true}')
        query = "SELECT DISTINCT tableoid::regclass::text FROM scoring_private.enterprise_results"
        return firms.value(query + " WHERE job_id = %s", job.job_id)[-2:]

    assert [score_into(), score_into()] == ["_1", "_2"]
    firms("SELECT scoring.prune('0')")
    assert score_into() == "_0"
    assert firms.value("SELECT count(*) FROM scoring.enterprise_grades") == 400


def test_a_reader_on_an_old_snapshot_keeps_its_results_through_a_job_and_a_prune(firms, connect):
    reader = connect(firms.url)
    reader("BEGIN ISOLATION LEVEL REPEATABLE READ")
    before = reader("TABLE scoring.enterprise_grades")
    firms("UPDATE scoring_private.generations SET size = 1000000")
    firms.run_job("score", "enterprise", '{"all": true}')
    firms("SELECT scoring.prune('0')")
    assert reader("TABLE scoring.enterprise_grades") == before


def test_the_cursor_of_a_snapshot_leads_to_exactly_what_follows(firms):
    cursor = firms.value("TABLE scoring.feed_cursor")
    assert cursor >= firms.value("SELECT max(change_id) FROM scoring.changes")
    assert firms("SELECT * FROM scoring.changes_after(0, NULL)") == firms(
        "TABLE scoring.changes ORDER BY change_id"
    )
    firms("""SELECT scoring.adopt_scale('two', '{"pass": 50, "fail": 0}')""")
    following = firms.column("SELECT detail FROM scoring.changes_after(%s)", cursor)
    assert following == ["scale"] * firms.value(
        "SELECT count(grade) FROM scoring.enterprise_grades"
    )


@pytest.mark.parametrize(
    "statement",
    [
        """INSERT INTO scoring_private.enterprise_results_0
            (generation, job_id, revision, first_revision, context, enterprise_id)
        SELECT generation, job_id, 1, 1, 0, 'forged' FROM scoring_private.publications""",
        "INSERT INTO scoring_private.model_metrics VALUES (1, 'test', 'forged', 0)",
        "INSERT INTO scoring_private.study_findings VALUES (1, 'a', 'b', 'c')",
    ],
)
def test_nothing_can_be_added_to_a_job_that_has_ended(firms, statement):
    with pytest.raises(psycopg2.Error, match="can be added only for a job that"):
        firms(statement)


def test_a_small_job_reads_few_rows_of_a_large_table(patents):
    def rows_read():
        """A session reports its counts as it ends."""
        patents.engine.dispose()
        eventually(lambda: not patents(WORKING), "the job's sessions to end")
        return patents.value(ROWS_READ)

    patents("UPDATE scoring.patents SET claims = 77 WHERE first_revision % 1000 = 0")
    patents("SELECT pg_stat_force_next_flush()")
    before = rows_read()
    assert patents.run_job("score", "patent").rows_done == 4
    assert 0 < rows_read() - before < 100
