"""Assessments: how labels become them, and which facts each is paired with."""

import json
import random
from datetime import date, timedelta

import psycopg2
import pytest

from scoring.db.connection import open_engine
from scoring.enterprise.model.pairing import read_assessments
from scoring.enterprise.model.training_rows import inputs_as_json


@pytest.fixture
def rows(database):
    """What training would see, by firm and date."""
    engine = open_engine(database, "test")

    def read(current_values=False):
        with engine.begin() as connection:
            table = read_assessments(connection, current_values=current_values)
        names = ("enterprise_id", "labelled_on", "assessed_score", "has_dated_facts")
        return {
            (firm, day and day.isoformat()): {"score": score, "dated": dated} | json.loads(inputs)
            for firm, day, score, dated, inputs in zip(
                *table.select(names).to_pydict().values(),
                inputs_as_json(table).to_pylist(),
                strict=True,
            )
        }

    yield read
    engine.dispose()


def write(sql, firm="a", **values):
    columns, updates = ", ".join(values), ", ".join(f"{c} = excluded.{c}" for c in values)
    sql(
        f"""INSERT INTO scoring.enterprises (enterprise_id, {columns})
        VALUES (%s{", %s" * len(values)}) ON CONFLICT (enterprise_id) DO UPDATE SET {updates}""",
        *(firm, *values.values()),
    )


def correct(sql, **values):
    sql("BEGIN; SET LOCAL scoring.correction = on")
    write(sql, **values)
    sql("COMMIT")


def assess(sql, day, score=50, firm="a", **inputs):
    sql(
        f"""INSERT INTO scoring.enterprise_assessments
        (enterprise_id, assessed_on, assessed_score{"".join(f", {c}" for c in inputs)})
        VALUES (%s, %s, %s{", %s" * len(inputs)})""",
        *(firm, day, score, *inputs.values()),
    )


def penalise(sql, *days, firm="a"):
    sql(
        """INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on)
        SELECT %s, 'penalty', unnest(%s::date[])""",
        *(firm, list(days)),
    )


def backdate(sql, *days):
    """As if the one firm's revisions had been written at noon on these days."""
    sql("ALTER TABLE scoring.enterprises DISABLE TRIGGER USER")
    revisions = sql.column("SELECT revision FROM scoring_private.enterprise_versions ORDER BY 1")
    for revision, day, until in zip(revisions, days, [*days[1:], None], strict=True):
        sql(
            """UPDATE scoring.enterprises SET written_at = %(day)s::date + time '12:00'
            WHERE revision = %(revision)s;
            UPDATE scoring_private.enterprise_archive SET written_at = %(day)s::date + time '12:00',
                archived_at = %(until)s::date + time '12:00' WHERE revision = %(revision)s""",
            revision=revision,
            day=day,
            until=until,
        )
    sql("ALTER TABLE scoring.enterprises ENABLE TRIGGER USER")
    sql("SELECT scoring_private.arm_triggers()")


def values(rows, column):
    return [row.get(column) for row in rows().values()]


def stored(sql):
    return sql("""SELECT assessed_on::text, assessed_score FROM scoring.enterprise_assessments
        ORDER BY assessed_on""")


def label(sql):
    return sql("SELECT assessed_on::text, assessed_score FROM scoring.enterprises")[0]


def test_every_dated_label_trains_on_the_row_that_it_came_with(sql, rows):
    for year, penalties in ((2023, 0), (2024, 2), (2025, 1)):
        write(sql, penalties=penalties, assessed_score=90 - penalties, assessed_on=f"{year}-06-30")
    write(sql, penalties=9, industry="批发业")
    assert values(rows, "penalties") == [0, 2, 1] and values(rows, "score") == [90, 88, 89]
    assert values(rows, "industry") == ["批发业"] * 3, "a blank takes its first later value"
    assert [row["penalties"] for row in rows(current_values=True).values()] == [0, 2, 9]
    sql("SELECT scoring.prune('0')")
    assert values(rows, "penalties") == [0, 2, 1]


def test_a_blank_count_is_not_filled_from_after_the_next_assessment(sql, rows):
    write(sql, assessed_score=90, assessed_on="2023-06-30")
    write(sql, penalties=4, assessed_score=40, assessed_on="2024-06-30")
    assert values(rows, "penalties") == [None, 4]


def test_an_undated_label_is_replaced_and_a_cleared_one_is_gone(sql, rows):
    write(sql, penalties=1, assessed_score=10)
    write(sql, penalties=2, assessed_score=20)
    write(sql, penalties=3)
    assert stored(sql) == [(None, 20)] and values(rows, "penalties") == [2]
    write(sql, assessed_on="2024-01-01")
    assert stored(sql) == [("2024-01-01", 20)] and values(rows, "penalties") == [2]
    write(sql, assessed_score=30, assessed_on="2025-01-01")
    write(sql, assessed_score=None)
    assert stored(sql) == [("2024-01-01", 20)] and values(rows, "score") == [20]


def test_a_firm_that_is_loaded_again_without_its_label_does_not_train(sql, rows):
    write(sql, assessed_score=10, assessed_on="2024-01-01")
    write(sql, "b", assessed_score=10)
    sql("TRUNCATE scoring.enterprises")
    write(sql, penalties=0), write(sql, "b", penalties=0)
    assert rows() == {}


def test_an_older_label_replaces_neither_the_newer_nor_todays_values(sql, rows):
    write(sql, penalties=5, city="宁波", assessed_score=40, assessed_on="2026-06-30")
    for _ in range(2):
        write(sql, penalties=0, city="宁波", assessed_score=90, assessed_on="2023-06-30")
    assert label(sql) == ("2026-06-30", 40)
    assert sql.value("SELECT penalties FROM scoring.enterprises") == 5
    assert values(rows, "penalties") == [0, 5] and values(rows, "city") == ["宁波"] * 2


def test_an_old_row_that_is_loaded_again_changes_nothing(sql):
    for year, penalties in ((2023, 0), (2026, 5), (2023, 0)):
        write(sql, penalties=penalties, assessed_score=50, assessed_on=f"{year}-06-30")
    assert label(sql) == ("2026-06-30", 50)
    assert sql.value("SELECT penalties FROM scoring.enterprises") == 5


def test_a_feed_that_repeats_a_former_label_still_brings_todays_values(sql):
    write(sql, penalties=0, assessed_score=90, assessed_on="2023-06-30")
    write(sql, assessed_score=40, assessed_on="2026-06-30")
    write(sql, penalties=7, assessed_score=90, assessed_on="2023-06-30")
    assert label(sql) == ("2026-06-30", 40)
    assert sql.value("SELECT penalties FROM scoring.enterprises") == 7


@pytest.mark.parametrize("is_label_first", [True, False])
def test_a_list_of_assessments_may_repeat_the_firms_label(sql, rows, is_label_first):
    steps = [
        lambda: write(sql, penalties=3, assessed_score=50, assessed_on="2025-01-01"),
        lambda: assess(sql, "2025-01-01", lawsuits=2),
    ]
    for step in steps if is_label_first else reversed(steps):
        step()
    assert rows() == {
        ("a", "2025-01-01"): {"score": 50, "dated": True, "penalties": 3, "lawsuits": 2}
    }


@pytest.mark.parametrize("known", [0, 1])
def test_a_large_load_stores_every_label_once_though_its_last_is_known(sql, known):
    sql(
        """INSERT INTO scoring.enterprise_assessments
            (enterprise_id, assessed_on, assessed_score, penalties)
        SELECT '1500', '2020-01-01', 7, 3 LIMIT %s""",
        known,
    )
    sql("""INSERT INTO scoring.enterprises (enterprise_id, assessed_on, assessed_score)
        SELECT n, '2020-01-01', CASE WHEN n > 150 THEN 50 END FROM generate_series(1, 1500) n""")
    assert sql("""SELECT count(*), min(assessed_score), count(penalties) n, bool_and(is_from_record)
        FROM scoring.enterprise_assessments""") == [(1350, 50, known, True)]


def test_the_label_on_the_row_follows_its_assessment(sql, rows):
    write(sql, penalties=1, assessed_score=50, assessed_on="2025-01-01")
    write(sql, penalties=6)
    sql("UPDATE scoring.enterprise_assessments SET assessed_score = 60, assessed_on = '2024-12-01'")
    assert label(sql) == ("2024-12-01", 60) == stored(sql)[0]
    assert values(rows, "penalties") == [1]
    sql("DELETE FROM scoring.enterprise_assessments")
    assert label(sql) == (None, None) and rows() == {}


def test_an_assessment_takes_its_own_inputs_then_events_then_the_record_of_its_day(sql, rows):
    for staff in (10, 20, 30):
        write(sql, insured_staff=staff, capital=staff, extra=json.dumps({"k": staff, "j": 1}))
    backdate(sql, "2024-01-01", "2025-01-01", "2026-01-01")
    penalise(sql, "2024-03-01", "2025-03-01")
    assess(sql, "2024-06-01")
    assess(sql, "2025-06-01", penalties=0, capital=1, capital_currency="USD", extra='{"k": 7}')
    assess(sql, "2026-06-01")
    assert values(rows, "insured_staff") == [10, 20, 30]
    assert values(rows, "penalties") == [1, 0, 2] and all(values(rows, "dated"))
    assert values(rows, "capital_rate") == [None, 7, None]
    assert [extra["k"] for extra in values(rows, "extra")] == [10, 7, 30]
    assert [extra["j"] for extra in values(rows, "extra")] == [1, 1, 1]
    sql("SELECT scoring.prune('0')")
    assert values(rows, "insured_staff") == [10, 20, 30]


def test_todays_count_is_taken_back_by_the_register_or_the_row_is_marked(sql, rows):
    write(sql, penalties=3)
    assess(sql, "2023-06-01"), assess(sql, "2025-06-01")
    assert values(rows, "penalties") == [3, 3] and not any(values(rows, "dated"))
    penalise(sql, "2024-01-01", "2026-01-01")
    assert values(rows, "penalties") == [1, 2] and not any(values(rows, "dated"))
    penalise(sql, "2026-02-01")
    assert values(rows, "penalties") == [0, 1] and all(values(rows, "dated"))


def test_the_counts_are_those_of_the_day_in_any_order_of_loading(sql, rows):
    rng, start = random.Random(0), date(2021, 1, 1)
    sql("UPDATE scoring.event_kinds SET counts_for = '400 days' WHERE kind = 'penalty'")
    steps, expected = [], {}
    for firm in map(str, range(12)):
        days = [start + timedelta(rng.randrange(1500)) for _ in range(rng.randrange(1, 6))]
        steps += [lambda firm=firm, day=day: penalise(sql, day, firm=firm) for day in days]
        if firm != "0":
            steps.append(lambda firm=firm: write(sql, firm, city="宁波"))
        for on in {days[0], days[0] + timedelta(400), start + timedelta(rng.randrange(1500))}:
            steps.append(lambda firm=firm, on=on: assess(sql, on, firm=firm))
            expected[firm, on.isoformat()] = sum(0 <= (on - day).days < 400 for day in days)
    rng.shuffle(steps)
    for step in steps:
        step()
    assert {key: row["penalties"] for key, row in rows().items()} == expected


def test_a_correction_reaches_back_as_far_as_the_wrong_value_stood(sql, rows):
    extra = '{"k": %s, "other": %s}'
    write(sql, capital=1, extra=extra % (1, 1), assessed_score=1, assessed_on="2022-01-01")
    write(sql, capital=5, extra=extra % (5, 2), assessed_score=2, assessed_on="2023-01-01")
    write(sql, penalties=1, extra=extra % (5, 3), assessed_score=3, assessed_on="2024-01-01")
    write(sql, penalties=8)
    correct(sql, capital=500, extra=extra % (500, 3))
    correct(sql, capital=50_000, assessed_score=4)
    write(sql, capital=7, extra=extra % (7, 7))
    assert values(rows, "capital") == [1, 50_000, 50_000]
    assert [(e["k"], e["other"]) for e in values(rows, "extra")] == [(1, 1), (500, 2), (500, 3)]
    assert (values(rows, "score")[-1], values(rows, "penalties")[-1]) == (4, 1)
    assert (
        sql.column("SELECT details FROM scoring.audit_log WHERE action = 'correct'")
        == [{"records": 1}] * 2
    )


@pytest.mark.parametrize("days", [[None], ["2023-01-01", "2024-01-01"]])
def test_assessments_keep_their_facts_when_the_key_changes(sql, rows, days):
    for penalties, day in enumerate(days):
        write(sql, penalties=penalties, assessed_score=50, assessed_on=day)
    write(sql, penalties=9)
    before = list(rows().values())
    sql("UPDATE scoring.enterprises SET enterprise_id = 'b'")
    assert rows() == {("b", day): row for day, row in zip(days, before, strict=True)}


def test_a_label_that_was_loaded_with_the_triggers_off_trains(sql, rows):
    sql("ALTER TABLE scoring.enterprises DISABLE TRIGGER USER")
    write(sql, penalties=2, assessed_score=50)
    assert values(rows, "penalties") == [2]


def test_a_replicated_label_is_an_assessment_too(sql):
    sql("SET session_replication_role = replica")
    write(sql, assessed_score=50, assessed_on="2024-01-01")
    write(sql, assessed_score=60, assessed_on="2025-01-01")
    assert stored(sql) == [("2024-01-01", 50), ("2025-01-01", 60)]


def test_an_assessment_in_the_future_is_refused_by_name(sql):
    assess(sql, "2020-01-01")
    for refused in (
        lambda: assess(sql, "2199-01-01"),
        lambda: write(sql, assessed_score=50, assessed_on="2199-01-01"),
        lambda: sql("UPDATE scoring.enterprise_assessments SET assessed_on = '2199-01-01'"),
    ):
        with pytest.raises(psycopg2.DataError, match=r"'a' has assessed_on 2199-01-01.*future"):
            refused()
    assert stored(sql) == [("2020-01-01", 50)] and not sql("TABLE scoring.enterprises")
