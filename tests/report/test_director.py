"""The parts of the report that are for a director."""

import json
import re
from collections import Counter

import pytest

from scoring.errors import ScoringError
from tests.report.pages import parse, report
from tests.support.draws import EVERYONE, draw
from tests.support.service import run_scoring

PLACE = """UPDATE scoring.enterprises SET status = '存续',
    industry = (ARRAY['食品', '建筑'])[1 + right(enterprise_id, 3)::int % 2],
    city = (ARRAY['宁波市', '宁波', '重庆市', '重庆市'])[1 + right(enterprise_id, 3)::int % 4],
    district = (ARRAY['江北区', '江北区 ', NULL])[1 + right(enterprise_id, 3)::int % 3]"""
GRADED = """SELECT g.*, city, district, industry
    FROM scoring.enterprise_grades g JOIN scoring.enterprises USING (enterprise_id)
    ORDER BY score DESC, enterprise_id"""


def rescore(sql, statement, *values):
    sql(statement, *values)
    sql.run_job("score", "enterprise")


@pytest.fixture
def placed(firms):
    rescore(firms, PLACE)
    return firms


def cells_of(rows, grades="ABCDE"):
    """What a row of a table of groups should say of these results."""
    counts, scores = Counter(row.grade for row in rows), [row.score for row in rows]
    shares = [f"{counts[g] / len(rows):.1%}" if counts[g] else "–" for g in (*grades, None)]
    return [str(len(rows)), f"{sum(scores) / len(scores):.1f}", *shares]


def by_name(page, table):
    return {row[0]: row[2:] for row in page.rows(f"tallies {table}")[1:]}


def test_grades_by_district_and_industry(placed):
    graded, page = placed(GRADED), report(placed.url)
    assert by_name(page, "industry") == {
        name: cells_of([row for row in graded if row.industry == name]) for name in ("食品", "建筑")
    }
    assert by_name(page, "district") == {
        "宁波市 江北区": cells_of([r for r in graded if r.district and "宁波" in r.city]),
        "重庆市 江北区": cells_of([r for r in graded if r.district and "重庆" in r.city]),
        "Not given": cells_of([r for r in graded if not r.district]),
    }

    placed("UPDATE scoring.enterprises SET district = NULL, industry = enterprise_id")
    page = report(placed.url)
    assert by_name(page, "city").keys() == {"宁波市", "重庆市"}
    assert by_name(page, "industry")["380 more, all smaller"][0] == "380"


def test_a_deregistered_firm_is_in_no_total_and_rules_are_counted(placed):
    best, *_, lowest = placed(GRADED)
    status = "UPDATE scoring.enterprises SET status = %s WHERE enterprise_id = %s"
    placed(status, "注销", lowest.enterprise_id)
    rescore(placed, status, "吊销，未注销", best.enterprise_id)
    condition = {"district": {"in": ["江北区"]}, "age_days": {"min": 1, "max": 99999}}
    placed("SELECT scoring.set_grade_rule('Mine', %s, 'C')", json.dumps(condition))
    placed("SELECT scoring.name_edition('One')")

    page, capped = report(placed.url), [row for row in placed(GRADED) if row.rule == "Mine"]
    assert (page.tiles()["Firms"], page.tiles()["Not rated"]) == ("399", "0")
    assert sum(int(row[0]) for row in by_name(page, "industry").values()) == 399
    assert [row[0] for row in by_name(page, "trend").values()] == ["399", "399"]
    assert lowest.enterprise_id not in page.rows("lowest")[1][0]
    rules = {row[0]: row[1:] for row in page.rows("rules")}
    assert rules["Deregistered"] == ["Operating status: 注销", "No grade", "1", "–"]
    assert rules["Revoked licence"] == ["Operating status: 吊销", "E", "1", "1"]
    assert rules["Mine"] == [
        "Days since founding ≥ 1 and ≤ 99,999; District: 江北区",
        "C",
        str(len(capped)),
        str(sum(row.model_grade in "AB" for row in capped)),
    ]
    assert "Rule: Revoked licence" in page.rows("movers")[1][-1]
    assert report(placed.url, condition='{"status": {"in": ["注销"]}}').tiles()["Firms"] == "0"


def test_the_trend_and_who_moved_since_the_last_edition(placed):
    placed("SELECT scoring.name_edition('January')")
    january = placed(GRADED)
    best = january[0]
    penalise = (
        "UPDATE scoring.enterprises SET penalties = 15, sanctions = 5 WHERE enterprise_id = %s"
    )
    rescore(placed, penalise, best.enterprise_id)
    placed("SELECT scoring.name_edition('February')")
    february = placed(GRADED)

    page = report(placed.url)
    assert list(by_name(page, "trend").values()) == [cells_of(january), *[cells_of(february)] * 2]
    assert "since the edition “January”" in page.text
    (moved,) = page.rows("movers")[1:]
    assert best.enterprise_id in moved[0] and moved[1].startswith(f"{best.grade} → ")
    assert re.fullmatch(r"Penalties: \w+ → 15 Sanctions: \w+ → 5", moved[-1])

    placed("""SELECT scoring.adopt_scale('Two', '{"pass": 60, "fail": 0}')""")
    rows = report(placed.url).rows("tallies trend")
    assert [row[4] for row in rows if row[0] == "Edition"] == ["A", "pass"]
    assert rows[-1][2:] == cells_of(placed(GRADED), ["pass", "fail"])


def test_accuracy_is_on_the_users_own_scale(firms):
    pairs = firms("""SELECT label, twin_prediction FROM scoring_private.model_labels
        JOIN scoring.models USING (model_id) WHERE subject = 'enterprise' AND is_held_out""")
    shown = []
    for width in (20, 5):
        scale = {f"G{start}": start for start in range(0, 100, width)}
        firms("SELECT scoring.adopt_scale('Mine', %s)", json.dumps(scale))
        right = sum(min(a, 99) // width == min(b, 99) // width for a, b in pairs) / len(pairs)
        shown.append(report(firms.url).tiles()["In the right grade"])
        assert shown[-1] == f"{right:.0%}"
    assert shown[0] != shown[1]


def test_an_unexpected_direction_is_on_the_first_page(firms):
    assert "Unexpected" not in report(firms.url).all("ul", **{"class": "brief"})[0].text
    firms("UPDATE scoring.enterprises SET assessed_score = least(100, 20 + 9 * lawsuits)")
    firms.train_quickly(monotone={"lawsuits": 0}, promote=True)
    firms.run_job("score", "enterprise")
    page = report(firms.url)
    assert "Lawsuits: a higher value raises scores" in page.all("ul", **{"class": "brief"})[0].text
    assert ["Lawsuits", "lowers", "unexpected"] in [row[:3] for row in page.rows("directions")]
    (appendix,) = page.all("div", **{"class": "appendix"})
    assert appendix.rows("drift") and len(appendix.all("svg")) == 2


def test_a_condition_narrows_every_figure(placed, tmp_path):
    placed("SELECT scoring.name_edition('One')")
    draw(placed, EVERYONE)
    placed("""SELECT scoring.record_inspection(draw_id, enterprise_id, grade > 'B')
        FROM scoring.inspections""")
    rescore(placed, "UPDATE scoring.enterprises SET penalties = 9 WHERE enterprise_id LIKE '%2'")
    own = [row for row in placed(GRADED) if row.industry == "食品"]
    placed("UPDATE scoring.enterprises SET lawsuits = 77 WHERE enterprise_id = %s", own[0][0])
    placed("INSERT INTO scoring.enterprises (enterprise_id, industry) VALUES ('late', '食品')")
    placed("INSERT INTO scoring.patents (patent_id) VALUES ('US1')")

    path = tmp_path / "report.html"
    condition = '{"industry": {"in": ["食品"]}}'
    run_scoring("report", path, "--condition", condition, database_url=placed.url)
    page = parse(path.read_text(encoding="utf-8"))
    assert len(page.all("section")) == 1 and "Only: Industry: 食品" in page.text
    expected = {"Firms": "201", "Graded": "200", "Not yet scored": "1", "Stale results": "1"}
    assert expected.items() <= page.tiles().items()
    assert by_name(page, "industry") == {} and by_name(page, "trend")["Now"] == cells_of(own)
    assert {row[0] for row in by_name(page, "trend").values()} == {"200"}
    assert sum(int(row[-2]) for row in page.rows("hits")[1:]) == 200
    assert sum(int(row[1]) for row in page.rows("outcomes")[1:]) == 200
    named = set(re.findall(r"SYNTHETIC-\d+", page.text))
    assert page.rows("movers") and named <= {row.enterprise_id for row in own}
    with pytest.raises(ScoringError, match="Nothing meets the condition"):
        report(placed.url, condition='{"industry": {"in": ["无"]}}')


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        ("grade > 'B'", "times what a uniform draw would find"),
        ("grade <= 'B'", "A uniform draw would find more"),
        ("false", "do not show that drawing by grade finds more"),
    ],
)
def test_inspection_results(placed, found, verdict):
    draw(placed, EVERYONE | {"A": 0.3, "B": 0.3}, seed="1")
    assert [row[0] for row in report(placed.url).rows("outcomes")[1:]] == ["Still to do"]
    placed(
        f"SELECT scoring.record_inspection(draw_id, enterprise_id, {found})"
        " FROM scoring.inspections"
    )
    placed("SELECT scoring.record_inspection(NULL, 'SYNTHETIC-00000001', outcome => '无法联系')")
    draw(placed, dict.fromkeys(EVERYONE, 0) | {"C": 1}, yearly_cap=1)

    page = report(placed.url)
    assert verdict in page.text and "because of the yearly cap" in page.text
    rates = placed("SELECT * FROM scoring.inspection_hit_rates ORDER BY grade")
    assert [(row[0], row[2]) for row in page.rows("hits")[1:]] == [
        (rate.grade, f"{rate.weighted_hit_rate:.0%}") for rate in rates
    ]
    chinese = report(placed.url, "zh")
    assert ["无法联系", "0", "1"] in chinese.rows("outcomes")
    for typed in chinese.all("bdi"):
        typed.children.clear()
    before_appendix = chinese.text.partition("附录")[0]
    assert re.findall("[a-z]{3,}", re.sub(r"scoring \w+ \w+|test_\d+", "", before_appendix)) == []
