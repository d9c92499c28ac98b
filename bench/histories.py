"""Clients that append unique words to a few rows and read them, and the check of what they were told."""

import contextlib
import itertools
import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import redis

from bench.servers import Server, Word

ROWS_AT_ONCE = 6
ROW_SECONDS = 10  # for how long a row is used, which keeps the values short
LASTING_ROWS = [b"%04d" % number for number in range(300)]
NOT_DONE = ("CLUSTERDOWN", "TRYAGAIN")


@dataclass(frozen=True)
class Operation:
    row: str
    began: float
    ended: float
    outcome: str  # "done", "refused" or "unknown"
    appended: bytes = b""  # empty for a read
    seen: tuple[bytes, ...] = ()


@dataclass
class Verdict:
    acknowledged: int = 0
    lost: int = 0
    violations: list[str] = field(default_factory=list)  # other than losses


def judge(operations: list[Operation], last: tuple[bytes, ...], verdict: Verdict) -> None:
    """One row's. Its last value gives the only order that its appends can have had, and a read's place in that."""
    places = {word: place for place, word in enumerate(last, 1)}
    if len(places) != len(last):
        verdict.violations.append(f"an append was made twice: {last}")
    placed: list[tuple[Operation, int]] = []
    for each in operations:
        verdict.acknowledged += bool(each.appended) and each.outcome == "done"
        if not each.appended and each.seen != last[: len(each.seen)]:
            verdict.violations.append(f"a read saw what did not last: {each}")
        elif each.appended in places and each.outcome == "refused":
            verdict.violations.append(f"a refused append was made: {each}")
        elif not each.appended or each.appended in places:
            placed.append((each, places.get(each.appended, len(each.seen))))
        else:
            verdict.lost += each.outcome == "done"
    # Whatever has ended comes before whatever begins later. An append of unknown outcome never ends.
    events = [(each.began, False, place, each) for each, place in placed]
    events += [(each.ended, True, place, each) for each, place in placed if each.outcome == "done"]
    reached = 0
    for _, is_end, place, each in sorted(events, key=lambda event: event[:2]):
        if is_end:
            reached = max(reached, place)
        elif place < reached + bool(each.appended):
            verdict.violations.append(f"it took effect before one that had already ended: {each}")


class Link:
    """A connection to one node, and to those that it redirects to."""

    def __init__(self, node: Server) -> None:
        self._home = node.address
        self._redirects: dict[str, str] = {}
        self._connections: dict[str, redis.Connection] = {}

    def ask(self, row: str, *words: Word) -> tuple[str, Any]:
        """Returns the outcome and the reply. It never sends twice."""
        address = self._redirects.get(row, self._home)
        if address not in self._connections:
            host, port = address.split(":")
            self._connections[address] = redis.Connection(host, int(port), socket_timeout=20, socket_connect_timeout=1)
        connection = self._connections[address]
        outcome = "refused"
        try:
            connection.connect()
            outcome = "unknown"
            connection.send_command(*words)
            return "done", connection.read_response()
        except (redis.BusyLoadingError, redis.ReadOnlyError):
            return "refused", None
        except (redis.ConnectionError, redis.TimeoutError):
            self._redirects.clear()
            return outcome, None
        except redis.ResponseError as error:
            code, *rest = str(error).split()
            if code == "MOVED":
                self._redirects[row] = rest[1]
            elif code not in (*NOT_DONE, "UNCERTAIN"):
                raise
            return "unknown" if code == "UNCERTAIN" else "refused", None

    def scan(self, table: str, *clauses: Word) -> list[bytes] | None:
        """Nothing if a page could not be had."""
        cursor, keys = b"0", list[bytes]()
        while True:
            outcome, page = self.ask("", "CSCAN", table, "KEYSONLY", "CURSOR", cursor, *clauses)
            if outcome != "done":
                return None
            cursor, keys = page[0], keys + page[1]
            if cursor == b"0":
                return keys

    def close(self) -> None:
        for connection in self._connections.values():
            connection.disconnect()


class Witnesses:
    """Each node has a writer and a reader, which stay with it through any fault. On Cellar, one more client scans."""

    def __init__(self, nodes: list[Server]) -> None:
        self.operations: list[Operation] = []
        self.verdict = Verdict()
        self._nodes = list(nodes)
        self._has_tables = nodes[0].program.is_cellar
        self._words = itertools.count()
        self._stopping = threading.Event()
        if self._has_tables:
            nodes[0]("CTABLE", "CREATE", "words", "IFNOTEXISTS", "FAMILY", "d", "VERSIONS", 1)
            for key in LASTING_ROWS:
                nodes[0]("CPUT", "lasting", key, "d:x", key)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The cluster must be whole at the end of the block, which is when the verdict is given."""
        jobs = [(node, job) for node in self._nodes for job in (self._append, self._read)]
        jobs += [(self._nodes[-1], self._scan)] if self._has_tables else []
        threads = [threading.Thread(target=self._repeat, args=job) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()
        by_row = defaultdict(list)
        for operation in self.operations:
            by_row[operation.row].append(operation)
        with contextlib.closing(Link(next(node for node in self._nodes if node.process.poll() is None))) as link:
            for row, operations in by_row.items():
                while (last := self._try_read(link, row)) is None:
                    time.sleep(0.01)
                judge([*operations, last], last.seen, self.verdict)

    def _repeat(self, node: Server, job: Any) -> None:
        with contextlib.closing(Link(node)) as link:
            while not self._stopping.wait(random.uniform(0, 0.05)):
                try:
                    job(link, f"row{int(time.monotonic() / ROW_SECONDS)}-{random.randrange(ROWS_AT_ONCE)}")
                except redis.RedisError as error:
                    self.verdict.violations.append(f"an unexpected error: {error}")

    def _append(self, link: Link, row: str) -> None:
        word, began = b"%d" % next(self._words), time.monotonic()
        command = ("CAPPEND", "words", row, "d:x") if self._has_tables else ("APPEND", row)
        outcome, _ = link.ask(row, *command, word + b" ")
        self.operations.append(Operation(row, began, time.monotonic(), outcome, word))

    def _try_read(self, link: Link, row: str) -> Operation | None:
        began = time.monotonic()
        outcome, value = link.ask(row, *(("CVAL", "words", row, "d:x") if self._has_tables else ("GET", row)))
        seen = tuple((value or b"").split())
        return Operation(row, began, time.monotonic(), outcome, seen=seen) if outcome == "done" else None

    def _read(self, link: Link, row: str) -> None:
        if read := self._try_read(link, row):
            self.operations.append(read)

    def _scan(self, link: Link, row: str) -> None:
        if (keys := link.scan("lasting", "COUNT", 70)) not in (None, LASTING_ROWS):
            self.verdict.violations.append(f"a scan found {keys}")
        self._stopping.wait(0.1)
