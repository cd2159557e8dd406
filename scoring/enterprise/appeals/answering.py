"""A worker's answer to `scoring.what_if`."""

from typing import Any

import sqlalchemy as sa

from scoring.db.tasks import Task
from scoring.enterprise.appeals.levers import MOST_COMMENDATIONS
from scoring.enterprise.appeals.supposing import Firm
from scoring.enterprise.appeals.tables import ANSWERS
from scoring.enterprise.appeals.ways import find_ways
from scoring.enterprise.model.fitted import EnterpriseModel
from scoring.errors import ScoringError
from scoring.subjects.contract import Answer
from scoring.subjects.modelling import Model

_QUESTION = sa.text("""
    SELECT question_id, enterprise_id, changes
    FROM scoring_private.what_if_questions JOIN scoring.enterprises USING (enterprise_id)
    WHERE question_id = :question_id
""")
_NOTES = {
    "best": "The firm has the best grade already.",
    "unrated": "The firm is not rated, since too little is known of it.",
    "override": "An override sets the firm's grade, whatever its score.",
    "rule": "The rule {rule!r} stands in the way.",
    "none": "Not even all repairs together, with every complaint answered and"
    f" {MOST_COMMENDATIONS} more commendations, would reach it. Nor would waiting.",
}


def answer(connection: sa.Connection, model: Model, task: Task) -> Answer:
    assert isinstance(model, EnterpriseModel)
    question = connection.execute(_QUESTION, task.options).one_or_none()
    if not question:
        raise ScoringError("The firm has been deleted since the question, or the question pruned.")
    firm = Firm(connection, model, question.enterprise_id, task.as_of)
    if question.changes is None:
        outcomes, notes = _ways_up(firm)
    else:
        outcomes, notes = firm.outcomes([{}, question.changes]), ""
    shared = {"job_id": task.job_id, "question_id": question.question_id}
    rows = [
        {name: outcome.get(name) for name in ANSWERS.c.keys()} | shared | {"position": position}  # noqa: SIM118
        for position, outcome in enumerate(outcomes)
    ]
    return Answer(ANSWERS, rows, notes)


def _ways_up(firm: Firm) -> tuple[list[dict[str, Any]], str]:
    """The firm as it is, and then under each way. The notes name no firm: they cannot be erased."""
    (now,) = firm.outcomes([{}])
    found: list[dict[str, Any]] = []
    rule = obstacle = None
    if now["grade_rank"] == 1:
        obstacle = "best"
    elif now["score"] is None:
        obstacle = "unrated"
    else:
        ways = find_ways(firm, now)
        found, rule = ways.found, ways.rule
        if rule:
            obstacle = "rule"
        elif not found:
            obstacle = "override" if now["override_id"] else "none"
    notes = [
        f"Ways to the next grade: {len(found)}." if found else "There is no way to a better grade."
    ]
    if obstacle:
        notes.append(_NOTES[obstacle].format(rule=rule))
    if rule and found:
        notes.append("Each way lifts it.")
    return [now | {"obstacle": obstacle, "blocking_rule": rule}, *found], " ".join(notes)
