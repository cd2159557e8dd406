"""The commands that enqueue a job and follow it."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from scoring.errors import ScoringError
from scoring.registry import SUBJECTS
from scoring.subjects.contract import Analysis

Subject = Annotated[str, typer.Argument(metavar="SUBJECT", help=" or ".join(SUBJECTS))]
Options = Annotated[
    str, typer.Option(metavar="JSON", help="The job's options, as listed in scoring.job_options.")
]
Wait = Annotated[bool, typer.Option(help="Follow the job, or only print its id.")]


def train(
    subject: Subject,
    method: Annotated[str | None, typer.Option(help="default, or paper for the published.")] = None,
    promote: Annotated[
        bool | None, typer.Option(help="Overrule the gate on whether the model goes live.")
    ] = None,
    options: Options = "{}",
    wait: Wait = True,
) -> None:
    """Train a model on the labelled records."""
    _run("train", subject, _merge(options, method=method, promote=promote), wait)


def score(
    subject: Subject,
    everything: Annotated[bool, typer.Option("--all", help="Also the fresh records.")] = False,
    hold: Annotated[
        bool | None, typer.Option(help="Keep the results for review, whatever the policy says.")
    ] = None,
    options: Options = "{}",
    wait: Wait = True,
) -> None:
    """Score the stale records, training first if there is no model."""
    _run("score", subject, _merge(options, all=everything or None, hold=hold), wait)


def study(subject: Subject, options: Options = "{}", wait: Wait = True) -> None:
    """Run the paper's comparisons, into scoring.study_results."""
    _run("study", subject, _merge(options), wait)


def analysis_commands() -> dict[str, Callable[..., None]]:
    """A command for each kind of job that only one subject has, which it need not be told."""

    def command(owner: str, analysis: Analysis) -> Callable[..., None]:
        def run(subject: Subject = owner, wait: Wait = True) -> None:
            _run(analysis.kind, subject, {}, wait)

        run.__doc__ = analysis.help
        return run

    return {
        analysis.kind: command(name, analysis)
        for name, subject in SUBJECTS.items()
        for analysis in subject.analyses
    }


def _merge(options: str, **flags: Any) -> dict[str, Any]:
    try:
        given = json.loads(options)
    except json.JSONDecodeError as error:
        raise ScoringError(f"--options is not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise ScoringError("""--options must be a JSON object, such as '{"seed": 1}'.""")
    return given | {name: value for name, value in flags.items() if value is not None}


def _run(kind: str, subject: str, options: dict[str, Any], wait: bool) -> None:
    from scoring.cli.database import open_database
    from scoring.cli.progress import enqueue, follow

    engine = open_database(kind)
    job_id = enqueue(engine, kind, subject, options)
    if wait:
        follow(engine, [job_id])
    else:
        print(job_id)
