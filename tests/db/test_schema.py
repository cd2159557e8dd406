"""The migrations against the declared schema, and the public schema's own description."""

import re
import subprocess

from scoring.db import definitions
from scoring.db.version import SCHEMA_FILE
from tests.support.sql import psql


def test_migrations_build_the_declared_schema(cluster, database, empty_database):
    psql(empty_database, SCHEMA_FILE.read_text())

    def dump(url):
        """In no order, since a migration can add a column only at the end of its table."""
        script = subprocess.check_output([cluster.programs / "pg_dump", "--schema-only", url])
        # PostgreSQL 18 names each NOT NULL, and a table that a migration rebuilt gets other names.
        statements = re.sub(r"CONSTRAINT \w+ (?=NOT NULL)", "", script.decode()).split("\n\n")
        return sorted(
            sorted(line.rstrip(",") for line in statement.splitlines())
            for statement in statements
            if not statement.lstrip().startswith("\\")
        )

    assert dump(database) == dump(empty_database)


def test_no_string_depends_on_standard_conforming_strings():
    """A function's body is read under the setting of whoever calls it."""
    tokens = r"--[^\n]*|\$\$\{.*?\}\$\$|(E?'(?:[^']|'')*')"
    strings = filter(None, re.findall(tokens, definitions.render(), re.DOTALL))
    assert [text for text in strings if "\\" in text and not text.startswith("E")] == []


def test_every_public_object_and_column_has_a_comment(sql):
    assert not sql.column("""
        SELECT concat(relname, '.', attname) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'scoring'::regnamespace AND relkind IN ('r', 'v') AND attnum > 0
            AND obj_description(c.oid, 'pg_class') || col_description(c.oid, attnum) IS NULL
        UNION ALL
        SELECT proname FROM pg_proc
        WHERE pronamespace = 'scoring'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL
    """)


def test_functions_with_the_owners_rights_fix_their_search_path(sql):
    definers = sql("SELECT proname, proconfig FROM pg_proc WHERE prosecdef")
    assert definers
    assert not [f for f in definers if "search_path=pg_catalog, pg_temp" not in (f.proconfig or [])]


def test_definitions_install_again_over_themselves_and_a_users_view(sql):
    sql("CREATE VIEW public.mine AS SELECT * FROM scoring.enterprise_grades")
    sql("DELETE FROM scoring.exchange_rates WHERE currency = 'USD'")
    sql(definitions.render())
    assert sql("SELECT * FROM public.mine") == []
    assert "USD" not in sql.column("SELECT currency FROM scoring.exchange_rates")
    assert sql.value("SELECT count(*) FROM scoring.grade_scales") == 1
