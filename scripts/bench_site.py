"""Serves a folder on a free loopback port, and prints the port. It stops when its standard input ends.

Usage: bench_site.py FOLDER
"""

import contextlib
import functools
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each body would wait for its headers to be acknowledged

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a crawler hangs up on a large file that is no page
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    site = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=sys.argv[1]))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    print(site.server_port, flush=True)
    sys.stdin.read()
