"""Firms in the demo."""

from datetime import date

from scoring.subjects.demo import Demo, DemoData, DemoTable

_BY_GRADE = """
    SELECT coalesce(grade, 'not rated'), count(*), round(avg(score)::numeric, 1)
    FROM scoring.enterprise_grades WHERE NOT is_excluded
    GROUP BY grade, grade_rank ORDER BY grade_rank
"""
_LOWEST = """
    SELECT name, round(score::numeric, 1), round(score_low) || ' to ' || round(score_high), grade, (
        SELECT label || coalesce(': ' || value, '') FROM scoring.enterprise_reasons r
        WHERE r.enterprise_id = g.enterprise_id AND feature NOT IN ('baseline', 'correction')
        ORDER BY contribution LIMIT 1
    )
    FROM scoring.enterprise_grades g ORDER BY score LIMIT 5
"""

DEMO = Demo(
    # As many as the paper had.
    rows=3_868,
    tables=[
        DemoTable("Firms by grade", ("Grade", "Firms", "Mean score"), _BY_GRADE),
        DemoTable(
            "The lowest-scoring firms",
            ("Firm", "Score", "90% interval", "Grade", "Main reason"),
            _LOWEST,
        ),
    ],
    metrics=["rmse", "mae"],
    queries=[
        "SELECT name, score, grade FROM scoring.enterprise_grades ORDER BY score LIMIT 10;",
        "SELECT kind, occurred_on, ended_on FROM scoring.enterprise_events LIMIT 10;",
    ],
)


def demo_data() -> DemoData:
    """A bureau's firms, five years of their events, and two years of assessments."""
    import pyarrow as pa

    from scoring.enterprise.registers import ASSESSMENTS, EVENTS
    from scoring.enterprise.synthetic_bureau import Bureau, periods_statement
    from scoring.enterprise.tables import TABLES

    bureau = Bureau(DEMO.rows, 0, date.today())
    days = bureau.quarter_ends(8)
    assessments = pa.concat_tables(bureau.assessments(day, share=0.15) for day in days)
    rows = {TABLES.records: bureau.firms, EVENTS: bureau.events, ASSESSMENTS: assessments}
    return DemoData(rows, [periods_statement()])
