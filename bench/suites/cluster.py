"""What a cluster costs, what it holds, and how long it pauses. All of its nodes share this machine."""

import itertools
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from redis.crc import key_slot

from bench.clusters import Cluster, Group, RedisCluster
from bench.histories import Link
from bench.probe import probing
from bench.report import CHEAPER, Table
from bench.run import TURNS, Run, seconds_of
from bench.servers import Server, encode, require, wait_until

COST = Table(
    "CPU for each pipelined operation in a cluster, as a multiple of a lone server's. Each primary has a replica"
)
STRINGS = Table(
    "Three shards of two: all nodes' CPU for each request of redis-benchmark --cluster, in microseconds", CHEAPER
)
EVENTS = Table("A cluster's size and pauses")

NO_SNAPSHOTS = ("--save", "", "--auto-aof-rewrite-percentage", "0")


def cpu_of(nodes: list[Server], work: Callable[[], object]) -> float:
    before = sum(node.cpu_seconds() for node in nodes)
    work()
    return sum(node.cpu_seconds() for node in nodes) - before


def write_keys(path: Path, count: int, slots: int) -> Path:
    """Keys that are all in the first so many slots."""
    names = (b"%040d" % number for number in itertools.count())
    path.write_bytes(b"\n".join(itertools.islice((name for name in names if key_slot(name) < slots), count)))
    return path


def hop(run: Run, shards: int) -> None:
    """A client of the owner uses only its rows. A client of a node in no shard uses all, and each is forwarded."""
    rows, operations = run.scaled(200_000), run.scaled(400_000)
    flags = ("--threads", "1", *NO_SNAPSHOTS)
    with (
        Cluster(run.cellar, run.scratch, *flags) as group,
        run.start(run.cellar, *flags) as lone,
        run.start(run.cellar, *flags) as replica,
    ):
        replica.follow(lone)
        group.create(shards, 2)
        (entry,) = group.add_spares(1)
        primaries = [shard[0] for shard in group.shards()]
        own = write_keys(run.scratch / "own", rows, 16384 // shards)
        any_keys = write_keys(run.scratch / "any", rows, 16384)
        paths = {
            "lone": (lone, own, 50, [lone]),
            "at the owner": (primaries[0], own, 50, primaries[:1]),
            "forwarded": (entry, any_keys, 50, [entry, *primaries]),
            "forwarded, 25 clients a shard": (entry, any_keys, 25 * shards, [entry, *primaries]),
        }
        for server, keys in (lone, own), (primaries[0], own), (entry, any_keys):
            run.drive(
                server, "put", "--keys", keys, "-P", 32, "-n", 3 * rows, *(["--reuse"] if server is entry else [])
            )
        for test, name in ("put", "CPUT"), ("get", "CGET"):
            seconds = dict.fromkeys(paths, 0.0)
            for turn, (path, (server, keys, clients, working)) in itertools.product(range(TURNS), paths.items()):
                load = ("--reuse", "--keys", keys, "--seed", turn, "-c", clients, "-P", 32, "-n", operations)
                seconds[path] += cpu_of(working, lambda: run.drive(server, test, *load))
            row, alone = f"{name}, {shards} shards", seconds.pop("lone")
            run.record(COST, row, "lone, in microseconds", alone / TURNS / operations * 1e6)
            for path, spent in seconds.items():
                run.record(COST, row, path, spent / alone)


def strings(run: Run, group: Group) -> None:
    group.create(3, 2)
    count = max(run.rows, 5000)
    for test in "SET", "GET":
        command = ["redis-benchmark", "--cluster", "-p", str(group.nodes[0].port), "-P", "32", "-t", test, "-q"]
        command += ["-n", str(count), "-r", str(run.scaled(100_000))]
        seconds = cpu_of(group.nodes, lambda: subprocess.run(command, check=True, capture_output=True))
        run.record(STRINGS, test, group.program.name, seconds / count * 1e6)


def capacity(run: Run) -> None:
    limit = max(run.scaled(64 << 20), 8 << 20)
    with Cluster(run.cellar, run.scratch, "--maxmemory", str(limit)) as group:
        group.create(4, 1)
        node, rows, batch = group.nodes[0], 0, limit // 100_000
        while (size := sum(int(each.info("used_memory")) for each in group.nodes)) < 3.2 * limit:
            node.pipe(encode(["CPUT", "t", b"%09d" % row, "d:v", "x" * 1000]) for row in range(rows, rows + batch))
            rows += batch
        with closing(Link(node)) as link:
            require(link.scan("t", "COUNT", 1000) == [b"%09d" % row for row in range(rows)], "the scan was wrong")
        info = node("CTABLE", "INFO", "t")
        run.record(
            EVENTS, "a table on four nodes, in multiples of maxmemory", "cellar", info[info.index(b"bytes") + 1] / limit
        )
        furthest = max(abs(4 * int(each.info("used_memory")) / size - 1) for each in group.nodes)
        run.record(EVENTS, "the furthest of them from an even share, in percent", "cellar", 100 * furthest)


def growth(run: Run, group: Cluster) -> None:
    """Under writes to the table that is moving. One client keeps scanning it, and another keeps writing to all shards."""
    node = group.nodes[0]
    run.fill(node, "load")
    is_done = threading.Event()

    def keep_scanning() -> int:
        with closing(Link(group.nodes[1])) as link:
            expected, count = link.scan("cellar-bench", "PREFIX", "bench000000", "COUNT", 500), 0
            while not is_done.wait(0.05) or count == 0:
                require(
                    expected and link.scan("cellar-bench", "PREFIX", "bench000000", "COUNT", 500) == expected,
                    "a scan failed or changed",
                )
                count += 1
        return count

    def keep_writing() -> None:
        while not is_done.is_set():
            run.drive_again(node, "put", run.scaled(50_000), "-c", 4)

    group.add_spares(2)
    with probing(node, ["DEL", *range(100)]) as waits, ThreadPoolExecutor() as threads:
        scans, writes = threads.submit(keep_scanning), threads.submit(keep_writing)
        try:
            seconds = seconds_of(lambda: group.operate("rebalance"))
        finally:
            is_done.set()
        writes.result()
    require(node("CCOUNT", "cellar-bench") == run.rows, "rows were lost or repeated")
    run.record(EVENTS, "growing from two shards to three under load, in seconds", "cellar", seconds)
    run.record(EVENTS, "scans meanwhile, all of them exact", "cellar", scans.result())
    run.record(EVENTS, "the longest wait of a write meanwhile, in milliseconds", "cellar", waits.worst)


def outage(run: Run, group: Cluster) -> None:
    (primary, _), (other, _), _ = group.shards()
    with closing(Link(other)) as link:
        primary.kill()
        seconds = seconds_of(lambda: wait_until(lambda: link.ask("", "DEL", *range(100))[0] == "done", "a failover"))
    run.record(EVENTS, "from a primary's kill -9 until writes resume, in seconds", "cellar", seconds)


def cluster(run: Run) -> None:
    for shards in (2, 4, 8) if run.rows >= 10_000 else (2,):
        hop(run, shards)
    for program in run.contenders:
        with Cluster(program, run.scratch) if program.is_cellar else RedisCluster(program, run.scratch) as group:
            strings(run, group)
    capacity(run)
    with Cluster(run.cellar, run.scratch) as growing:
        growing.create(2, 2)
        growth(run, growing)
        outage(run, growing)
