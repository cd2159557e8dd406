"""The `status` command."""

import json
import socket
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoring.errors import ScoringError

if TYPE_CHECKING:
    import sqlalchemy as sa

# Each part of the status, and its query.
_PARTS = {
    "processes": """
        SELECT role, name, busy, processes, problem FROM scoring.workers WHERE is_alive
        ORDER BY role, name
    """,
    "subjects": """
        SELECT q.subject, m.model_id AS live_model_id, q.queued, q.running, q.oldest_wait
        FROM scoring.queue q LEFT JOIN scoring.models m ON m.subject = q.subject AND m.is_live
        ORDER BY q.subject
    """,
    "delayed_jobs": """
        SELECT job_id, kind, subject, blocking_pid, blocking_user, blocking_age, last_error
        FROM scoring.jobs
        WHERE state IN ('queued', 'running') AND (blocking_pid IS NOT NULL OR last_error > '')
        ORDER BY job_id
    """,
    "held_jobs": """
        SELECT job_id, subject, rows_done, statement_timestamp() - finished_at AS held_for
        FROM scoring.jobs WHERE review = 'held' ORDER BY job_id
    """,
    "latest_edition": """
        SELECT name, statement_timestamp() - named_at AS age FROM scoring.editions
        ORDER BY named_at DESC LIMIT 1
    """,
    # A subject's latest model, if nobody has decided anything since it was trained.
    "candidates": """
        SELECT subject, model_id, verdict, verdict_reason FROM scoring.models m
        WHERE model_id = (SELECT max(model_id) FROM scoring.models WHERE subject = m.subject)
            AND NOT EXISTS (
                SELECT FROM scoring.promotions
                WHERE subject = m.subject AND (model_id = m.model_id OR live_from > m.trained_at)
            )
        ORDER BY subject
    """,
}
_STALE = "SELECT subject, records, stale FROM scoring.stale_counts"

Parts = dict[str, list[dict[str, Any]]]


def status(
    stale: Annotated[
        bool, typer.Option("--stale", help="Also count stale records, which reads them all.")
    ] = False,
    this_host: Annotated[
        bool, typer.Option("--this-host", help="Check only this host's processes, silently.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, for monitoring.")
    ] = False,
) -> None:
    """Show the workers and the queue. Fails if the service cannot do work."""
    if this_host:
        _check_this_host(_connect())
    elif as_json:
        _print_json(stale)
    else:
        parts, problems = _read(stale)
        _show(parts)
        if problems:
            raise ScoringError(" ".join(problems))
        print("\nThe service can do work.")


def _print_json(stale: bool) -> None:
    """A monitor gets its object even if the database does not answer."""
    import sqlalchemy as sa

    from scoring.cli.projects import list_projects
    from scoring.db.connection import cause

    try:
        parts, problems = _read(stale)
        parts["projects"] = [asdict(project) for project in list_projects()]
    except (ScoringError, sa.exc.DBAPIError) as error:
        parts, problems = {}, [cause(error)]
    answer = {"can_work": not problems, "problems": problems, **parts}
    print(json.dumps(answer, default=timedelta.total_seconds))
    if problems:
        raise typer.Exit(1)


def _read(stale: bool) -> tuple[Parts, list[str]]:
    from scoring.cli.health import problems, write_problems
    from scoring.db.connection import run

    engine = _connect()
    queries = _PARTS | ({"records": _STALE} if stale else {})
    parts = {name: [row._asdict() for row in run(engine, query)] for name, query in queries.items()}
    return parts, write_problems(engine) + problems(engine)


def _connect() -> "sa.Engine":
    from scoring.db.connection import open_engine
    from scoring.db.version import require_known_schema

    engine = open_engine(_running_database(), "status")
    require_known_schema(engine)
    return engine


def _running_database() -> str:
    from scoring.cli import database

    if url := database.configured_url():
        return url
    service, project = database.embedded_service(), database.chosen_project()
    if not service.is_up():
        also = ", only the demo's is" if database.demo_service().is_up() else ""
        raise ScoringError(f"The embedded service is not running{also}. Run `scoring up`.")
    if project not in service.projects():
        raise database.no_such_project(service, project)
    return service.url(project)


def _check_this_host(engine: "sa.Engine") -> None:
    from scoring.cli.health import live_processes

    host = socket.gethostname()
    own = [process for process in live_processes(engine) if process.name.split(":")[0] == host]
    if not own:
        raise ScoringError(f"No worker or dispatcher is running on {host}.")
    if troubles := [process.problem for process in own if process.problem]:
        raise ScoringError(" ".join(troubles))


def _show(parts: Parts) -> None:
    from scoring.cli.output import results, show_table
    from scoring.cli.progress import how_to_review
    from scoring.cli.projects import show_projects

    def busy(process: dict[str, Any]) -> str:
        return "{busy} of {processes}".format(**process) if process["role"] == "worker" else ""

    show_table(
        "Processes",
        ("Role", "Name", "Busy", "Problem"),
        [(p["role"], p["name"], busy(p), p["problem"]) for p in parts["processes"]],
    )
    show_table(
        "Jobs",
        ("Subject", "Live model", "Queued", "Running", "Oldest wait"),
        [list(map(_rounded, subject.values())) for subject in parts["subjects"]],
    )
    if "records" in parts:
        counts = [list(subject.values()) for subject in parts["records"]]
        show_table("Records", ("Subject", "Records", "Stale"), counts)
    show_projects()
    for job in parts["delayed_jobs"]:
        results.print("\n" + _why_delayed(job))
    for edition in parts["latest_edition"]:
        age = _rounded(edition["age"])
        results.print(f"\nThe latest edition is {edition['name']}, named {age} ago.")
    for job in parts["held_jobs"]:
        results.print(
            f"\nThe results of {job['rows_done']:,} {job['subject']} records have waited for"
            f" {_rounded(job['held_for'])}. {how_to_review(job['job_id'])}"
        )
    for model in parts["candidates"]:
        results.print(
            "\nModel {model_id} for {subject} waits for promotion. The gate said {verdict}:"
            " {verdict_reason} To use it: SELECT scoring.promote({model_id});".format(**model)
        )


def _why_delayed(job: dict[str, Any]) -> str:
    name = "Job {job_id} ({kind} {subject})".format(**job)
    if job["blocking_pid"] is None:
        return f"{name} is being tried again. {job['last_error']}"
    return (
        f"{name} waits for session {job['blocking_pid']} of user {job['blocking_user']}, whose"
        f" transaction has been open for at least {_rounded(job['blocking_age'])}. Commit it, or"
        f" end it with SELECT pg_terminate_backend({job['blocking_pid']});"
    )


def _rounded(value: Any) -> Any:
    is_duration = isinstance(value, timedelta)
    return timedelta(seconds=int(value.total_seconds())) if is_duration else value
