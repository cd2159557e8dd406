"""What the record tables accept, and how revisions move."""

import io
import json

import psycopg2
import pytest

IMPOSSIBLE = [
    ("enterprises", "complaints", -1, "complaints_is_not_negative"),
    ("enterprises", "complaint_reply_rate", 1.01, "complaint_reply_rate_is_from_0_to_1"),
    ("enterprises", "complaint_reply_rate", "NaN", "complaint_reply_rate_is_from_0_to_1"),
    ("enterprises", "capital", "NaN", "capital_is_from_0"),
    ("enterprises", "capital", "Infinity", "capital_is_from_0"),
    ("enterprises", "capital_currency", "美元", "capital_currency_is_an_iso_code"),
    ("enterprises", "assessed_score", 101, "assessed_score_is_from_0_to_100"),
    ("enterprises", "founded_on", "infinity", "founded_on_is_from_1700_to_2199"),
    ("enterprises", "name", "名" * 501, "name_is_at_most_500_characters"),
    ("enterprises", "extra", "[1]", "extra_is_a_json_object"),
    ("enterprises", "extra", json.dumps({"a": "x" * 9000}), "extra_is_at_most_8192_bytes"),
    ("patents", "originality", "NaN", "originality_is_from_0_to_1"),
    ("patents", "claims", -3, "claims_is_not_negative"),
    ("patents", "title", "x" * 2001, "title_is_at_most_2000_characters"),
]


def test_impossible_values_are_refused_by_name(sql):
    for table, column, value, constraint in IMPOSSIBLE:
        key = table[:-1] + "_id"
        with pytest.raises(psycopg2.errors.CheckViolation, match=constraint):
            sql(f"INSERT INTO scoring.{table} ({key}, {column}) VALUES ('US1', %s)", value)
    for blank in ("", "  "):
        with pytest.raises(psycopg2.errors.CheckViolation, match="enterprise_id_is_not_blank"):
            sql("INSERT INTO scoring.enterprises (enterprise_id) VALUES (%s)", blank)


def test_only_a_changed_value_moves_the_revision(sql):
    def revisions():
        return tuple(sql("SELECT revision, label_revision FROM scoring.enterprises")[0])

    sql("INSERT INTO scoring.enterprises (enterprise_id, assessed_score) VALUES ('a', 50)")
    first, label = revisions()
    sql("UPDATE scoring.enterprises SET assessed_score = 50, revision = 0")
    assert revisions() == (first, label)
    sql("UPDATE scoring.enterprises SET penalties = 1, assessed_on = '2026-01-01'")
    second, unmoved = revisions()
    assert second > first and unmoved == label
    sql("UPDATE scoring.enterprises SET assessed_on = '2026-07-01'")
    third, moved = revisions()
    assert moved == third > second
    assert sql.column("SELECT revision FROM scoring_private.enterprise_archive") == [first, second]


def test_a_revision_cannot_be_given(sql):
    sql("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('a')")
    old = sql.value("DELETE FROM scoring.enterprises RETURNING revision")
    sql.connection.cursor().copy_expert(
        "COPY scoring.enterprises (enterprise_id, revision) FROM STDIN", io.StringIO(f"a\t{old}\n")
    )
    assert sql.value("SELECT revision FROM scoring.enterprises") > old


@pytest.mark.parametrize(
    "removal",
    [
        "DELETE FROM scoring.enterprises",
        "TRUNCATE scoring.enterprises",
        "UPDATE scoring.enterprises SET enterprise_id = 'b'",
    ],
)
def test_every_way_of_removing_a_key_archives_it_as_deleted(sql, removal):
    sql("INSERT INTO scoring.enterprises (enterprise_id, penalties) VALUES ('a', 3)")
    sql(removal)
    archived = sql(
        "SELECT enterprise_id, penalties, is_deleted FROM scoring_private.enterprise_archive"
    )
    assert [row for row in archived if row.enterprise_id == "a"] == [("a", 3, True)]


def test_a_users_own_column_keeps_what_is_written_and_makes_no_revision(sql):
    sql("ALTER TABLE scoring.enterprises ADD mine text")
    first = sql.value("INSERT INTO scoring.enterprises VALUES ('a') RETURNING revision")
    sql("UPDATE scoring.enterprises SET mine = 'kept'")
    assert sql("SELECT mine, revision FROM scoring.enterprises") == [("kept", first)]
