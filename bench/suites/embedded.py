"""The C++ library, in a program with the system's allocator."""

import subprocess
import tempfile

from bench.report import CHEAPER, Table
from bench.run import Run

EMBEDDED = Table(
    "CPU for a point read, in microseconds: in process, against a peer's unpipelined GET",
    CHEAPER,
)
THREADS = Table("In process: thousands of operations a second")

READS = {"get_cpu": "get", "get_row_cpu": "get_row, 4 cells"}
THREADED = {
    "reads": "get",
    "scans": "scan of 100 rows",
    "buffered": "logged put, kBuffered",
    "written": "logged put, kWritten",
}


def embedded(run: Run) -> None:
    with tempfile.TemporaryDirectory(dir=run.scratch) as folder:
        command = [
            str(run.programs / "cellar-embedded-bench"),
            str(run.rows),
            f"{folder}/data",
        ]
        lines = subprocess.check_output(command, text=True).splitlines()
    figures = {name: float(value) for name, value in map(str.split, lines)}
    for name, row in READS.items():
        run.record(EMBEDDED, row, "cellar", figures[name])
    for name, row in THREADED.items():
        one, shared, apart = (figures[f"{name}_{how}"] for how in ("one", "shared", "apart"))
        run.record(THREADS, row, "1 thread", one / 1000)
        run.record(THREADS, row, "2 threads", shared / 1000)
        run.record(THREADS, row, "2 that share nothing", apart / 1000)
        run.record(THREADS, row, "share of that, in percent", 100 * shared / apart)

    for program in run.contenders:
        if not program.is_cellar:
            with run.start_plain(program) as server:
                get = run.drive(server, "string-get", "-r", run.rows, "-n", run.rows // 5, "-d", 16)["string-get"]
            for row in READS.values():
                run.record(EMBEDDED, row, program.name, get.cpu_micros)
