"""Options that several commands take."""

import json
from typing import Annotated

import typer

EXAMPLE = '{"district": {"in": ["江北区"]}}'


def _checked(condition: str | None) -> str | None:
    """The database checks the rest, and names what is wrong."""
    try:
        is_valid = condition is None or isinstance(json.loads(condition), dict)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise typer.BadParameter(f"Give a JSON object in single quotes, such as '{EXAMPLE}'.")
    return condition


Condition = Annotated[
    str | None,
    typer.Option(
        metavar="JSON", callback=_checked, help=f"Only the firms that meet this, as in {EXAMPLE}."
    ),
]
