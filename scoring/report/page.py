"""The whole page: a section for each subject, all from one snapshot."""

from pathlib import Path
from typing import Any

import jinja2
import sqlalchemy as sa

from scoring.registry import SUBJECTS
from scoring.report import Language
from scoring.report.reasons import recorded
from scoring.report.snapshot import Snapshot, take_snapshot
from scoring.report.source import read_drift, read_source
from scoring.report.studies import read_study
from scoring.report.warnings import translate_warnings
from scoring.report.wording import (
    Wording,
    chance,
    change,
    load_terms,
    number,
    percent,
    rounded_down,
    signed,
)

_FORMATS = (number, signed, percent, chance, change, rounded_down, recorded, translate_warnings)


def render(engine: sa.Engine, language: Language) -> str:
    with take_snapshot(engine) as snapshot:
        taken = snapshot.first(
            "SELECT now() AS at, time_zone, current_database() AS database FROM scoring.settings"
        )
        sections = [_read_section(snapshot, subject, language) for subject in SUBJECTS]

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update({function.__name__: function for function in _FORMATS})
    for section in sections:
        section["html"] = templates.get_template(section["template"]).render(section)
    page = templates.get_template("report/page.html")
    return page.render(say=Wording(language), taken=taken, sections=sections)


def _read_section(snapshot: Snapshot, subject: str, language: Language) -> dict[str, Any]:
    own, terms = SUBJECTS[subject].report, load_terms(SUBJECTS[subject])
    source = read_source(snapshot, subject, own.results)
    return {
        "subject": subject,
        "template": f"{subject}/report/section.html",
        "say": Wording(language, terms),
        "plots": own.plots,
        "source": source,
        "drift": read_drift(snapshot, source.model_id),
        "study": read_study(snapshot, subject, own.study_metrics, list(terms)),
        **own.read(snapshot, source),
    }
