"""`scoring import` beside psql's `\\copy`, and `scoring export`, on synthetic records.

Each command is a process of its own, start-up included, against a durable PostgreSQL. CPU time is
the command's plus the server's, and memory is the command's peak.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from scoring.db.migrate import upgrade
from scoring.embedded.cluster import Cluster
from scoring.registry import SUBJECTS
from tests.support.servers import running_cluster, temporary_database
from tests.support.service import SCORING, environment

# The same firms as a registry would export them, so that capital and dates take the slow path.
_AS_A_REGISTRY = """
    SELECT enterprise_id AS 统一社会信用代码, name AS 企业名称, status AS 登记状态,
        coalesce(trim_scale(capital / 10000) || '万' || coalesce(capital_currency, '人民币'), '-')
            AS 注册资本,
        to_char(founded_on, 'YYYY"年"FMMM"月"FMDD"日"') AS 成立日期, city AS 所属城市,
        company_type AS 企业类型, staff_size AS 人员规模, ownership AS 企业性质,
        listing AS 上市情况, complaints AS 用户投诉量,
        round(complaint_reply_rate * 100) || '%' AS 用户投诉回复率, insured_staff AS 参保人数,
        licences AS 行政许可量, lawsuits AS 司法案件量, penalties AS 行政处罚量,
        commendations AS 守信激励量, sanctions AS 失信惩戒量, assessed_score AS 自律性分数
    FROM scoring.enterprises
"""
# Five events for each firm, in no order. Complaints have no reference, and some share a day.
_EVENTS = """
    SELECT '91330200MA' || lpad((abs(hashint4(n)) % ({rows} / 5))::text, 8, '0') AS enterprise_id,
        (ARRAY['complaint', 'penalty', 'lawsuit', 'licence'])[1 + n % 4] AS kind,
        date '2020-01-01' + n % 1999 AS occurred_on,
        CASE WHEN n % 7 = 0 THEN date '2020-07-01' + n % 1999 END AS ended_on,
        CASE WHEN n % 4 > 0 THEN '市监〔2024〕' || n || '号' END AS reference,
        CASE WHEN n % 4 = 1 THEN n % 9973 * 10 END AS amount
    FROM generate_series(1, {rows}) AS n
"""
_AS_PENALTIES = """
    SELECT '示例' || right(enterprise_id, 8) || '有限公司' AS 行政相对人名称,
        enterprise_id AS "行政相对人代码_1(统一社会信用代码)", reference AS 行政处罚决定书文号,
        '销售不合格产品' AS 处罚事由, trim_scale(amount / 10000.0) AS "罚款金额(万元)",
        to_char(occurred_on, 'YYYY/FMMM/FMDD') AS 处罚决定日期
    FROM ({events}) AS events
"""
_LARGEST_SHEET = 100_000


class Bench:
    def __init__(self, cluster: Cluster, url: str, label: str) -> None:
        self._cluster = cluster
        self._url = url
        self._label = label
        self._server = psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))

    def psql(self, *statements: str) -> list[str]:
        commands = [part for statement in statements for part in ("-c", statement)]
        psql = str(self._cluster.programs / "psql")
        return [psql, "-Xq", "--set=ON_ERROR_STOP=1", self._url, *commands]

    def run(self, statement: str) -> None:
        subprocess.run(self.psql(statement), check=True)

    def measure(self, what: str, command: list[str | Path] | list[str]) -> None:
        self.run("CHECKPOINT")
        server, start = self._server_seconds(), time.perf_counter()
        process = subprocess.Popen(
            command, env=environment(database_url=self._url), stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            sys.exit(f"{what} failed")
        cpu = usage.ru_utime + usage.ru_stime + self._server_seconds() - server
        megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
        print(f"| {self._label} | {what} | {wall:.2f} | {cpu:.2f} | {megabytes:.0f} |", flush=True)

    def _server_seconds(self) -> float:
        # The postmaster's count includes a backend once that has ended.
        time.sleep(0.5)
        times = self._server.cpu_times()
        return times.children_user + times.children_system


def _load(url: str, subject: str, rows: int) -> None:
    from scoring.cli.synthetic import load_synthetic

    load_synthetic(url, subject, rows)


def compare(cluster: Cluster, folder: Path, subject: str, rows: int) -> None:
    tables = SUBJECTS[subject].tables
    table, columns = tables.records.fullname, ", ".join(tables.values)
    clean, registry = folder / "clean.csv", folder / "registry.csv"
    label = f"{rows:,} {tables.records.name}"
    importing = [*SCORING, "import", subject]
    with temporary_database(cluster) as url:
        upgrade(url)
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_load, (url, subject, rows))
        bench = Bench(cluster, url, label)
        bench.run(f"\\copy {table} ({columns}) TO '{clean}' CSV HEADER")
        if has_registry := table in _AS_A_REGISTRY:
            query = " ".join(_AS_A_REGISTRY.split())
            bench.run(f"\\copy ({query}) TO '{registry}' CSV HEADER ENCODING 'GB18030'")

    with temporary_database(cluster) as url:
        upgrade(url)
        bench = Bench(cluster, url, label)
        bench.measure(
            "`\\copy`", bench.psql(f"\\copy {table} ({columns}) FROM '{clean}' CSV HEADER")
        )

    with temporary_database(cluster) as url:
        upgrade(url)
        bench = Bench(cluster, url, label)
        bench.measure("import", [*importing, clean])
        bench.measure("import again, unchanged", [*importing, clean])
        for suffix in (".csv", ".parquet", ".xlsx")[: 3 if rows <= _LARGEST_SHEET else 2]:
            file = folder / f"export{suffix}"
            bench.measure(f"export {suffix}", [*SCORING, "export", table, file])
        if rows <= _LARGEST_SHEET:
            bench.measure("import that .xlsx", [*importing, file])

    if has_registry:
        with temporary_database(cluster) as url:
            upgrade(url)
            Bench(cluster, url, label).measure("import a GB18030 registry", [*importing, registry])


def compare_events(cluster: Cluster, folder: Path, rows: int) -> None:
    clean, register = folder / "events.csv", folder / "penalties.csv"
    label, importing = f"{rows:,} events", [*SCORING, "import", "events"]
    events = " ".join(_EVENTS.format(rows=rows).split())
    penalties = " ".join(_AS_PENALTIES.format(events=events).split())
    table = (
        "scoring.enterprise_events (enterprise_id, kind, occurred_on, ended_on, reference, amount)"
    )
    with temporary_database(cluster) as url:
        upgrade(url)
        bench = Bench(cluster, url, label)
        bench.run(f"\\copy ({events}) TO '{clean}' CSV HEADER")
        bench.run(f"\\copy ({penalties}) TO '{register}' CSV HEADER ENCODING 'GB18030'")
        bench.measure("`\\copy`", bench.psql(f"\\copy {table} FROM '{clean}' CSV HEADER"))
    with temporary_database(cluster) as url:
        upgrade(url)
        bench = Bench(cluster, url, label)
        bench.measure("import", [*importing, clean])
        bench.measure("import again, unchanged", [*importing, clean])
    with temporary_database(cluster) as url:
        upgrade(url)
        Bench(cluster, url, label).measure("import a GB18030 register", [*importing, register])


def _write_patentsview(folder: Path, patents: int) -> list[Path]:
    from tests.support.patentsview import write_tables

    return write_tables(folder, patents)


def compare_patentsview(cluster: Cluster, folder: Path, patents: int) -> None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        paths = pool.apply(_write_patentsview, (folder, patents))
    label = f"PatentsView, {patents:,} patents"
    with temporary_database(cluster) as url:
        bench = Bench(cluster, url, label)
        copies = []
        for path in paths:
            with path.open() as file:
                columns = ", ".join(f"{name} text" for name in file.readline().split())
            bench.run(f"CREATE TABLE {path.stem} ({columns})")
            copies.append(f"\\copy {path.stem} FROM '{path}' CSV HEADER DELIMITER E'\\t'")
        bench.measure("`\\copy` into seven bare tables of text", bench.psql(*copies))

    columns = ", ".join(SUBJECTS["patent"].tables.values)
    tables = {
        f"scoring.patents ({columns})": folder / "p",
        "scoring.patent_citations": folder / "c",
    }
    with temporary_database(cluster) as url:
        upgrade(url)
        bench = Bench(cluster, url, label)
        bench.measure("import", [*SCORING, "import", "patent", *paths])
        for table, path in tables.items():
            bench.run(f"\\copy {table} TO '{path}' CSV")
    with temporary_database(cluster) as url:
        upgrade(url)
        bench = Bench(cluster, url, label)
        copies = [f"\\copy {table} FROM '{path}' CSV" for table, path in tables.items()]
        bench.measure("`\\copy` of the finished rows into our tables", bench.psql(*copies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000, 1_000_000])
    choices = [*SUBJECTS, "events", "patentsview"]
    parser.add_argument("--subjects", nargs="+", choices=choices, default=choices)
    arguments = parser.parse_args()
    print("| Records | Command | Wall s | CPU s | Peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name, running_cluster(Path(name), {}) as cluster:
        for rows in arguments.rows:
            for subject in arguments.subjects:
                if subject in SUBJECTS:
                    compare(cluster, Path(name), subject, rows)
                elif subject == "events":
                    compare_events(cluster, Path(name), rows)
                else:
                    compare_patentsview(cluster, Path(name), rows)


if __name__ == "__main__":
    main()
