"""`scoring report --firm KEY`."""

import json
import re

import pytest

from scoring.enterprise.appeals import notice
from scoring.errors import ScoringError
from tests.report.pages import chromium, parse
from tests.support.appeals import add_events, ask, firms_graded, grade_of, make_real
from tests.support.service import run_scoring

MARKUP = "<img src=x onerror=alert(1)>{{ 7 * 7 }}{n}"


def html_of(sql, firm, language="en"):
    return notice.render(sql.engine, firm, language, ask(sql, firm)[0].job_id)


def text_of(sql, firm, language="en"):
    return parse(html_of(sql, firm, language)).text


def crowd(sql, firm):
    """Gives a firm as much to show as it can have."""
    sql("SELECT scoring.end_grade_rule('serious violation')")
    for kind in sql.column("SELECT kind FROM scoring.event_kinds"):
        add_events(sql, firm, kind, 200 if kind == "penalty" else 2)
    long = {"industry": "软件和信息技术服务业" * 20, "ownership": "不明" * 90, "penalties": 1}
    make_real(sql, firm, {"name": "很长的名称" * 100, **long})
    sql.run_job("score", "enterprise")
    for grade in "ABCDAB":
        override = sql.value("SELECT scoring.override_grade(%s, %s, 'why')", firm, grade)
        sql("SELECT scoring.end_override(%s, 'why')", override)
    sql("SELECT scoring.override_grade(%s, 'A', %s, now() + '1 year')", firm, "理由很长。" * 400)
    sql("""SELECT scoring.set_grade_rule(%s, '{"penalties": {"min": 100}}', 'E')""", "规则" * 100)
    make_real(sql, firm, {"insured_staff": 12_345})


def test_it_shows_the_grade_and_all_that_is_behind_it(bureau):
    firm, other = firms_graded(bureau, "B")[:2]
    first = grade_of(bureau, firm)
    add_events(bureau, firm, "abnormal_listing")
    bureau("UPDATE scoring.enterprise_events SET note = %s WHERE enterprise_id = %s", other, firm)
    condition = {"events.abnormal_listing": {"min": 1}, "enterprise_id": {"in": [firm, other]}}
    bureau("SELECT scoring.set_grade_rule('listed', %s, 'E')", json.dumps(condition))
    bureau.run_job("score", "enterprise")
    page = parse(html_of(bureau, firm))
    reason = bureau.value(
        """SELECT label FROM scoring.enterprise_reasons
        WHERE enterprise_id = %s AND feature NOT IN ('baseline', 'correction')
        ORDER BY abs(contribution) DESC LIMIT 1""",
        firm,
    )
    assert page.tiles()["Grade"] == "E"
    assert reason in " ".join(each.text for each in page.all("ul"))
    assert [row[1] for row in page.rows("history")[1:]] == ["E", first.grade]
    assert "测罚〔2026〕1号" in [row[2] for row in page.rows("events")]
    assert "This rule stands in the way: listed" in page.text
    assert "abnormal listing × 1" in page.all("ol")[0].text
    assert re.findall(r"SYNTHETIC-\d+", page.text.replace(firm, "")) == []

    chinese = text_of(bureau, firm, "zh")
    assert "完成信用修复：经营异常 1 条" in chinese
    assert not re.search("[a-z]{3,} [a-z]{3,}", chinese.replace(first.name or "", ""))


def test_it_shows_the_facts_that_were_scored_and_says_when_they_are_old(flat):
    firm = firms_graded(flat, "C")[0]
    make_real(flat, firm, {"insured_staff": 54_321})
    flat.run_job("score", "enterprise")
    make_real(flat, firm, {"insured_staff": 7})
    text = text_of(flat, firm)
    assert "54,321" in text
    assert "due to be worked out again" in text


def test_a_firm_without_a_grade_is_told_why(flat):
    flat("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('unknown')")
    with pytest.raises(ScoringError, match="no result yet"):
        notice.stored_key(flat.engine, "unknown")
    with pytest.raises(ScoringError, match="There is no firm 'nobody'"):
        notice.stored_key(flat.engine, "nobody")
    closed = firms_graded(flat, "C")[0]
    make_real(flat, closed, {"district": "某区"})
    flat("""SELECT scoring.set_grade_rule('moved', '{"district": {"in": ["某区"]}}', NULL)""")
    flat.run_job("score", "enterprise")
    assert "Too little is on record" in text_of(flat, "unknown")
    assert "is given no grade" in text_of(flat, closed)


def test_users_text_stays_text(bureau):
    firm = firms_graded(bureau, "C")[0]
    make_real(bureau, firm, {"name": MARKUP, "city": MARKUP})
    bureau("UPDATE scoring.event_kinds SET label_zh = %s", MARKUP)
    bureau("UPDATE scoring.enterprise_events SET reference = %s || event_id", MARKUP)
    bureau("SELECT scoring.override_grade(%s, 'A', %s)", firm, MARKUP)
    bureau("""SELECT scoring.set_grade_rule(%s, '{"penalties": {"min": 1}}', 'D')""", MARKUP)
    add_events(bureau, firm, "penalty")
    bureau.run_job("score", "enterprise")
    for language in ("en", "zh"):
        page = parse(html_of(bureau, firm, language))
        assert page.text.count(MARKUP) >= 3
        assert not page.all("img")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_fullest_notice_prints_on_one_sheet(bureau, tmp_path, language):
    firm = firms_graded(bureau, "C")[0]
    crowd(bureau, firm)
    page, printed = tmp_path / "notice.html", tmp_path / "notice.pdf"
    page.write_text(html_of(bureau, firm, language), "utf-8")
    chromium(page, f"--print-to-pdf={printed}")
    assert len(re.findall(rb"/Type /Page\b", printed.read_bytes())) == 1


def test_a_notice_does_not_take_the_place_of_the_report(bureau, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bureau("DELETE FROM scoring_private.processes")
    run_scoring("report", "--firm", firms_graded(bureau, "D")[0], database_url=bureau.url)
    assert [file.name for file in tmp_path.iterdir()] == ["notice.html"]


def test_the_command_asks_a_worker_for_the_ways_if_there_is_one(bureau, start_service, tmp_path):
    firm, file = firms_graded(bureau, "D")[0], tmp_path / "notice.html"
    bureau("DELETE FROM scoring_private.processes")
    done = run_scoring("report", file, "--firm", firm, database_url=bureau.url)
    assert "lacks the ways" in done.stderr
    assert "could not be worked out" in file.read_text("utf-8")
    start_service(bureau.url)
    run_scoring("report", file, "--firm", firm, "--language", "zh", database_url=bureau.url)
    assert "不构成承诺" in file.read_text("utf-8")
