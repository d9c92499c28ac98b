"""One tab of headless Chromium, driven by the DevTools protocol through a pair of pipes."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bench.servers import require

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --window-size=1360,820 --remote-debugging-pipe""".split()


class Browser(contextlib.AbstractContextManager["Browser"]):
    def __init__(self, scratch: Path) -> None:
        command = [os.environ.get("CELLAR_CHROMIUM", "chromium"), *FLAGS]
        command += [
            f"--user-data-dir={tempfile.mkdtemp(dir=scratch)}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        # Chromium reads requests from descriptor 3, and writes to 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._unread = b""
        self._requests = 0
        self._session: dict[str, str] = {}
        tab = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **tab)

    def __exit__(self, *_: object) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _call(self, method: str, **parameters: object) -> Any:
        assert self._process.stdin is not None and self._process.stdout is not None
        self._requests += 1
        request = {"id": self._requests, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read(1 << 16)
                require(more, "Chromium has ended, or is not installed")
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("id") == self._requests:
                require("result" in message, f"Chromium refused {method}: {message}")
                return message["result"]

    def open(self, url: str) -> None:
        """As a new document, even if only the part after # differs."""
        self._call("Page.navigate", url="about:blank")
        self._call("Page.navigate", url=url)

    def evaluate(self, script: str) -> Any:
        """Its value, once that has settled if it is a promise."""
        outcome = self._call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        require("exceptionDetails" not in outcome, f"a script failed in the page: {outcome}")
        return outcome["result"].get("value")
