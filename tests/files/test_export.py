import csv
from datetime import UTC, date, datetime

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from scoring.cli.synthetic import load_synthetic
from scoring.errors import ScoringError
from scoring.files import exporter
from scoring.files.exporter import export
from tests.support.inline import InlineService
from tests.support.service import run_scoring

SUFFIXES = [".csv", ".xlsx", ".parquet"]
AWKWARD_TEXTS = [
    *("=1+1", "+1", "-", "@a", "'=a", '="1"', "\t=a", "0012", "1-49", "TRUE", "N/A"),
    *(" 中文 ", 'a,"b"\r\nc', "_x000D_", "<r>a</r>", "\x01", "e\u0301", "\\.", "", None),
]


@pytest.fixture
def records(sql):
    sql(
        """
        INSERT INTO scoring.enterprises (enterprise_id, name)
        SELECT 'T' || n, text FROM unnest(%s::text[]) WITH ORDINALITY AS awkward (text, n);
        INSERT INTO scoring.enterprises (
            enterprise_id, name, complaint_reply_rate, capital, capital_currency, founded_on,
            staff_size, penalties, assessed_on, extra
        ) VALUES (
            '910000001234567891', '=深圳', 0.1::float8 + 0.2, 123456789012.34, 'USD', '1899-12-31',
            '10-20', 0, '2024-02-29', '{"行业": "白酒", "n": 1.50, "none": null}'
        );
        INSERT INTO scoring.patents (patent_id, cpc_codes, originality, emerged) VALUES
            ('9017669', '{"A61K 9/06",C07D,C07D}', 0.123456789, true), ('1', '{}', 1e-7, false),
            ('2', NULL, NULL, NULL)
        """,
        AWKWARD_TEXTS,
    )


def sheet_rows(path):
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("language", "written_at"), [("en", "written_at"), ("zh", "系统写入时间")])
def test_an_exported_table_imports_unchanged(
    records, engine, load, tmp_path, suffix, language, written_at
):
    for subject in ("enterprise", "patent"):
        path = tmp_path / f"{subject}{suffix}"
        rows = export(engine, f"{subject}s", path, language=language)
        report = load(subject, path)
        assert f"0 new, 0 changed, {rows} unchanged" in report
        assert f"{written_at} (set by the database)" in report
        assert report.count("Ignored") == 1


def test_csv_is_safe_in_excel(records, engine, tmp_path):
    export(engine, "scoring.enterprises", tmp_path / "firms.csv")
    assert (tmp_path / "firms.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "firms.csv").open(encoding="utf-8-sig", newline="") as file:
        firm = next(csv.DictReader(file))
    assert firm["enterprise_id"] == '="910000001234567891"'
    assert (firm["name"], firm["staff_size"]) == ("'=深圳", '="10-20"')
    assert (firm["capital"], firm["assessed_on"]) == ("123456789012.34", "2024-02-29")


def test_cells_and_columns_have_their_types(records, engine, sql, tmp_path):
    sql("""
        UPDATE scoring.settings SET time_zone = 'Asia/Shanghai';
        CREATE VIEW scoring.sample AS SELECT enterprise_id, name, penalties, assessed_on,
            -1.5::real AS "odd {name}%", '{1.5,NULL}'::real[] AS scores, 'NaN'::float8 AS nothing,
            timestamptz '2024-01-31 20:00Z' AS seen_at, timestamptz 'infinity' AS until
        FROM scoring.enterprises WHERE penalties = 0
    """)
    export(engine, "sample", tmp_path / "sample.xlsx")
    export(engine, "sample", tmp_path / "sample.parquet")
    [cells] = sheet_rows(tmp_path / "sample.xlsx")
    [values] = pq.read_table(tmp_path / "sample.parquet").drop_columns("nothing").to_pylist()
    common = ["910000001234567891", "=深圳", 0, date(2024, 2, 29), -1.5]
    assert list(cells.values()) == [*common, "{1.5,NULL}", "nan", datetime(2024, 2, 1, 4), ""]
    assert list(values.values()) == [
        *common,
        [1.5, None],
        datetime(2024, 1, 31, 20, tzinfo=UTC),
        None,
    ]


def test_every_public_view_exports(records, engine, sql, tmp_path):
    sql.enqueue("train", "enterprise")
    names = sql.column(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = 'scoring'"
    )
    assert "enterprise_grades" in names
    for name in names:
        counts = [export(engine, name, tmp_path / f"out{suffix}") for suffix in SUFFIXES]
        assert counts == [sql.value(f"SELECT count(*) FROM scoring.{name}")] * 3, name
        assert pq.read_metadata(tmp_path / "out.parquet").num_rows == counts[0]
        assert len(sheet_rows(tmp_path / "out.xlsx")) == counts[0]


@pytest.mark.parametrize(
    ("view", "name", "message"),
    [
        ("enterprises", "out.xlsx", "more than the 4 rows that fit a sheet"),
        ("long", "out.xlsx", "Row 2, column text, does not fit"),
        ("scoring_private.models", "out.csv", "Choose from: .*enterprise_grades"),
        ("patents; DROP TABLE scoring.patents", "out.csv", "There is no view"),
        ("patents", "out.xls", "must end in"),
    ],
)
def test_a_failed_export_leaves_the_old_file(
    records, engine, sql, tmp_path, monkeypatch, view, name, message
):
    monkeypatch.setattr(exporter, "SHEET_ROWS", 5)
    sql("CREATE VIEW scoring.long AS SELECT repeat('x', 40000) AS text")
    (tmp_path / name).write_text("old")
    with pytest.raises(ScoringError, match=message):
        export(engine, view, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_any_array_exports_to_parquet_as_a_flat_list(engine, sql, tmp_path):
    sql("""
        CREATE VIEW scoring.sample AS
        SELECT codes::text[], '{Infinity,1}'::real[] AS scores, '{t,NULL}'::bool[] AS flags,
            '{2024-01-31,infinity}'::date[] AS days, ARRAY['[1]'::jsonb] AS objects
        FROM (VALUES ('{{A,B},{C,D}}'), ('[0:0]={E}'), ('{}'), (NULL)) AS given (codes)
    """)
    export(engine, "sample", tmp_path / "sample.parquet")
    table = pq.read_table(tmp_path / "sample.parquet")
    assert table["codes"].to_pylist() == [["A", "B", "C", "D"], ["E"], [], None]
    first = list(table.drop_columns("codes").to_pylist()[0].values())
    assert first == [[float("inf"), 1], [True, None], [date(2024, 1, 31), None], ["[1]"]]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_chinese_headers_carry_every_value_to_an_empty_table(engine, sql, load, tmp_path):
    load_synthetic(sql.url, "enterprise", 300)
    everything = """
        SELECT to_jsonb(e) - '{revision,first_revision,label_revision,written_at}'::text[]
        FROM scoring.enterprises e ORDER BY enterprise_id"""
    before, path = sql.column(everything), tmp_path / "firms.csv"
    export(engine, "enterprises", path, language="zh")
    rows = csv_rows(path)
    assert [header for header in rows[0] if header.isascii()] == []
    sql("DELETE FROM scoring.enterprises")
    load("enterprise", path)
    assert sql.column(everything) == before

    # As after a clerk has deleted the columns that mean nothing to them.
    with path.open("w", encoding="gb18030", newline="") as file:
        kept = [header for header in rows[0] if not header.startswith("系统")]
        writer = csv.DictWriter(file, kept, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    assert "0 new, 0 changed, 300 unchanged" in load("enterprise", path)


@pytest.mark.parametrize(
    "typed", ['"Bureau"."low/firms"', "Bureau.low/firms", "Mine", "public.mine"]
)
def test_a_users_own_view(records, engine, sql, tmp_path, typed):
    sql("""
        CREATE SCHEMA "Bureau";
        CREATE VIEW public.mine AS
        SELECT enterprise_id, penalties, 'A' AS grade, 'mine' AS 等级, 1 AS "=sum"
        FROM scoring.enterprises WHERE penalties = 0;
        CREATE MATERIALIZED VIEW "Bureau"."low/firms" AS TABLE public.mine
    """)
    assert export(engine, typed, tmp_path / "out.xlsx", language="zh") == 1
    expected = {
        "统一社会信用代码": "910000001234567891",
        "行政处罚量": 0,
        "grade": "A",
        "等级": "mine",
    }
    assert sheet_rows(tmp_path / "out.xlsx") == [expected | {"=sum": 1}]
    export(engine, typed, tmp_path / "out.csv")
    assert list(csv_rows(tmp_path / "out.csv")[0])[-1] == "'=sum"


def test_a_reader_exports_one_district_of_an_edition(trained_database, tmp_path):
    def exported(view, *options):
        url = f"{trained_database}&options=-crole%3Dexport_reader"
        done = run_scoring("export", view, path, "--plain", *options, database_url=url, check=False)
        return done.stderr or csv_rows(path)

    path, condition = tmp_path / "out.csv", ("--condition", '{"district": {"in": ["江\'北%区"]}}')
    with InlineService(trained_database) as sql:
        sql("CREATE ROLE export_reader; SELECT scoring.grant_role('reader', 'export_reader')")
        sql("""UPDATE scoring.enterprises SET district = '江''北%区', status = '某状态'
            WHERE enterprise_id LIKE '%7'""")
        sql("""INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on)
            VALUES ('SYNTHETIC-00000007', 'violation', '2020-01-01')""")
        sql.run_job("score", "enterprise")
        sql("SELECT scoring.name_edition('一月')")
        then = dict(sql("SELECT enterprise_id, grade FROM scoring.enterprise_grades"))
        sql("""SELECT scoring.adopt_scale('New', '{"pass": 50, "fail": 0}')""")

    rows = exported("enterprise_grades", "--edition", "一月", "--language", "zh", *condition)
    assert {row["统一社会信用代码"]: row["等级"] for row in rows} == {
        key: grade for key, grade in then.items() if key.endswith("7")
    }
    assert [header for header in rows[0] if header.isascii()] == []
    assert "经营状态“某状态”无法识别" in rows[0]["数据警示"]
    assert any("检查发现违法" in row["数据警示"] for row in rows)
    assert {row["record_id"][-1] for row in exported("changes", *condition)} == {"7"}
    assert "There is no edition '二月'" in exported("enterprise_grades", "--edition", "二月")
    assert "and not enterprises" in exported("enterprises", "--edition", "一月")
    assert "patents has no such column" in exported("patents", *condition)
    assert "distrct" in exported("enterprises", "--condition", '{"distrct": {"in": ["a"]}}')
    assert "Give a JSON object" in exported("enterprises", "--condition", "district = 'a'")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("register", ["events", "assessments"])
def test_registers_import_again_under_chinese_headers(
    engine, sql, load, tmp_path, register, suffix
):
    sql("""
        INSERT INTO scoring.enterprise_events VALUES
            ('A', 'penalty', '2020-01-31', '2021-02-01', '罚〔2020〕1号', 1500.5, ' 虚假宣传 '),
            ('A', 'licence', '2020-01-31', NULL, '0012', NULL, NULL),
            ('B', 'complaint', '2020-03-01', NULL, NULL, 0, '-'),
            ('B', 'complaint', '2020-03-01', NULL, NULL, 0, '-');
        INSERT INTO scoring.enterprise_assessments (
            enterprise_id, assessed_on, assessed_score, capital, capital_currency, district, extra
        ) VALUES ('A', '2020-06-30', 71.5, 500, 'USD', '江北区', '{"n": 1}'),
            ('A', '2021-06-30', 0, 500, NULL, NULL, NULL)
    """)
    table, path = f"enterprise_{register}", tmp_path / f"out{suffix}"
    automatic = "{event_id,fingerprint,label_revision,written_at}"
    everything = f"SELECT to_jsonb(t) - '{automatic}'::text[] FROM scoring.{table} t ORDER BY 1"
    before = sql.column(everything)
    export(engine, table, path, language="zh")
    if suffix == ".csv":
        assert [header for header in csv_rows(path)[0] if header.isascii()] == []
    report = load(register, path)
    assert f"0 new, 0 changed, {len(before)} unchanged" in report
    assert report.count("Ignored") == 1 and "(set by the database)" in report
    sql(f"DELETE FROM scoring.{table}")
    load(register, path)
    assert sql.column(everything) == before
