"""Another client, which sends a command every half millisecond and notes how long each reply takes."""

import contextlib
import multiprocessing
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection

from bench.servers import Server, Word, encode, require

INTERVAL = 0.0005


@dataclass
class Waits:
    """In milliseconds."""

    tail: float = 0  # p99.9
    worst: float = 0


def send_until_told(path: str, request: bytes, parent: Connection) -> None:
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(path)
        parent.send("ready")
        latencies: list[float] = []
        while not parent.poll() or not latencies:
            start = time.perf_counter()
            link.sendall(request)
            reply = link.recv(65536)
            waited = time.perf_counter() - start
            require(
                reply.endswith(b"\r\n") and not reply.startswith(b"-"),
                f"the probe was answered {reply!r}",
            )
            # A stall also delays each command that would have been sent during it.
            latencies += [waited - missed * INTERVAL for missed in range(1 + int(waited / INTERVAL))]
            time.sleep(INTERVAL)
    latencies.sort()
    parent.send(Waits(1000 * latencies[int(len(latencies) * 0.999)], 1000 * latencies[-1]))


@contextlib.contextmanager
def probing(server: Server, command: Sequence[Word]) -> Iterator[Waits]:
    """The result is filled in at the end of the block. The command's reply must be short."""
    ours, theirs = multiprocessing.Pipe()
    arguments = (server.socket, encode(command), theirs)
    process = multiprocessing.Process(target=send_until_told, args=arguments, daemon=True)
    process.start()
    theirs.close()
    ours.recv()
    waits = Waits()
    yield waits
    ours.send("stop")
    measured = ours.recv()
    waits.tail, waits.worst = measured.tail, measured.worst
    process.join()
