"""`scoring import assessments`, and the labels and corrections of `scoring import enterprise`."""

from datetime import date

import pytest

from scoring.errors import ScoringError
from scoring.files.exporter import export

QUARTERS = (
    "信用代码,评估日期,自律性分数,行政处罚,注册资本\nF1,2023-03-31,50,3,5万美元\nF1,2023Q2,60,,\n"
)


@pytest.fixture
def assessments(sql):
    query = "SELECT assessed_on::text, {} FROM scoring.enterprise_assessments ORDER BY 1"
    return lambda columns="assessed_score": sql(query.format(columns))


def test_each_assessment_keeps_the_inputs_of_its_date(load, assessments, engine, tmp_path):
    report = load("assessments", QUARTERS + "F1,2023Q3,-,1,")
    assert "Rows with no score, which are not stored: 1." in report
    assert assessments("assessed_score, penalties, capital, capital_currency") == [
        ("2023-03-31", 50, 3, 50_000, "USD"),
        ("2023-06-30", 60, None, None, None),
    ]
    assert "0 new, 0 changed, 2 unchanged" in load("assessments", QUARTERS)
    assert "0 new, 1 changed" in load("assessments", QUARTERS.replace(",60,", ",65,"))
    export(engine, "enterprise_assessments", tmp_path / "out.csv")
    assert "0 new, 0 changed, 2 unchanged" in load("assessments", tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("headers", "cells", "day"),
    [
        ("季度", "2024年第一季度", "2024-03-31"),
        ("年度,季度", "2024,3", "2024-09-30"),
        ("评价年度,评价季度", "2024年,四季度", "2024-12-31"),
        ("year,quarter", "2024,Q2", "2024-06-30"),
        ("评价年度", "2024", "2024-12-31"),
        ("考核期", "2024年上半年", "2024-06-30"),
        ("评估日期", "2024年2月", "2024-02-29"),
        ("季度,评估日期", "2024Q1,2024-04-09", "2024-04-09"),
    ],
)
def test_a_period_stands_for_its_last_day(load, assessments, headers, cells, day):
    load("assessments", f"信用代码,得分,{headers}\nF1,50,{cells}")
    assert assessments() == [(day, 50)]


@pytest.mark.parametrize(
    ("command", "file", "message"),
    [
        ("assessments", "评估日期\nF1,50,2190-01-01", "row 2, column 评估日期: .* in the future"),
        ("enterprise", "评估日期\nF1,50,2190-01-01", "row 2, column 评估日期: .* in the future"),
        ("assessments", "评估日期\nF1,50,", "without its key, assessed_on"),
        ("assessments", "季度\nF1,50,3", "'3' is no period with its year"),
        ("assessments", "年度,季度\nF1,50,2024,", "without its key, assessed_on"),
        ("assessments", "季度\nF1,50,2024Q1\nF1,51,2024Q1", "conflicts with another row"),
        ("assessments", "城市\nF1,50,成都", "no column for assessed_on"),
    ],
)
def test_a_bad_assessment_is_named(load, assessments, command, file, message):
    with pytest.raises(ScoringError, match=message):
        load(command, "信用代码,自律性分数," + file)
    assert not assessments()


@pytest.mark.parametrize(
    "file", ["评估日期\nF1,50,2023-03-31\nF1,50,2023-06-30", "季度\nF1,50,2023Q1\nF1,60,2023Q2"]
)
def test_a_row_for_each_quarter_is_no_table_of_firms(load, sql, file):
    with pytest.raises(ScoringError, match="scoring import assessments"):
        load("enterprise", "信用代码,自律性分数," + file, skip_bad=True)
    assert not sql("TABLE scoring.enterprises")


def test_an_older_label_is_counted_as_what_it_does(load, stored, assessments):
    head = "信用代码,评估日期,自律性分数,行政处罚,城市\n"
    load("enterprise", head + "F1,2026-03-31,80,0,成都")
    for _ in range(2):
        report = load("enterprise", head + "F1,2023-03-31,50,3,")
        assert "0 new, 0 changed, 1 unchanged" in report
        assert "which do not replace it: 1." in report
        assert "cleared" not in report
    firm = stored("enterprises", "assessed_on, assessed_score, penalties, city")["F1"]
    assert firm == (date(2026, 3, 31), 80, 0, "成都")
    assert assessments() == [("2023-03-31", 50), ("2026-03-31", 80)]
    both = head + "F1,2023-03-31,50,3,\nF1,2026-03-31,80,0,成都"
    assert "0 new" in load("assessments", both)
    assert "0 new, 0 changed" in load("assessments", both)


def test_only_an_import_that_says_so_is_a_correction(load, sql):
    corrections = "SELECT count(*) FROM scoring.audit_log WHERE action = 'correct'"
    for penalties, options, expected in ((1, {}, 0), (2, {"correction": True}, 1), (3, {}, 1)):
        load("enterprise", f"信用代码,行政处罚\nF1,{penalties}", **options)
        assert sql.value(corrections) == expected


@pytest.mark.parametrize(
    "headers", ["所属行业,所属区县", "行业,所属区/县", "国标行业大类,区县", "industry,district"]
)
def test_industry_and_district_need_no_option(load, stored, headers):
    load("enterprise", f"信用代码,{headers}\nF1,批发业,江北区")
    assert stored("enterprises", "industry, district") == {"F1": ("批发业", "江北区")}
