"""`scoring import` and `scoring export`."""

import inspect
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from scoring.cli.options import Condition
from scoring.errors import ScoringError
from scoring.files.options import DateForm, DecimalMark, ImportOptions
from scoring.registry import import_commands
from scoring.report import Language
from scoring.subjects.imports import ImportOption, flag

_COMMANDS = import_commands()


def _with_own_options(function: Callable[..., None]) -> Callable[..., None]:
    """Typer reads options from a signature, so the subjects' own take the place of `**own`."""
    signature = inspect.signature(function)
    *shared, _ = signature.parameters.values()
    options = {option.name: option for each in _COMMANDS.values() for option in each.options}
    parameters = [*shared, *map(_parameter, options.values())]
    function.__dict__["__signature__"] = signature.replace(parameters=parameters)
    return function


def _parameter(option: ImportOption) -> inspect.Parameter:
    takers = ", ".join(name for name, each in _COMMANDS.items() if option in each.options)
    described = typer.Option(
        flag(option.name),
        help=f"({takers}) {option.help}",
        metavar=option.metavar,
        formats=["%Y-%m-%d"],
    )
    kind = datetime if option.type is date else option.type
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, described],
    )


@_with_own_options
def import_files(
    subject: Annotated[str, typer.Argument(help=f"One of: {', '.join(_COMMANDS)}.")],
    files: Annotated[list[Path], typer.Argument(help="CSV, Excel, Parquet, .gz or .zip files.")],
    mapped: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="HEADER=COLUMN",
            help="Read a header as this column, or as extra.KEY. HEADER= ignores it. Repeatable.",
        ),
    ] = None,
    extra: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="Store this column in `extra`. Repeatable."),
    ] = None,
    unit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=UNIT",
            help="The unit of a column's bare numbers, such as 万元 or %. Repeatable.",
        ),
    ] = None,
    dates: Annotated[
        DateForm | None, typer.Option(help="How to read dates such as 01/02/2024 or 45292.")
    ] = None,
    decimal: Annotated[DecimalMark | None, typer.Option(help="The decimal mark.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="For text that is not UTF-8, UTF-16 or GB18030.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Read only this sheet of a workbook.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Report what would happen, and store nothing.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Import the good rows, and save the bad ones.")
    ] = False,
    rejects: Annotated[
        Path | None, typer.Option(help="The new .xlsx file in which --skip-bad saves them.")
    ] = None,
    **own: Any,
) -> None:
    """Add or update records from files, all or nothing."""
    from scoring.cli.database import open_database
    from scoring.files import importer

    options = ImportOptions(
        targets={header: f"extra.{header}" for header in extra or ()} | _pairs("--map", mapped),
        units=_pairs("--unit", unit),
        dates=dates,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        skip_bad=skip_bad,
        rejects=rejects,
        dry_run=dry_run,
        own={
            name: value.date() if isinstance(value, datetime) else value
            for name, value in own.items()
            if value
        },
    )
    engine = open_database("import", create=not dry_run)
    importer.import_files(engine, subject, files, options, _say)


def export(
    view: Annotated[str, typer.Argument(help="A view or table: ours, or SCHEMA.NAME of yours.")],
    file: Annotated[Path, typer.Argument(help="Ends in .csv, .xlsx or .parquet.")],
    plain: Annotated[
        bool, typer.Option("--plain", help="CSV for programs: without the guards for spreadsheets.")
    ] = False,
    condition: Condition = None,
    edition: Annotated[
        str | None, typer.Option(metavar="NAME", help="The results as this edition has them.")
    ] = None,
    language: Annotated[Language, typer.Option(help="Of the headers and warnings.")] = "en",
) -> None:
    """Write a view or table to a file."""
    from scoring.cli.database import open_database
    from scoring.files import exporter

    rows = exporter.export(
        open_database("export"),
        view,
        file,
        plain=plain,
        condition=condition,
        edition=edition,
        language=language,
    )
    _say(f"Wrote {file}. Rows: {rows:,}.")


def _pairs(option: str, values: list[str] | None) -> dict[str, str]:
    pairs = {}
    for value in values or ():
        name, equals, meaning = value.rpartition("=")
        if not (name and equals):
            raise ScoringError(f"{option} takes NAME=VALUE, and {value!r} is not of that form.")
        pairs[name] = meaning.strip()
    return pairs


def _say(line: str) -> None:
    """Headers come from the file, and must not steer the terminal."""
    typer.echo("".join(character if character.isprintable() else " " for character in line))
