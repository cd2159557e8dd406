"""What an import does to stored records, and to rows that are bad."""

import json
from datetime import date

import pytest
from python_calamine import CalamineWorkbook

from scoring.db.connection import open_engine
from scoring.errors import ScoringError
from scoring.files.importer import import_files
from scoring.files.options import ImportOptions
from tests.support.service import run_scoring

FIRMS = """enterprise_id,city,penalties,capital,assessed_score,assessed_on,extra
F1,成都,2,500.00,80,2024-01-31,"{""shops"": 3, ""kind"": ""a""}"
F2,北京,0,,40,2024-01-31,
"""


def test_an_unchanged_row_keeps_its_revision(load, stored):
    assert "2 new, 0 changed, 0 unchanged" in load("enterprise", FIRMS)
    before = stored("enterprises", "revision")
    report = load("enterprise", "信用代码,注册资本,行政处罚\nF1,0.05万人民币,2\nF2,-,1\nF3,-,-")
    after = stored("enterprises", "revision")
    assert "1 new, 1 changed, 1 unchanged" in report
    assert after["F1"] == before["F1"]
    assert after["F2"] > before["F2"]


def test_empty_cells_clear_values_aloud_but_never_a_label(load, stored):
    load("enterprise", FIRMS)
    report = load(
        "enterprise", "enterprise_id,penalties,assessed_score,assessed_on\nF1,,,\nF2,0,50,"
    )
    assert stored("enterprises", "city, penalties, assessed_score, assessed_on") == {
        "F1": ("成都", None, 80, date(2024, 1, 31)),
        "F2": ("北京", 0, 50, None),
    }
    assert "cleared by empty cells: penalties 1, assessed_on 1." in report


def test_extra_merges_by_key_and_takes_only_what_is_asked_for(load, stored):
    load("enterprise", FIRMS)
    file = 'enterprise_id,extra,行业,kind,邮箱\nF1,"{""shops"": 4}",白酒,,a@b\nF2,{},,7,c@d'
    targets = {"行业": "extra.行业", "kind": "extra.kind"}
    assert "cleared by empty cells: extra 1." in load("enterprise", file, targets=targets)
    assert stored("enterprises", "jsonb_strip_nulls(extra)") == {
        "F1": {"shops": 4, "行业": "白酒"},
        "F2": {"kind": 7},
    }
    assert "0 changed" in load("enterprise", "enterprise_id,extra.new,extra\nF1,,\nF2,,")


def test_the_currency_follows_the_amount_or_its_own_column(load, stored):
    load("enterprise", "信用代码,注册资本(万),币种\nF1,5,美元\nF2,5,美元\nF3,5万港元,")
    load("enterprise", "enterprise_id,capital\nF1,70000\nF2,7万")
    assert stored("enterprises", "capital, capital_currency") == {
        "F1": (70_000, "USD"),
        "F2": (70_000, None),
        "F3": (50_000, "HKD"),
    }
    with pytest.raises(ScoringError, match="USD, but another cell of the row gives CNY"):
        load("enterprise", "信用代码,注册资本,币种\nF1,5万人民币,美元")


def test_units_come_from_the_header_or_the_user(load, stored):
    report = load("enterprise", "信用代码,注册资本（万元）,回复率(%),行政处罚(近一年)\nF1,50,85,3")
    assert "行政处罚(近一年) (it may not mean penalties" in report
    load("enterprise", "信用代码,注册资本\nF2,50", units={"capital": "万美元"})
    assert stored("enterprises", "capital, capital_currency, complaint_reply_rate, penalties") == {
        "F1": (500_000, "CNY", 0.85, None),
        "F2": (500_000, "USD", None, None),
    }


def test_map_overrules_and_ignores(load, stored):
    targets = {"编号": "enterprise_id", "简称": "name", "城市": ""}
    report = load("enterprise", "编号,企业名称,简称,城市\nF1,全称,简,成都", targets=targets)
    assert stored("enterprises", "name, city") == {"F1": ("简", None)}
    assert "企业名称 (another column gives name)" in report


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": {"town": "city"}}, "No file has a column headed 'town'"),
        ({"targets": {"city": "town"}}, "There is no column 'town'"),
        ({"units": {"capital": "斤"}}, "capital=斤 is not understood"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"unlisted_negative": True}, "does not apply"),
    ],
)
def test_an_option_that_cannot_work_is_refused(load, options, message):
    with pytest.raises(ScoringError, match=message):
        load("enterprise", FIRMS, **options)


def test_one_bad_row_in_any_file_stops_everything(load, stored):
    bad = f"信用代码,行政处罚,自律性分数,名称\nF3,-1,50,a\nF4,1,101,b\n,1,5,c\nF5,1,5,{'长' * 501}"
    with pytest.raises(ScoringError) as refusal:
        load("enterprise", FIRMS, bad)
    _, *lines, _ = str(refusal.value).splitlines()
    assert [line.strip() for line in lines[:3]] == [
        "file2.csv, row 2, column 行政处罚: '-1' breaks the rule penalties_is_not_negative.",
        "file2.csv, row 3, column 自律性分数: '101' breaks the rule"
        " assessed_score_is_from_0_to_100.",
        "file2.csv, row 4, column 信用代码: an empty cell leaves the row without its key,"
        " enterprise_id.",
    ]
    assert lines[3].endswith("name_is_at_most_500_characters.")
    assert not stored("enterprises", "city")


def test_extra_that_would_outgrow_its_limit_is_named(load, sql):
    extra = json.dumps({"a": "x" * 5000})
    sql("INSERT INTO scoring.enterprises (enterprise_id, extra) VALUES ('F1', %s)", extra)
    with pytest.raises(ScoringError, match=r"row 2, column extra: .*extra_is_at_most"):
        load("enterprise", f"enterprise_id,extra.b\nF1,{'y' * 5000}")


def test_rows_of_one_key_merge_when_they_agree(load, stored):
    other = "enterprise_id,capital,lawsuits,assessed_score,extra.b\nF1,500,7,,1\nF1,500.0,,,"
    assert "Merged 2 rows" in load("enterprise", FIRMS, other)
    firm = stored("enterprises", "city, lawsuits, assessed_score, extra")["F1"]
    assert firm == ("成都", 7, 80, {"shops": 3, "kind": "a", "b": 1})


def test_a_file_of_keys_alone(load):
    assert "1 new, 0 changed, 0 unchanged" in load("enterprise", "信用代码\nF1\n\nF1")
    assert "0 new, 0 changed, 1 unchanged" in load("enterprise", "信用代码\nF1")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("enterprise_id,penalties\nF1,3", r"row 2, column penalties: '3' .* \(file1.csv, row 2\)"),
        ("enterprise_id,extra.shops\nF1,4", "column extra: .* conflicts"),
        ("enterprise_id,city\nF7,a\nF8,a\nF7,b", r"row 4, column city: 'b' .* F7 \(row 2\)"),
    ],
)
def test_rows_of_one_key_that_conflict_are_named(load, other, message):
    with pytest.raises(ScoringError, match=message):
        load("enterprise", FIRMS, other)


def test_rejects_can_be_mended_and_imported(load, stored, tmp_path):
    first = "信用代码,名称,成立日期\n001,=1+1,01/02/2024\n002,b,2024-01-01\n001,=1+1,\n"
    second = "enterprise_id,penalties\n003,1\n003,2\n004,1\n005,1,9\n"
    report = load("enterprise", first, second, skip_bad=True)
    assert "Left out 5 bad rows" in report
    assert set(stored("enterprises", "name")) == {"002", "004"}
    [rejects] = tmp_path.glob("file1.rejects-*.xlsx")
    assert rejects.name in report
    book = CalamineWorkbook.from_path(rejects)
    one, two = (book.get_sheet_by_index(n, load_merged_cells=False).to_python() for n in (0, 1))
    assert one[1][:4] == ["001", "=1+1", "01/02/2024", "file1.csv, row 2"]
    assert "reads two ways" in one[1][4]
    assert "also the key of a bad row (row 2)" in one[2][4]
    assert [row[:2] for row in two[1:]] == [["003", "1"], ["003", "2"], ["005", "1,9"]]

    mended = "\n".join(",".join(f'"{cell}"' for cell in row) for row in one[:2])
    load("enterprise", mended.replace("01/02/2024", "2024-02-01"))
    assert stored("enterprises", "name, founded_on")["001"] == ("=1+1", date(2024, 2, 1))
    assert "Left out 5 bad rows" in load("enterprise", rejects, skip_bad=True)


def test_nothing_is_stored_if_the_rejects_cannot_be_saved(load, stored, tmp_path):
    with pytest.raises(ScoringError, match="cannot be written"):
        load("enterprise", FIRMS + "F3,,x,,,,", skip_bad=True, rejects=tmp_path / "no" / "r.xlsx")
    assert not stored("enterprises", "city")


def test_a_dry_run_reports_and_leaves_nothing(load, stored, tmp_path):
    assert "2 new" in load("enterprise", FIRMS + "F3,,x,,,,", dry_run=True, skip_bad=True)
    assert not stored("enterprises", "city")
    assert not list(tmp_path.glob("*.xlsx"))


def test_a_loader_needs_no_other_right_and_leaves_no_session_state(database, sql, stored, tmp_path):
    role = f"loader_{sql.value('SELECT current_database()')}"
    sql(f"CREATE ROLE {role}; SELECT scoring.grant_role('loader', '{role}')")
    engine = open_engine(f"{database}&options=-c%20role%3D{role}", "test")
    files = {
        "enterprise": FIRMS,
        "patent": "patent_id,claims\n9017669,3",
    }
    for subject, content in [*files.items(), ("patent", "Appl_No~Patent_No\n1~9017669")]:
        (tmp_path / "file.csv").write_text(content, "utf-8")
        import_files(engine, subject, [tmp_path / "file.csv"], ImportOptions(), print)
    with engine.connect() as connection:
        left = connection.exec_driver_sql(
            "SELECT current_user, to_regclass('import_rows'), current_setting('work_mem'),"
            " (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"
        ).one()
    engine.dispose()
    assert left == (role, None, sql.value("SHOW work_mem"), 0)
    assert stored("patents", "emerged") == {"US9017669": True}


def test_the_commands(database, tmp_path):
    file, out = tmp_path / "firms.csv", tmp_path / "out.csv"
    file.write_text("编号,注册资本,行业\n007,50,白酒", "gb18030")
    arguments = ["import", "enterprise", file, "--map", "编号=enterprise_id", "--extra", "行业"]
    refused = run_scoring(*arguments, check=False, database_url=database)
    assert refused.returncode == 1
    assert "row 2, column 注册资本: '50' has no unit" in refused.stderr
    assert "编号 -> enterprise_id" in refused.stdout
    assert (
        "1 new" in run_scoring(*arguments, "--unit", "capital=万元", database_url=database).stdout
    )
    run_scoring("export", "enterprises", out, "--plain", database_url=database)
    row = out.read_text("utf-8").splitlines()[1]
    assert row.startswith('"007",')
    assert '"500000","CNY"' in row
    assert "白酒" in row


def test_a_file_that_would_give_nothing_but_keys_is_refused(load, stored):
    file = "序号,信用代码,商标,类别\n1,F1,甲,乙"
    with pytest.raises(ScoringError, match=r"nothing but keys, from 信用代码.*: 商标, 类别\."):
        load("enterprise", file)
    assert not stored("enterprises", "name")
    assert "1 new" in load("enterprise", file, targets={"商标": "", "类别": ""})


def test_rows_of_one_key_that_differ_in_ignored_columns_do_not_pass_as_one(load):
    file = "序号,信用代码,名称,电话,文号\n1,F1,甲,1,A\n2,F1,甲,1,B\n"
    with pytest.raises(ScoringError, match=r"1 row with the key of an earlier row .* under 文号\."):
        load("enterprise", file)
    others = "".join(f"{n},F{n},乙,1,A\n" for n in range(3, 9))
    assert "other values under 文号, which are not stored" in load("enterprise", file + others)
    assert "other values" not in load("enterprise", file.replace("B", "A"))


@pytest.mark.parametrize(
    ("header", "cell", "units"),
    [
        ("注册资本", "50000", {"capital": "元"}),
        ("注册资本", "5", {"capital": "万元"}),
        ("注册资本(万元)", "5", {}),
        ("注册资本", "5万元", {}),
    ],
)
def test_yuan_in_a_unit_yields_to_the_rows_currency(load, stored, header, cell, units):
    load("enterprise", f"信用代码,{header},币种\nF1,{cell},美元\nF2,{cell},", units=units)
    assert stored("enterprises", "capital, capital_currency") == {
        "F1": (50_000, "USD"),
        "F2": (50_000, None),
    }


def test_a_municipality_is_the_city(load, stored):
    rows = "F1,北京市,市辖区\nF2,上海,上海市\nF3,江苏,\nF4,重庆市,\n"
    load("enterprise", "信用代码,所属省份,所属城市\n" + rows, "信用代码,省份\nF5,天津")
    cities = {"F1": "北京市", "F2": "上海市", "F3": None, "F4": "重庆市", "F5": "天津"}
    assert stored("enterprises", "city") == cities


def test_the_official_size_stands_in_for_the_number_of_staff(load, stored):
    load("enterprise", "信用代码,企业规模,人员规模\nF1,小型,20-99人\nF2,微型,-")
    assert stored("enterprises", "staff_size") == {"F1": "20-99人", "F2": "微型"}


def test_a_credit_code_finds_its_firm_in_every_kind_of_file(load, sql):
    odd, code = "91000000ma0000001x", "91000000MA0000002X"
    sql("ALTER TABLE scoring.enterprises DISABLE TRIGGER conform_key")
    sql("INSERT INTO scoring.enterprises (enterprise_id) VALUES (%s), (%s)", odd, code)
    sql("INSERT INTO scoring_private.odd_keys VALUES (%s, %s)", odd, odd.upper())
    for kind, header, cells in [
        ("enterprise", "name", "a"),
        ("events", "kind,occurred_on", "penalty,2025-01-01"),
        ("assessments", "assessed_on,assessed_score", "2025-01-01,50"),
    ]:
        text = f"enterprise_id,{header}\n{odd.upper()},{cells}\n{code.lower()},{cells}\n"
        load(kind, text)
        assert "0 new, 0 changed" in load(kind, text)
    for table in ("enterprises", "enterprise_events", "enterprise_assessments"):
        assert sql.column(f"SELECT enterprise_id FROM scoring.{table} ORDER BY 1") == [code, odd]
