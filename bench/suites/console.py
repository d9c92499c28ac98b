"""`cellar console` in a real browser: how soon a large table's rows show, and what an open page costs the server."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Iterator

from bench.browser import Browser
from bench.report import Table
from bench.run import TURNS, Run
from bench.servers import Server

WAIT = Table("The console's first page of a table of ten times --rows, until it is painted, in milliseconds")
COST = Table("The idle server's CPU while a page of the console is open, in percent of a core")

TABLE = "cellar-bench"
ROWS = '[aria-label="Rows"] tbody tr'
# Each page, and something that it has only once it is working.
PAGES = {
    "Overview": ("overview", ".metrics canvas"),
    "Tables": (f"tables?table={TABLE}", ROWS),
    "Balance": (f"balance?table={TABLE}", '[aria-label="Hot rows"]'),
    "Changes": ("changes?table=quiet", ".badge.good"),
}


def painted(selector: str, action: str = "0") -> str:
    """A script that runs the action, and gives the time until the selector's element has been painted.

    The action's value is when to count from, and 0 is when the browser began to open the address.
    """
    return f"""(async () => {{
      const start = ({action});
      while (!document.querySelector('{selector}')) {{
        if (performance.now() > start + 60000) throw new Error("it never appeared");
        await new Promise((resume) => setTimeout(resume, 2));
      }}
      await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
      return performance.now() - start;
    }})()"""


@contextlib.contextmanager
def console_of(run: Run, server: Server) -> Iterator[str]:
    command = run.tool(server, "console")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout is not None
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def time_first_page(run: Run, browser: Browser, url: str) -> None:
    link = f'.row-link[href$="{TABLE}"]'
    clicks, visits = [], []
    for _ in range(min(TURNS, run.scaled(TURNS * 10))):
        browser.open(f"{url}#/tables")
        browser.evaluate(painted(link))
        clicks.append(browser.evaluate(painted(ROWS, f"document.querySelector('{link}').click(), performance.now()")))
        browser.open(f"{url}#/tables?table={TABLE}")
        visits.append(browser.evaluate(painted(ROWS)))
    run.record(WAIT, "from a click in the list of tables", "cellar", statistics.median(clicks))
    run.record(WAIT, "from opening its link, the console's loading included", "cellar", statistics.median(visits))


def record_cost(run: Run, server: Server, row: str) -> None:
    started, before = time.perf_counter(), server.cpu_seconds()
    time.sleep(run.scaled(20_000) / 1000)
    run.record(COST, row, "cellar", 100 * (server.cpu_seconds() - before) / (time.perf_counter() - started))


def console(run: Run) -> None:
    with run.start_plain(run.cellar) as server:
        run.drive(server, "load", "-P", 32, "-r", 10 * run.rows)
        server.settle(0)
        server("CTABLE", "CREATE", "quiet", "HISTORY", 3600)
        record_cost(run, server, "no console")
        with console_of(run, server) as url, Browser(run.scratch) as browser:
            time_first_page(run, browser, url)
            for name, (address, selector) in PAGES.items():
                browser.open(f"{url}#/{address}")
                browser.evaluate(painted(selector))
                record_cost(run, server, name)
