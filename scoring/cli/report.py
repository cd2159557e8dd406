"""`scoring report`."""

from pathlib import Path
from typing import Annotated

import typer

from scoring.cli.options import Condition
from scoring.errors import ScoringError
from scoring.report import Language


def report(
    file: Annotated[
        Path | None, typer.Argument(help="Ends in .html. By default report.html, or notice.html.")
    ] = None,
    language: Annotated[Language, typer.Option(help="English or Chinese.")] = "en",
    condition: Condition = None,
    firm: Annotated[
        str | None, typer.Option(metavar="KEY", help="Write this firm's one-page notice instead.")
    ] = None,
) -> None:
    """Write the results and their evidence as one HTML page."""
    file = file or Path("report.html" if firm is None else "notice.html")
    if file.suffix.lower() not in (".html", ".htm"):
        raise ScoringError(f"The report is a web page, and {file} does not end in .html.")
    if firm is not None and condition:
        raise ScoringError("A notice is about one firm, so --firm takes no condition.")

    from scoring.cli import notice
    from scoring.cli.database import open_database
    from scoring.files.spreadsheets import written_whole
    from scoring.report.page import render

    engine = open_database("report")
    with written_whole(file) as draft:
        if firm is None:
            page = render(engine, language, condition)
        else:
            page = notice.render(engine, firm, language)
        draft.write_text(page, encoding="utf-8")
    typer.echo(f"Wrote {file}.")
