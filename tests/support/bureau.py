"""A small synthetic bureau in a database."""

import pyarrow as pa

from scoring.cli.synthetic import load_rows
from scoring.enterprise.registers import ASSESSMENTS, EVENTS
from scoring.enterprise.synthetic_bureau import Bureau, periods_statement
from scoring.enterprise.tables import TABLES


def load_bureau(sql, rows, quarters=4, share=0.5):
    bureau = Bureau(rows, 0, sql.value("SELECT day FROM scoring_private.today"))
    sql(periods_statement())
    assessed = [bureau.assessments(day, share) for day in bureau.quarter_ends(quarters)]
    load_rows(sql.url, ASSESSMENTS, pa.concat_tables(assessed))
    load_rows(sql.url, EVENTS, bureau.events)
    load_rows(sql.url, TABLES.records, bureau.firms)
    return bureau
