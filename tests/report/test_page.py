import json
import re

import pytest

from scoring.db.connection import open_engine
from scoring.report.snapshot import take_snapshot
from tests.report.pages import chromium, html_of, parse, report
from tests.support.service import run_scoring

MARKUP = '<script>x()</script><img src="x.png"></td>&amp;{0}{{1}}'
# Markup, and what matplotlib would take for a formula.
GRADES = {"$\\x{$": 60, "</svg>良": 0}


def add_study(sql, subject, findings):
    job_id = sql.enqueue("study", subject)
    for finding in findings:
        sql("INSERT INTO scoring_private.study_findings VALUES %s", (job_id, *finding))
    sql("SELECT scoring_private.end_job(%s, 'succeeded')", job_id)


@pytest.mark.parametrize(("language", "words"), [("en", "no records yet"), ("zh", "尚无记录")])
def test_an_empty_database(database, language, words):
    assert words in report(database, language).text


def test_records_without_a_model(sql):
    sql("INSERT INTO scoring.patents (patent_id) VALUES ('US1')")
    page = report(sql.url)
    assert "No model is live" in page.text
    assert (page.tiles()["Patents"], page.tiles()["Not yet scored"]) == ("1", "1")


def test_models_that_have_scored_nothing_show_their_accuracy(trained_database):
    page = report(trained_database)
    assert page.section("enterprise").tiles()["Not yet scored"] == "400"
    assert len(page.all("svg")) == 5
    assert page.rows("lowest") == page.rows("top") == []


def test_patents(both):
    both("SELECT scoring.set_decision_rule('budget', 4)")
    assert "none to forecast" in report(both.url).text
    both("UPDATE scoring.patents SET emerged = NULL WHERE granted_on > '2012-01-01'")
    both.run_job("score", "patent")
    section = report(both.url).section("patent")
    shortlist = both("SELECT * FROM scoring.patent_shortlist LIMIT 15")
    for row, patent in zip(section.rows("top")[1:], shortlist, strict=True):
        assert row[0].startswith(f"{patent.title} {patent.patent_id}")
        assert ("family has already emerged" in row[0]) == patent.family_has_emerged
        shown, flag = row[1].lstrip(">").split("% ")
        assert float(shown) == pytest.approx(100 * patent.probability, abs=1)
        assert flag == ("flagged" if patent.is_emerging else "not flagged")
        assert patent.reasons.split(" +")[0] in row[2]
    new = both.value(
        "SELECT value FROM scoring.model_metrics JOIN scoring.models USING (model_id)"
        " WHERE (subject, split, metric) = ('patent', 'test_unseen_titles', 'auc')"
    )
    assert section.tiles()["AUC"] == f"{new:.2f}"
    assert section.tiles()["Flagged"] == "4"
    assert "a budget of 4" in section.text
    field = both("SELECT * FROM scoring.patent_outlook_by_subclass ORDER BY 3 DESC")[0]
    assert section.rows("fields")[1][::4] == [field.subclass, f"{field.patents:,}"]
    axes = [plot.text for plot in section.all("svg")]
    for text, label in zip(axes, ("False-alarm", "Recall", "Predicted probability"), strict=True):
        assert label in text


def test_results_keep_their_own_model_after_a_promotion(both):
    old = both.value("SELECT max(model_id) FROM scoring.patent_predictions")
    options = {"members": ["linear"], "backtest_years": 0, "promote": True}
    new = both.run_job("train", "patent", json.dumps(options)).model_id
    section = report(both.url).section("patent")
    assert f"Model {new} is now live, but these results" in section.text
    assert f"Model {old} (default method)" in section.text
    assert f"twin of model {old}" in section.text
    assert section.tiles()["Stale results"] == "4,000"


def test_the_latest_study_is_shown_with_its_intervals(both):
    add_study(both, "patent", [("ratio", "1:7", "auc", 0.5, 0.4, 0.6)])
    findings = [
        ("ratio", "1:10", "auc", 0.7512, 0.6534, 0.8512),
        ("ratio", "1:10", "auc_difference", -0.0611, -0.0702, -0.0523),
        ("ratio", "1:2", "auc", 0.8123, 0.7011, 0.9234),
        ("ratio", "1:2", "validation_auc", 0.8456, None, None),
    ]
    add_study(both, "patent", findings)
    both.enqueue("study", "patent")
    page = report(both.url)
    assert page.rows("study") == [
        ["Variant", "Validation AUC", "AUC", "AUC less the reference's"],
        ["1:2", "0.846", "0.81 0.70 to 0.92", "–"],
        ["1:10", "–", "0.75 0.65 to 0.85", "−0.061 −0.070 to −0.052"],
    ]
    assert [cell.text[:6] for cell in page.all("td", **{"class": "n clear"})] == ["−0.061"]


def test_the_chinese_page_has_no_english_of_ours(both):
    both("UPDATE scoring.enterprises SET name = '某公司', status = '某状态'")
    both.run_job("score", "enterprise")
    page = report(both.url, "zh")
    assert "行政处罚量" in [row[0] for row in page.rows("drift")]
    assert "经营状态“某状态”无法识别，按缺失处理" in page.rows("lowest")[1][0]
    for typed in page.all("bdi"):
        typed.children.clear()
    names = r"scoring survey|scoring(\.| \w+ )\w+|CatBoost|LightGBM|XGBoost|\w+_\d+"
    assert re.findall("[a-z]{3,}", re.sub(names, "", page.text)) == []


def test_a_snapshot_sees_no_later_write_and_makes_none(sql):
    engine, count = open_engine(sql.url, "test"), "SELECT count(*) FROM scoring.enterprises"
    with take_snapshot(engine) as snapshot:
        sql("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('late')")
        assert snapshot.first(count) == (0,)
        assert snapshot.first("SHOW transaction_read_only") == ("on",)
    engine.dispose()


def test_a_reader_writes_the_report_with_the_command(both, tmp_path):
    both("CREATE ROLE report_reader")
    both("SELECT scoring.grant_role('reader', 'report_reader')")
    url, path = f"{both.url}&options=-crole%3Dreport_reader", tmp_path / "报告.html"
    done = run_scoring("report", path, "--language", "zh", database_url=url)
    assert done.stderr == ""
    page = parse(path.read_text(encoding="utf-8"))
    assert [title.text for title in page.all("h2")[::2]] == ["企业自律性评级", "新兴技术专利"]


def test_a_file_of_another_kind_is_not_overwritten(tmp_path):
    path = tmp_path / "firms.xlsx"
    path.write_text("kept")
    assert "does not end in .html" in run_scoring("report", path, check=False).stderr
    assert path.read_text() == "kept"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_in_a_browser_text_stays_text_and_nothing_is_fetched(both, tmp_path, language):
    lowest = both.value(
        "SELECT enterprise_id FROM scoring.enterprise_grades ORDER BY score LIMIT 1"
    )
    top = both.value("SELECT patent_id FROM scoring.patent_ranking WHERE rank = 1")
    both("UPDATE scoring.patents SET emerged = NULL WHERE patent_id = %s", top)
    both("SELECT scoring.adopt_scale(%s, %s)", MARKUP, json.dumps(GRADES))
    both("SELECT scoring.override_grade(%s, %s, %s)", lowest, next(iter(GRADES)), MARKUP)
    both("UPDATE scoring.enterprises SET name = %s WHERE enterprise_id = %s", MARKUP, lowest)
    both(
        "UPDATE scoring.patents SET (title, assignee) = %s WHERE patent_id = %s", (MARKUP,) * 2, top
    )
    path = tmp_path / "report.html"
    path.write_text(html_of(both.url, language), encoding="utf-8")

    browser = chromium(path, "--dump-dom")
    # A request that the page's own policy had to block would be logged here.
    assert "CONSOLE" not in browser.stderr
    page = parse(browser.stdout)
    assert page.text.count(MARKUP) == 8
    assert len(page.all("svg")) == 6
    assert GRADES.keys() <= {text.text for text in page.all("svg")[0].all("text")}
    assert page.all("script") == page.all("img") == []
    attributes = [pair for element in page.all() for pair in element.attributes.items()]
    links = [value for name, value in attributes if name.endswith(("href", "src"))]
    assert {link for link in links if not link.startswith("#")} == {"data:,"}
    ids = [value for name, value in attributes if name == "id"]
    assert len(ids) == len(set(ids))
