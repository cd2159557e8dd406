"""`scoring.what_if` and the notice, for single firms among many."""

import json
import statistics
from datetime import date

from benchmarks.rig import SCORING_SEED, Rig, run_job, seconds, show
from scoring.cli.synthetic import load_rows
from scoring.db.migrate import upgrade
from scoring.enterprise.registers import EVENTS
from scoring.enterprise.synthetic_bureau import Bureau
from scoring.enterprise.tables import TABLES
from tests.support.appeals import add_events, firms_graded
from tests.support.bureau import load_bureau
from tests.support.inline import InlineService
from tests.support.servers import temporary_database
from tests.support.service import run_scoring
from tests.support.sql import Sql, eventually

TRAINED_ON, ASKED = 1_500, 30


def appeals(rig: Rig, rows: int) -> None:
    with temporary_database(rig.cluster) as url:
        upgrade(url)
        with InlineService(url) as service:
            load_bureau(service, TRAINED_ON)
            service.run_job("train", "enterprise")
            service("""UPDATE scoring.policies SET retrain_after_labels = NULL;
                TRUNCATE scoring.enterprises, scoring.enterprise_events,
                    scoring.enterprise_assessments""")
            service.settle()
        bureau = Bureau(rows, SCORING_SEED, date.today())
        load_rows(url, TABLES.records, bureau.firms)
        # The events of the last firms, about as many as there are firms.
        load_rows(url, EVENTS, bureau.events.sort_by("enterprise_id")[-rows:])
        with Sql(url) as sql, rig.service(sql):
            sql("ANALYZE")
            run_job(sql, "score", "enterprise")
            measure(sql, rig, rows)


def measure(sql: Sql, rig: Rig, rows: int) -> None:
    *firms, crowded = firms_graded(sql, "CDE")[-ASKED - 1 :]
    add_events(sql, crowded, "penalty", 200)

    def ask(what: str, asked: list[str], changes: dict | None = None) -> None:
        def answer(firm: str) -> None:
            given = changes and json.dumps(changes)
            sql("CALL scoring.wait(%s)", sql.value("SELECT scoring.what_if(%s, %s)", firm, given))

        times = [seconds(lambda firm=firm: answer(firm)) for firm in asked]
        show(f"{what}, among {rows:,}", statistics.median(times))
        show("… the slowest", max(times))

    ask("`what_if` with changes", firms, {"lawsuits": 0})
    ask("ways up", firms)
    ask("ways up for a firm with 200 penalties", [crowded] * 3)
    notice = ["report", rig.folder / "notice.html", "--firm", firms[0]]
    show("`report --firm`", seconds(lambda: run_scoring(*notice, database_url=sql.url)))
    job_id = sql.enqueue("score", "enterprise", '{"all": true}')
    eventually(lambda: sql.job(job_id).rows_done)
    ask("ways up while every firm is being scored", firms[:5])
    sql("SELECT scoring.cancel(%s)", job_id)
