"""A synthetic bureau whose true scores are known: accuracy, a change of marking, and speed."""

import json
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks import bulk
from benchmarks.rig import SCORING_SEED, TRAINING_SEED, Rig, at_rest, run_job, seconds, show
from scoring.cli.synthetic import load_rows
from scoring.db.migrate import upgrade
from scoring.enterprise.registers import ASSESSMENTS, EVENTS
from scoring.enterprise.synthetic_bureau import MARKING, Bureau, periods_statement
from scoring.enterprise.tables import TABLES
from scoring.inference.arrays import Floats
from scoring.inference.tables.columns import as_numbers
from tests.support.inline import InlineService
from tests.support.servers import temporary_database
from tests.support.sql import Sql

FIRMS, QUARTERS, SHARE_ASSESSED = 5_000, 8, 0.5
# The seed that no choice in the product was made on.
SEED = 7
# Penalties cost far more, and complaints and commendations count for less.
NEW_MARKING = MARKING | {"penalty": -22.0, "complaint": -1.0, "commendation": 2.0}


def accuracy(rig: Rig, _: int) -> None:
    bureau = Bureau(FIRMS, SEED, date.today())
    quarters = [bureau.assessments(day, SHARE_ASSESSED) for day in bureau.quarter_ends(QUARTERS)]
    truth = bureau.true_scores(bureau.today)
    with _service(rig) as service:
        _load(service, bureau, quarters)
        at_once = _rmse(_train_and_score(service), truth)
    with _service(rig) as service:
        _replay(service, bureau, quarters)
        replayed = _rmse(_train_and_score(service), truth)
    peer = _rmse(_boosting(bureau, quarters), truth)
    print(
        f"RMSE on today's true scores of {FIRMS:,} synthetic firms:"
        f" {at_once:.3f} loaded on one day, {replayed:.3f} replayed in order "
        f"({at_once / replayed:.3f}), {peer:.3f} for LightGBM on facts dated by hand"
        f" ({at_once / peer:.3f})."
    )


def new_marking(rig: Rig, _: int) -> None:
    bureau = Bureau(FIRMS, SEED, date.today())
    *old_days, last_day = bureau.quarter_ends(QUARTERS)
    quarters = [bureau.assessments(day, SHARE_ASSESSED) for day in old_days]
    quarters.append(bureau.assessments(last_day, SHARE_ASSESSED, NEW_MARKING))
    truth = bureau.true_scores(bureau.today, NEW_MARKING)
    following = as_numbers(bureau.assessments(bureau.today, 1, NEW_MARKING)["assessed_score"])

    def errors(scores: Floats) -> tuple[float, float]:
        return _rmse(scores, following), _rmse(scores, truth)

    with _service(rig) as service:
        _load(service, bureau, quarters[:-1])
        before = errors(_train_and_score(service))
        load_rows(service.url, ASSESSMENTS, quarters[-1])
        ours = errors(_train_and_score(service))
        print(service.value("SELECT notes FROM scoring.jobs WHERE job_id = 3"))
        service(
            "DELETE FROM scoring.enterprise_assessments WHERE assessed_on < %s",
            quarters[-1]["assessed_on"][0].as_py(),
        )
        windows = {"ours on 1": errors(_train_and_score(service, promote=True, search=True))}
    for window in (8, 4, 2, 1):
        windows[f"LightGBM on {window}"] = errors(_boosting(bureau, quarters[-window:]))
    print("RMSE on the next assessments and on the true scores, by the quarters that trained:")
    for name, (on_next, on_truth) in {"before": before, "default retrain": ours, **windows}.items():
        print(f"  {name}: {on_next:.3f}, {on_truth:.3f}")
    best = np.min(list(windows.values()), axis=0)
    print(f"The default retrain over the best window: {np.round(ours / best, 3)}")


def events(rig: Rig, rows: int) -> None:
    with rig.database("enterprise", rows) as sql:
        without = bulk.timed_score(rig, sql, "enterprise", "with no events")
    with _service(rig) as sql:
        trained_on = Bureau(FIRMS, TRAINING_SEED, date.today())
        _load(
            sql,
            trained_on,
            [trained_on.assessments(day, 0.2) for day in trained_on.quarter_ends(4)],
        )
        sql.run_job("train", "enterprise")
        sql("""UPDATE scoring.policies SET retrain_after_labels = NULL;
            UPDATE scoring.event_kinds SET counts_for = '10 years';
            TRUNCATE scoring.enterprises, scoring.enterprise_events,
                scoring.enterprise_assessments""")
        sql.settle()
        bureau = Bureau(rows, SCORING_SEED, date.today())
        load_rows(sql.url, TABLES.records, bureau.firms)
        load_rows(sql.url, EVENTS, bureau.events[-5 * rows :])
        at_rest(sql)
        total = sql.value("SELECT count(*) FROM scoring.enterprise_events")
        in_force = sql.value("SELECT count(*) FROM scoring_private.events_in_force(current_date)")
        took = bulk.timed_score(rig, sql, "enterprise", f"with {in_force:,} events in force")
        show(f"first `score` of {rows:,} firms with {total:,} events", took, "with none", without)
        query = """SELECT district, grade, count(*) FROM scoring.enterprise_grades
            JOIN scoring.enterprises USING (enterprise_id) GROUP BY 1, 2"""
        show("counts by district and grade, with a join", seconds(lambda: sql(query), 2))
        with rig.service(sql):
            times = [seconds(lambda n=n: _add_event(sql, n)) for n in range(1, 12)]
        show("one new event, until its firm is rescored", statistics.median(times))


def _add_event(sql: Sql, number: int) -> None:
    sql(
        "INSERT INTO scoring.enterprise_events VALUES (%s, 'penalty', current_date - 1)",
        f"SYNTHETIC-{number:08}",
    )
    run_job(sql, "score", "enterprise")


@contextmanager
def _service(rig: Rig) -> Iterator[InlineService]:
    with temporary_database(rig.cluster) as url:
        upgrade(url)
        with InlineService(url, chunk_rows=25_000) as service:
            service(periods_statement())
            yield service


def _load(sql: Sql, bureau: Bureau, quarters: Sequence[pa.Table]) -> None:
    """In the most awkward order: the latest assessments first, and the firms last."""
    load_rows(sql.url, ASSESSMENTS, pa.concat_tables(quarters[::-1]))
    load_rows(sql.url, EVENTS, bureau.events)
    load_rows(sql.url, TABLES.records, bureau.firms)


def _replay(sql: Sql, bureau: Bureau, quarters: Sequence[pa.Table]) -> None:
    """As a bureau would have worked: each quarter's events, and then its labels on the firms."""
    load_rows(sql.url, TABLES.records, bureau.firms)
    days, loaded = as_numbers(bureau.events["occurred_on"]), -np.inf
    for quarter in quarters:
        day = as_numbers(quarter["assessed_on"])[0]
        load_rows(sql.url, EVENTS, bureau.events.filter((days > loaded) & (days <= day)))
        loaded = day
        sql(
            """UPDATE scoring.enterprises e SET assessed_on = day, assessed_score = score
            FROM unnest(%s, %s, %s) AS labels (firm, day, score) WHERE enterprise_id = firm""",
            *quarter.to_pydict().values(),
        )
    load_rows(sql.url, EVENTS, bureau.events.filter(days > loaded))


def _train_and_score(service: InlineService, **options: bool) -> Floats:
    service.run_job("train", "enterprise", json.dumps(options))
    service.run_job("score", "enterprise")
    query = "SELECT score FROM scoring.enterprise_grades ORDER BY enterprise_id"
    return np.array(service.column(query), float)


def _boosting(bureau: Bureau, quarters: Sequence[pa.Table]) -> Floats:
    """LightGBM on the very facts that the true scores are made of, stopped early on other firms."""
    firms = bureau.firms.drop_columns(["name", "extra"]).to_pandas(date_as_object=False)
    firms = firms.set_index("enterprise_id")
    firms["capital"] *= np.where(firms.pop("capital_currency") == "USD", 7, 1)
    founded = as_numbers(bureau.firms["founded_on"])
    firms = firms.drop(columns="founded_on")
    firms = firms.astype(dict.fromkeys(firms.select_dtypes(exclude="number"), "category"))

    def on(day: int) -> pd.DataFrame:
        facts: Mapping[str, Floats] = {
            f"fact {n}": v for n, v in enumerate(bureau.facts(day).values())
        }
        return firms.assign(age=day - founded, **facts)

    features = pd.concat(
        on(as_numbers(each["assessed_on"])[0]).loc[each["enterprise_id"].to_pylist()]
        for each in quarters
    )
    labels = as_numbers(pa.concat_tables(quarters)["assessed_score"])
    folds = firms.index.get_indexer(features.index) % 5
    predictions = []
    for fold in range(5):
        booster = lightgbm.train(
            {"learning_rate": 0.05, "num_leaves": 8, "verbose": -1, "num_threads": 1},
            lightgbm.Dataset(features[folds != fold], labels[folds != fold]),
            5_000,
            [lightgbm.Dataset(features[folds == fold], labels[folds == fold])],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        predictions.append(booster.predict(on(bureau.today)))
    return np.clip(np.mean(predictions, axis=0), 0, 100)


def _rmse(scores: Floats, truth: Floats) -> float:
    """A firm that was not rated makes it NaN, so that none is left out unnoticed."""
    return float(np.sqrt(np.mean((scores - truth) ** 2)))
