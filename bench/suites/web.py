"""The Webtable: `cellar crawl` against wget, the time of a search, and how ranking scales."""

import contextlib
import functools
import random
import statistics
import subprocess
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.report import CHEAPER, Table
from bench.run import Run, seconds_of
from bench.servers import Server, require

CRAWL = Table("Crawling SQLite's manual from loopback, in seconds", CHEAPER)
SEARCH = Table("A run of cellar search, from start to exit, in milliseconds")
RANK = Table("A run of cellar rank")

SQLITE_MANUAL = "/usr/share/doc/sqlite3"
SEARCHES = {
    ("sqlite3-doc", SQLITE_MANUAL): [
        "select",
        "insert",
        "update",
        "delete",
        "vacuum",
        "create table",
        "create index",
        "create trigger",
        "drop table",
        "alter table",
        "the database is a file",
    ],
    ("apache2-doc", "/usr/share/doc/apache2-doc/manual"): [
        "apache http server",
        "mod_rewrite",
        "가상호스트",
        "중단 재시작",
        "Unterstützung virtueller Hosts",
        "autenticación",
        "バーチャルホスト",
    ],
}


class QuietHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each body would wait for its headers to be acknowledged

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a crawler hangs up on a large file that is no page
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


def time_tool(run: Run, server: Server, *words: object) -> float:
    return seconds_of(lambda: subprocess.check_call(run.tool(server, *words)))


def mirror(run: Run, row: str, *words: str) -> int:
    """Returns how many pages wget saved."""
    broken_links = 8
    with tempfile.TemporaryDirectory(dir=run.scratch) as folder:
        command = [
            "wget",
            "--no-config",
            "--no-proxy",
            "-q",
            "-r",
            "-l",
            "inf",
            "-P",
            folder,
            *words,
        ]
        seconds = seconds_of(lambda: require(subprocess.call(command) in (0, broken_links), "wget failed"))
        run.record(CRAWL, row, "wget", seconds)
        return len(list(Path(folder).rglob("*.html")))


def crawl(run: Run) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=SQLITE_MANUAL)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}/index.html"
        # Left to itself, wget fetches images and style sheets too.
        mirror(run, "links alone", "--follow-tags", "a,area,frame,iframe,meta", url)
        pages = mirror(run, "plain wget -r", url)
        with run.start_plain(run.cellar) as server:
            seconds = time_tool(run, server, "crawl", "web", url, "--delay", 0)
            # wget saves / and /index.html as one file.
            require(
                server("CCOUNT", "web", "contents:html") >= pages,
                "the crawl found fewer pages than wget",
            )
        for row in "links alone", "plain wget -r":
            run.record(CRAWL, row, "cellar", seconds)
        site.shutdown()


def search(run: Run) -> None:
    with run.start_plain(run.cellar) as server:

        def find(table: str, query: str) -> None:
            require(
                subprocess.check_output(run.tool(server, "search", table, query)),
                f"nothing matched '{query}'",
            )

        for (table, folder), queries in SEARCHES.items():
            time_tool(run, server, "ingest", table, folder, "--base", "http://localhost/")
            run.record(
                RANK,
                f"{table}, in seconds",
                "cellar",
                time_tool(run, server, "rank", table),
            )
            millis = [1000 * seconds_of(functools.partial(find, table, query)) for query in queries]
            run.record(SEARCH, f"{table}, mean", "cellar", statistics.mean(millis))
            run.record(SEARCH, f"{table}, slowest", "cellar", max(millis))


def linked_pages(pages: int) -> bytes:
    """A WARC file of pages with ten links each. Pages with low numbers get more of them."""

    def url(page: int) -> str:
        return f"http://site{page % 100}.example/{page}"

    dice = random.Random(1)
    records = []
    for page in range(pages):
        targets = [int(pages * dice.random() * dice.random()) for _ in range(10)]
        block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Page {page}</title>"
        block += "".join(f"<a href={url(target)}>topic {target % 1000}</a> " for target in targets)
        records.append(
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url(page)}\r\n"
            f"WARC-Date: 2024-01-01T00:00:00Z\r\nContent-Length: {len(block)}\r\n\r\n{block}\r\n\r\n"
        )
    return "".join(records).encode()


def rank(run: Run) -> None:
    times = []
    for pages in run.scaled(10_000), 10 * run.scaled(10_000):
        with run.start_plain(run.cellar) as server:
            subprocess.run(
                run.tool(server, "ingest", "web", "-"),
                input=linked_pages(pages),
                check=True,
            )
            times.append(time_tool(run, server, "rank", "web"))
        run.record(RANK, f"{pages} pages of ten links, in seconds", "cellar", times[-1])
    run.record(
        RANK,
        "ten times the links, as a multiple of the time",
        "cellar",
        times[1] / times[0],
    )
