"""`cellar sql` against the sqlite3 shell with the same rows in an ordinary table."""

import resource
import subprocess

from bench.report import SHARE, Comparison, Table
from bench.run import Run, seconds_of
from bench.servers import require
from bench.suites.importing import NAMES, write_orders

AGAINST_SQLITE = Comparison("Cellar / SQLite", SHARE.text)
ELAPSED = Table("A query over half of --rows, in seconds", AGAINST_SQLITE)
CPU = Table("Its CPU time, the server's included, in seconds", AGAINST_SQLITE)
TYPES = ["INTEGER", "TEXT", "INTEGER", "TEXT", "INTEGER", "REAL"]
QUERIES = {
    "GROUP BY a number": 'SELECT "d:Item", count(*), sum("d:Quantity") FROM orders GROUP BY 1',
    "GROUP BY text": 'SELECT "d:Date", round(sum("d:Quantity" * "d:Price"), 2) FROM orders GROUP BY 1',
}


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sql(run: Run) -> None:
    records, commands, database = (run.scratch / f"queried.{kind}" for kind in ("csv", "resp", "db"))
    if not records.exists():
        write_orders(run.scaled(500_000), records, commands)
        columns = ", ".join(f'"d:{name}" {kind}' for name, kind in zip(NAMES, TYPES))
        load = [
            f"CREATE TABLE orders({columns})",
            f".import --csv --skip 1 '{records}' orders",
        ]
        subprocess.check_call(["sqlite3", str(database), *load])
    with run.start_plain(run.cellar) as server:
        server.pipe([commands.read_bytes()])
        programs = {
            "cellar": run.tool(server, "sql", "--csv"),
            "sqlite": ["sqlite3", "-header", "-separator", ",", str(database)],
        }
        for row, query in QUERIES.items():
            answers: list[bytes] = []
            for name, command in programs.items():
                before = server.cpu_seconds() + children_cpu_seconds()
                seconds = seconds_of(lambda: answers.append(subprocess.check_output([*command, query])))
                run.record(ELAPSED, row, name, seconds)
                run.record(
                    CPU,
                    row,
                    name,
                    server.cpu_seconds() + children_cpu_seconds() - before,
                )
            require(
                answers[0].splitlines()[1:] == answers[1].splitlines()[1:],
                f"the answers to {query} differ",
            )
