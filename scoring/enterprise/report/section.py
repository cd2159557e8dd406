"""What the report says of firms."""

from typing import Any

from scoring.enterprise.report import plots
from scoring.enterprise.report.grades import read_grades
from scoring.enterprise.report.inspections import read_inspections
from scoring.enterprise.report.movements import read_movements
from scoring.enterprise.tables import FIELDS
from scoring.report.reasons import read_reasons
from scoring.report.section import Section
from scoring.report.snapshot import Snapshot
from scoring.report.source import Source

STUDY_METRICS = ("rmse", "rmse_difference", "grade_accuracy", "grade_accuracy_difference")
LISTED = 15

_LOWEST = """
    SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = ANY (ARRAY(
        SELECT enterprise_id FROM scoring.enterprise_grades
        WHERE score IS NOT NULL AND NOT is_excluded AND {in_scope}
        ORDER BY score, enterprise_id LIMIT :listed
    ))
    ORDER BY score, enterprise_id
"""
_OVERRIDES = """
    SELECT o.*, e.name, g.score, g.model_grade, g.rule, g.enterprise_id IS NOT NULL AS is_scored,
        CASE WHEN g.enterprise_id IS NULL THEN o.given_grade ELSE g.grade END AS grade
    FROM (
        SELECT override_id, enterprise_id, grade AS given_grade, reason, author, valid_from,
            nullif(valid_until, 'infinity') AS valid_until, count(*) OVER () AS total
        FROM scoring.overrides JOIN scoring.enterprises USING (enterprise_id)
        WHERE is_active AND {in_scope} ORDER BY override_id DESC LIMIT :listed
    ) o
    JOIN scoring.enterprises e USING (enterprise_id)
    LEFT JOIN scoring.enterprise_grades g USING (enterprise_id)
    ORDER BY o.override_id DESC
"""
_ACCURACY = """
    SELECT a.* FROM scoring.enterprise_grade_accuracy a JOIN scoring.grade_scales s USING (scale_id)
    WHERE model_id = :id AND is_current ORDER BY array_position(s.grades, grade) DESC
"""
_DIRECTIONS = """
    SELECT * FROM scoring.enterprise_directions WHERE model_id = :id
    ORDER BY is_unexpected DESC, effect, feature
"""
_LEARNERS = """
    SELECT * FROM scoring.learner_diagnostics WHERE model_id = :id ORDER BY family, learner
"""
_BIAS = """
    SELECT grade, max(firms) AS firms, avg(bias) AS bias, avg(corrected_bias) AS corrected_bias
    FROM scoring.learner_grade_diagnostics WHERE model_id = :id GROUP BY grade ORDER BY grade DESC
"""


def read(snapshot: Snapshot, source: Source) -> dict[str, Any]:
    scale = snapshot.first("SELECT * FROM scoring.grade_scales WHERE is_current")
    lowest = snapshot.rows_in_scope(_LOWEST, "enterprise_id", listed=LISTED)
    keys = [firm.enterprise_id for firm in lowest]
    return {
        "scale": scale,
        **read_grades(snapshot, scale),
        "movements": read_movements(snapshot, scale),
        "overrides": snapshot.rows_in_scope(_OVERRIDES, "enterprise_id", listed=LISTED),
        "inspections": read_inspections(snapshot),
        "lowest": lowest,
        "reasons": read_reasons(
            snapshot, "enterprise_reasons", "enterprise_id", keys, direction=-1, least=0.1
        ),
        "accuracy": snapshot.rows(_ACCURACY, id=source.model_id),
        "directions": snapshot.rows(_DIRECTIONS, id=source.model_id),
        "learners": snapshot.rows(_LEARNERS, id=source.model_id),
        "bias": snapshot.rows(_BIAS, id=source.model_id),
    }


def read_labels(snapshot: Snapshot) -> dict[str, tuple[str, str]]:
    """The English and Chinese of each key that an input or a condition can have."""
    labels = {field.name: field.labels or (field.name, field.headers[0]) for field in FIELDS}
    for kind, chinese in snapshot.rows("SELECT kind, label_zh FROM scoring.event_kinds"):
        english = kind.replace("_", " ").capitalize()
        labels[f"events.{kind}"] = (english, chinese or kind)
    return labels | {"age_days": ("Days since founding", "成立天数")}


SECTION = Section(
    "enterprise_grades", STUDY_METRICS, read, plots, excluded="is_excluded", read_labels=read_labels
)
