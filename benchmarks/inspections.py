"""A bureau's inspections, report and exports."""

import tempfile

from benchmarks.bulk import timed_score
from benchmarks.rig import Rig, at_rest, seconds, show
from tests.support.service import run_scoring
from tests.support.sql import Sql

DISTRICT = '{"district": {"in": ["D7"]}}'
PLACE = """UPDATE scoring.enterprises SET city = 'C',
    district = 'D' || abs(hashtext(enterprise_id)) % 40,
    industry = 'I' || abs(hashtext(enterprise_id || 'industry')) % 20"""
CHANGE = """UPDATE scoring.enterprises SET penalties = coalesce(penalties, 0) + 1
    WHERE abs(hashtext(enterprise_id || %s)) %% 50 = 0"""
_HIRE = """INSERT INTO scoring.inspectors (inspector_id)
    SELECT n::text FROM generate_series(1, 1000) n"""
_RESTRICT = """
    UPDATE scoring.inspectors SET districts = ARRAY['D' || inspector_id::integer % 40]
    WHERE inspector_id::integer > 80;
    INSERT INTO scoring.recusals
    SELECT (row_number() OVER ())::text, enterprise_id FROM scoring.enterprises LIMIT 1000
"""
_LIST = "to_jsonb(ARRAY(SELECT enterprise_id FROM scoring.enterprises LIMIT 10000))"
_RECORD = """
    SELECT scoring.record_inspection(draw_id, enterprise_id, random() < 0.2)
    FROM (SELECT * FROM scoring.inspections WHERE outcome IS NULL LIMIT %s) pending
"""


def inspections(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows) as sql:
        sql(PLACE)
        for edition in ("first", "second", "third"):
            timed_score(rig, sql, "enterprise", f"{edition} edition", everything=False)
            sql("SELECT scoring.name_edition(%s)", edition)
            sql(CHANGE, edition)
        timed_score(rig, sql, "enterprise", "since then", everything=False)
        at_rest(sql)
        draws(sql)
        findings(sql)
        files(sql)


def draws(sql: Sql) -> None:
    def draw(what: str, arguments: str = "") -> None:
        sql("BEGIN")
        show(what, seconds(lambda: sql(f"SELECT scoring.draw_inspections({arguments})")))
        sql("ROLLBACK")

    draw("a draw at the default rates, with no roster")
    sql(_HIRE)
    draw("the same, with 1,000 inspectors")
    sql(_RESTRICT)
    draw("the same, with districts and 1,000 recusals")
    draw("a draw in one district of 40", f"scope => '{DISTRICT}'")
    draw("a draw from a list of 10,000", f"scope => {_LIST}")


def findings(sql: Sql) -> None:
    draw_id = sql.value("SELECT scoring.draw_inspections()")
    print(f"The draw took {sql.value('SELECT count(*) FROM scoring.inspections'):,} firms.")
    firm = sql.value("SELECT min(enterprise_id) FROM scoring.inspections")
    one = "SELECT scoring.record_inspection(%s, %s, true)"
    show("`record_inspection`", seconds(lambda: sql(one, draw_id, firm), 11))
    show("10,000 of them in one statement", seconds(lambda: sql(_RECORD, 10_000)))
    for query in (
        f"count(*) FROM scoring.replay_draw({draw_id})",
        "* FROM scoring.draw_shortfalls",
        "* FROM scoring.inspector_workloads",
        "* FROM scoring.inspection_hit_rates",
        "* FROM scoring.inspection_yield",
        f"* FROM scoring.inspection_yield_among('{DISTRICT}')",
        "* FROM scoring.enterprise_grade_accuracy",
        "scoring.draw_inspections()",
    ):
        show(f"`SELECT {query}`", seconds(lambda q=query: sql(f"SELECT {q}")))


def files(sql: Sql) -> None:
    def command(*arguments: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            given = [f"{folder}/{each}" if each.startswith("out.") else each for each in arguments]
            took = seconds(lambda: run_scoring(*given, database_url=sql.url))
        show(f"`scoring {' '.join(arguments)}`", took)

    command("report", "out.html")
    command("report", "out.html", "--condition", DISTRICT)
    command("export", "enterprise_grades", "out.csv")
    command("export", "enterprise_grades", "out.csv", "--language", "zh")
    command("export", "enterprise_grades", "out.csv", "--edition", "first")
    command("export", "enterprise_grades", "out.xlsx", "--condition", DISTRICT)
