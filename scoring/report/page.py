"""The whole page: a section for each subject, all from one snapshot."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import sqlalchemy as sa

from scoring.errors import ScoringError
from scoring.registry import SUBJECTS
from scoring.report import Language
from scoring.report.reasons import readable, recorded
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
from scoring.subjects.contract import Subject

_FORMATS = (
    number,
    signed,
    percent,
    chance,
    change,
    rounded_down,
    readable,
    recorded,
    translate_warnings,
)


def render(engine: sa.Engine, language: Language, condition: str | None = None) -> str:
    """With a condition, the page is about the records that meet it, and no other subject."""
    subjects = [each for each in SUBJECTS.values() if each.meeting or not condition]
    with take_snapshot(engine) as snapshot:
        taken = snapshot.first(
            "SELECT now() AS at, time_zone, current_database() AS database FROM scoring.settings"
        )
        sections = [_read_section(snapshot, subject, language, condition) for subject in subjects]

    for section in sections:
        section["html"] = templates().get_template(section["template"]).render(section)
    page = templates().get_template("report/page.html")
    return page.render(say=Wording(language), taken=taken, sections=sections)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({function.__name__: function for function in _FORMATS})
    return environment


def _read_section(
    snapshot: Snapshot, subject: Subject, language: Language, condition: str | None
) -> dict[str, Any]:
    in_scope = snapshot.narrow(str(subject.meeting), condition) if condition else None
    if in_scope == 0:
        raise ScoringError(f"Nothing meets the condition {condition}. Check its spelling.")
    own, terms = subject.report, load_terms(subject)
    source = read_source(snapshot, subject, in_scope)
    return {
        "subject": subject.name,
        "template": f"{subject.name}/report/section.html",
        "say": Wording(language, terms),
        "plots": own.plots,
        "scope": json.loads(condition or "{}"),
        "source": source,
        "labels": {field.name: field.labels for field in subject.tables.fields if field.labels}
        | own.read_labels(snapshot),
        "drift": read_drift(snapshot, source.model_id),
        "study": read_study(snapshot, subject.name, own.study_metrics, list(terms)),
        **own.read(snapshot, source),
    }
