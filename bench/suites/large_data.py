"""Single large things, at sizes that follow --rows."""

from bench.run import Run
from bench.servers import Server, encode

LIST = "list"
TABLE = "large"
ROW = "row"


def write_list(run: Run, server: Server) -> None:
    """400 MB."""
    push = encode(["RPUSH", LIST, *["x" * 1000] * 100])
    server.pipe([push] * run.scaled(4000))


def create_table(server: Server) -> None:
    # With one bucket, every other client of the table needs the large row's lock.
    server(
        "CTABLE",
        "CREATE",
        TABLE,
        "BUCKETS",
        1,
        "FAMILY",
        "d",
        "VERSIONS",
        "ALL",
        "FAMILY",
        "probe",
        "VERSIONS",
        1,
    )


def write_columns(run: Run, server: Server) -> None:
    """2,000,000 in one row."""
    create_table(server)
    server.pipe(
        b"CPUT %b %b d:%09d value\r\n" % (TABLE.encode(), ROW.encode(), n) for n in range(run.scaled(2_000_000))
    )


def write_versions(run: Run, server: Server) -> None:
    """2,000,000 in one column."""
    create_table(server)
    server.pipe([encode(["CPUT", TABLE, ROW, "d:a", "value"])] * run.scaled(2_000_000))


def write_long_values(run: Run, server: Server) -> None:
    """8,000 rows of 100 KB."""
    create_table(server)
    text = "neither here nor there " * 4350
    server.pipe(encode(["CPUT", TABLE, n, "d:a", text]) for n in range(run.scaled(8000)))
