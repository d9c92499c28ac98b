"""The log, snapshots and restarts."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

from bench.report import MORE, SECONDS, SHARE, Table
from bench.run import Run, seconds_of
from bench.servers import Program, Server, kibibytes
from bench.suites import large_data

ALWAYS = Table(
    "Thousands of writes a second under appendfsync always, from 50 unpipelined clients",
    MORE,
)
PEAK = Table(
    "Peak memory during a snapshot under full write load, as a multiple of that before it",
    SHARE,
)
LARGE_PEAK = Table("Peak memory with one large thing, as a multiple of that at rest")


def start(run: Run, program: Program, *flags: str) -> Server:
    # No snapshot starts by itself, so that a restart has the whole log to read.
    return run.start(
        program,
        *program.one_thread,
        "--save",
        "",
        "--auto-aof-rewrite-percentage",
        "0",
        *flags,
    )


def memory_with_children(server: Server) -> int:
    """In KiB, with the pages that a forked child shares counted once."""
    pids = [str(server.process.pid)]
    for children in Path(f"/proc/{pids[0]}/task").glob("*/children"):
        pids += children.read_text().split()
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError):  # the child has just ended
            total += kibibytes(Path(f"/proc/{pid}/smaps_rollup"), "Pss")
    return total


def measure_log(run: Run, program: Program) -> None:
    with start(run, program, "--appendonly", "yes", "--appendfsync", "everysec") as server:
        run.drive(server, "load,put", "-P", 32, "-r", run.rows, "-n", run.rows)
        server.kill()
        run.record(SECONDS, "restart from the log", server.name, seconds_of(server.start))
    with start(run, program, "--appendonly", "yes", "--appendfsync", "always") as server:
        figures = run.drive(server, "put", "-r", 1000, "-n", run.rows // 20)
        run.record(ALWAYS, "CPUT", server.name, figures["put"].per_second / 1000)


def measure_snapshot(run: Run, program: Program) -> None:
    with start(run, program, "--appendonly", "no") as server:
        run.fill(server, "load")
        run.record(SECONDS, "snapshot", server.name, seconds_of(lambda: server("SAVE")))
        server.kill()
        run.record(SECONDS, "restart from a snapshot", server.name, seconds_of(server.start))


def measure_snapshot_memory(run: Run, program: Program) -> None:
    with start(run, program, "--appendonly", "no") as server:
        command = run.load_generator(
            server,
            "load,put,put,put,put,put",
            "-P",
            32,
            "-r",
            run.rows,
            "-n",
            run.rows * 6,
        )
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            assert writer.stdout is not None
            # After its heading, the load and the first put, which fills each history, writes no longer add to the data.
            for _ in range(3):
                writer.stdout.readline()
            resting = peak = memory_with_children(server)
            server("BGSAVE")
            while server.is_saving():
                peak = max(peak, memory_with_children(server))
                time.sleep(0.02)
            if writer.poll() is None:
                run.record(PEAK, "CPUT", server.name, peak / resting)
            else:
                print(
                    f"the writes ended before {server.name}'s snapshot did, so its peak is left out",
                    file=sys.stderr,
                )
            writer.terminate()


def durability(run: Run) -> None:
    for program in run.contenders:
        measure_log(run, program)
        measure_snapshot(run, program)
        measure_snapshot_memory(run, program)


def large_snapshots(run: Run) -> None:
    """With the default settings."""
    things = {
        "a list": large_data.write_list,
        "a row's columns": large_data.write_columns,
        "a column's versions": large_data.write_versions,
    }
    for row, write in things.items():
        with run.start(run.cellar) as server:
            write(run, server)
            server.save_in_background()
            time.sleep(run.rows * 4 / 1e6)  # for the allocator to return what the writing freed
            resting = server.resident_mebibytes()
            server.forget_peak()
            server("SAVE")
            run.record(LARGE_PEAK, row, "snapshot", server.peak_mebibytes() / resting)
            server.kill()
            server.start()
            run.record(LARGE_PEAK, row, "restart", server.peak_mebibytes() / resting)
            run.record(LARGE_PEAK, row, "MiB at rest", resting)
