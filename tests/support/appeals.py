"""Asking `scoring.what_if`, and making its changes for real."""

import json

TODAY = "(SELECT day FROM scoring_private.today)"


def ask(sql, firm, changes=None):
    """The job, and its rows of `what_ifs`."""
    given = None if changes is None else json.dumps(changes)
    job = sql.succeeded(sql.value("SELECT scoring.what_if(%s, %s)", firm, given))
    return job, sql(
        "SELECT * FROM scoring.what_ifs WHERE job_id = %s ORDER BY position", job.job_id
    )


def firms_graded(sql, grades):
    query = "SELECT enterprise_id FROM scoring.enterprise_grades WHERE grade = ANY (%s) ORDER BY 1"
    return sql.column(query, list(grades))


def grade_of(sql, firm):
    return sql("SELECT * FROM scoring.enterprise_grades WHERE enterprise_id = %s", firm)[0]


def add_events(sql, firm, kind, count=1):
    """One a day, back from yesterday. Returns their ids."""
    return sql.column(
        f"""INSERT INTO scoring.enterprise_events
            (enterprise_id, kind, occurred_on, reference, amount)
        SELECT %s, %s, {TODAY} - n, '测罚〔2026〕' || n || '号', 1000 * n
        FROM generate_series(1, %s) n RETURNING event_id""",
        *(firm, kind, count),
    )


def make_real(sql, firm, changes):
    """As a user would. A later day is reached by moving the firm's dates back."""
    for name, value in changes.items():
        if name == "repair":
            sql(
                f"""UPDATE scoring.enterprise_events SET ended_on = {TODAY}
                WHERE enterprise_id = %s AND (event_id::text = ANY (%s) OR reference = ANY (%s))""",
                *(firm, list(map(str, value)), list(map(str, value))),
            )
        elif name == "add":
            for event in value:
                sql(
                    f"""INSERT INTO scoring.enterprise_events
                        (enterprise_id, kind, occurred_on, amount)
                    VALUES (%s, %s, coalesce(%s, {TODAY}), %s)""",
                    *(firm, event["kind"], event.get("occurred_on"), event.get("amount")),
                )
        elif name == "on":
            sql(
                """UPDATE scoring.enterprise_events
                SET occurred_on = occurred_on - %(days)s, ended_on = ended_on - %(days)s
                WHERE enterprise_id = %(firm)s;
                UPDATE scoring.enterprises SET founded_on = founded_on - %(days)s
                WHERE enterprise_id = %(firm)s""",
                days=sql.value(f"SELECT %s::date - {TODAY}", value),
                firm=firm,
            )
        elif name.startswith("extra."):
            sql(
                "UPDATE scoring.enterprises SET extra = coalesce(extra, '{}') || %s"
                " WHERE enterprise_id = %s",
                *(json.dumps({name.removeprefix("extra."): value}), firm),
            )
        else:
            sql(f"UPDATE scoring.enterprises SET {name} = %s WHERE enterprise_id = %s", value, firm)
