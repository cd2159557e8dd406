"""`scoring import events`, on invented rows under the headers of real registers."""

import csv
import random
from collections import Counter
from datetime import date

import pytest
from python_calamine import CalamineWorkbook

from scoring.errors import ScoringError
from scoring.files.exporter import export

FIRM = "91000000MA0000001X"
COLUMNS = "kind, occurred_on::text, ended_on::text, reference, amount"
# An invented number with a right check character.
PERSON = "11010519491231002X"


@pytest.fixture
def events(sql):
    def read(columns=COLUMNS):
        return [tuple(row) for row in sql(f"SELECT {columns} FROM {table} ORDER BY event_id")]

    table = "scoring.enterprise_events"
    return read


@pytest.mark.parametrize("name", ["penalty_events", "serious_violations"])
def test_a_case_imports_as_events_and_not_as_firms(load, events, sql, shared_data, name):
    path = shared_data / "files" / "cases" / f"{name}.csv"
    with path.with_suffix(".expected.csv").open(encoding="utf-8") as file:
        columns, *expected = csv.reader(file)
    with pytest.raises(ScoringError, match="scoring import events"):
        load("enterprise", path)
    assert not sql("TABLE scoring.enterprises")
    load("events", path)
    texts = ", ".join(f"coalesce({column}::text, '') AS {column}" for column in columns)
    assert events(texts) == list(map(tuple, expected))
    assert "0 new, 0 changed" in load("events", path)


REGISTERS = [
    (
        "行政相对人名称,行政相对人代码_1(统一社会信用代码),法定代表人,行政处罚决定书文号,处罚事由,"
        "罚款金额（万元）,处罚决定日期,处罚有效期,公示截止期,处罚机关统一社会信用代码",
        f"甲公司,{FIRM},张三,罚〔2024〕1号,张三售假,0.25,2024/3/1,2099/12/31,2025/3/1,1100",
        ("penalty", "2024-03-01", None, "罚〔2024〕1号", 2500),
    ),
    (
        "纳税人识别号,处罚文号,处罚时间,处罚结果",
        f"{FIRM},无,2024-03-01 10:30:00,没收违法所得300元，罚款人民币1.5万元",
        ("penalty", "2024-03-01", None, None, 15000),
    ),
    (
        "信用代码,处罚日期,处罚内容",
        f"{FIRM},2024-03-01,对公司罚款5000元，对张三罚款伍佰元",
        ("penalty", "2024-03-01", None, None, None),
    ),
    (
        "被执行人名称,被执行人证件号码,执行法院,案号,发布时间",
        f"甲公司,{FIRM},某法院,(2024)浙01执1号,2024年3月1日",
        ("sanction", "2024-03-01", None, "(2024)浙01执1号", None),
    ),
    (
        "被执行人名称,被执行人证件号码,执行法院,案号,立案时间,执行标的",
        f"甲公司,{FIRM},某法院,(2024)浙01执1号,2024-03-01,52000",
        ("lawsuit", "2024-03-01", None, "(2024)浙01执1号", 52000),
    ),
    (
        "统一社会信用代码,案号,案由,原告,立案日期,结案日期,涉案金额(元)",
        f'{FIRM},民初1号,合同纠纷,张三,2024-03-01,2024-06-01,"1,200.50"',
        ("lawsuit", "2024-03-01", None, "民初1号", 1200.5),
    ),
    (
        "登记编号,投诉人,联系电话,被投诉企业统一社会信用代码,投诉内容,登记时间,办结日期",
        f"2133020,张三,13800000000,{FIRM},张三称,2024-03-01,2024-03-09",
        ("complaint", "2024-03-01", None, "2133020", None),
    ),
    (
        "统一社会信用代码,列入经营异常名录原因,列入日期,移出经营异常名录原因,移出日期",
        f"{FIRM},未年报,2024-03-01,已补报,2024-04-01",
        ("abnormal_listing", "2024-03-01", "2024-04-01", None, None),
    ),
    (
        "信用代码,列入严重违法失信企业名单（黑名单）原因,行政处罚决定书文号,列入日期,移出日期",
        f"{FIRM},售假,罚1号,2024-03-01,未移出",
        ("serious_violation", "2024-03-01", None, None, None),
    ),
    (
        "行政相对人代码_1,行政许可决定文书号,许可决定日期,有效期自,有效期至,当前状态",
        f"{FIRM},许1号,2024-03-01,2024-03-02,2029-02-28,有效",
        ("licence", "2024-03-01", "2029-03-01", "许1号", None),
    ),
    (
        "信用代码,许可证编号,发证日期,有效期至,撤销日期,状态",
        f"{FIRM},JY1,2024-03-01,2099-12-31,2024-05-01,已撤销",
        ("licence", "2024-03-01", "2024-05-01", "JY1", None),
    ),
    (
        "信用代码,荣誉名称,认定日期,认定机关,文号",
        f"{FIRM},守合同重信用,2024-03-01,某局,表1号",
        ("commendation", "2024-03-01", None, "表1号", None),
    ),
    (
        "信用代码,事件类型,发生日期,金额",
        f"{FIRM},行政处罚,2024-03-01,2万元",
        ("penalty", "2024-03-01", None, None, 20000),
    ),
]


def test_each_register_is_told_by_its_headers_and_is_no_table_of_firms(load, events, sql):
    for headers, row, expected in REGISTERS:
        file = f"{headers}\n{row}"
        assert "1 new" in load("events", file), headers
        assert events(f"enterprise_id, {COLUMNS}, note") == [(FIRM, *expected, None)], headers
        assert "0 new, 0 changed, 1 unchanged" in load("events", file)
        with pytest.raises(ScoringError, match="scoring import events"):
            load("enterprise", file)
        sql("DELETE FROM scoring.enterprise_events")


def test_a_table_of_firms_may_have_a_column_about_an_event(load):
    assert "1 new" in load("enterprise", "信用代码,行政处罚,处罚日期\nF1,2,2024-01-01")
    file = "信用代码,名称,列入日期\nF2,甲,2024-01-01"
    assert "1 new" in load("enterprise", file, targets={"列入日期": ""})


def test_the_user_gives_the_kind_where_the_headers_do_not(load, events, sql):
    file = "信用代码,列入日期\nF1,2024-03-01"
    with pytest.raises(ScoringError, match=r"Give --kind with one of .*abnormal_listing"):
        load("events", file)
    with pytest.raises(ScoringError, match="no header for the firms' key"):
        load("events", file.replace("信用代码", "名称"))
    with pytest.raises(ScoringError, match=r"no kind of event 'recall'.*penalty"):
        load("events", file, kind="recall", skip_bad=True)
    sql("INSERT INTO scoring.event_kinds (kind) VALUES ('recall')")
    assert "not in scoring.enterprises yet, such as F1: 1" in load("events", file, kind="recall")
    assert events("kind") == [("recall",)]


def test_a_later_list_updates_an_event_and_an_older_one_undoes_no_repair(load, events):
    head = "信用代码,处罚文号,处罚日期,罚款金额(元),修复日期\n"
    first = head + "F1,罚(1)号,2024-03-01,100,\nF1,,2024-03-01,7,\nF1,,2024-03-01,8,\n"
    assert "3 new" in load("events", first)
    later = "F1,罚3号,2024-03-01,8,2024-09-01\nF1,罚〔1〕号,2024-03-01,150,\nF2,,2024-03-01,,\n"
    assert "1 new, 2 changed" in load("events", head + later)
    assert "0 new, 1 changed" in load("events", head + "F1,罚3号,2024-03-02,,")
    assert events("occurred_on::text, ended_on::text, reference, amount") == [
        ("2024-03-01", None, "罚〔1〕号", 150),
        ("2024-03-01", None, None, 7),
        ("2024-03-02", "2024-09-01", "罚3号", 8),
        ("2024-03-01", None, None, None),
    ]
    assert "1 new" in load("events", head + "F1,罚4号,2024-03-02,8,")


def test_a_renewed_licence_keeps_its_number(load):
    file = "信用代码,许可证号,发证日期\nF1,JY1,2019-03-01\nF1,JY1,2024-03-01\nF1,JY1,2024-03-01"
    assert "2 new" in load("events", file)
    assert "0 new, 0 changed, 2 unchanged" in load("events", file)


def test_like_events_of_one_day_stay_two_in_lists_that_overlap(load, events):
    head, row = "信用代码,列入经营异常名录原因,列入日期,移出日期\n", "F1,甲,2024-03-01,"
    two = f"{head}{row}\n{row}\n"
    assert "2 new" in load("events", two, two, head + row)
    for end in ("2024-04-01", "2024-05-01"):
        assert "0 new, 1 changed" in load("events", head + row + end)
    assert "0 new, 0 changed, 2 unchanged" in load("events", two)
    assert "1 new, 0 changed" in load("events", two + row)
    assert events("ended_on") == [(date(2024, 4, 1),), (date(2024, 5, 1),), (None,)]


@pytest.mark.parametrize("seed", range(4))
def test_lists_that_tell_more_and_more_end_as_the_truth(load, events, seed):
    rng = random.Random(seed)
    truth = [
        (f"F{rng.randrange(4)}", f"2024-03-0{rng.randint(1, 3)}", *values)
        for number in range(50)
        for values in [
            (rng.choice(["2024-05-01", "2024-06-01"]), rng.choice([f"R{number}", None]), number % 3)
        ]
    ]
    columns = "enterprise_id, occurred_on::text, ended_on::text, reference, amount"
    for known in (0.3, 0.6, 1):
        rng.shuffle(truth)
        told = [
            [*row[:2], *("" if v is None or rng.random() > known else str(v) for v in row[2:])]
            for row in truth
        ]
        file = "\n".join(map(",".join, [columns.replace("::text", "").split(", "), *told]))
        load("events", file, kind="penalty")
        before = events("event_id, xmin::text")
        assert len(before) == len(truth)
        assert "0 new, 0 changed" in load("events", file, kind="penalty")
        assert events("event_id, xmin::text") == before
    assert Counter(events(columns)) == Counter(truth)


def test_no_person_is_stored_or_repeated(load, events, tmp_path):
    court = "被执行人名称,被执行人证件号码,执行法院,案号,发布时间\n" + "".join(
        f"{name},{number},某法院,执{n}号,2024-03-01\n"
        for n, (name, number) in enumerate(
            [
                ("张三", PERSON),
                ("张三", f"'{PERSON.lower()}"),
                ("张三", "1101051949****002X"),
                ("张三", "110105491231002"),
                ("John Zhang", "E12345678"),
                ("张三", "-"),
                ("张三", "110105194913310021"),
                # The middle of this code reads as a date of birth.
                ("丙公司", "'914403001922012345"),
                ("甲公司", FIRM),
                ("乙研究所", "121000004000123456"),
            ]
        )
    )
    penalties = (
        "行政相对人名称,行政相对人类别,行政相对人代码_1,证件号码,处罚结果,处罚决定日期\n"
        f"张三,自然人,,{PERSON},警告,2024-03-01\n"
        f"张三小吃店,个体工商户,92000000MA0000002Y,{PERSON},警告张三,2024-03-01\n"
        f"甲公司,法人,{FIRM},{PERSON},警告张三,三月\n"
        f"甲公司,法人,{FIRM},{PERSON},警告,张三,2024-03-01\n"
    )
    report = load("events", court, penalties, skip_bad=True, rejects=tmp_path / "r.xlsx")
    assert "natural persons, which are not stored: 7." in report
    assert "Left out 2 bad rows" in report
    assert events("enterprise_id") == [
        (key,) for key in ("914403001922012345", FIRM, "121000004000123456", "92000000MA0000002Y")
    ]
    book = CalamineWorkbook.from_path(tmp_path / "r.xlsx")
    kept = str(book.get_sheet_by_index(0, load_merged_cells=False).to_python())
    assert "三月" in kept
    for text in (report, kept, str(events("*"))):
        assert "张三" not in text
        assert PERSON[:10] not in text
    with pytest.raises(
        ScoringError, match="处罚结果 cannot be stored as note: it may name a person"
    ):
        load("events", penalties, targets={"处罚结果": "note"})


def test_exported_events_import_unchanged(load, events, engine, tmp_path):
    row = f"F1,penalty,2024-03-01,2024-04-01,,2.50,Paid by {PERSON}\n"
    load("events", "enterprise_id,kind,occurred_on,ended_on,reference,amount,note\n" + row * 2)
    assert events("amount, note") == [(2.5, "Paid by ***")] * 2
    export(engine, "enterprise_events", tmp_path / "out.xlsx")
    assert "0 new, 0 changed, 2 unchanged" in load("events", tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("kind,occurred_on\nfine,2024-03-01", "row 2, column kind: 'fine' is no kind of event"),
        ("处罚日期,修复日期\n2024-03-01,2024-02-01", "row 2, column 修复日期: '2024-02-01' breaks"),
        ("处罚日期,处罚文号\n2024-08-01,甲", "'2024-08-01' is after the end that is stored"),
        ("处罚日期,罚款金额\n2024-03-01,5", "'5' has no unit.*--unit amount=万元"),
        ("处罚日期,罚款金额\n2024-03-01,5万美元", "is in USD"),
        ("处罚日期,当前状态\n2024-03-01,撤销", "'撤销' says that the event has ended"),
        ("投诉日期,登记编号\n2024-03-01,2.13302E+21", "has lost digits"),
        ("处罚文号,处罚事由\n乙,丙", "no column for occurred_on"),
        ("处罚日期,处罚文号\n2024-03-01,乙\nF1,2024-03-02,乙", "conflicts with another row of F1"),
    ],
)
def test_a_bad_event_is_named_and_nothing_is_stored(load, events, file, message):
    load("events", "信用代码,处罚文号,处罚日期,修复日期\nF1,甲,2024-03-01,2024-06-01")
    before = events()
    with pytest.raises(ScoringError, match=message):
        load("events", "信用代码," + file.replace("\n", "\nF1,", 1))
    assert events() == before
