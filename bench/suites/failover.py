"""Acknowledged writes that a failover by real Sentinels loses."""

import contextlib
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import redis

from bench.report import Table
from bench.run import Run
from bench.servers import Program, Server, encode, require, wait_until

FAILOVER = Table("Failovers by three Sentinels, from a primary with two replicas under pipelined writes")

WRITERS = 4
DEPTH = 500


def count_up(primary: Server, key: str) -> int:
    """Increments the key until the primary fails or refuses, and returns the highest value that it acknowledged."""
    acknowledged = 0
    with socket.create_connection(("127.0.0.1", primary.port)) as link, contextlib.suppress(ConnectionError):
        replies = link.makefile("rb")
        while True:
            link.sendall(encode(["INCR", key]) * DEPTH)
            for _ in range(DEPTH):
                reply = replies.readline()
                if not reply.startswith(b":") or not reply.endswith(b"\n"):
                    return acknowledged
                acknowledged = int(reply[1:])
    return acknowledged


def knows_all(sentinel: Server) -> bool:
    fields = sentinel("SENTINEL", "MASTER", "cellar")
    known = dict(zip(fields[::2], fields[1::2]))
    return bool(known[b"num-slaves"] == known[b"num-other-sentinels"] == b"2")


def is_primary(server: Server) -> bool:
    with contextlib.suppress(redis.ConnectionError):  # Sentinel disconnects the clients of a server that it changes
        return server.info("role") == "master"
    return False


def fail_over(run: Run, sentinel: Program, blow: signal.Signals) -> tuple[int, int]:
    """Returns how many writes were acknowledged, and how many of those the new primary lacks."""
    with ThreadPoolExecutor(WRITERS) as threads, contextlib.ExitStack() as stack:
        primary, *replicas = (stack.enter_context(Server(run.cellar, run.scratch, config="")) for _ in range(3))
        for replica in replicas:
            replica.follow(primary)
        watch = (
            f"sentinel monitor cellar 127.0.0.1 {primary.port} 2\n"
            "sentinel down-after-milliseconds cellar 1000\nsentinel failover-timeout cellar 3000\n"
        )
        sentinels = [stack.enter_context(Server(sentinel, run.scratch, config=watch)) for _ in range(3)]
        for watcher in sentinels:
            # Sentinel's own timers, of up to ten seconds, would set this suite's length.
            watcher("SENTINEL", "DEBUG", "info-period", 300, "publish-period", 300)
        wait_until(
            lambda: all(map(knows_all, sentinels)) and primary.info("in_sync_slaves") == "2",
            "the group to form",
        )

        writers = {key: threads.submit(count_up, primary, key) for key in map(str, range(WRITERS))}
        time.sleep(0.5)
        require(
            not any(writer.done() for writer in writers.values()),
            "the primary refused writes before it was harmed",
        )
        primary.process.send_signal(blow)
        wait_until(lambda: any(map(is_primary, replicas)), "a promotion")
        # A paused primary comes back to the writers that are still connected to it, at the worst moment.
        primary.process.send_signal(signal.SIGCONT)
        acknowledged = {key: writer.result() for key, writer in writers.items()}
        promoted = next(filter(is_primary, replicas))
        lost = sum(max(0, count - int(promoted("GET", key) or 0)) for key, count in acknowledged.items())
    return sum(acknowledged.values()), lost


def failover(run: Run) -> None:
    """With the default settings, in the first round only."""
    if run.round > 1:
        return
    path = shutil.which("redis-sentinel")
    require(path, "the failover suite needs redis-sentinel")
    sentinel = Program("sentinel", Path(str(path)))
    for blow in signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP:
        acknowledged, lost = zip(*(fail_over(run, sentinel, blow) for _ in range(run.scaled(20))))
        run.record(FAILOVER, blow.name, "failovers", len(lost))
        run.record(FAILOVER, blow.name, "writes acknowledged", sum(acknowledged))
        run.record(FAILOVER, blow.name, "lost", sum(lost))
