"""The C++ library, in a program with the system's allocator."""

import subprocess
import tempfile

from bench.report import CHEAPER, Table
from bench.run import Run

EMBEDDED = Table(
    "CPU for a point read, in microseconds: in process, against a peer's unpipelined GET",
    CHEAPER,
)
THREADS = Table("In process: thousands of operations a second, and two threads as a multiple of one")

READS = {"get_cpu": "get", "get_row_cpu": "get_row, 4 cells"}
THREADED = {
    "reads": "get",
    "apart": "get, a database for each thread",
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
        one, two = figures[f"{name}_1"], figures[f"{name}_2"]
        run.record(THREADS, f"{row}, 1 thread", "cellar", one / 1000)
        run.record(THREADS, f"{row}, 2 threads", "cellar", two / 1000)
        run.record(THREADS, f"{row}, multiple", "cellar", two / one)

    for program in run.contenders:
        if not program.is_cellar:
            with run.start_plain(program) as server:
                get = run.drive(server, "string-get", "-r", run.rows, "-n", run.rows // 5, "-d", 16)["string-get"]
            for row in READS.values():
                run.record(EMBEDDED, row, program.name, get.cpu_micros)
