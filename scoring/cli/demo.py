"""The `demo` command."""

import os
import shutil

from scoring.registry import SUBJECTS

_METRICS = """
    SELECT subject, metric, round(value::numeric, 3)
    FROM scoring.model_metrics JOIN scoring.models USING (model_id)
    WHERE is_live AND split = 'test' AND metric = ANY (:metrics) ORDER BY 1, 2
"""
_NEXT = """
Every record above is synthetic. The demo's database is still running, apart from your own:

  psql "$({command} url --demo)"
    {queries}

Stop it with `{command} down`. For your own records, start with `{command} up`."""


def demo() -> None:
    """Train and score on synthetic records, apart from yours."""
    from scoring.cli.database import demo_service
    from scoring.cli.output import messages, results, show_table
    from scoring.cli.progress import enqueue, follow
    from scoring.cli.synthetic import load_demo
    from scoring.db.connection import open_engine, run
    from scoring.settings import Settings

    # The trainings run side by side, so each takes its share of the cores.
    threads = max(1, Settings().threads_for_training() // len(SUBJECTS))
    service = demo_service(training_threads=str(threads))
    service.down()
    shutil.rmtree(service.cluster.data, ignore_errors=True)
    with messages.status("Starting the embedded service"):
        # A process to train each subject, and the one that is always kept for scoring.
        service.up(workers=len(SUBJECTS) + 1)
    engine = open_engine(service.url(), "demo")
    job_ids = []
    for subject in SUBJECTS:
        rows = SUBJECTS[subject].demo.rows
        with messages.status(f"Generating {subject} records"):
            load_demo(service.url(), subject)
        results.print(f"Loaded {rows:,} synthetic {subject} records.")
        job_ids += [enqueue(engine, kind, subject, {}) for kind in ("train", "score")]
    follow(engine, job_ids)
    demos = [subject.demo for subject in SUBJECTS.values()]
    for table in (table for each in demos for table in each.tables):
        show_table(table.title, table.headers, run(engine, table.query))
    show_table(
        "On held-out synthetic labels, which say nothing about real ones",
        ("Subject", "Metric", "Value"),
        run(engine, _METRICS, metrics=[name for each in demos for name in each.metrics]),
    )
    queries = "\n    ".join(query for each in demos for query in each.queries)
    command = os.environ.get("SCORING_COMMAND", "scoring")
    results.print(_NEXT.format(command=command, queries=queries))
