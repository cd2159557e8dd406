"""Installing and upgrading the schema."""

import io
import logging
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError, load_python_file
from psycopg2 import errorcodes

from scoring.db.connection import cause, error_code, open_engine
from scoring.errors import ScoringError

# A wheel carries the two folders beside this file; a checkout has them at its root.
_HERE = Path(__file__).parent
_ROOT = _HERE if (_HERE / "migrations").is_dir() else _HERE.parent.parent

_ADVICE = {
    errorcodes.LOCK_NOT_AVAILABLE: "Another session holds a lock that the migration needs, so it"
    " gave way and changed nothing. Run it again when that session has finished.",
    errorcodes.QUERY_CANCELED: "The migration was stopped, and changed nothing: {cause}. To give it"
    " more time, run it with PGOPTIONS='-c statement_timeout=0'.",
    errorcodes.DUPLICATE_COLUMN: "The migration changed nothing: {cause}. This version has a column"
    " of that name, so rename yours, migrate, and copy its values over if they mean the same.",
    errorcodes.DEPENDENT_OBJECTS_STILL_EXIST: "The migration changed nothing: {cause}. Drop your"
    " objects that use the private schema, or build them on schema scoring, and run it again.",
    errorcodes.OBJECT_NOT_IN_PREREQUISITE_STATE: "{cause}.",
}


def upgrade(url: str) -> None:
    """Bring a database to this version's schema, in one transaction."""
    engine = open_engine(url, "migrate")
    try:
        with engine.begin() as connection:
            _pass_on_warnings(connection)
            config = _config()
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            convert_stored_models(connection)
    except CommandError as error:
        raise ScoringError(
            f"The database has a schema that is newer than this version ({error})."
            " Upgrade scoring to the version that migrated it."
        ) from None
    except sa.exc.DBAPIError as error:
        advice = _ADVICE.get(error_code(error) or "")
        if advice is None:
            raise
        raise ScoringError(advice.format(cause=cause(error).rstrip("."))) from None
    finally:
        engine.dispose()


def _pass_on_warnings(connection: sa.Connection) -> None:
    connection.exec_driver_sql("SET LOCAL client_min_messages = warning")
    session: Any = connection.connection.driver_connection
    session.notices = SimpleNamespace(append=logging.getLogger(__name__).warning)


def convert_stored_models(connection: sa.Connection) -> None:
    """Convert the models that a printed script had to leave. With none, it changes nothing."""
    conversion = load_python_file(_ROOT / "migrations" / "conversions", "model_format_2.py")
    conversion.convert_stored_models(connection)


def upgrade_sql(since: str | None = None) -> str:
    """The same upgrade as a script for psql, from an empty database or from a revision."""
    script = io.StringIO()
    command.upgrade(_config(script), f"{since}:head" if since else "head", sql=True)
    return script.getvalue()


def head_revision() -> str:
    return str(ScriptDirectory.from_config(_config()).get_current_head())


def _config(output: io.StringIO | None = None) -> Config:
    config = Config(output_buffer=output)
    config.set_main_option("path_separator", "newline")
    for option, folder in (("script_location", "alembic"), ("version_locations", "migrations")):
        config.set_main_option(option, str(_ROOT / folder).replace("%", "%%"))
    return config
