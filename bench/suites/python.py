"""The Python package's frames: writing one, reading it back, and point-in-time reads."""

import time
from collections.abc import Callable
from typing import Any

from bench.report import Table
from bench.run import Run
from bench.servers import require

SECONDS = Table("The Python package, in seconds")
VERSIONS = 20  # of each key, on average
YEAR_SECONDS = 365 * 86400


def python(run: Run) -> None:
    # Imported here, so that the other suites need no pandas.
    import numpy
    import pandas

    import cellar

    random = numpy.random.default_rng(run.round)
    written, asked = run.scaled(200_000), run.scaled(100_000)

    def events(count: int) -> Any:
        """Random keys, at different times of one year, in no order."""
        seconds = pandas.to_timedelta(random.choice(YEAR_SECONDS, count, replace=False), unit="s")
        ids = [f"user{number}" for number in random.integers(0, written // VERSIONS + 1, count)]
        return pandas.DataFrame({"id": ids, "at": pandas.Timestamp("2024-01-01", tz="UTC") + seconds})

    history, queries = events(written), events(asked)
    history["x"] = numpy.where(random.random(written) < 0.05, numpy.nan, random.normal(size=written))
    history["n"] = random.integers(0, 1000, written)
    history["s"] = random.choice(["free", "paid", "team"], written)

    with run.start(run.cellar, *run.cellar.one_thread) as server, cellar.Connection("127.0.0.1", server.port) as link:
        table = link.table("features")

        def measure(row: str, work: Callable[[], Any]) -> Any:
            server_before, client_before, start = server.cpu_seconds(), time.process_time(), time.perf_counter()
            result = work()
            run.record(SECONDS, row, "elapsed", time.perf_counter() - start)
            run.record(SECONDS, row, "client CPU", time.process_time() - client_before)
            run.record(SECONDS, row, "server CPU", server.cpu_seconds() - server_before)
            return result

        measure(f"write_frame, {written:,} rows", lambda: table.write_frame(history, "id", "at"))
        stored = measure(f"read_frame, {written:,} rows", lambda: table.read_frame(key="id", ts="at"))
        require(len(stored) == written, "read_frame did not give every row that was written")

        ordered = queries.sort_values("at")
        expected = pandas.merge_asof(ordered, history.sort_values("at"), on="at", by="id").set_axis(ordered.index)
        for label, names in ("1 column", "x"), ("3 columns", "xns"):
            columns = [f"d:{name}" for name in names]
            found = measure(f"asof, {asked:,} rows, {label}", lambda: table.asof(queries, "id", "at", columns))
            for name in names:
                same = found[f"d:{name}"].dropna().to_dict() == expected[name].dropna().to_dict()
                require(same, f"asof and merge_asof differ in the column {name}")
