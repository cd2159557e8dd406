"""Within the margin, a change of model alone moves no grade."""

MARGIN = 2
BANDS = {"A": (80, 101), "B": (60, 80), "C": (40, 60), "D": (20, 40), "E": (-1, 20)}
SUPPOSED = """SELECT enterprise_id, g.grade FROM scoring.enterprise_grades_at(now()) h,
    scoring_private.grade_if(
        enterprise_id, (%s::jsonb -> enterprise_id)::float8, inputs, as_of
    ) g"""


def grades(service):
    return {row.enterprise_id: row for row in service("TABLE scoring.enterprise_grades")}


def only_grades(rows):
    return {firm: row.grade for firm, row in rows.items()}


def score(service, options="{}"):
    service.run_job("score", "enterprise", options)
    return grades(service)


def assert_kept_within_the_margin(before, after):
    for firm, row in after.items():
        if row.score is not None:
            low, high = BANDS[before[firm].grade]
            is_near = low - MARGIN <= row.score <= high + MARGIN
            assert row.grade == (before[firm].grade if is_near else row.model_grade)
            assert row.kept_grade == (row.grade if row.grade != row.model_grade else None)


def test_the_margin(firms):
    firms("SELECT scoring.end_grade_rule(name) FROM scoring.grade_rules")
    firms("UPDATE scoring.policies SET grade_margin = %s", MARGIN)
    first = grades(firms)
    firms("UPDATE scoring.enterprises SET assessed_score = least(assessed_score + 2, 100)")
    model = firms.train_quickly(promote=True).model_id
    firms.succeeded(firms.value("SELECT scoring.preview(%s)", model))
    firms("UPDATE scoring.enterprises SET name = name || '.'")
    moment = firms.now()
    second = score(firms)
    assert_kept_within_the_margin(first, second)
    kept = [firm for firm, row in second.items() if row.kept_grade]
    moved = [firm for firm, row in second.items() if row.grade != first[firm].grade]
    assert len(kept) > 5 and moved
    assert firms.value("SELECT sum(records) FROM scoring.previews WHERE would_move") == len(moved)
    changes = "SELECT enterprise_id FROM scoring.enterprise_grade_changes WHERE changed_at > %s"
    assert sorted(firms.column(changes, moment)) == sorted(moved)
    at = "SELECT enterprise_id, grade FROM scoring.enterprise_grades_at(now())"
    assert dict(firms(at)) == only_grades(second)
    assert only_grades(score(firms, '{"all": true}')) == only_grades(second)

    # The next model is measured from the band too, and a rollback gives back what was kept.
    firms("UPDATE scoring.enterprises SET assessed_score = greatest(assessed_score - 1.5, 0)")
    firms.train_quickly(promote=True)
    third = score(firms)
    assert_kept_within_the_margin(second, third)
    firms("SELECT scoring.rollback('enterprise')")
    assert only_grades(score(firms)) == only_grades(second)

    scores = firms.value(
        "SELECT jsonb_strip_nulls(jsonb_object_agg(enterprise_id, score))::text"
        " FROM scoring.enterprise_grades"
    )
    assert dict(firms(SUPPOSED, scores)) == only_grades(second)
    firms("UPDATE scoring.enterprises SET capital = coalesce(capital, 0) + 1")
    assert all(row.grade == row.model_grade for row in score(firms).values())
