"""Moving from Redis: loading its RDB, and taking over from it while it is written to."""

import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.report import CHEAPER, Table
from bench.run import Run, seconds_of
from bench.servers import NO_FILES, Program, Server, Word, encode, require, wait_until
from bench.suites.failover import WRITERS, count_up

LOAD = Table("Starting on an RDB of mixed keys, in seconds", CHEAPER)
CUT_OVER = Table("Cut-overs from a peer under pipelined writes")


def mixed_key(n: int) -> Iterator[Sequence[Word]]:
    """Half are strings, and a fifth of those expire. Most collections have 10 elements, and one in a hundred 200."""
    key = f"key:{n:012}"
    items = [f"{(n + i) * 2654435761 % 2**32:08x}-{i}" for i in range(200 if n // 20 % 100 == 0 else 10)]
    kind = n % 20
    if kind < 10:
        yield [
            "SET",
            key,
            n if kind < 2 else "".join(items[: kind - 1]),
            *(["EX", "86400"] if kind % 5 == 0 else []),
        ]
    elif kind < 14:
        yield [
            "HSET",
            key,
            *(word for i, item in enumerate(items) for word in (f"field{i}", item)),
        ]
    elif kind < 16:
        yield ["RPUSH", key, *items]
    elif kind < 18:
        yield [
            "SADD",
            key,
            *(item if kind == 16 else str(int(item[:6], 16)) for item in items),
        ]
    elif kind == 18 or n % 200 != 19:
        yield [
            "ZADD",
            key,
            *(word for item in items for word in (str(int(item[:4], 16) / 4), item)),
        ]
    else:
        yield from (["XADD", key, f"{i + 1}-1", "item", item] for i, item in enumerate(items))


def fill(server: Server, keys: int) -> None:
    server.pipe(encode(words) for n in range(keys) for words in mixed_key(n))


def peers(run: Run) -> list[Program]:
    found = [program for program in run.contenders if not program.is_cellar]
    require(found, "this suite needs redis-server or valkey-server")
    return found


def time_start(run: Run, row: str, server: Server, source: Server) -> None:
    """From the start of the process, on the source's RDB alone, until it answers."""
    server.kill()
    for path in server.folder.iterdir():
        path.unlink()
    shutil.copy(source.folder / "dump.rdb", server.folder)
    run.record(LOAD, f"{row}, elapsed", server.name, seconds_of(server.start))
    run.record(LOAD, f"{row}, CPU", server.name, server.cpu_seconds())
    require(server("DBSIZE") == run.rows, f"{server.name} did not load every key")


def rdb_load(run: Run) -> None:
    """With its default settings Cellar also saves the data in its own format, which a peer has no need to."""
    for peer in peers(run):
        with run.start(peer, *NO_FILES) as source:
            fill(source, run.rows)
            source("SAVE")
            source.kill()
            for row, flags in (f"{peer.name}'s", ()), (
                f"{peer.name}'s, Cellar keeping no files",
                NO_FILES,
            ):
                for program in run.cellar, peer:
                    with run.start(program, *flags) as server:
                        time_start(run, row, server, source)


def cut_over_from(run: Run, peer: Program) -> tuple[int, int, float]:
    """Follows docs/moving-from-redis.md. Returns the writes acknowledged, those lost, and the seconds of the pause."""
    with (
        ThreadPoolExecutor(WRITERS) as threads,
        run.start(peer, *NO_FILES, "--repl-diskless-sync-delay", "0") as old,
        run.start(run.cellar) as new,
    ):
        fill(old, run.scaled(100_000))
        writers = {key: threads.submit(count_up, old, key) for key in map(str, range(WRITERS))}
        new.follow(old)
        time.sleep(0.5)
        require(
            not any(writer.done() for writer in writers.values()),
            f"{peer.name} refused writes too soon",
        )

        def switch() -> None:
            old("CLIENT", "PAUSE", 600_000, "WRITE")
            end = int(old.info("master_repl_offset"))
            wait_until(
                lambda: int(new.info("slave_repl_offset")) >= end,
                "Cellar to catch up",
                0.001,
            )
            new("REPLICAOF", "NO", "ONE")

        pause = seconds_of(switch)
        keys = old("DBSIZE")
        old.kill()
        acknowledged = {key: writer.result() for key, writer in writers.items()}
        lost = keys - new("DBSIZE")
        lost += sum(max(0, count - int(new("GET", key) or 0)) for key, count in acknowledged.items())
    return sum(acknowledged.values()), lost, pause


def cut_over(run: Run) -> None:
    """With Cellar's default settings, in the first round only."""
    for peer in peers(run) if run.round == 1 else []:
        acknowledged, lost, pauses = zip(*(cut_over_from(run, peer) for _ in range(run.scaled(10))))
        run.record(CUT_OVER, peer.name, "cut-overs", len(lost))
        run.record(CUT_OVER, peer.name, "writes acknowledged", sum(acknowledged))
        run.record(CUT_OVER, peer.name, "lost", sum(lost))
        run.record(CUT_OVER, peer.name, "longest pause, in ms", 1000 * max(pauses))
