import json

import pytest

from tests.report.pages import report

RANKED = "SELECT * FROM scoring.enterprise_grades WHERE score IS NOT NULL ORDER BY score, 1"


def override(sql, firm, grade, reason="Listed"):
    sql("SELECT scoring.override_grade(%s, %s, %s)", firm.enterprise_id, grade, reason)


def test_figures_are_those_of_the_views(firms):
    page = report(firms.url)
    assert [section.attributes["id"] for section in page.all("section")] == ["enterprise"]

    counts = dict(firms("SELECT grade, count(*) FROM scoring.enterprise_grades GROUP BY 1"))
    assert [(row[0], int(row[3])) for row in page.rows("grades")[1:-1]] == [
        (grade, counts.get(grade, 0)) for grade in "ABCDE"
    ]
    for row, firm in zip(page.rows("lowest")[1:], firms(RANKED)[:15], strict=True):
        assert firm.enterprise_id in row[0]
        assert row[1] == firm.grade
        assert 0 <= firm.score - float(row[2]) < 0.1
        low, high = map(int, row[3].split(" to "))
        assert low <= firm.score_low < low + 1 and high - 1 < firm.score_high <= high
        (worst,) = firms(
            "SELECT * FROM scoring.enterprise_reasons WHERE enterprise_id = %s"
            " AND feature NOT IN ('baseline', 'correction') ORDER BY contribution LIMIT 1",
            firm.enterprise_id,
        )
        assert row[4].startswith(worst.label)
        assert f"−{-worst.contribution:.1f}" in row[4]

    rmse = firms.value(
        "SELECT value FROM scoring.model_metrics WHERE (split, metric) = ('test', 'rmse')"
    )
    assert page.tiles()["Typical error (RMSE)"] == f"{rmse:.1f}"
    assert len(page.rows("drift")[1:]) == firms.value("SELECT count(*) FROM scoring.drift")
    assert "No study has been run" in page.text
    assert "No grade has changed" in page.text


def test_stale_unscored_unrated_and_overridden_firms_are_told_apart(firms):
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('bare 1'), ('bare 2')")
    firms.run_job("score", "enterprise")
    lowest, second, *_, best = firms(RANKED)
    firms("INSERT INTO scoring.enterprises (enterprise_id) SELECT generate_series(1, 3)")
    firms("UPDATE scoring.enterprises SET lawsuits = 99 WHERE enterprise_id = %s", second[0])
    override(firms, lowest, "A", "Objection upheld")
    override(firms, best, "E")
    firms("SELECT scoring.override_grade('bare 1', 'E', 'Listed')")
    firms("SELECT scoring.override_grade('1', 'E', 'Listed')")

    page = report(firms.url)
    expected = {"Firms": "405", "Graded": "401", "Of which overridden": "3", "Not rated": "1"}
    expected |= {"Not yet scored": "3", "Stale results": "1"}
    assert expected.items() <= page.tiles().items()
    assert page.rows("lowest")[1][1] == f"A overridden Model: {lowest.grade}"
    assert [n for n, row in enumerate(page.rows("lowest")) if " stale" in row[0]] == [2]
    assert [row[1:4] for row in page.rows("overrides")[1:]] == [
        ["E", "Not yet scored", "Listed"],
        ["E", "Not rated", "Listed"],
        ["E", best.grade, "Listed"],
        ["A", lowest.grade, "Objection upheld"],
    ]
    assert page.rows("causes")[1:] == [["An override began or ended", "1", "1", "1"]]
    header, *rows = page.rows("moves")
    moves = {(row[0], to) for row in rows for to, n in zip(header, row, strict=True) if n == "1"}
    assert moves == {(lowest.grade, "To A"), (best.grade, "To E"), ("No grade", "To E")}
    # The job of two records is too small to show drift.
    assert "count: 400" in page.text


@pytest.mark.parametrize(
    "scale", [{"合格": 50.5, "不合格": 0}, {f"G{n}": 3 * n for n in range(29, -1, -1)}]
)
def test_any_scale_is_shown_and_its_adoption_moves_no_firm(firms, scale):
    lowest = firms(RANKED)[0]
    override(firms, lowest, "A")
    firms("SELECT scoring.adopt_scale('New', %s)", json.dumps(scale))
    page = report(firms.url)
    rows = page.rows("grades")[1:-1]
    assert [(row[0], float(row[1])) for row in rows] == list(scale.items())
    assert sum(int(row[3]) for row in rows) == 400
    assert page.rows("overrides")[1][1] == next(iter(scale))
    assert page.rows("moves") == []


def test_movements_claim_no_period_that_was_pruned(firms):
    firms("UPDATE scoring.settings SET time_zone = 'Asia/Shanghai'")
    firms("SELECT scoring.prune('10 days')")
    day = firms.value("SELECT timezone('Asia/Shanghai', now() - interval '10 days')::date")
    assert f"on this scale since {day}." in report(firms.url).text


def test_firms_that_are_all_unrated(firms):
    firms("DELETE FROM scoring.enterprises")
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('bare')")
    firms.run_job("score", "enterprise")
    page = report(firms.url)
    assert page.rows("grades")[-1][3:5] == ["1", "100.0%"]
    assert page.rows("lowest") == []
