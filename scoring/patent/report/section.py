"""What the report says of patents."""

import re
from typing import Any

from scoring.patent.report import plots
from scoring.patent.report.technologies import read_survey
from scoring.report.section import Section
from scoring.report.snapshot import Snapshot
from scoring.report.source import Source

# As many as fit on paper.
STUDY_METRICS = (
    "validation_auc",
    "auc",
    "auc_difference",
    "average_precision",
    "sensitivity",
    "specificity",
    "g_mean",
)
LISTED = 15

MOST_REASONS = 4
LEAST_REASON = 0.05

_TOTALS = """
    SELECT coalesce(sum(flagged), 0) AS flagged, sum(expected_among_unknown) AS expected
    FROM scoring.patent_outlook_by_year
"""
_TOP = """
    SELECT s.*, r.is_stale, r.warnings
    FROM (
        SELECT rank, patent_id, title, assignee, probability, is_emerging, family_has_emerged
        FROM scoring.patent_shortlist WHERE rank <= :listed
    ) s, LATERAL (SELECT * FROM scoring.patent_predictions WHERE patent_id = s.patent_id LIMIT 1) r
    ORDER BY rank
"""
# A text is shown by its terms where the model has them, and otherwise as a whole.
_STRONGEST = """
    WITH terms AS (SELECT * FROM scoring.patent_term_reasons WHERE patent_id = :key),
    reasons AS (SELECT * FROM scoring.patent_reasons WHERE patent_id = :key)
    SELECT label, label_zh, coalesce(term, value) AS value, unit, shown AS contribution
    FROM reasons r LEFT JOIN terms t USING (feature),
        coalesce(t.contribution, r.contribution) AS shown
    WHERE feature NOT IN ('baseline', 'correction') AND kind IS DISTINCT FROM 'whole'
        AND shown >= :least
    ORDER BY shown DESC, feature, term LIMIT :most
"""
_TRAINING_NOTES = "SELECT notes FROM scoring.jobs WHERE job_id = :job"
_STUDY_CURVES = """
    SELECT variant, array_agg(x ORDER BY point) AS x, array_agg(y ORDER BY point) AS y
    FROM scoring.study_curves
    WHERE (experiment, curve) = (:experiment, 'roc') AND job_id = (
        SELECT max(job_id) FROM scoring.jobs
        WHERE (subject, kind, state) = ('patent', 'study', 'succeeded')
    )
    GROUP BY variant ORDER BY variant
"""
_FIELDS = """
    SELECT * FROM scoring.patent_outlook_by_subclass
    ORDER BY expected_emerging DESC, subclass LIMIT :listed
"""
_CURVES = """
    SELECT curve, array_agg(x ORDER BY position) AS x, array_agg(y ORDER BY position) AS y
    FROM scoring.patent_curves WHERE model_id = :id GROUP BY curve
"""
_BACKTEST = "SELECT * FROM scoring.patent_backtest WHERE model_id = :id ORDER BY year"


def read(snapshot: Snapshot, source: Source) -> dict[str, Any]:
    top = snapshot.rows(_TOP, listed=LISTED)
    keys = [patent.patent_id for patent in top]
    survey = read_survey(snapshot)
    return {
        "totals": snapshot.first(_TOTALS),
        "cutoff": snapshot.first("SELECT * FROM scoring.patent_cutoffs WHERE is_current"),
        "top": top,
        "strongest": {
            key: snapshot.rows(_STRONGEST, key=key, least=LEAST_REASON, most=MOST_REASONS)
            for key in keys
        },
        "survey": survey,
        "page_title": ("Technology survey", "技术普查报告")
        if survey and not source.model
        else None,
        "fields": [] if survey else snapshot.rows(_FIELDS, listed=LISTED),
        "training_notes": _training_notes(snapshot, source),
        "study_curves": {
            experiment: lines
            for experiment in plots.STUDY_ROCS
            if (lines := snapshot.rows(_STUDY_CURVES, experiment=experiment))
        },
        "curves": {row.curve: row for row in snapshot.rows(_CURVES, id=source.model_id)},
        "backtest": snapshot.rows(_BACKTEST, id=source.model_id),
    }


def _training_notes(snapshot: Snapshot, source: Source) -> str:
    """What the job said of labels that it did not use."""
    job = source.model and snapshot.first(_TRAINING_NOTES, job=source.model.job_id)
    sentences = re.split(r"(?<=\.) ", job.notes or "") if job else []
    return " ".join(sentence for sentence in sentences if "were not used" in sentence)


SECTION = Section("patent_predictions", STUDY_METRICS, read, plots)
