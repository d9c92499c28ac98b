"""The cost of single operations."""

import contextlib
import itertools
import subprocess
import time

from bench.report import CHEAPER, CPU, MORE, SHARE, Table
from bench.run import TURNS, Figures, Run
from bench.servers import Server, require

MEMORY = Table("Resident memory, in MiB", SHARE)
GROWTH = Table("Cost at ten times the size, as a multiple")
FEATURES = Table("A CPUT's CPU in a table with a feature, as a multiple of a plain one's")
PLAIN = Table("Server CPU for each request of a bare redis-benchmark, in microseconds", CHEAPER)
YCSB = Table("YCSB: server CPU for each operation, in microseconds", CHEAPER)
YCSB_RATE = Table("YCSB: thousands of operations a second", MORE)

PIPELINED = ("-P", 32)


def record_memory(run: Run, row: str, server: Server) -> None:
    # The allocator needs time to return what the writing freed: Cellar's takes two seconds and the peers' ten.
    time.sleep(run.rows * 11 / 1e6)
    run.record(MEMORY, row, server.name, server.resident_mebibytes())


def compare_cpu(
    run: Run, servers: list[Server], row: str, test: str, operations: int, *flags: object, own_share: int = 1
) -> None:
    """A sync or a snapshot goes on between a server's turns, so each turn counts all the CPU since the one before.

    Cellar does `own_share` times as many operations, for writes to meet their fair share of its snapshots.
    """
    spent = {}
    for server in servers:
        with server.thawed():
            server.settle(min(1.2, run.rows / 1e4))
            spent[server.name] = server.cpu_seconds()

    def measure(server: Server) -> float:
        done = run.drive_again(server, test, operations * (own_share if server.program.is_cellar else 1), *flags)
        before, spent[server.name] = spent[server.name], server.cpu_seconds()
        return (spent[server.name] - before) * 1e6 / done.operations

    run.in_turns(CPU, row, servers, measure)


def fill_versions(run: Run, servers: list[Server]) -> None:
    """Cellar's rows get all three of their versions. A peer's are always full, with one."""
    for server in servers:
        if server.program.is_cellar:
            with server.thawed():
                run.fill(server, "put-versions")


def rows(run: Run) -> None:
    def load(server: Server) -> None:
        run.record(CPU, "CPUT, new row", server.name, run.fill(server, "load").cpu_micros)
        record_memory(run, "rows, 1 version", server)

    with run.side_by_side(load) as servers:
        compare_cpu(run, servers, "CGET", "get", run.rows, *PIPELINED)
        compare_cpu(run, servers, "CSCAN of 100 rows, merged", "scan", run.rows, *PIPELINED)
        compare_cpu(run, servers, "CPUT, row gaining versions", "put", run.rows, *PIPELINED)
        compare_cpu(
            run,
            servers,
            "70% CGET, 29% CPUT, 1% CSCAN",
            "mixed",
            run.rows // 2,
            *PIPELINED,
        )
        fill_versions(run, servers)
        compare_cpu(
            run,
            servers,
            "CPUT, row with all its versions",
            "put",
            run.rows,
            *PIPELINED,
            own_share=8,
        )
        compare_cpu(run, servers, "CGET, row with all its versions", "get", run.rows, *PIPELINED)


def features(run: Run) -> None:
    """With the default settings, on rows that have all their versions. Most writes change the indexed value.

    There are enough turns for each server to meet its share of snapshots, and its CPU between them counts.
    """
    definitions = {
        "plain": ["PING"],
        "a family's TTL": ["CTABLE", "ALTER", "cellar-bench", "FAMILY", "d", "TTL", "86400"],
        "an index": ["CINDEX", "CREATE", "cellar-bench", "d:a"],
    }
    rows = run.scaled(300_000)
    for program in (each for each in run.contenders if each.is_cellar):
        with contextlib.ExitStack() as stack:
            servers = {name: stack.enter_context(run.start(program, *program.one_thread)) for name in definitions}
            for name, server in servers.items():
                run.drive(server, "put-versions", *PIPELINED, "-r", rows, "-n", 1)
                server(*definitions[name])
                server.settle(min(1.2, run.rows / 1e4))
            before = {name: server.cpu_seconds() for name, server in servers.items()}
            for turn, server in itertools.product(range(4 * TURNS), servers.values()):
                load = ("--reuse", "-r", rows, "-n", rows // 3 + 1, "--seed", turn, "-d", 6 + turn)
                run.drive(server, "put", *PIPELINED, *load)
            seconds = {name: server.cpu_seconds() - before[name] for name, server in servers.items()}
        for name in list(definitions)[1:]:
            run.record(FEATURES, name, program.name, seconds[name] / seconds["plain"])


def bucket(run: Run) -> None:
    with run.side_by_side(lambda server: run.fill(server, "scan-bucket")) as servers:
        compare_cpu(
            run,
            servers,
            "CSCAN of 100 rows, one bucket",
            "scan-bucket",
            run.rows,
            *PIPELINED,
        )


def versions(run: Run) -> None:
    """The peers take a minute to write this data, so the first round does so and takes every sample."""

    def load(server: Server) -> None:
        run.fill(server, "put-versions")
        record_memory(run, "rows, 3 versions", server)

    if run.round > 1:
        return
    with run.side_by_side(load) as servers:
        for _ in range(run.rounds):
            compare_cpu(
                run,
                servers,
                "CPUT, against a 3-version script",
                "put-versions",
                run.rows // 2,
                *PIPELINED,
                own_share=8,
            )


def strings(run: Run) -> None:
    def load(server: Server) -> None:
        run.fill(server, "string-get", "-d", 32)
        record_memory(run, "strings", server)

    with run.side_by_side(load) as servers:
        compare_cpu(run, servers, "GET", "string-get", run.rows * 2, *PIPELINED, "-d", 32)
        compare_cpu(run, servers, "SET", "string-set", run.rows * 2, *PIPELINED, "-d", 32, own_share=3)
        compare_cpu(run, servers, "GET, unpipelined", "string-get", run.rows // 5, "-d", 32)
        compare_cpu(run, servers, "SET, unpipelined", "string-set", run.rows // 5, "-d", 32)


def growth(run: Run) -> None:
    def grow(tests: str, size: int) -> float:
        """Runs the tests at that size and at ten times it. Returns how the first one's memory for each item grew."""
        figures = []
        for count in size, size * 10:
            with run.start_plain(run.cellar) as server:
                figures.append(run.drive(server, tests, *PIPELINED, "-r", count, "-n", size * 2))
        small, large = figures
        for test in small:
            run.record(
                GROWTH,
                f"{test}, from {size}",
                "cellar",
                large[test].cpu_micros / small[test].cpu_micros,
            )
        first = next(iter(small))
        return large[first].mebibytes / 10 / small[first].mebibytes

    for test in "load", "columns", "versions":
        grow(test, run.rows // 20)
    grow("put-versions", run.rows)
    run.record(
        GROWTH,
        f"memory for each row, from {run.rows}",
        "cellar",
        grow("load,get", run.rows),
    )


def plain(run: Run) -> None:
    beside_redis = [program.path.with_name("redis-benchmark") for program in run.contenders if program.name == "redis"]
    benchmark = str(beside_redis[0]) if beside_redis else "redis-benchmark"
    # Each LRANGE test also runs the LPUSH that fills its list.
    tests = "ping_inline ping_mbulk set get incr lpush rpush lpop rpop sadd hset spop zadd zpopmin".split()
    tests += ["lrange_100", "lrange_300", "lrange_500", "lrange_600", "mset"]
    if int(subprocess.check_output([benchmark, "--version"], text=True).split()[1].split(".")[0]) >= 8:
        tests.append("xadd")
    requests = run.rows // 20 // TURNS + 1

    def measure(server: Server) -> float:
        before = server.cpu_seconds()
        output = subprocess.check_output(
            [
                benchmark,
                "-p",
                str(server.port),
                "-n",
                str(requests),
                "-t",
                test,
                "--csv",
            ]
        )
        require(len(output.splitlines()) > 1, f"{benchmark} did not run {test}")
        return (server.cpu_seconds() - before) * 1e6 / requests

    with run.side_by_side(lambda server: None) as servers:
        for test in tests:
            run.in_turns(PLAIN, test.upper(), servers, measure)


def ycsb(run: Run) -> None:
    def drive(server: Server, letters: str, operations: int, *flags: object) -> dict[str, Figures]:
        tests = ",".join(f"ycsb-{letter}" for letter in letters)
        return run.drive(server, tests, *PIPELINED, "-r", run.rows // 10, "-n", operations, "-d", 100, *flags)

    for program in filter(None, [*run.contenders, run.kvrocks]):
        with run.start_plain(program) as server:
            drive(server, "c", 1)  # writes the data
            server.settle(0)
            figures = drive(server, "cb", run.rows // 5, "--reuse")
            # A short run would meet a whole snapshot or none, so Cellar's goes on for long enough to meet its share.
            figures |= drive(server, "af", run.rows * 2 if program.is_cellar else run.rows // 5, "--reuse")
            server.settle(0)
            # D and E come last because they add rows.
            figures |= drive(server, "de", run.rows // 5, "--reuse")
        for test, result in sorted(figures.items()):
            if program != run.kvrocks:  # it reports its CPU time in whole seconds
                run.record(YCSB, test[-1].upper(), program.name, result.cpu_micros)
            run.record(YCSB_RATE, test[-1].upper(), program.name, result.per_second / 1000)
