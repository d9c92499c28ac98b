"""`cellar import` against `redis-cli --pipe` with the same commands, made beforehand."""

import subprocess
from pathlib import Path

from bench.report import SECONDS
from bench.run import Run, seconds_of
from bench.servers import encode, require

NAMES = ["Customer", "Date", "Item", "Description", "Quantity", "Price"]


def write_orders(count: int, records: Path, commands: Path) -> None:
    with records.open("w") as text, commands.open("wb") as resp:
        print(*NAMES, sep=",", file=text)
        for n in range(1, count + 1):
            customer, date = (
                10000 + n * 7919 % 50000,
                f"2024-{1 + n % 12:02}-{1 + n % 28:02} 08:30:00",
            )
            values = [
                customer,
                date,
                n % 9973,
                f"Description of item {n % 9973}",
                1 + n % 24,
                f"{n % 50}.95",
            ]
            print(*values, sep=",", file=text)
            cells = [word for name, value in zip(NAMES, values) for word in (f"d:{name}", str(value))]
            resp.write(encode(["CPUT", "orders", f"{customer}|{date}|{n:09}", *cells]))


def importing(run: Run) -> None:
    records, commands = run.scratch / "orders.csv", run.scratch / "orders.resp"
    if not records.exists():
        write_orders(run.rows, records, commands)
    arguments = "import", "orders", records, "--key", "{Customer}|{Date}|{#:pad:9}"
    for loader in "pipe", "import":
        with run.start_plain(run.cellar) as server, commands.open() as source:
            command = ["redis-cli", "-p", str(server.port), "--pipe"]
            if loader == "import":
                command = run.tool(server, *arguments)
            seconds = seconds_of(lambda: subprocess.check_output(command, stdin=source))
            require(
                server("CCOUNT", "orders") == run.rows,
                f"the load with {loader} left rows out",
            )
            run.record(SECONDS, f"load with {loader}", "cellar", seconds)
            if loader == "import":
                # A dry run of a sound file is the checking pass alone.
                checking = seconds_of(lambda: subprocess.check_output([*command, "--dry-run"]))
                run.record(SECONDS, "import's checking pass", "cellar", checking)
                run.record(SECONDS, "import's writing pass", "cellar", seconds - checking)
