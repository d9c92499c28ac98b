"""happybase's pool. A Connection is thread-safe, so this only keeps a program as it is, or limits its threads."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from cellar._words import positive
from cellar.connection import Connection
from cellar.errors import NoConnectionsAvailable


class ConnectionPool:
    """Lends a Connection, made with the other arguments, to at most `size` threads at a time."""

    def __init__(self, size: int, **arguments: Any) -> None:
        self._free = threading.Semaphore(positive(size, "size"))
        self._connection = Connection(**arguments)
        self._thread = threading.local()

    @contextlib.contextmanager
    def connection(self, timeout: float | None = None) -> Iterator[Connection]:
        """Waits for up to `timeout` seconds. A thread that already has the connection does not wait."""
        if getattr(self._thread, "has_lease", False):
            yield self._connection
            return
        if not self._free.acquire(timeout=timeout):
            raise NoConnectionsAvailable(f"every connection of the pool stayed in use for {timeout} s")
        self._thread.has_lease = True
        try:
            yield self._connection
        finally:
            self._thread.has_lease = False
            self._free.release()
