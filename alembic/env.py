"""Alembic's environment: the revisions, then the functions and views, in one transaction."""

import hashlib

import sqlalchemy as sa
from alembic import context

from scoring.db import definitions
from scoring.db.metadata import PRIVATE

# The advisory lock makes concurrent runs take turns. The timeout starts after it, and keeps a
# migration that meets a long query from holding up every query behind it.
PREPARE = """
SELECT pg_advisory_xact_lock(hashtextextended('scoring migrate', 0));
SET LOCAL lock_timeout = '5s';
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
    IF getdatabaseencoding() <> 'UTF8' THEN
        RAISE 'scoring needs a UTF8 database, and this one is %.', getdatabaseencoding();
    END IF;
END $$;
CREATE SCHEMA IF NOT EXISTS scoring;
CREATE SCHEMA IF NOT EXISTS scoring_private;
"""
INSTALLED = sa.text("SELECT sha256 FROM scoring_private.definitions")
REMEMBER = sa.text(
    "INSERT INTO scoring_private.definitions (sha256) VALUES (:sha256)"
    " ON CONFLICT (is_only_row) DO UPDATE SET sha256 = excluded.sha256"
)

connection = context.config.attributes.get("connection")


def run_script(script: str) -> None:
    if connection is None:
        context.get_context().impl.static_output(script)
    else:
        connection.exec_driver_sql(script, execution_options={"no_parameters": True})


context.configure(
    connection=connection,
    dialect_name="postgresql",
    dialect_opts={"paramstyle": "named"},
    literal_binds=connection is None,
    target_metadata=definitions.declared_tables(),
    version_table_schema=PRIVATE,
)
with context.begin_transaction():
    run_script(PREPARE)
    context.run_migrations()
    script = definitions.render()
    sha256 = hashlib.sha256(script.encode()).hexdigest()
    # Replacing a view locks it, so a repeated run leaves the views alone.
    if connection is None or connection.scalar(INSTALLED) != sha256:
        run_script(script)
        context.execute(REMEMBER.bindparams(sha256=sha256))
