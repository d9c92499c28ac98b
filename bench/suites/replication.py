"""What replicas cost."""

import itertools

from bench.report import SECONDS, Table
from bench.run import Figures, Run, seconds_of
from bench.servers import Program, Server, require, wait_until

REPLICA = Table("The primary's CPU for each pipelined write with one replica, in percent more than with none")
WAITING_LATENCY = Table("With one replica: the median time of one client's CPUT, in microseconds")
WAITING_RATE = Table("With one replica: thousands of CPUTs a second from 50 clients")
WAITING_CPU = Table("With one replica: the primary's CPU for each of those, in microseconds")


def start(run: Run, program: Program, *flags: str) -> Server:
    # Redis would otherwise wait five seconds for more replicas.
    own = program.one_thread if program.is_cellar else ("--repl-diskless-sync-delay", "0")
    common = (
        "--save",
        "",
        "--auto-aof-rewrite-percentage",
        "0",
        "--client-output-buffer-limit",
        "replica 0 0 0",
    )
    return run.start(program, *own, *common, *flags)


def require_kept_up(primary: Server) -> None:
    """A replica that fell behind and started again would not have cost what one that keeps up does."""
    require(
        primary("WAIT", 1, 60000) == 1 and primary.info("sync_full") == "1",
        f"{primary.name}'s replica fell behind",
    )


def replication(run: Run) -> None:
    def write(server: Server) -> dict[str, Figures]:
        return run.drive(server, "load,put", "-P", 32, "-r", run.rows, "-n", run.rows)

    for program, (label, log) in itertools.product(run.contenders, [("no files", "no"), ("log on", "yes")]):
        flags = ("--appendonly", log)
        with start(run, program, *flags) as primary, start(run, program, *flags) as replica:
            run.fill(primary, "load")
            run.record(
                SECONDS,
                f"full sync, {label}",
                program.name,
                seconds_of(lambda: replica.follow(primary)),
            )
        with start(run, program, *flags) as primary:
            alone = write(primary)
        with start(run, program, *flags) as primary, start(run, program, *flags) as replica:
            replica.follow(primary)
            followed = write(primary)
            require_kept_up(primary)
        for test, row in ("load", "new row"), ("put", "existing row"):
            extra = 100 * followed[test].cpu_micros / alone[test].cpu_micros - 100
            run.record(REPLICA, f"CPUT, {row}, {label}", program.name, extra)


def waiting(run: Run) -> None:
    """With the log on. The peers never wait for their replica."""
    variants = [
        (run.cellar, "cellar", "yes"),
        (run.cellar, "cellar, not waiting", "no"),
    ]
    variants += [(program, program.name, "") for program in run.contenders if not program.is_cellar]
    for program, column, waits in variants:
        flags = (
            "--appendonly",
            "yes",
            *(("--wait-for-replicas", waits) if waits else ()),
        )
        with start(run, program, *flags) as primary, start(run, program, *flags) as replica:
            replica.follow(primary)

            def put(operations: int, *more: object) -> Figures:
                if waits:
                    wait_until(
                        lambda: primary.info("in_sync_slaves") == "1",
                        "the replica to be in sync",
                    )
                return run.drive(primary, "put", "-r", run.rows // 10, "-n", operations, *more)["put"]

            run.record(
                WAITING_LATENCY,
                "unpipelined",
                column,
                put(run.rows // 20, "-c", 1).median_millis * 1000,
            )
            for row, figures in ("unpipelined", put(run.rows // 4)), (
                "pipeline 32",
                put(run.rows, "-P", 32),
            ):
                run.record(WAITING_RATE, row, column, figures.per_second / 1000)
                run.record(WAITING_CPU, row, column, figures.cpu_micros)
            require_kept_up(primary)
