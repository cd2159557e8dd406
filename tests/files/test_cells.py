"""Each kind of cell, without a database."""

import csv
import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scoring.enterprise.importing.capital import CAPITAL, CURRENCY_OF_CAPITAL
from scoring.enterprise.importing.firms import IMPORTING as ENTERPRISE
from scoring.files.cells import Style
from scoring.files.dates import DATE
from scoring.files.numbers import COUNT, NUMBER, RATE
from scoring.files.options import DateForm, DecimalMark
from scoring.files.spreadsheets import guard, unguard
from scoring.files.texts import JSON_OBJECT, JSON_VALUE, TEXT, TRUTH
from scoring.patent.importing.codes import CODES as CPC_CODES

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
KEY, STAFF_SIZE = (
    next(rule.kind for rule in ENTERPRISE.rules if rule.column == column)
    for column in ("enterprise_id", "staff_size")
)
SEMICOLONS = {"decimal": None}
COMMA = {"decimal": DecimalMark.COMMA, "is_decimal_from_user": True}


def read(kind, *cells, **style):
    """Each cell's value, or its fault after a "!"."""
    readings = kind.read(pa.array(cells), Style("column", **style))
    pairs = zip(readings.values.to_pylist(), readings.faults.to_pylist(), strict=True)
    return [f"!{fault}" if fault else value for value, fault in pairs]


@pytest.mark.parametrize(
    ("kind", "cell", "style", "value"),
    [
        (COUNT, "１２", {}, "12"),
        (COUNT, "12.0", {}, "12"),
        (COUNT, "1.2e1", {}, "12"),
        (COUNT, "1,234", {}, "1234"),
        (COUNT, "1\xa0234", {}, "1234"),
        (COUNT, "1.234", COMMA, "1234"),
        (COUNT, "35 人", {}, "35"),
        (COUNT, "1.2万", {}, "12000"),
        (COUNT, "1.234", {"unit": "万人"}, "12340"),
        (COUNT, "3", {"unit": "万人"}, "30000"),
        (COUNT, "暂无信息", {}, None),
        (NUMBER, "85分", {}, "85"),
        (NUMBER, "12,5", SEMICOLONS, "12.5"),
        (NUMBER, "0.125", SEMICOLONS, "0.125"),
        (NUMBER, "1.234.567,5", SEMICOLONS, "1234567.5"),
        (RATE, "85.5％", {}, "0.855"),
        (RATE, "0.85", {}, "0.85"),
        (RATE, "85", {"unit": "%"}, "0.85"),
        (RATE, "85%", {"unit": "%"}, "0.85"),
        (RATE, "0.5", {"unit": "%"}, "0.005"),
        (RATE, "0.5", {"unit": "1", "is_unit_from_user": True, "is_sheet": True}, "0.5"),
        (DATE, "2019年11月5日", {}, "2019-11-05"),
        (DATE, "2021.6.30", {}, "2021-06-30"),
        (DATE, "20180704", {}, "2018-07-04"),
        (DATE, "2002/9/2 0:00", {}, "2002-09-02"),
        (DATE, "2024-01-31T23:00:00+08:00", {}, "2024-01-31"),
        (DATE, "2024-01-31T00:00:00Z", {}, "2024-01-31"),
        (DATE, "Feb 27, 2009", {}, "2009-02-27"),
        (DATE, "3 September 2024", {}, "2024-09-03"),
        (DATE, "31.01.2024", {}, "2024-01-31"),
        (DATE, "1/31/2024", {}, "2024-01-31"),
        (DATE, "01/02/2024", {"dates": DateForm.DAY_FIRST}, "2024-02-01"),
        (DATE, "01/02/2024", {"dates": DateForm.MONTH_FIRST}, "2024-01-02"),
        (DATE, "45292", {"dates": DateForm.SERIAL}, "2024-01-01"),
        (TRUTH, "是", {}, "t"),
        (TRUTH, "FALSE", {}, "f"),
        (TEXT, " 非上市\u3000", {}, "非上市"),
        (TEXT, "Cafe\u0301\0", {}, "Café"),
        (TEXT, "--", {}, None),
        (TEXT, " - ", {"is_verbatim": True}, " - "),
        (KEY, '="0012"', {}, "0012"),
        (KEY, "９１ＭＡ", {}, "91MA"),
        (KEY, "无", {}, None),
        (TEXT, "Acme\xa0Ltd", {}, "Acme Ltd"),
        (KEY, "'0012", {}, "0012"),
        (KEY, "91110108551385082Q\t", {}, "91110108551385082Q"),
        (KEY, "9111010855138E0821", {}, "9111010855138E0821"),
        (STAFF_SIZE, "20-99", {}, "20-99"),
        (CPC_CODES, "A61K 31/00; C07D4/04;;A61K 31/00", {}, '{"A61K31/00","C07D4/04"}'),
        (CPC_CODES, "F26B3/00 (EP,US) \nC08J3/12 (EP)", {}, '{"F26B3/00","C08J3/12"}'),
        (
            CPC_CODES,
            "G06F17/30(2006.01)I; g06f 3/0482 (2013.01)n",
            {},
            '{"G06F17/30","G06F3/0482"}',
        ),
        (CPC_CODES, "H04W  84/    20            A I", {}, '{"H04W84/20"}'),
        (CPC_CODES, "A61K 31/00 20060101AFI20051017RHEP", {}, '{"A61K31/00"}'),
        (CPC_CODES, "A61K-038/07; G02B0027010000", {}, '{"A61K38/07","G02B27/01"}'),
        (CPC_CODES, "C08L23/06, C08L23/12, INV (EP)", {}, '{"C08L23/06","C08L23/12"}'),
        (CPC_CODES, "C12N1/20//(C12N1/20,C12R1:19)", {}, '{"C12N1/20","C12R1/19"}'),
        (CPC_CODES, "G02B27 | G02B | A61K2300/00I", {}, '{"G02B27","G02B","A61K2300/00"}'),
        (CPC_CODES, "14-03", {}, None),
        (CPC_CODES, "B64C/;;7A61K00/00;;60/770", {"is_from_provider": True}, '{"B64C","A61K"}'),
        (DATE, "0000-00-00", {}, None),
        (DATE, "1900-01-01", {"is_verbatim": True}, None),
        (DATE, "9999/12/31 23:59:59", {}, None),
        (DATE, "1900-01-02", {}, "1900-01-02"),
        (CPC_CODES, "A61K31/00 C07D4/04", {}, '{"A61K31/00","C07D4/04"}'),
        (CPC_CODES, "['A61K31/00', 'C07D']", {}, '{"A61K31/00","C07D"}'),
        (CPC_CODES, "[]", {}, "{}"),
        (JSON_VALUE, "1,200", {}, "1200"),
        (JSON_VALUE, "12.5%", {}, "0.125"),
        (JSON_VALUE, "0012", {}, '"0012"'),
        (JSON_VALUE, "2021.6.30", {}, '"2021.6.30"'),
        (JSON_VALUE, '白"酒', {}, '"白\\"酒"'),
    ],
)
def test_a_cell_is_read(kind, cell, style, value):
    assert read(kind, cell, **style) == [value]


@pytest.mark.parametrize(
    ("kind", "cell", "style", "advice"),
    [
        (COUNT, "2.5", {}, "whole number"),
        (COUNT, "1.000", {}, "--decimal"),
        (COUNT, "999+", {}, "not a count"),
        (COUNT, "无", {}, "not a count"),
        (COUNT, "1 2", {}, "unexpected places"),
        (COUNT, "3000000000", {}, "largest"),
        (COUNT, "#DIV/0!", {}, "spreadsheet's error"),
        (NUMBER, "NaN", {}, "not a number"),
        (NUMBER, "1e-50", {}, "too small"),
        (NUMBER, "12,5", {}, "--decimal"),
        (NUMBER, "1.234", SEMICOLONS, "two ways"),
        (NUMBER, "1,234", SEMICOLONS, "two ways"),
        (RATE, "85", {}, "--unit column=%"),
        (RATE, "0.85", {"unit": "%", "is_sheet": True}, "--unit column=1"),
        (DATE, "01/02/2024", {}, "--dates day-first"),
        (DATE, "1/31/2024", {"dates": DateForm.DAY_FIRST}, "calendar"),
        (DATE, "45292", {}, "--dates serial"),
        (DATE, "2023-02-29", {}, "calendar"),
        (DATE, "15/3/9", {}, "four-digit year"),
        (DATE, "2015-03", {}, "whole date"),
        (DATE, "2015-03-08T16:00:00Z", {}, "UTC"),
        (TRUTH, "2", {}, "neither"),
        (TEXT, "a\0b", {}, "NUL"),
        (TEXT, "#N/A", {}, "spreadsheet's error"),
        (TEXT, "#REF!", {"is_verbatim": True}, "spreadsheet's error"),
        (KEY, "F1\nF2", {}, "line break"),
        (KEY, "9.1E+17", {}, "lost digits"),
        (KEY, "1234.0", {}, "turned into a number"),
        (KEY, "910000001234567000", {}, "zeros"),
        (STAFF_SIZE, "Jan-49", {}, "range"),
        (STAFF_SIZE, "10月20日", {"is_verbatim": True}, "range"),
        (STAFF_SIZE, "1949-01-01", {}, "range"),
        (CPC_CODES, "see abstract", {}, "no CPC code"),
        (JSON_OBJECT, "[1]", {}, "not a JSON object"),
        (JSON_OBJECT, '{"a": NaN}', {}, "not JSON"),
        (JSON_OBJECT, '{"a": "\\u0000"}', {}, "not JSON"),
        (CAPITAL, "500", {}, "--unit column=万元"),
        (CAPITAL, "500元", {"unit": "万元"}, "header's 万元"),
        (CAPITAL, "500万比索", {}, "known currency"),
        (CAPITAL, "500万美元港元", {}, "two currencies"),
        (CAPITAL, "100-500万", {}, "not an amount"),
    ],
)
def test_a_bad_or_ambiguous_cell_is_refused_with_advice(kind, cell, style, advice):
    [outcome] = read(kind, cell, **style)
    assert outcome.startswith("!")
    assert advice in outcome


@pytest.mark.parametrize(
    ("cell", "style", "amount", "currency"),
    [
        ("1,000万(元)", {}, "10000000", "CNY"),
        ("520.5 万元 人民币", {}, "5205000", "CNY"),
        ("(人民币)80万人民币", {}, "800000", "CNY"),
        ("4.80 元/万人民币", {}, "48000", "CNY"),
        ("1.2亿元", {}, "120000000", "CNY"),
        ("11,500万（香港元）", {}, "115000000", "HKD"),
        ("300万元 美元", {}, "3000000", "USD"),
        ("USD 1.5 million", {}, "1500000", "USD"),
        ("500万", {}, "5000000", None),
        ("500", {"unit": "万元"}, "5000000", "CNY"),
        ("500", {"unit": "万美元"}, "5000000", "USD"),
        ("500", {"unit": "美元"}, "500", "USD"),
        ("75万美元", {"unit": "万元"}, "750000", "USD"),
        ("500.00", {"has_own_name": True}, "500.00", None),
        ("0", {}, "0", None),
    ],
)
def test_capital_is_in_whole_units_of_its_currency(cell, style, amount, currency):
    assert read(CAPITAL, cell, **style) == [amount]
    assert read(CURRENCY_OF_CAPITAL, cell, **style) == [currency]


def test_every_capital_of_the_real_registries_is_understood(shared_data):
    with (shared_data / "files" / "registry_spellings.csv").open(encoding="utf-8") as file:
        cells = [row["value"] for row in csv.DictReader(file) if row["column"] == "capital"]
    cells.remove("-")
    codes = {"美": "USD", "港": "HKD", "欧": "EUR", "英": "GBP"}
    for cell in cells:
        digits = "".join(character for character in cell if character in "0123456789.")
        assert Decimal(read(CAPITAL, cell)[0]) == Decimal(digits) * 10_000, cell
        expected = next((code for word, code in codes.items() if word in cell), "CNY")
        assert read(CURRENCY_OF_CAPITAL, cell) == [expected], cell


def test_one_is_not_read_as_a_whole_among_bare_percentages():
    assert [value[0] for value in read(RATE, "85", "90", "1", "0")] == ["!", "!", "!", "0"]


def test_other_cells_of_the_column_may_show_the_decimal_mark():
    assert read(NUMBER, "7.724", "0.363", **SEMICOLONS) == ["7.724", "0.363"]
    assert read(NUMBER, "7.724", "12,5", **SEMICOLONS) == ["7724", "12.5"]
    assert "two ways" in read(NUMBER, "7.724", "12,5", "1.5", **SEMICOLONS)[0]


def test_a_code_may_really_end_in_zeros():
    codes = [f"91{number:016}" for number in range(995, 1020)]
    assert read(KEY, *codes) == codes
    # Its last digit is the right check digit.
    assert read(KEY, "910000000000005000") == ["910000000000005000"]


@seeded
@given(
    st.dates(date(1700, 1, 1), date(2199, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]),
)
def test_a_date_is_read_rightly_or_called_ambiguous(day, form):
    [outcome] = read(DATE, day.strftime(form))
    is_ambiguous = form.endswith("/%Y") and day.day <= 12 and day.day != day.month
    assert "two ways" in outcome if is_ambiguous else outcome == day.isoformat()


@seeded
@given(st.integers(0, 10**12), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", " ."]))
@example(1234, 3, ".,")
@example(1234, 0, ".,")
def test_a_number_in_either_convention_is_never_misread(digits, places, marks):
    value = Decimal(digits).scaleb(-places)
    [outcome] = read(NUMBER, f"{value:,f}".translate(str.maketrans(",.", marks)), **SEMICOLONS)
    assert "two ways" in outcome or Decimal(outcome) == value


@seeded
@given(st.text("0123456789.,-+eE万元%/ '\"={}[]:\\\x1f٣", max_size=9))
def test_no_text_makes_a_reader_crash(text):
    for kind in (COUNT, NUMBER, RATE, DATE, CAPITAL, KEY, CPC_CODES, JSON_OBJECT):
        assert len(read(kind, text)) == 1
    [value] = read(JSON_VALUE, text)
    assert value is None or value[0] == "!" or json.loads(value) is not None


@seeded
@given(st.text("='\"+-@\t\n 019.e年a", max_size=6))
@example('="12"')
@example("'=1")
def test_a_guard_comes_off_exactly(text):
    [guarded] = guard(pa.array([text])).to_pylist()
    assert unguard(guarded) == text
    assert guarded == f'="{text}"' or not guarded.startswith(("=", "+", "-", "@", "\t"))
