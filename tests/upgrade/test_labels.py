"""The labels that the release stored, archived ones included, become assessments."""

from scoring.db.connection import open_engine
from scoring.db.migrate import upgrade
from scoring.enterprise.model.pairing import read_assessments

WRITES = {
    "yearly": [(0, 90, "2023-01-01"), (1, 70, "2024-01-01"), (9, 70, "2024-01-01")],
    "put right": [(0, 9, "2023-01-01"), (1, 90, "2023-01-01")],
    "cleared": [(0, 90, "2023-01-01"), (1, 10, "2024-01-01"), (2, None, None)],
    "dated later": [(0, 90, None), (1, 90, "2023-01-01")],
    "undated": [(0, 90, None), (1, 80, None), (2, 80, None)],
    "future": [(0, 90, "2199-01-01")],
}


def test_each_trains_on_the_row_that_it_came_with(server, released, connect):
    url = server.url(server.new_database(released))
    sql = connect(url)
    for firm, writes in WRITES.items():
        for values in writes:
            sql(
                """INSERT INTO scoring.enterprises
                    (enterprise_id, penalties, assessed_score, assessed_on) VALUES (%s, %s, %s, %s)
                ON CONFLICT (enterprise_id) DO UPDATE SET penalties = excluded.penalties,
                    assessed_score = excluded.assessed_score, assessed_on = excluded.assessed_on""",
                *(firm, *values),
            )
    upgrade(url)
    sql("UPDATE scoring.enterprises SET lawsuits = 1 WHERE enterprise_id = 'future'")

    engine = open_engine(url, "test")
    with engine.begin() as connection:
        rows = read_assessments(connection, current_values=False).to_pylist()
    engine.dispose()
    found = {firm: [] for firm in WRITES}
    for row in (row for row in rows if row["enterprise_id"] in WRITES):
        day = row["assessed_on"] and row["assessed_on"].isoformat()
        found[row["enterprise_id"]].append((row["penalties"], row["assessed_score"], day))
    assert found == {
        "yearly": [(0, 90, "2023-01-01"), (1, 70, "2024-01-01")],
        "put right": [(1, 90, "2023-01-01")],
        "cleared": [(0, 90, "2023-01-01")],
        "dated later": [(0, 90, "2023-01-01")],
        "undated": [(1, 80, None)],
        "future": [(0, 90, "2199-01-01")],
    }
