"""A small synthetic bureau in a database."""

from contextlib import contextmanager

import pyarrow as pa

from scoring.cli.synthetic import load_rows
from scoring.enterprise.registers import ASSESSMENTS, EVENTS
from scoring.enterprise.synthetic_bureau import Bureau, periods_statement
from scoring.enterprise.tables import TABLES
from tests.support.inline import InlineService


@contextmanager
def building_template(cluster, name):
    with InlineService(cluster.url(name)) as service:
        yield service
        # A lease's heartbeat may still hold a connection, and a template must have none.
        service("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid()""")


def load_bureau(sql, rows, today=None, quarters=4, share=0.5):
    bureau = Bureau(rows, 0, today or sql.value("SELECT day FROM scoring_private.today"))
    sql(periods_statement())
    assessed = [bureau.assessments(day, share) for day in bureau.quarter_ends(quarters)]
    load_rows(sql.url, ASSESSMENTS, pa.concat_tables(assessed))
    load_rows(sql.url, EVENTS, bureau.events)
    load_rows(sql.url, TABLES.records, bureau.firms)
    return bureau
