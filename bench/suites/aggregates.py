"""CAGG and CCOUNT against SQLite with the same data in memory, each on one thread."""

import math
import random
import sqlite3
import time
from collections.abc import Sequence

from bench.probe import probing
from bench.report import CHEAPER, Comparison, Table
from bench.run import Run
from bench.servers import Server, Word, encode, require

CPU = Table(
    "CPU time of an aggregate, in milliseconds",
    Comparison("SQLite / Cellar", CHEAPER.text),
)
WAITS = Table("Another client's latency during CAGG, in milliseconds")
REPEATS = 5
MINUTE = 60_000_000
START = 1_798_500_000_000_000


def compare(
    run: Run,
    row: str,
    server: Server,
    command: str,
    database: sqlite3.Connection,
    query: str,
) -> None:
    """Each group is one key and one number."""
    groups, expected = server(*command.split()), database.execute(query).fetchall()
    require(len(groups) == len(expected), f"{command} and SQLite give different groups")
    for (key, result), (their_key, their_result) in zip(groups, expected):
        require(
            key == their_key or key.decode() == their_key,
            f"{command} and SQLite give different groups",
        )
        require(
            math.isclose(float(result), their_result),
            f"{command} and SQLite differ for {their_key}",
        )
    time_both(run, row, server, command, database, query)


def time_both(run: Run, row: str, server: Server, command: str, database: sqlite3.Connection, query: str) -> None:
    for _ in range(REPEATS):
        before = server.cpu_seconds()
        server(*command.split())
        run.record(CPU, row, "cellar", 1000 * (server.cpu_seconds() - before))
        before = time.process_time()
        database.execute(query).fetchall()
        run.record(CPU, row, "sqlite", 1000 * (time.process_time() - before))


def probe(run: Run, row: str, server: Server, write: Sequence[Word], command: str) -> None:
    with probing(server, write) as waits:
        end = time.monotonic() + 3 * run.rows / 1e6
        while time.monotonic() < end:
            server(*command.split())
    run.record(WAITS, row, "p99.9", waits.tail)
    run.record(WAITS, row, "worst", waits.worst)


def orders(run: Run, server: Server, database: sqlite3.Connection) -> None:
    chance = random.Random(1)
    rows = [
        (
            f"{chance.getrandbits(48):012x}",
            f"country {chance.randrange(40)}",
            n % 4000,
            n % 24 + 1,
            n % 900 / 100,
        )
        for n in range(run.rows)
    ]
    columns = "d:Country", "d:Item", "d:Quantity", "d:Price"
    server.pipe(
        encode(
            [
                "CPUT",
                "orders",
                key,
                *(str(word) for pair in zip(columns, values) for word in pair),
            ]
        )
        for key, *values in rows
    )
    database.execute("CREATE TABLE orders(key TEXT, country TEXT, item INTEGER, quantity INTEGER, price REAL)")
    database.executemany("INSERT INTO orders VALUES(?, ?, ?, ?, ?)", rows)
    command = "CAGG orders GROUPBY d:Country SUM d:Quantity"
    query = "SELECT country, sum(quantity) FROM orders GROUP BY 1"
    compare(run, "GROUPBY a column, SUM", server, command, database, query)
    for row, clauses, where in [
        ("CCOUNT WHERE a number", "WHERE d:Quantity NUM GT 20", "quantity > 20"),
        ("CCOUNT of a range", "FROM 4 BEFORE c", "key >= '4' AND key < 'c'"),
    ]:
        command, query = f"CCOUNT orders {clauses}", f"SELECT count(*) FROM orders WHERE {where}"
        require([(server(*command.split()),)] == database.execute(query).fetchall(), f"{command} and SQLite differ")
        time_both(run, row, server, command, database, query)
    write = ["CPUT", "orders", "probe", "d:a", "1"]
    probe(run, "GROUPBY a column, SUM", server, write, command)
    probe(
        run,
        "a group for each row, top 10",
        server,
        write,
        "CAGG orders GROUPBY KEY SUM d:Price ORDERBY 1 LIMIT 10",
    )


def readings(run: Run, server: Server, database: sqlite3.Connection, devices: int) -> None:
    chance = random.Random(1)
    table = f"readings{devices}"
    points = [
        (
            f"device{n % devices}",
            START + n // devices * 1_000_000,
            chance.randrange(150, 350) / 10,
        )
        for n in range(run.scaled(360_000))
    ]
    server.pipe(encode(["CPUT", table, device, "d:temp", str(value), "TS", at]) for device, at, value in points)
    database.execute(f"CREATE TABLE {table}(device TEXT, ts INTEGER, temp REAL)")
    database.executemany(f"INSERT INTO {table} VALUES(?, ?, ?)", points)
    row = f"AVG for each minute, {devices} rows"
    command = f"CAGG {table} GROUPBY TIME {MINUTE} AVG d:temp"
    query = f"SELECT ts / {MINUTE} * {MINUTE}, avg(temp) FROM {table} GROUP BY 1"
    compare(run, row, server, command, database, query)
    probe(run, row, server, ["CPUT", table, "device0", "e:a", "1"], command)


def aggregates(run: Run) -> None:
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA temp_store = MEMORY")
    with run.start_plain(run.cellar) as server:
        orders(run, server, database)
        for devices in 100, 4:
            readings(run, server, database, devices)
    database.close()
