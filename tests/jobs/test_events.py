"""Events: when they count, whom they make stale, and what history keeps of them."""

import numpy as np
import psycopg2
import pytest

from tests.support.bureau import building_template, load_bureau
from tests.support.servers import create_database

FIRM, OTHER = "SYNTHETIC-00000001", "SYNTHETIC-00000002"
TODAY = "(SELECT day FROM scoring_private.today)"


@pytest.fixture(scope="module")
def bureau_template(cluster, migrated_template):
    name = create_database(cluster, migrated_template)
    with building_template(cluster, name) as service:
        # Exactly a day behind the zone to which `next_day` moves.
        service("UPDATE scoring.settings SET time_zone = 'Pacific/Honolulu'")
        load_bureau(service, 400)
        service("""INSERT INTO scoring.event_kinds (kind) VALUES ('recall'), ('award');
            INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on)
            SELECT enterprise_id,
                CASE right(enterprise_id, 1) WHEN '7' THEN 'award' ELSE 'recall' END, '2020-01-01'
            FROM scoring.enterprises WHERE right(enterprise_id, 1) IN ('7', '8');
            UPDATE scoring.enterprise_assessments
            SET assessed_score = least(100, greatest(0, assessed_score
                + CASE right(enterprise_id, 1) WHEN '7' THEN 15 WHEN '8' THEN -10 ELSE 0 END))""")
        service.train_quickly()
        service.run_job("score", "enterprise")
    return name


def add(sql, kind, firm=FIRM, days_ago=0, **values):
    columns = "".join(f", {name}" for name in values)
    return sql.value(
        f"""INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on{columns})
        VALUES (%s, %s, {TODAY} - %s{", %s" * len(values)}) RETURNING event_id""",
        *(firm, kind, days_ago, *values.values()),
    )


def next_day(sql):
    sql("UPDATE scoring.settings SET time_zone = 'Pacific/Kiritimati'")


def stale(sql):
    return sql.column(
        "SELECT enterprise_id FROM scoring.enterprise_grades WHERE is_stale ORDER BY 1"
    )


def rescored(sql):
    """The firms that were stale, which must be exactly those that the next job scores."""
    firms = stale(sql)
    job = sql.run_job("score", "enterprise")
    history = (
        "SELECT enterprise_id FROM scoring.enterprise_grade_history WHERE job_id = %s ORDER BY 1"
    )
    assert sql.column(history, job.job_id) == firms
    assert stale(sql) == []
    return firms


def result(sql, firm=FIRM):
    return sql(
        """SELECT g.score, g.warnings, h.inputs, job_id FROM scoring.enterprise_grades g
        JOIN scoring.enterprise_grade_history h USING (enterprise_id, job_id)
        WHERE enterprise_id = %s""",
        firm,
    )[0]


def scores(sql):
    return np.array(
        sql.column("SELECT score FROM scoring.enterprise_grades ORDER BY enterprise_id")
    )


def test_each_write_makes_exactly_that_firm_stale(bureau):
    before = result(bureau).score
    event = add(bureau, "penalty", amount=50_000)
    assert rescored(bureau) == [FIRM] and result(bureau).score < before
    for change in ("amount = 900", "note = 'Late'", f"ended_on = {TODAY}", "ended_on = NULL"):
        bureau(f"UPDATE scoring.enterprise_events SET {change} WHERE event_id = %s", event)
        assert rescored(bureau) == [FIRM], change
    bureau(
        "UPDATE scoring.enterprise_events SET enterprise_id = %s WHERE event_id = %s", OTHER, event
    )
    assert rescored(bureau) == [FIRM, OTHER]
    assert result(bureau).score == before
    bureau("DELETE FROM scoring.enterprise_events WHERE event_id = %s", event)
    assert rescored(bureau) == [OTHER]


def test_the_same_register_loaded_again_makes_nothing_stale(bureau):
    columns = "enterprise_id, kind, occurred_on, ended_on, reference, amount"
    bureau(f"""UPDATE scoring.enterprise_events SET amount = amount;
        CREATE TEMPORARY TABLE copy AS SELECT {columns} FROM scoring.enterprise_events;
        TRUNCATE scoring.enterprise_events;
        INSERT INTO scoring.enterprise_events ({columns}) SELECT * FROM copy ORDER BY random()""")
    assert rescored(bureau) == []


def test_events_begin_end_and_expire_on_their_day(bureau):
    today = bureau.value(f"SELECT {TODAY}")
    firms = [f"SYNTHETIC-0000010{n}" for n in range(5)]
    add(bureau, "complaint", firms[0], days_ago=364)
    add(bureau, "complaint", firms[1], days_ago=363)
    add(bureau, "penalty", firms[2], days_ago=-1)
    add(bureau, "sanction", firms[3], days_ago=9, ended_on=today.fromordinal(today.toordinal() + 1))
    add(bureau, "sanction", firms[4], days_ago=9, ended_on=today)
    assert rescored(bureau) == [firms[0], firms[1], firms[3]]
    bureau("UPDATE scoring.policies SET score_every = '1 hour', retrain_after_labels = NULL")
    assert bureau.apply_policies() == []

    next_day(bureau)
    due = set(stale(bureau))
    assert due & set(firms) == {firms[0], firms[2], firms[3]} and len(due) < 20
    assert len(bureau.apply_policies()) == 1
    bureau.drain()
    assert stale(bureau) == []


def test_a_kinds_period_reaches_the_firms_that_it_affects(bureau):
    expected = bureau.column(f"""SELECT DISTINCT enterprise_id FROM scoring.enterprise_events
        WHERE kind = 'licence' AND occurred_on + interval '4 years' <= {TODAY} ORDER BY 1""")
    bureau("UPDATE scoring.event_kinds SET counts_for = '4 years' WHERE kind = 'licence'")
    assert expected and rescored(bureau) == expected


def test_an_event_that_commits_after_a_job_is_not_missed(bureau, connect):
    other = connect(bureau.url)
    other("BEGIN")
    add(other, "penalty")
    assert rescored(bureau) == []
    other("COMMIT")
    assert rescored(bureau) == [FIRM]


def test_an_event_may_come_before_its_firm(bureau):
    add(bureau, "penalty", "later")
    assert rescored(bureau) == []
    bureau("INSERT INTO scoring.enterprises (enterprise_id, city) VALUES ('later', '北京')")
    bureau.run_job("score", "enterprise")
    inputs = result(bureau, "later").inputs
    assert (inputs["penalties"], inputs["events.penalty"], inputs["sanctions"]) == (1, 1, 0)


def test_the_larger_count_is_used_and_the_disagreement_shown(bureau):
    bureau("DELETE FROM scoring.enterprise_events WHERE enterprise_id = %s", FIRM)
    add(bureau, "penalty"), add(bureau, "penalty")
    for own, used in ((5, 5), (1, 2), (2, 2), (None, 2)):
        bureau("UPDATE scoring.enterprises SET penalties = %s WHERE enterprise_id = %s", own, FIRM)
        bureau.run_job("score", "enterprise")
        found = result(bureau)
        assert found.inputs["penalties"] == used
        sentence = f"penalties is {own} but its events in force are 2"
        assert (sentence in (found.warnings or "")) == (own in (5, 1))


def test_a_registers_first_event_turns_blanks_into_0_and_its_last_back(firms):
    blank = firms.column("SELECT enterprise_id FROM scoring.enterprises WHERE licences IS NULL")
    event = add(firms, "licence")
    assert blank and rescored(firms) == sorted([FIRM, *blank])
    assert result(firms, blank[0]).inputs["licences"] == 0
    firms("DELETE FROM scoring.enterprise_events WHERE event_id = %s", event)
    assert rescored(firms) == sorted([FIRM, *blank])
    assert result(firms, blank[0]).inputs["licences"] is None


def test_an_adverse_event_never_raises_a_score_and_a_repair_never_lowers_it(bureau):
    kinds = (
        "{complaint,lawsuit,penalty,sanction,recall,abnormal_listing,serious_violation,violation}"
    )
    bureau("SELECT setseed(0.5)")
    for _ in range(3):
        before = scores(bureau)
        bureau(
            f"""INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on, amount)
            SELECT enterprise_id, (%s::text[])[1 + floor(8 * random())],
                {TODAY} - (300 * random())::integer, nullif(floor(10 ^ (9 * random() - 3)), 0)
            FROM scoring.enterprises""",
            kinds,
        )
        bureau.run_job("score", "enterprise")
        added = scores(bureau)
        bureau(
            f"""UPDATE scoring.enterprise_events SET ended_on = {TODAY}
            WHERE kind = ANY (%s) AND ended_on IS NULL AND random() < 0.2""",
            kinds,
        )
        bureau.run_job("score", "enterprise")
        assert (added <= before).all() and (added < before).any()
        assert (scores(bureau) >= added).all()


def test_a_users_own_kinds_are_learnt(bureau):
    effects = dict(
        bureau("""SELECT label, avg(contribution) FROM scoring.enterprise_reasons
            WHERE feature IN ('events.award', 'events.recall') AND value = '1' GROUP BY 1""")
    )
    assert effects["Award"] > 8 and effects["Recall"] < -5
    directions = dict(
        bureau("SELECT feature, expected_direction FROM scoring.enterprise_directions")
    )
    assert (directions["events.award"], directions["events.recall"]) == (1, -1)
    values = "SELECT DISTINCT value FROM scoring.enterprise_reasons WHERE feature = 'events.award'"
    assert {"1"} <= set(bureau.column(values)) <= {"0", "1"}
    bureau("UPDATE scoring.event_kinds SET effect = 'adverse' WHERE kind = 'award'")
    bureau.train_quickly(promote=True)
    bureau.run_job("score", "enterprise")
    assert (
        bureau.value("""SELECT max(contribution) FROM scoring.enterprise_reasons
        WHERE feature = 'events.award' AND value = '1'""")
        < 1e-4
    )


def test_reasons_changes_and_history_name_the_events_as_they_were_known(bureau):
    bureau("DELETE FROM scoring.enterprise_events WHERE enterprise_id = %s", FIRM)
    bureau.run_job("score", "enterprise")
    events = [add(bureau, "sanction", reference=f"决{n}号") for n in range(4)]
    events += [add(bureau, "penalty", amount=10**6) for _ in range(2)]
    job_id = bureau.run_job("score", "enterprise").job_id

    def behind(feature):
        return bureau(
            """SELECT event_id, reference, amount FROM scoring.enterprise_scored_events
            WHERE (enterprise_id, job_id, feature) = (%s, %s, %s) ORDER BY 1""",
            *(FIRM, job_id, feature),
        )

    def last_change():
        changes = "SELECT * FROM scoring.enterprise_grade_changes WHERE enterprise_id = %s"
        return bureau(changes + " ORDER BY change_id", FIRM)[-1]

    assert bureau(
        """SELECT value, count(*) FROM scoring.enterprise_reasons
        JOIN scoring.enterprise_scored_events USING (enterprise_id, job_id, feature)
        WHERE enterprise_id = %s GROUP BY 1 ORDER BY 1""",
        FIRM,
    ) == [("2", 2), ("4", 4)]
    change = last_change()
    assert change.cause == "data" and change.changed_inputs["sanctions"] == {"from": 0, "to": 4}
    assert [(e["change"], e["event_id"]) for e in change.changed_events] == [
        ("added", event) for event in events
    ]

    known = behind("sanctions"), behind("penalties")
    bureau("DELETE FROM scoring.enterprise_events WHERE event_id = ANY (%s)", events[:5])
    bureau("UPDATE scoring.enterprise_events SET amount = 1 WHERE event_id = %s", events[5])
    bureau.run_job("score", "enterprise")
    assert [e["change"] for e in last_change().changed_events] == ["removed"] * 5 + ["edited"]
    assert (behind("sanctions"), behind("penalties")) == known


def test_prune_keeps_the_archived_events_that_a_result_counted_and_erase_none(bureau):
    archived = "SELECT amount FROM scoring_private.enterprise_event_archive ORDER BY 1"
    event = add(bureau, "penalty", amount=1)
    for amount in (2, 3):
        bureau.run_job("score", "enterprise")
        bureau(
            "UPDATE scoring.enterprise_events SET amount = %s WHERE event_id = %s", amount, event
        )
    bureau("SELECT scoring.prune('0')")
    assert bureau.column(archived) == [2]

    add(bureau, "penalty", "never loaded")
    for firm in (FIRM, "never loaded"):
        bureau("SELECT scoring.erase('enterprise', %s)", firm)
        for table in ("events", "assessments", "training_rows", "scored_events"):
            assert not bureau(
                f"SELECT FROM scoring.enterprise_{table} WHERE enterprise_id = %s", firm
            )
    assert bureau.column(archived) == []


def test_replicated_events_are_followed(bureau):
    bureau("SET session_replication_role = replica")
    event = add(bureau, "penalty")
    bureau("RESET session_replication_role")
    assert rescored(bureau) == [FIRM]
    bureau("SET session_replication_role = replica")
    bureau("DELETE FROM scoring.enterprise_events WHERE event_id = %s", event)
    bureau("RESET session_replication_role")
    assert bureau("SELECT FROM scoring.enterprise_scored_events WHERE event_id = %s", event)
    assert rescored(bureau) == [FIRM]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("('a', 'penalty', '2020-01-01', NULL), ('a', 'fine', '2020-01-01', NULL)", "event 'fine'"),
        ("('a', 'penalty', '2020-01-02', '2020-01-01')", "ended_on_is_not_before_occurred_on"),
        ("('a', 'penalty', NULL, NULL)", "occurred_on"),
        ("(' ', 'penalty', '2020-01-01', NULL)", "enterprise_id_is_not_blank"),
    ],
)
def test_a_bad_event_is_refused_by_name(sql, statement, cause):
    with pytest.raises(psycopg2.IntegrityError, match=cause):
        sql(f"INSERT INTO scoring.enterprise_events VALUES {statement}")
    assert not sql("TABLE scoring.enterprise_events")


def test_a_kind_that_is_needed_stays(sql):
    sql("INSERT INTO scoring.event_kinds (kind) VALUES ('recall'), ('unused')")
    add(sql, "recall")
    for kind, cause in (("recall", "has events"), ("penalty", "built in")):
        with pytest.raises(psycopg2.DataError, match=cause):
            sql("DELETE FROM scoring.event_kinds WHERE kind = %s", kind)
    sql("DELETE FROM scoring.event_kinds WHERE kind = 'unused'")
    assert sql.value("SELECT count(*) FROM scoring.event_kinds") == 10
