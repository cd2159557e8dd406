"""What must hold after an upgrade, however it was made."""

from tests.upgrade.snapshots import assert_same_rows, load, rows_of

SHOWN = load("shown")
LAST_CHANGE = max(row["change_id"] for row in SHOWN["scoring.changes"])
UNFINISHED_JOBS = [row["job_id"] for row in SHOWN["scoring.jobs"] if not row["finished_at"]]
# The same model gives the same score, but for float32 rounding on another processor.
SCORE_TOLERANCE = 1e-4
# The firms that the first job after an upgrade grades as the release did not.
_REGRADED = """SELECT enterprise_id FROM scoring.enterprise_grades WHERE rule IS NOT NULL
    UNION SELECT enterprise_id FROM scoring.overrides WHERE ended_by = 'policy'"""


def assert_shows_as_released(sql, source):
    found, released = rows_of(sql, source), SHOWN[source]
    if source == "scoring.job_options":
        # Options may be added and described anew, but none may go.
        assert _option_names(released) <= _option_names(found)
    elif source == "scoring.jobs":
        assert_same_rows(found, [_started_over(job) for job in released], source)
    else:
        # The wait is counted up to the present moment, and no worker holds a task any more.
        assert_same_rows(found, released, source, ignore=["oldest_wait", "busy"])


def _started_over(job):
    """A score job that was stopped midway scores its records again."""
    from_the_start = {"step": "plan", "progress": 0, "rows_done": 0, "rows_total": None}
    return job | from_the_start if job["step"] == "chunk" else job


def assert_jobs_finish_as_under_the_release(sql):
    """Once a service runs, the stopped and the queued jobs give what the release gave."""
    assert len(UNFINISHED_JOBS) == 3
    for job_id in UNFINISHED_JOBS:
        sql.succeeded(job_id)
    finished, regraded = load("finished"), set(sql.column(_REGRADED))
    for view in ("scoring.enterprise_grades", "scoring.patent_predictions"):
        found, expected = (
            [row for row in rows if row.get("enterprise_id") not in regraded]
            for rows in (rows_of(sql, view), finished[view])
        )
        assert_same_rows(found, expected, view, ignore=["scored_at"], tolerance=SCORE_TOLERANCE)
    closed = sql("""SELECT DISTINCT status, grade_rank, rule FROM scoring.enterprise_grades
        JOIN scoring.enterprises USING (enterprise_id) WHERE status ~ '销' ORDER BY rule""")
    worst = sql.value("SELECT cardinality(grades) FROM scoring.grade_scales WHERE is_current")
    assert closed == [("注销", None, "deregistered"), ("吊销，未注销", worst, "revoked licence")]


def assert_feed_goes_on(sql):
    """A consumer that read the feed under the release hears of each later change once."""
    news = rows_of(sql, f"scoring.changes_after({LAST_CHANGE})")
    expected = [
        row for row in load("finished")["scoring.changes"] if row["change_id"] > LAST_CHANGE
    ]
    assert {"deleted", "data"} <= {row["cause"] for row in expected}
    regraded = set(sql.column(_REGRADED))
    by_rules = {row["detail"] for row in news if row["record_id"] in regraded}
    assert "rule" in by_rules
    news, expected = (
        [row for row in rows if row["record_id"] not in regraded] for rows in (news, expected)
    )
    assert_same_rows(news, expected, "the feed's news", ignore=["change_id", "changed_at"])
    past = rows_of(sql, f"(SELECT * FROM scoring.changes WHERE change_id <= {LAST_CHANGE})")
    assert_same_rows(past, SHOWN["scoring.changes"], "the feed's past")


def _option_names(rows):
    return {(row["subject"], row["kind"], row["name"]) for row in rows}
