"""`scoring report --firm KEY`."""

import time

import sqlalchemy as sa

from scoring.cli.health import problems
from scoring.cli.output import messages
from scoring.db.connection import run
from scoring.enterprise.appeals import notice
from scoring.report import Language

# The only worker may be training.
PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.05
_MAY_ASK = "SELECT has_function_privilege('scoring.what_if(text, jsonb)', 'EXECUTE')"
_JOB = "SELECT state, error, finished_at FROM scoring.jobs WHERE job_id = :job_id"


def render(engine: sa.Engine, typed_key: str, language: Language) -> str:
    key = notice.stored_key(engine, typed_key)
    job_id, why_not = _ask_for_ways(engine, key)
    if why_not:
        messages.print(f"The notice lacks the ways to a better grade. {why_not}")
    return notice.render(engine, key, language, job_id)


def _ask_for_ways(engine: sa.Engine, key: str) -> tuple[int | None, str | None]:
    """The job that found them, or else why none did."""
    if not run(engine, _MAY_ASK)[0][0]:
        return None, "Finding them needs an operator's rights."
    if found := problems(engine):
        return None, " ".join(found)
    job_id = run(engine, "SELECT scoring.what_if(:key)", key=key)[0][0]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (job := run(engine, _JOB, job_id=job_id)[0]).finished_at:
        if time.monotonic() > deadline:
            run(engine, "SELECT scoring.cancel(:job_id)", job_id=job_id)
            return None, f"No worker was free for {PATIENCE_SECONDS} seconds."
        time.sleep(_POLL_SECONDS)
    if job.state != "succeeded":
        return None, job.error or f"Job {job_id} was cancelled."
    return job_id, None
