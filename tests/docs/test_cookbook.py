import re
from pathlib import Path

from tests.support.sql import psql

COOKBOOK = Path(__file__).parents[2] / "docs" / "cookbook.md"


def test_every_query_runs_and_finds_something(trained_database, start_service):
    start_service(trained_database)
    recipes = re.findall(r"```sql\n(.*?)```", COOKBOOK.read_text(), re.DOTALL)
    script = "".join(f"{recipe}\\echo rows: :ROW_COUNT\n" for recipe in recipes)
    counts = re.findall(r"^rows: (\d+)$", psql(trained_database, script), re.MULTILINE)
    for recipe, count in zip(recipes, counts, strict=True):
        last_statement = re.split(r";\n|\\gset\n", recipe)[-2].strip()
        assert int(count) > 0 or not last_statement.startswith("SELECT"), recipe
