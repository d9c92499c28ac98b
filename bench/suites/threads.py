"""What a second thread gives a server: to transactions, and to a replica that is behind."""

import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.report import Table
from bench.run import Run, seconds_of
from bench.servers import Server, Word, encode, require, wait_until

TRANSACTIONS = Table("Two clients, each pipelining transactions of two writes to a thread of its own")
CATCHING_UP = Table("Thousands of CPUTs a second that a replica applies while it catches up")

Requests = list[Sequence[Word]]
SCRIPT = "redis.call('INCR', KEYS[1]); redis.call('INCR', KEYS[2])"
KINDS: dict[str, Callable[[str, str], Requests]] = {
    "MULTI, two keys": lambda a, b: [["MULTI"], ["INCR", a], ["INCR", b], ["EXEC"]],
    "MULTI, two rows": lambda a, b: [["MULTI"], ["CPUT", "t", a, "d:a", b], ["CPUT", "t", b, "d:a", a], ["EXEC"]],
    "a script, which runs alone": lambda a, b: [["EVAL", SCRIPT, 2, a, b]],
}


def transactions(run: Run) -> None:
    count = run.scaled(200_000)
    dice = random.Random(run.round)
    pairs = [(f"a{dice.randrange(count)}", f"b{dice.randrange(count)}") for _ in range(count)]
    for row, kind in KINDS.items():
        requests = b"".join(encode(words) for pair in pairs for words in kind(*pair))
        with run.start(run.cellar, "--threads", "2") as server, ThreadPoolExecutor() as clients:
            server("CTABLE", "CREATE", "t", "FAMILY", "d")
            waited, spent = int(server.info("lock_wait_microseconds")), server.cpu_seconds()
            seconds = seconds_of(lambda: list(clients.map(server.pipe, [[requests]] * 2)))
            waited = int(server.info("lock_wait_microseconds")) - waited
            run.record(TRANSACTIONS, row, "thousands a second", 2 * count / seconds / 1000)
            run.record(TRANSACTIONS, row, "CPU for each, us", (server.cpu_seconds() - spent) * 1e6 / (2 * count))
            run.record(TRANSACTIONS, row, "waiting for locks, us", waited / (2 * count))


def catch_up(run: Run, primary: Server, threads: int) -> float:
    with run.start(run.cellar, "--threads", str(threads), "--auto-aof-rewrite-percentage", "0") as replica:
        replica.follow(primary)
        wait_until(lambda: not replica.is_saving(), "the replica's snapshot")
        full_syncs = primary.info("sync_full")
        replica.freeze()
        run.drive(primary, "put", "--reuse", "-P", 32, "-r", run.rows, "-n", run.rows)
        wait_until(lambda: not primary.is_saving(), "the primary's snapshot")
        target = primary.info("master_repl_offset")
        with replica.thawed():
            seconds = seconds_of(
                lambda: wait_until(lambda: replica.info("master_repl_offset") == target, "the replica")
            )
        require(primary.info("sync_full") == full_syncs, "the replica started again")
    return run.rows / seconds / 1000


def threads(run: Run) -> None:
    transactions(run)
    with run.start(run.cellar, "--repl-backlog-size", "1gb", "--wait-for-replicas", "no") as primary:
        run.fill(primary, "put-versions")
        for count, row in (1, "1 thread"), (2, "2 threads"):
            run.record(CATCHING_UP, row, "cellar", catch_up(run, primary, count))
