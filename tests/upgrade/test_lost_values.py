"""Counts that were blanked under the release are known to be lost."""

from scoring.db.migrate import upgrade


def test_the_archive_shows_what_was_lost(server, released, connect):
    url = server.url(server.new_database(released))
    sql = connect(url)
    for firm, counts in {
        "lost": [1, 3, None],
        "cleared": [3, 0, None],
        "back": [3, None, 1],
    }.items():
        for count in counts:
            sql(
                """INSERT INTO scoring.enterprises (enterprise_id, penalties) VALUES (%s, %s)
                ON CONFLICT (enterprise_id) DO UPDATE SET penalties = excluded.penalties""",
                *(firm, count),
            )
    upgrade(url)
    assert sql("""SELECT enterprise_id, lost_values FROM scoring_private.enterprise_inputs
        WHERE is_current AND lost_values IS NOT NULL
            AND enterprise_id IN ('lost', 'cleared', 'back')
    """) == [("lost", '{"penalties": 3}')]
