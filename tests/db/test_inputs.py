"""What models are given: values through COPY, records as they stood, and derived indicators."""

import json
import math
from importlib.resources import files

import jinja2
import pyarrow as pa
import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from psycopg2.sql import SQL

from scoring.db.connection import open_engine
from scoring.db.copy import read_table, write_table
from scoring.db.records import PACKED_REALS
from scoring.enterprise.model.pairing import read_assessments

PACKING = files("scoring.db") / "sql" / "packed_reals.sql"
REAL_AT = jinja2.Template(PACKING.read_text()).module.real_at


@pytest.fixture
def engine(database):
    engine = open_engine(database, "test")
    yield engine
    engine.dispose()


def labelled(engine, current_values=False):
    with engine.begin() as connection:
        return read_assessments(connection, current_values=current_values).to_pylist()


awkward_text = st.text('a名 ,"\n\r\t\\.\ufeff%', max_size=6) | st.sampled_from(
    ["NA", "null", "\\."]
)
finite_reals = st.floats(width=32, allow_nan=False, allow_infinity=False)
rows = st.fixed_dictionaries(
    {
        "words": st.none() | awkward_text,
        "number": st.none() | st.floats(allow_nan=False),
        "count": st.none() | st.integers(-(2**63), 2**63 - 1),
        "flag": st.none() | st.booleans(),
        "numbers": st.none() | st.lists(finite_reals, min_size=3, max_size=3),
    }
)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.lists(rows, min_size=1, max_size=8))
def test_values_survive_copy_both_ways(engine, written):
    kinds = {"words": sa.Text, "number": sa.Double, "count": sa.BigInteger, "flag": sa.Boolean}
    columns = [sa.Column(name, kind) for name, kind in (kinds | {"numbers": PACKED_REALS}).items()]
    table = sa.Table("values", sa.MetaData(), *columns, schema="public")
    arrow_types = [pa.string(), pa.float64(), pa.int64(), pa.bool_(), pa.list_(pa.float32(), 3)]
    schema = pa.schema(zip(table.c.keys(), arrow_types, strict=True))
    unpacked = ", ".join(REAL_AT("numbers", position) for position in "123")
    with engine.connect() as connection:
        table.create(connection)
        # The first row is cut off, so that the arrays do not start where their buffers do.
        write_table(connection, table, pa.Table.from_pylist(written[:1] + written, schema)[1:])
        read = read_table(connection, SQL("SELECT words, number, count, flag FROM public.values"))
        lists = connection.exec_driver_sql(
            f"SELECT CASE WHEN numbers IS NOT NULL THEN ARRAY[{unpacked}] END FROM public.values"
        ).scalars()
        found = [row | {"numbers": n} for row, n in zip(read.to_pylist(), lists, strict=True)]
    assert found == written


def test_a_packed_value_past_the_end_is_null(sql):
    values = ", ".join(REAL_AT("float4send(1.5)", position) for position in "12")
    assert sql.value(f"SELECT ARRAY[{values}]") == [1.5, None]


def test_a_label_trains_on_the_record_as_it_stood(sql, engine):
    sql("""INSERT INTO scoring.enterprises (enterprise_id, penalties, capital, extra)
        VALUES ('a', 0, 100, '{"kept": 1, "empty": null}'),
            ('b', 1, NULL, NULL), ('c', 1, 1, NULL)""")
    sql(
        "UPDATE scoring.enterprises SET penalties = 1, assessed_score = 80"
        " WHERE enterprise_id < 'c'"
    )
    for later in (5, 9):
        sql(
            """UPDATE scoring.enterprises SET penalties = %(n)s, lawsuits = %(n)s, capital = %(n)s,
            capital_currency = 'USD', extra = jsonb_build_object('kept', %(n)s, 'empty', %(n)s)""",
            n=later,
        )
    a, b = labelled(engine)
    assert (a["penalties"], a["lawsuits"], json.loads(a["extra"])) == (
        1,
        5,
        {"kept": 1, "empty": 5},
    )
    assert (a["capital"], a["capital_currency"], a["capital_rate"]) == (100, "CNY", 1)
    assert (b["capital"], b["capital_currency"], b["capital_rate"]) == (5, "USD", 7)
    assert [firm["penalties"] for firm in labelled(engine, current_values=True)] == [9, 9]

    sql("UPDATE scoring.enterprises SET assessed_score = 40 WHERE enterprise_id = 'a'")
    sql("DELETE FROM scoring.enterprises WHERE enterprise_id = 'b'")
    (a,) = labelled(engine)
    assert (a["assessed_score"], a["penalties"]) == (40, 9)


def test_a_reload_does_not_make_a_dated_label_new(sql, engine):
    load = """TRUNCATE scoring.enterprises;
        INSERT INTO scoring.enterprises (enterprise_id, penalties, assessed_score, assessed_on)
        VALUES ('same', %(n)s, 80, '2026-01-01'), ('again', %(n)s, 80, date '2026-01-01' + %(n)s)"""
    sql(load, n=0)
    sql(load, n=9)
    sql("SELECT scoring.prune('0')")
    assert {f["enterprise_id"]: f["penalties"] for f in labelled(engine)} == {"same": 0, "again": 9}


def test_a_currency_without_a_rate_is_not_taken_for_yuan(sql, engine):
    sql("""INSERT INTO scoring.enterprises
        (enterprise_id, capital, capital_currency, assessed_score) VALUES ('a', 100, 'XXX', 1)""")
    assert math.isnan(labelled(engine)[0]["capital_rate"])


def indicators(sql, patent_id):
    return sql(
        """SELECT backward_citations, originality, cycle_time, early_citations
        FROM scoring_private.patent_inputs WHERE is_current AND patent_id = %s""",
        patent_id,
    )[0]


def test_indicators_from_citations(sql):
    sql("""INSERT INTO scoring.patents (patent_id, granted_on, backward_citations) VALUES
        ('US10', '2010-01-01', NULL), ('US11', '2010-01-01', 40), ('US12', current_date, NULL),
        ('US13', '2010-01-01', NULL)""")
    sql("""INSERT INTO scoring.patent_citations
        (citing_id, cited_id, citing_published_on, cited_published_on, cited_class) VALUES
        ('US 10 B2', '1', NULL, '2006-01-01', 'A61K 9/20'),
        ('US10', 'US2', NULL, '2002-01-01', 'a61k31/00'),
        ('US10', 'US3', NULL, '1998-01-01', 'C07D'),
        ('US10', 'US4', NULL, NULL, NULL),
        ('US10', 'US5', NULL, '2015-01-01', 'A61K'),
        ('US20', 'US10', '2013-01-01', NULL, NULL),
        ('US21', 'US10', '2013-01-02', NULL, NULL),
        ('US11', 'US1', NULL, NULL, NULL),
        ('US20', 'US11', NULL, NULL, NULL),
        ('US12', 'US1', NULL, NULL, NULL),
        ('US21', 'US13', '2020-01-01', NULL, NULL)""")
    # Classes 2:1, so 1 - 5/9. Ages 4, 8 and 12 years. One citation inside the window.
    assert indicators(sql, "US10") == pytest.approx((4, 4 / 9, 8, 1))
    assert indicators(sql, "US11") == (40, None, None, None), "given value; undated citation"
    assert indicators(sql, "US12").early_citations is None, "its window is still open"
    assert indicators(sql, "US13") == (None,) * 4, "a later citation must leave no trace"
