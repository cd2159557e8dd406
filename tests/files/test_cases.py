"""Small invented files in layouts that were met in real exports, each with its right result."""

import csv

import pytest

from scoring.errors import ScoringError

PATENTS = [
    *("cn_application_numbers.csv", "derwent_family.xlsx", "espacenet.csv", "patsnap.xlsx"),
    *("google_application_and_grant.csv", "incopat_headers.xlsx", "lens_limited_patent.csv"),
    *("patent_numbers_with_letters.csv", "patentscope.xls", "separate_series.csv"),
]
FIRMS = {
    "html_named_xls.xls": {},
    "tabs_named_xls.xls": {},
    "municipality_in_province.csv": {},
    "placeholder_dates.csv": {},
    "lowercase_credit_code.csv": {},
    "name_as_key.csv": {"targets": {"公司名称": "enterprise_id"}},
    "unit_with_currency_column.csv": {"units": {"capital": "元"}},
}


@pytest.fixture
def cases(shared_data):
    return shared_data / "files" / "cases"


@pytest.mark.parametrize("name", [*PATENTS, *FIRMS])
def test_a_case_imports_as_expected(load, sql, cases, name):
    subject = "enterprise" if name in FIRMS else "patent"
    with (cases / name).with_suffix(".expected.csv").open(encoding="utf-8") as file:
        columns, *expected = csv.reader(file)
    load(subject, cases / name, **FIRMS.get(name, {}))
    texts = ", ".join(f"coalesce({column}::text, '') AS {column}" for column in columns)
    assert sorted(map(list, sql(f"SELECT {texts} FROM scoring.{subject}s"))) == sorted(expected)
    assert "0 new, 0 changed" in load(subject, cases / name, **FIRMS.get(name, {}))


@pytest.mark.parametrize(
    ("targets", "message"),
    [({}, "again with the column Display Key"), ({"Lens ID": "patent_id"}, "2 bad rows")],
)
def test_a_lens_id_is_no_key(load, cases, targets, message):
    with pytest.raises(ScoringError, match=message):
        load("patent", cases / "lens_id_as_key.csv", targets=targets)
