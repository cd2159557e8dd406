"""The same limits on keys and currencies, in forms that cost a load less."""

from alembic import op

revision = "0018"
down_revision = "0017"


def _not_blank(key: str) -> dict[str, str]:
    return {f"{key}_is_not_blank": f"ascii({key}) > 32 OR ltrim({key}) <> ''"}


CHECKS = {
    "enterprises": {
        **_not_blank("enterprise_id"),
        "capital_currency_is_an_iso_code": (
            "capital_currency = 'CNY' OR capital_currency ~ '^[A-Z]{3}$'"
        ),
    },
    "inspectors": _not_blank("inspector_id"),
    "patents": _not_blank("patent_id"),
    "patent_citations": _not_blank("citing_id") | _not_blank("cited_id"),
}


def upgrade() -> None:
    for table, checks in CHECKS.items():
        # One statement, so that the table is read once.
        changes = (
            f"DROP CONSTRAINT IF EXISTS {name}, ADD CONSTRAINT {name} CHECK ({condition})"
            for name, condition in checks.items()
        )
        op.execute(f"ALTER TABLE scoring.{table} {', '.join(changes)}")
