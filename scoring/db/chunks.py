"""Reading one chunk of a score job, and writing its results."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from psycopg2 import sql

from scoring.db.copy import spooled, write_table
from scoring.db.metadata import PRIVATE
from scoring.db.records import SubjectTables
from scoring.db.tasks import LeaseLost, Task

# The column that names the standing rules which a record meets, if its subject has any.
RULES_MET = "rules_met"
_CHUNK = sa.text("""
    SELECT t.after_key, t.last_key, t.keys, t.planned_revision, t.is_first, p.takes, p.aged_before,
        p.generation, (
            SELECT name FROM scoring_private.result_partitions WHERE subject = p.subject
                AND number = p.generation / scoring_private.generations_in_a_partition()
        ) AS partition, (SELECT last_value FROM scoring_private.revisions) AS last_revision
    FROM scoring_private.tasks t JOIN scoring_private.publications p USING (job_id)
    WHERE t.task_id = :task AND t.state = 'running'
""")
_RANGE = "{key} > %(after_key)s AND {key} <= %(last_key)s"
# Records that were inserted since the plan are left to the next job, so that a chunk stays small.
_PLANNED = (
    f"{_RANGE} AND (first_revision > %(planned_revision)s AND first_revision <= %(last_revision)s)"
    " IS NOT TRUE"
)
_IS_FRESH = f"""(revision, context) IN (
    SELECT revision, context FROM {{rows}} WHERE is_announced AND {_RANGE} AND job_id NOT IN (
        SELECT job_id FROM scoring_private.publications WHERE published_at < %(aged_before)s
    )
)"""
_CONDITIONS = {
    "all": _PLANNED,
    "stale": f"{_PLANNED} AND ({_IS_FRESH}) IS NOT TRUE",
    "listed": "{key} = ANY (%(keys)s)",
}


@dataclass(frozen=True)
class Chunk:
    """See the tables `tasks` and `publications`."""

    after_key: str
    last_key: str
    keys: list[str] | None
    planned_revision: int | None
    is_first: bool
    takes: str
    aged_before: datetime
    generation: int
    partition: str
    last_revision: int


def find(connection: sa.Connection, task: Task) -> Chunk:
    planned = connection.execute(_CHUNK, task.fence).one_or_none()
    if planned is None:
        raise LeaseLost
    return Chunk(*planned)


def read(
    connection: sa.Connection, tables: SubjectTables, task: Task, chunk: Chunk
) -> AbstractContextManager[pa.RecordBatchReader]:
    """The records in batches, which stay readable after the transaction, and are in no order."""
    # A bitmap scan reads each page once, in whatever order the records were loaded.
    connection.exec_driver_sql("SET LOCAL enable_seqscan = off; SET LOCAL random_page_cost = 10")
    # Each column that is left out saves about a fiftieth of the job.
    unused = {"is_current", "label_revision", *tables.not_features, *tables.unversioned}
    unused.remove(tables.key)
    columns = connection.exec_driver_sql(f"TABLE {PRIVATE}.{tables.name}_inputs LIMIT 0").keys()
    selected: list[sql.Composable] = [sql.Identifier(c) for c in columns if c not in unused]
    statement = sa.text(f"SELECT {PRIVATE}.{tables.name}_rules_met(:task)")
    if rules_met := connection.scalar(statement, task.fence):
        selected.append(sql.SQL(f"{rules_met.replace('%', '%%')} AS {RULES_MET}"))
    query = sql.SQL(
        f"SELECT {{columns}} FROM {{inputs}} f WHERE is_current AND {_CONDITIONS[chunk.takes]}"
    )
    names = {
        "columns": sql.SQL(", ").join(selected),
        "inputs": sql.Identifier(PRIVATE, f"{tables.name}_inputs"),
        "rows": sql.Identifier(PRIVATE, f"{tables.name}_rows"),
        "key": sql.Identifier(tables.key),
    }
    return spooled(connection, query.format(**names), asdict(chunk))


def stamp(connection: sa.Connection, tables: SubjectTables, task: Task) -> None:
    """Give revisions to the chunk's records that have none."""
    statement = f"SELECT scoring_private.{tables.name}_stamp_chunk(:task, :attempt)"
    connection.execute(sa.text(statement), task.fence)


def finish(
    connection: sa.Connection,
    tables: SubjectTables,
    task: Task,
    chunk: Chunk,
    results: Sequence[pa.Table],
    counts: Mapping[str, Sequence[int]],
) -> None:
    scored = sum(map(len, results))
    if scored:
        rows = _in_key_order(pa.concat_tables(results, promote_options="default"), tables.key)
        rows = rows.append_column("generation", pa.repeat(chunk.generation, scored))
        rows = rows.append_column("job_id", pa.repeat(task.job_id, scored))
        if RULES_MET in rows.column_names:
            rule_sets = _rule_sets(connection, tables, rows[RULES_MET])
            rows = rows.drop_columns(RULES_MET).append_column("rule_set", rule_sets)
        if chunk.is_first:
            rows = rows.append_column("feed_position", pa.array(np.arange(scored)))
        write_table(connection, tables.results, rows, chunk.partition)
    connection.execute(
        sa.text("SELECT scoring_private.finish_chunk(:task, :attempt, :scored, :counts)"),
        task.fence | {"scored": scored, "counts": json.dumps(counts)},
    )


def _rule_sets(
    connection: sa.Connection, tables: SubjectTables, rules_met: pa.ChunkedArray
) -> pa.Array:
    encoded = rules_met.combine_chunks().dictionary_encode()
    statement = sa.text(f"SELECT {PRIVATE}.{tables.name}_rule_sets(:rules_met)")
    set_ids = connection.scalar(statement, {"rules_met": encoded.dictionary.to_pylist()})
    return pa.array(set_ids, pa.int32()).take(encoded.indices)


def _in_key_order(rows: pa.Table, key: str) -> pa.Table:
    """So that the index is written in one sweep, and later read in one."""
    keys = rows[key]
    is_sorted = pc.all(pc.less(keys[:-1], keys[1:]), min_count=0).as_py()
    return rows if is_sorted else rows.sort_by(key)
