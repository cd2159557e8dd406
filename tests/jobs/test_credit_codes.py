"""A credit code is one firm however it is typed, and a firm that changes its key stays itself."""

import psycopg2
import pytest

from scoring.db.migrate import upgrade
from tests.support.conditions import meeting, set_rule

CODE, OTHER = "91000000MA0000001X", "91000000MA0000002X"
WIDE = "".join(chr(ord(character) + 0xFEE0) for character in CODE)
FORMS = [CODE.lower(), CODE + " ", f"\t{CODE}\r\n", f"\xa0{CODE}\u3000", WIDE, "\ufeff" + CODE]
FORMS += [f"{CODE[:8]} {CODE[8:]}"]
KEYS = "SELECT enterprise_id FROM scoring.{} ORDER BY 1"
UPSERT = """INSERT INTO scoring.enterprises (enterprise_id, name) VALUES (%s, %s)
    ON CONFLICT (enterprise_id) DO UPDATE SET name = excluded.name"""
EVENT = """INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on, reference)
    VALUES (%s, 'penalty', '2025-01-01', %s)"""
ASSESSMENT = """INSERT INTO scoring.enterprise_assessments
    (enterprise_id, assessed_on, assessed_score) VALUES (%s, date '2020-01-01' + %s, 50)"""
RENAME = "UPDATE scoring.enterprises SET enterprise_id = %s WHERE enterprise_id = %s"


def store_as_typed(sql, keys):
    """As an earlier version did, before an upgrade."""
    sql("ALTER TABLE scoring.enterprises DISABLE TRIGGER conform_key")
    sql("INSERT INTO scoring.enterprises (enterprise_id) SELECT unnest(%s)", keys)
    sql("UPDATE scoring_private.definitions SET sha256 = 'older'")
    upgrade(sql.url)


def test_every_form_of_a_code_is_one_firm(sql):
    for number, form in enumerate(FORMS):
        sql(UPSERT, form, form)
        sql(EVENT, form, str(number))
        sql(ASSESSMENT, form, number)
        assert meeting(sql, {"enterprise_id": {"in": [form]}}) == {CODE}
    sql(RENAME, CODE.lower(), CODE)
    sql("UPDATE scoring.enterprise_events SET enterprise_id = lower(enterprise_id)")
    sql("SELECT scoring.override_grade(%s, 'E', 'why')", WIDE)
    sql("SELECT scoring.record_inspection(NULL, %s, false)", CODE.lower())
    for table in ("enterprise_events", "enterprise_assessments", "overrides", "inspections"):
        assert set(sql.column(KEYS.format(table))) == {CODE}
    assert sql("SELECT enterprise_id, name FROM scoring.enterprises") == [(CODE, FORMS[-1])]
    sql("SELECT scoring.erase('enterprise', %s)", CODE.lower())
    assert sql(KEYS.format("enterprises")) == []


def test_other_keys_are_left_alone(sql):
    keys = ["abc", "ABC ", "synthetic-00000001", "91000000ma000000ix", CODE.lower() + "0"]
    keys += ["青禾测试科技有限公司 " * 2, "9100000ama0000001x", CODE.lower()[1:] + " "]
    sql("INSERT INTO scoring.enterprises (enterprise_id) SELECT unnest(%s)", keys)
    assert sql.column(KEYS.format("enterprises")) == sorted(keys)


def test_an_upgrade_lists_pairs_and_odd_keys_gain_no_twin(sql, caplog):
    odd, twin = CODE.lower(), OTHER + " "
    store_as_typed(sql, [odd, OTHER, twin])
    assert f"'{OTHER}' and '{twin}'" in caplog.text and odd not in caplog.text
    assert sql("TABLE scoring.odd_keys ORDER BY 2") == [(odd, CODE, []), (twin, OTHER, [OTHER])]

    for form in (CODE, WIDE, odd, OTHER, twin):
        sql(UPSERT, form, form)
        sql(EVENT, form, form)
    firms = sql("SELECT enterprise_id, name FROM scoring.enterprises ORDER BY 1")
    assert firms == [(OTHER, OTHER), (twin, twin), (odd, odd)]
    assert sql.column(KEYS.format("enterprise_events")) == [OTHER, twin, odd, odd, odd]

    with pytest.raises(psycopg2.errors.UniqueViolation):
        sql(RENAME, OTHER, twin)
    sql(RENAME, CODE, odd)
    label = "UPDATE scoring.enterprises SET assessed_score = %s WHERE enterprise_id = %s"
    sql(label, 10, OTHER)
    sql(label, 90, twin)
    sql("DELETE FROM scoring.enterprises WHERE enterprise_id = %s", OTHER)
    sql(RENAME, OTHER, twin)
    assert sql.column(KEYS.format("enterprises")) == [CODE, OTHER]
    assert sql.column(KEYS.format("enterprise_events")) == [CODE] * 3 + [OTHER] * 2
    assert sql("SELECT key, label FROM scoring_private.enterprise_labels") == [(OTHER, 90)]
    assert sql("TABLE scoring.odd_keys") == []
    sql("SELECT scoring.erase('enterprise', %s)", odd)
    assert sql.column(KEYS.format("enterprises")) == [OTHER]


def test_a_firm_with_an_odd_key_that_is_loaded_anew_keeps_its_events(sql):
    store_as_typed(sql, [CODE.lower()])
    sql(EVENT, CODE, "1")
    sql("TRUNCATE scoring.enterprises")
    sql(UPSERT, CODE.lower(), "loaded again")
    assert sql(KEYS.format("enterprises")) == sql(KEYS.format("enterprise_events")) == [(CODE,)]


@pytest.mark.parametrize("steps", [0, 2])
def test_a_firm_whose_key_changes_keeps_everything(firms, steps):
    def of_firm(key):
        views = ("enterprise_grade_history", "enterprise_grade_changes", "enterprise_events")
        views += ("enterprise_assessments", "overrides", "inspections")
        views += ("enterprise_scored_events", f"enterprise_grades_at('{moment}')")
        query = """SELECT to_jsonb(v) - 'enterprise_id' FROM scoring.{} v
            WHERE enterprise_id = %s ORDER BY 1"""
        return {view: firms.column(query.format(view), key) for view in views}

    firm = firms.value("""SELECT min(enterprise_id) FROM scoring.enterprise_grades
        JOIN scoring.enterprises USING (enterprise_id)
        WHERE grade = 'B' AND status = '存续' AND assessed_score IS NOT NULL""")
    firms("UPDATE scoring.enterprises SET assessed_on = NULL WHERE enterprise_id = %s", firm)
    firms(EVENT, firm, "1")
    firms.run_job("score", "enterprise")
    firms("SELECT scoring.override_grade(%s, 'E', 'why')", firm)
    set_rule(firms, "watched", {"enterprise_id": {"in": [firm]}}, "E")
    rates = '{"A": 0, "B": 0, "C": 0, "D": 0, "E": 1, "unrated": 0}'
    draw = firms.value("SELECT scoring.draw_inspections(%s, yearly_cap => 1)", rates)
    moment, feed = firms.now(), firms("TABLE scoring.changes ORDER BY 1")
    before = of_firm(firm)
    assert all(before.values())

    firms("UPDATE scoring.enterprises SET name = name || '.' WHERE enterprise_id = %s", firm)
    job_id = firms.enqueue("score", "enterprise")
    for _ in range(steps):
        firms.step()
    firms(RENAME, "between", firm)
    firms(RENAME, CODE.lower(), "between")
    assert of_firm(CODE) == before
    assert firms("SELECT FROM scoring_private.enterprise_labels WHERE key = %s", CODE)
    firms.succeeded(job_id)
    firms.run_job("score", "enterprise")

    assert firms("TABLE scoring.changes ORDER BY 1")[: len(feed)] == feed
    news = "SELECT record_id, from_outcome, to_outcome FROM scoring.changes_after(%s)"
    assert firms(news, feed[-1].change_id) == [(firm, "E", None), (CODE, None, "E")]
    shown = firms("SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = %s", CODE)[0]
    assert shown.override_id and shown.rule == "watched"
    assert (CODE, []) in firms("SELECT * FROM scoring.replay_draw(%s)", draw)
    firms("SELECT scoring.draw_inspections(%s, yearly_cap => 1)", rates)
    assert len(of_firm(CODE)["inspections"]) == 1

    firms("SELECT scoring.erase('enterprise', %s)", CODE)
    assert not any(of_firm(CODE).values()) and not any(of_firm(firm).values())
    causes = "SELECT DISTINCT cause FROM scoring.changes WHERE record_id IN (%s, %s)"
    assert firms.column(causes, firm, CODE) == ["erased"]
