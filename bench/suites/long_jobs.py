"""How long another client waits while a server does a long job."""

import contextlib
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.probe import probing
from bench.report import CHEAPER, SECONDS, Table
from bench.run import Run, seconds_of
from bench.servers import Server, Word, encode, require, wait_until
from bench.suites import large_data
from bench.suites.large_data import LIST, ROW, TABLE

TAIL = Table("Another client's p99.9 latency during a long job, in milliseconds", CHEAPER)
WORST = Table("Another client's worst latency during a long job, in milliseconds", CHEAPER)
PAIR = Table("Another client's worst wait during a long job, with a replica in sync, in milliseconds")


def let_background_finish(run: Run) -> None:
    time.sleep(run.rows / 1e6)


def tail(run: Run) -> None:
    for program in run.contenders:
        with run.start_plain(program) as server:
            measure_tail(run, server)


def measure_tail(run: Run, server: Server) -> None:
    is_cellar = server.program.is_cellar

    def probed(row: str, job: Callable[[], object]) -> None:
        write = ["CPUT", "cellar-bench", "probe", "d:a", "1"] if is_cellar else ["HSET", "probe", "d:a", "1"]
        with probing(server, write) as waits:
            job()
            let_background_finish(run)
        run.record(TAIL, row, server.name, waits.tail)
        run.record(WORST, row, server.name, waits.worst)

    def probed_command(row: str, cellar_command: str, peer_command: str) -> None:
        probed(
            row,
            lambda: server(*(cellar_command if is_cellar else peer_command).split()),
        )

    probed(
        "hash resizes, from one pipelining writer",
        lambda: run.fill(server, "string-set", "-c", 1),
    )
    server("FLUSHALL")
    deadline = time.time() + run.rows * 8 / 1e6
    server.pipe(b"SET %d value PXAT %d\r\n" % (key, deadline * 1000) for key in range(run.rows))
    time.sleep(max(0, deadline - 0.5 - time.time()))
    probed(
        "mass expiry",
        lambda: wait_until(lambda: server("DBSIZE") <= 1, "the keys to expire", 0.1),
    )
    run.fill(server, "load")
    probed("snapshot", server.save_in_background)
    probed_command(
        "index build (ZRANGESTORE)",
        "CINDEX CREATE cellar-bench d:a",
        "ZRANGESTORE cellar-bench:copy cellar-bench:index 0 -1",
    )
    probed_command("CTABLE DROP (FLUSHDB ASYNC)", "CTABLE DROP cellar-bench", "FLUSHDB ASYNC")
    run.fill(server, "load")
    probed_command(
        "CDELRANGE (ZREMRANGEBYLEX)",
        "CDELRANGE cellar-bench PREFIX bench",
        "ZREMRANGEBYLEX cellar-bench:index - +",
    )


def discard_reply(server: Server, *words: Word) -> None:
    """For a reply so long that parsing it here would take the processor from the servers."""
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(server.socket)
        link.sendall(encode(words) + encode(["QUIT"]))
        start = link.recv(200)
        require(not start.startswith(b"-"), f"{words[0]!r} was answered {start!r}")
        while link.recv(1 << 20):
            pass


class Pair:
    """A primary and its replica, with the default settings. One probe writes to the first, and one reads the second."""

    def __init__(self, run: Run, primary: Server, replica: Server) -> None:
        self.run, self.primary, self.replica = run, primary, replica
        self.write: Sequence[Word] = ["CPUT", TABLE, "other", "probe:a", 1]
        self.read: Sequence[Word] = ["CVAL", TABLE, "other", "probe:a"]

    def is_at_rest(self) -> bool:
        busy = self.primary.is_saving() or self.replica.is_saving()
        return not busy and self.primary.info("in_sync_slaves") == "1"

    def probed(self, row: str, job: Callable[[], object]) -> None:
        wait_until(self.is_at_rest, "the replica to be in sync", 0.1)
        with probing(self.primary, self.write) as on_primary, probing(self.replica, self.read) as on_replica:
            job()
            let_background_finish(self.run)
        self.run.record(PAIR, row, "primary", on_primary.worst)
        self.run.record(PAIR, row, "replica", on_replica.worst)

    def probed_command(self, row: str, command: str) -> None:
        self.probed(row, lambda: discard_reply(self.primary, *command.split()))

    def probed_on_both(self, row: str, job: Callable[[Server], None]) -> None:
        def on_both() -> None:
            job(self.primary)
            job(self.replica)

        self.probed(row, on_both)


@contextlib.contextmanager
def pair_with(run: Run, write_data: Callable[[Run, Server], object]) -> Iterator[Pair]:
    with run.start(run.cellar) as primary, run.start(run.cellar) as replica:
        write_data(run, primary)
        primary.save_in_background()  # or one would start by itself during some other job
        replica.follow(primary)
        yield Pair(run, primary, replica)


def large(run: Run) -> None:
    with pair_with(run, large_data.write_long_values) as pair:
        search = ["CCOUNT", TABLE, "WHERE", "d:a", "MATCH", "*needle*"]
        pair.probed_on_both(
            "WHERE ... MATCH over values of 100 KB",
            lambda server: discard_reply(server, *search),
        )

    with pair_with(run, lambda _, server: run.fill(server, "load")) as pair, ThreadPoolExecutor() as threads:
        pair.write = ["CPUT", "cellar-bench", "other", "d:a", 1]
        pair.read = ["CVAL", "cellar-bench", "other", "d:a"]

        def keep_versions(count: int) -> None:
            pair.primary("CTABLE", "ALTER", "cellar-bench", "FAMILY", "d", "VERSIONS", count)

        pair.probed("two overlapping ALTERs", lambda: list(threads.map(keep_versions, [2, 1])))

        def build_index() -> None:
            pair.primary("CINDEX", "CREATE", "cellar-bench", "d:a")
            pair.replica("CSCAN", "cellar-bench", "BY", "d:a", "COUNT", 1)

        pair.probed("CINDEX CREATE", build_index)
        pair.probed_command("CDELRANGE", "CDELRANGE cellar-bench PREFIX bench")

    for what, write_row in ("columns", large_data.write_columns), (
        "versions",
        large_data.write_versions,
    ):
        with pair_with(run, write_row) as pair:
            read_all = ["CGET", TABLE, ROW, "VERSIONS", "ALL"]
            pair.probed_on_both(
                f"CGET of a row's {what}",
                lambda server: discard_reply(server, *read_all),
            )
            pair.probed_on_both(f"snapshot of a row's {what}", Server.save_in_background)
            pair.probed_command(
                f"ALTER of a row's {what}",
                f"CTABLE ALTER {TABLE} FAMILY d VERSIONS {run.rows}",
            )
            pair.probed_command(f"CDEL ALL of a row's {what}", f"CDEL {TABLE} {ROW} ALL")

    with pair_with(run, large_data.write_list) as pair:
        pair.write, pair.read = ["RPOPLPUSH", LIST, LIST], ["LINDEX", LIST, 0]
        pair.probed_on_both("snapshot of a list that is in use", Server.save_in_background)
        pair.probed_command("DEL of that list", f"DEL {LIST}")

    # Lua's strings are interned by a hash, which these would share if it skipped the middle of each.
    arguments = [f"{'a' * 100}{n:06}{'a' * 4000}"[:4000] for n in range(run.scaled(30_000))]
    for program in run.contenders:
        with run.start_plain(program) as server:
            script = encode(["EVAL", "return #ARGV", 0, *arguments])
            run.record(
                SECONDS,
                "a script with nearly equal arguments",
                server.name,
                seconds_of(lambda: server.pipe([script])),
            )
