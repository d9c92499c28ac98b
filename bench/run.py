"""What the suites share: the contenders, the load generator, and the results so far."""

import contextlib
import csv
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.report import Results, Table
from bench.servers import PEER_LOG, Program, Server

TURNS = 5


@dataclass(frozen=True)
class Figures:
    """What `cellar bench` measured in one test."""

    operations: int
    per_second: float
    median_millis: float
    cpu_micros: float
    mebibytes: float


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@dataclass
class Run:
    programs: Path  # the folder of this build's
    scratch: Path
    contenders: list[Program]  # Cellar first
    kvrocks: Program | None
    rows: int
    rounds: int
    round: int = 0
    seed: int = 0
    results: Results = field(default_factory=dict)

    @property
    def cellar(self) -> Program:
        return self.contenders[0]

    def scaled(self, usual: int) -> int:
        """An amount that is `usual` at the usual --rows."""
        return max(1, usual * self.rows // 1_000_000)

    def record(self, table: Table, row: str, column: str, sample: float) -> None:
        self.results.setdefault(table, {}).setdefault(row, {}).setdefault(column, []).append(sample)

    def start(self, program: Program, *flags: str) -> Server:
        return Server(program, self.scratch, *flags)

    def start_plain(self, program: Program, *flags: str) -> Server:
        """With one thread. Cellar otherwise has its defaults, and Redis and Valkey keep a log as it does."""
        return self.start(
            program, *program.one_thread, *(PEER_LOG if program.name in ("redis", "valkey") else ()), *flags
        )

    def tool(self, server: Server, *words: object) -> list[str]:
        """The command line of one of the cellar program's tools."""
        return [str(self.programs / "cellar"), "-p", str(server.port), *map(str, words)]

    def load_generator(self, server: Server, tests: str, *flags: object) -> list[str]:
        return self.tool(
            server,
            "bench",
            "--csv",
            "-t",
            tests,
            *flags,
            *([] if server.program.is_cellar else ["--emulate"]),
        )

    def drive(self, server: Server, tests: str, *flags: object) -> dict[str, Figures]:
        _, *lines = csv.reader(
            subprocess.check_output(self.load_generator(server, tests, *flags), text=True).splitlines()
        )
        return {
            test: Figures(int(count), float(rate), float(median), float(cpu), float(size) / 2**20)
            for test, count, rate, median, _, _, cpu, size in lines
        }

    def fill(self, server: Server, test: str, *flags: object) -> Figures:
        """Has the server write that test's data."""
        return self.drive(server, test, "-P", 32, "-r", self.rows, "-n", 1, *flags)[test]

    def drive_again(self, server: Server, test: str, operations: int, *flags: object) -> Figures:
        """One turn's share of a test, on the data that the server has."""
        share = operations // TURNS + 1
        return self.drive(
            server,
            test,
            "--reuse",
            "--seed",
            self.seed,
            "-r",
            self.rows,
            "-n",
            share,
            *flags,
        )[test]

    @contextlib.contextmanager
    def side_by_side(self, prepare: Callable[[Server], object], *flags: str) -> Iterator[list[Server]]:
        """Starts and prepares every contender. Each is frozen except during its own turns."""
        with contextlib.ExitStack() as stack:
            servers = []
            for program in self.contenders:
                server = stack.enter_context(self.start_plain(program, *flags))
                with server.thawed():
                    prepare(server)
                servers.append(server)
            yield servers

    def in_turns(
        self,
        table: Table,
        row: str,
        servers: list[Server],
        measure: Callable[[Server], float],
    ) -> None:
        """The servers take several short turns, so that all meet the same noise. Each one's mean is one sample."""
        figures: dict[str, list[float]] = {server.name: [] for server in servers}
        for _ in range(TURNS):
            self.seed += 1
            for server in servers:
                with server.thawed():
                    figures[server.name].append(measure(server))
        for name, samples in figures.items():
            self.record(table, row, name, statistics.mean(samples))
