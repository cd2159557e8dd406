"""An edition shows what was published when it was named, whatever happens afterwards."""

import psycopg2
import pytest

JANUARY = "SELECT * FROM scoring.enterprise_edition('一月') ORDER BY 1"
GRADES = "SELECT enterprise_id, grade, score FROM scoring.enterprise_grades ORDER BY 1"
STORED = "SELECT count(*) FROM scoring_private.enterprise_results"


def grades_of(rows):
    return [(row.enterprise_id, row.grade, row.score) for row in rows]


def test_prune_keeps_an_edition_whole_and_no_more_until_it_is_dropped(firms):
    def penalise(penalties):
        firms("UPDATE scoring.enterprises SET penalties = %s WHERE revision %% 3 = 0", penalties)
        firms.run_job("score", "enterprise")

    penalise(20)
    firms("SELECT scoring.name_edition('一月')")
    named = firms(JANUARY)
    assert grades_of(named) == firms(GRADES)
    penalise(21)
    firms("""SELECT scoring.adopt_scale('two', '{"pass": 50, "fail": 0}')""")
    for _ in range(2):
        firms.train_quickly(promote=True)
        firms.run_job("score", "enterprise")
    firms("SELECT scoring.prune('0')")

    assert firms(JANUARY) == named
    assert firms.value(STORED) == 800
    assert firms("SELECT FROM scoring.models WHERE model_id = %s", named[0].model_id)
    firms("SELECT scoring.drop_edition('一月')")
    firms("SELECT scoring.prune('0')")
    assert firms.value(STORED) == 400
    with pytest.raises(psycopg2.Error, match="no edition '一月'"):
        firms(JANUARY)
    logged = "SELECT action FROM scoring.audit_log WHERE details ->> 'name' = '一月' ORDER BY 1"
    assert firms.column(logged) == ["drop edition", "name edition"]


def test_a_deletion_that_commits_after_the_naming_leaves_the_edition_alone(firms, connect):
    loader = connect(firms.url)
    loader("BEGIN; DELETE FROM scoring.enterprises WHERE first_revision % 10 = 0")
    firms("SELECT scoring.name_edition('一月')")
    named = firms(GRADES)
    loader("COMMIT")
    assert grades_of(firms(JANUARY)) == named
    firms("SELECT scoring.prune('0')")
    assert grades_of(firms(JANUARY)) == named
    assert len(firms(GRADES)) == 360


def test_erasure_reaches_an_edition(firms):
    firms("SELECT scoring.name_edition('一月')")
    erased, *others = firms(JANUARY)
    firms.run_job("score", "enterprise", '{"all": true}')
    firms("SELECT scoring.prune('0')")
    firms("SELECT scoring.erase('enterprise', %s)", erased.enterprise_id)
    assert firms(JANUARY) == others


def test_two_editions_compare_for_both_subjects(firms, patents):
    flagged = "SELECT patent_id FROM scoring.patent_edition(%s) WHERE is_emerging"
    firms("SELECT scoring.name_edition('一月')")
    before = {key: rest for key, *rest in firms(GRADES)}
    firms("DELETE FROM scoring.enterprises WHERE first_revision % 10 = 0")
    firms("UPDATE scoring.enterprises SET penalties = 30, sanctions = 9 WHERE revision % 3 = 0")
    firms.run_job("score", "enterprise")
    firms("SELECT scoring.set_decision_rule('budget', 7)")
    firms("SELECT scoring.name_edition('二月')")
    after = {key: rest for key, *rest in firms(GRADES)}

    compared = firms("SELECT * FROM scoring.compare_editions('一月', '二月')")
    assert {
        row.record_id: [[row.from_outcome, row.from_score], [row.to_outcome, row.to_score]]
        for row in compared
        if row.subject == "enterprise"
    } == {
        key: [old, new]
        for key, old in before.items()
        if (new := after.get(key, [None, None]))[0] != old[0]
    }
    moved = set(firms.column(flagged, "一月")) ^ set(firms.column(flagged, "二月"))
    assert moved and moved == {row.record_id for row in compared if row.subject == "patent"}
    assert set(firms("SELECT * FROM scoring.compare_editions('一月')")) == set(compared)


def test_an_edition_needs_results_and_a_name_of_its_own(trained):
    with pytest.raises(psycopg2.Error, match="Nothing has been published"):
        trained("SELECT scoring.name_edition('一月')")
    trained.run_job("score", "enterprise")
    trained("SELECT scoring.name_edition('一月')")
    for name, why in [("一月", "already is"), ("", "1 to 200"), (None, "1 to 200")]:
        with pytest.raises(psycopg2.Error, match=why):
            trained("SELECT scoring.name_edition(%s)", name)
    with pytest.raises(psycopg2.Error, match="no edition"):
        trained("SELECT scoring.compare_editions('一月', '二月')")
