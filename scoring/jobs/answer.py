"""Answering one of a subject's questions."""

from dataclasses import replace

from scoring.db import model_store, tasks
from scoring.jobs.score import pinned_model
from scoring.jobs.work import Work
from scoring.registry import SUBJECTS


def answer(work: Work) -> None:
    task = work.task
    (question,) = (each for each in SUBJECTS[task.subject].questions if each.kind == task.kind)
    tasks.pass_erasures(work.engine, task)
    with tasks.transaction(work.engine, task, one_snapshot=True) as connection:
        task = replace(task, model_id=model_store.live_model_id(connection, task.subject))
        found = question.answer(
            connection, pinned_model(connection, replace(work, task=task)), task
        )
    with tasks.transaction(work.engine, task) as connection:
        model_store.insert_rows(connection, found.table, found.rows)
        tasks.finish_answer(connection, task, found.notes)
