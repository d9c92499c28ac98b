"""Connections that wait for as long as it takes, unless the server is known to be lost.

A machine that hangs or loses power closes no connection, so a client would wait for it long after it was replaced.
"""

from collections.abc import Callable
from typing import Any

CHECK_SECONDS = 1.0  # of silence between two checks
CONNECT_SECONDS = 10.0


class _WatchedSocket:
    """Stands in for a socket. With a timeout it is like any other."""

    def __init__(self, socket: Any, is_lost: Callable[[], bool]) -> None:
        self._socket = socket
        self._is_lost = is_lost
        self.settimeout(None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._socket, name)

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds
        self._socket.settimeout(CHECK_SECONDS if seconds is None else seconds)

    def recv(self, *arguments: Any) -> Any:
        return self._wait_for(self._socket.recv, *arguments)

    def recv_into(self, *arguments: Any) -> Any:
        return self._wait_for(self._socket.recv_into, *arguments)

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._wait_for(self._socket.send, rest) :]

    def _wait_for(self, call: Callable[..., Any], *arguments: Any) -> Any:
        while True:
            try:
                return call(*arguments)
            except TimeoutError as silence:
                if self._timeout is not None or silence.errno is not None:  # with an errno, TCP itself gave up
                    raise
            if self._is_lost():
                raise ConnectionAbortedError("it is silent, and the cluster has gone on without it")


class _Watched:
    """Goes before one of redis-py's classes of connection, which must have been given no timeout."""

    socket_timeout: float | None

    def __init__(self, is_lost: Callable[[], bool], **options: Any) -> None:
        super().__init__(**options)
        self._is_lost = is_lost

    def _connect(self) -> Any:
        self.socket_timeout = CONNECT_SECONDS  # for TLS's handshake
        try:
            return _WatchedSocket(super()._connect(), self._is_lost)  # type: ignore[misc]
        finally:
            self.socket_timeout = None


def watched(kind: type) -> type:
    """That class of connection, with the further argument `is_lost`."""
    return type(kind.__name__, (_Watched, kind), {})
