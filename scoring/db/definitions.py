"""The functions, views and triggers, gathered from the .sql files.

Migrations change tables. These definitions are installed whole after them, so each has one place.
"""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import jinja2
import sqlalchemy as sa

from scoring.db.metadata import metadata
from scoring.registry import SUBJECTS
from scoring.subjects import options, sql_hooks
from scoring.subjects.contract import Subject

_PACKAGE = Path(__file__).parent.parent
# Each list is in the order in which its files depend on each other.
_BEFORE_SUBJECTS = "common audit locks queue tasks scheduling models drift feed generations"
_RECORDS = "registration records"
_RESULTS = "results"
_JOBS = "settling planning chunks publication holding upkeep"
_AFTER_SUBJECTS = "changes review editions policies retention monitoring triggers roles"

# Planner settings that functions take as `{{ name }}`.
_PLANNER_SETTINGS = {
    # A session keeps the plans that it made while the queue's tables were small, and would then
    # read a whole backlog for each job.
    "use_indexes": "SET enable_seqscan = off SET jit = off",
    # Statistics know nothing of a job's new rows. So each call is planned for its own keys, and
    # reads only their part of an index.
    "plan_each_call": "SET plan_cache_mode = force_custom_plan SET enable_seqscan = off "
    "SET enable_mergejoin = off SET jit = off",
    # For a trigger that turns nested loops off once it has seen that its statement is large.
    "plan_by_size": "SET plan_cache_mode = force_custom_plan SET jit = off SET work_mem = '128MB' "
    "SET enable_nestloop = on",
}


def declared_tables() -> sa.MetaData:
    import_module("scoring.db.tables")
    for subject in SUBJECTS.values():
        subject.declare_tables()
    return metadata


def render() -> str:
    declared_tables()
    return "\n".join(_scripts())


def render_clearing() -> str:
    """The script that takes the installed definitions out of a migration's way."""
    created = re.findall(r"^CREATE OR REPLACE (?:VIEW|FUNCTION) scoring\.(\w+)", render(), re.M)
    return (
        _templates().get_template("db/sql/clearing.sql").render(public_names=sorted(set(created)))
    )


def _scripts() -> Iterator[str]:
    templates = _templates()

    def script(path: str, **names: object) -> str:
        return f"-- File: scoring/{path}\n{templates.get_template(path).render(names)}\n"

    job_kinds = {name: subject.job_kinds for name, subject in SUBJECTS.items()}
    question_kinds = [each.kind for subject in SUBJECTS.values() for each in subject.questions]
    for name in _BEFORE_SUBJECTS.split():
        yield script(
            f"db/sql/{name}.sql",
            subjects=list(SUBJECTS),
            job_kinds=job_kinds,
            question_kinds=question_kinds,
        )
    for subject in SUBJECTS.values():
        for path in _paths_of(subject):
            yield script(
                path,
                subject=subject.name,
                key=subject.tables.key,
                records=subject.tables.records.fullname,
                tables=subject.tables,
                options=[*options.SHARED, *subject.options],
            )
    tables_of = {name: subject.tables for name, subject in SUBJECTS.items()}
    for name in _AFTER_SUBJECTS.split():
        yield script(f"db/sql/{name}.sql", subjects=list(SUBJECTS), tables_of=tables_of)


def _paths_of(subject: Subject) -> Iterator[str]:
    def shared(names: str) -> list[str]:
        return [f"db/sql/subject/{name}.sql" for name in names.split()]

    def hook_path(hook: sql_hooks.Hook) -> str:
        own = f"{subject.name}/sql/hooks/{hook.name}.sql"
        is_own = hook.is_required or (_PACKAGE / own).exists()
        return own if is_own else f"db/sql/subject/hooks/{hook.name}.sql"

    yield from shared(_RECORDS)
    yield from map(hook_path, sql_hooks.RECORD_HOOKS)
    yield from shared(_RESULTS)
    yield from map(hook_path, sql_hooks.RESULT_HOOKS)
    yield from shared(_JOBS)
    for path in sorted((_PACKAGE / subject.name / "sql").glob("*.sql")):
        yield path.relative_to(_PACKAGE).as_posix()
    yield from map(hook_path, sql_hooks.HISTORY_HOOKS)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PACKAGE),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(_PLANNER_SETTINGS)
    templates.filters["literals"] = lambda values: ", ".join(map(_literal, values))
    templates.filters["of"] = lambda columns, row: ", ".join(f"{row}.{name}" for name in columns)
    return templates


def _literal(value: str | bool | None) -> str:
    if not isinstance(value, str):
        return "NULL" if value is None else str(value).lower()
    quoted = "'" + value.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in value else quoted
