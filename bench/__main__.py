"""The command line of ./dev bench."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import report
from bench.run import Run
from bench.servers import BenchError, Program
from bench.suites import SUITES

PEERS = {
    "redis": "CELLAR_REDIS8",
    "valkey": "CELLAR_VALKEY",
    "kvrocks": "CELLAR_KVROCKS",
}


def parse_arguments(programs: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures Cellar and its peers in turn, and prints the ratios.",
        epilog=f"The peers are taken from the folders {', '.join(PEERS.values())}, or else from PATH.",
    )
    add = parser.add_argument
    add(
        "--rounds",
        metavar="N",
        type=int,
        default=3,
        help="how many times each server runs each test (3)",
    )
    add(
        "--rows",
        metavar="N",
        type=int,
        default=1_000_000,
        help="rows in the table, and operations in a test (1000000)",
    )
    add(
        "--chart",
        metavar="FILE",
        type=Path,
        default=programs.parent / "bench.svg",
        help="where to draw the ratios of CPU time (bench.svg in the build folder)",
    )
    add(
        "--baseline",
        metavar="FILE",
        type=Path,
        help="another build's cellar-server, to take turns with the peers",
    )
    add(
        "suites",
        metavar="SUITE",
        nargs="*",
        help=f"any of these (all of them): {', '.join(SUITES)}",
    )
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"there is no suite named '{unknown[0]}'")
    if arguments.rounds < 1 or arguments.rows < 20:
        parser.error("--rounds must be at least 1, and --rows at least 20")
    return arguments


def find_peer(name: str) -> Program | None:
    program = name if name == "kvrocks" else f"{name}-server"
    folder = os.environ.get(PEERS[name]) or None
    path = shutil.which(program, path=folder)
    if path is None and folder is not None:
        raise BenchError(f"there is no {program} in {folder}")
    version = "not found, so left out" if path is None else subprocess.check_output([path, "--version"], text=True)
    print(f"{name}: {version.strip()}", file=sys.stderr)
    return None if path is None else Program(name, Path(path))


def main() -> None:
    programs = Path(os.environ["CELLAR_BIN"])
    arguments = parse_arguments(programs)
    contenders = [Program("cellar", programs / "cellar-server")]
    if arguments.baseline is not None:
        contenders.append(Program("baseline", arguments.baseline))
    contenders += filter(None, map(find_peer, ["redis", "valkey"]))
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(
            programs,
            Path(scratch),
            contenders,
            find_peer("kvrocks"),
            arguments.rows,
            arguments.rounds,
        )
        for run.round in range(1, run.rounds + 1):
            for name in arguments.suites or SUITES:
                print(f"round {run.round} of {run.rounds}: {name}", file=sys.stderr)
                SUITES[name](run)
    report.print_tables(run.results)
    if report.draw_chart(run.results, arguments.chart):
        print(f"\nThe chart is in {arguments.chart.resolve()}", file=sys.stderr)


if __name__ == "__main__":
    # Unwinding, rather than dying, is what stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        main()
    except BenchError as failure:
        sys.exit(f"dev bench: {failure}")
