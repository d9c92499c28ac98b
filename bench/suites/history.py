"""Live table operations, and what a table's history costs and delivers. Cellar only, with the default settings."""

import contextlib
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.probe import probing
from bench.report import Table
from bench.run import TURNS, Run, seconds_of
from bench.servers import Server, Word, encode, require, wait_until

OPERATIONS = Table("Table operations under write load")
HISTORY = Table("History")

TABLE = "cellar-bench"
END = b"end-of-reply"


def exchange(link: socket.socket, requests: bytes) -> bytes:
    """Returns the start of the replies. Parsing them all here would take the processor from the server."""
    link.sendall(requests + encode(["ECHO", END]))
    start = last = link.recv(1 << 20)
    while not last.endswith(END + b"\r\n"):
        last = last[-len(END) - 2 :] + link.recv(1 << 20)
        start = start if len(start) > 200 else start + last
    require(not start.startswith(b"-"), f"a request was answered {start[:200]!r}")
    return start


@contextlib.contextmanager
def linked(server: Server) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(server.socket)
        yield link


@contextlib.contextmanager
def counting(server: Server, table: str, rows: list[str]) -> Iterator[None]:
    """Adds 1 to each of the rows in turn, over and over, and at the end checks that each addition is there."""
    batches = [b"".join(encode(["CINCRBY", table, row, "d:n", 1]) for row in rows[i::100]) for i in range(100)]
    stop = threading.Event()

    def write() -> int:
        with linked(server) as link:
            laps = 0
            while not stop.is_set() or laps == 0:
                for batch in batches:
                    exchange(link, batch)
                laps += 1
            return laps

    def counts() -> list[int]:
        return [int(cells[0][2]) if cells else 0 for cells in server("CMGET", table, len(rows), *rows, "d:n")]

    before = counts()
    with ThreadPoolExecutor() as threads:
        writer = threads.submit(write)
        try:
            yield
        finally:
            stop.set()
    require(counts() == [count + writer.result() for count in before], "a write was lost")


def table_operations(run: Run) -> None:
    keys = [f"{row % 5000}|{row}" for row in range(run.rows)]
    jobs: dict[str, list[Word]] = {
        "change of salt": [
            "CTABLE",
            "ALTER",
            TABLE,
            "SALT",
            "FIELDS",
            1,
            "|",
            "BUCKETS",
            32,
        ],
        "COPY": ["CTABLE", "COPY", TABLE, "copy"],
    }
    with run.start(run.cellar) as server:
        server.pipe(
            encode(
                [
                    "CPUT",
                    TABLE,
                    key,
                    "d:a",
                    "a" * 16,
                    "d:b",
                    "b" * 16,
                    "d:c",
                    "c" * 16,
                    "d:d",
                    key,
                ]
            )
            for key in keys
        )
        for name, job in jobs.items():
            server.save_in_background()  # or one would start by itself
            with counting(server, TABLE, keys[::101]), probing(server, ["CVAL", TABLE, keys[0], "d:a"]) as waits:
                resident = server.resident_mebibytes()
                server.forget_peak()
                run.record(OPERATIONS, "seconds", name, seconds_of(lambda: server(*job)))
                run.record(
                    OPERATIONS,
                    "peak memory, as a multiple",
                    name,
                    server.peak_mebibytes() / resident,
                )
            run.record(OPERATIONS, "another client's p99.9, in milliseconds", name, waits.tail)
            run.record(
                OPERATIONS,
                "another client's worst wait, in milliseconds",
                name,
                waits.worst,
            )
        require(
            server("CCOUNT", TABLE) == server("CCOUNT", "copy") == run.rows,
            "a row was lost",
        )


def cost_of_writes(run: Run, without: Server, keeping: Server) -> None:
    """All of a server's CPU time counts, its snapshots and the keeping of history included."""
    servers = without, keeping
    before = [server.cpu_seconds() for server in servers]
    for _ in range(2 * TURNS):
        run.seed += 1
        for server in servers:
            run.drive_again(server, "put", 2 * run.rows, "-P", 32)
    for server in servers:
        wait_until(lambda: not server.is_saving(), "a snapshot", 0.1)
        server("SAVE")
    plain, kept = (server.cpu_seconds() - start for server, start in zip(servers, before))
    run.record(HISTORY, "CPU for a CPUT with HISTORY, as a multiple", "cellar", kept / plain)


def next_page(link: socket.socket, token: bytes, *clauses: Word) -> tuple[bytes, int]:
    """The token after a page, and its number of events."""
    _, _, after, events, _ = exchange(link, encode(["CCHANGES", TABLE, token, *clauses])).split(b"\r\n", 4)
    return after, int(events[1:])


def keeping_up(run: Run, server: Server) -> None:
    with linked(server) as link, ThreadPoolExecutor() as threads:
        token, _ = next_page(link, b"NOW")

        def write() -> float:
            run.drive_again(server, "put", 3 * TURNS * run.rows, "-P", 32)
            return time.perf_counter()

        start = time.perf_counter()
        writer = threads.submit(write)
        told, last_told = 0, start
        while True:
            has_ended = writer.done()
            token, events = next_page(link, token, "COUNT", 10_000, "BLOCK", 10)
            if events > 0:
                told, last_told = told + events, time.perf_counter()
            elif has_ended:
                break
    require(told >= 3 * run.rows, f"the feed told only {told} changes")
    run.record(
        HISTORY,
        "a full-speed writer, in thousands a second",
        "cellar",
        told / (writer.result() - start) / 1000,
    )
    run.record(
        HISTORY,
        "its consumer ends later by, in seconds",
        "cellar",
        max(0, last_told - writer.result()),
    )


def idle_delay(run: Run, server: Server) -> None:
    delays = []
    with linked(server) as link:
        token, _ = next_page(link, b"NOW")
        for number in range(max(3, run.scaled(300))):
            link.sendall(encode(["CCHANGES", TABLE, token, "BLOCK", 0]))
            time.sleep(0.005 + number % 7 / 3000)
            start = time.perf_counter()
            server("CPUT", TABLE, "idle", "d:a", number)
            token = link.recv(4096).split(b"\r\n")[2]
            delays.append(1000 * (time.perf_counter() - start))
    run.record(
        HISTORY,
        "from a write to an idle consumer, median milliseconds",
        "cellar",
        statistics.median(delays),
    )
    run.record(HISTORY, "the same, at worst", "cellar", max(delays))


def history(run: Run) -> None:
    with run.start(run.cellar) as without, run.start(run.cellar) as keeping:
        for server in without, keeping:
            run.fill(server, "put-versions")
            server("SAVE")
        keeping("CTABLE", "ALTER", TABLE, "HISTORY", 3600)
        cost_of_writes(run, without, keeping)
        keeping_up(run, keeping)
        wait_until(lambda: not keeping.is_saving(), "a snapshot", 0.1)
        idle_delay(run, keeping)
