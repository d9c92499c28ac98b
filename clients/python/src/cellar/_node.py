"""Exchanges commands and replies with one server.

This uses redis-py's connections directly. Its `Redis` client sends a command again after a broken link, which could
apply a write twice.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import redis

from cellar._watched import CONNECT_SECONDS, watched
from cellar._words import Word, pack
from cellar.errors import CommandError, Error, GoneError, TimedOutError, UnavailableError, UncertainError

# A server that is short of memory stops reading from a client that has unread replies. Requests of this size still
# fit in the sockets' buffers, so the two never wait for each other.
_WINDOW_BYTES = 64 * 1024
_REDIS_PY = tuple(int(part) for part in redis.__version__.split(".")[:2])

Address = tuple[str, int] | str

_DefaultParser: Any = redis.connection.DefaultParser  # hiredis, if that is installed


class _Parser(_DefaultParser):  # type: ignore[misc]
    """Keeps an error reply whole. redis-py's own drops some codes, and closes the connection at others."""

    @classmethod
    def parse_error(cls, response: str) -> Any:
        return redis.ResponseError(response)


@dataclass(frozen=True)
class Settings:
    """How to connect to any of the servers."""

    timeout: float | None  # seconds
    username: str | None
    password: str | None = field(repr=False)
    tls: bool
    ca_cert: str | None
    cert: str | None
    key: str | None


class Node:
    """A server, with a pool of connections to it. Any thread may use it, and so may a forked process."""

    def __init__(self, address: Address, settings: Settings, is_lost: Callable[[], bool] | None = None) -> None:
        """The address is a host and port, or the path of a Unix socket.

        Without a timeout, `is_lost` is asked now and then whether to stop waiting for a server that is silent.
        """
        self.address = address
        options: dict[str, Any] = {
            "connection_class": redis.Connection,
            "username": settings.username,
            "password": settings.password,
            "socket_timeout": settings.timeout,
            "parser_class": _Parser,
        }
        if _REDIS_PY >= (5, 0):
            options["protocol"] = 2
        if isinstance(address, str):
            self.host, self.name = "localhost", address
            options.update(connection_class=redis.UnixDomainSocketConnection, path=address)
        else:
            self.host, self.name = address[0], f"{address[0]}:{address[1]}"
            options.update(host=address[0], port=address[1], socket_keepalive=True)
            options.update(socket_connect_timeout=settings.timeout or CONNECT_SECONDS)
            if settings.tls:
                options.update(connection_class=redis.SSLConnection, ssl_check_hostname=True)
                options.update(ssl_ca_certs=settings.ca_cert, ssl_certfile=settings.cert, ssl_keyfile=settings.key)
        if is_lost is not None and settings.timeout is None:
            options.update(connection_class=watched(options["connection_class"]), is_lost=is_lost)
        self._pool = redis.ConnectionPool(max_connections=2**31, **options)

    def close(self) -> None:
        self._pool.disconnect()

    def read(self, *words: Word) -> Any:
        """Sends one command that changes nothing, once."""
        (reply,) = self.exchange([pack(words)], writes=False)
        if isinstance(reply, Error):
            raise reply
        return reply

    def exchange(self, requests: Sequence[bytes], writes: bool) -> list[Any]:
        """Sends each request at most once. Returns, for each, its reply or an Error that tells its fate."""
        try:
            connection = self._take_connection()
        except redis.ResponseError as refusal:  # of the log-in
            return [CommandError(str(refusal))] * len(requests)
        except (redis.RedisError, OSError) as failure:
            return [UnavailableError(f"cannot connect to {self.name}: {failure}")] * len(requests)

        replies: list[Any] = []
        sent = 0
        try:
            for window in _windows(requests):
                sent += len(window)
                connection.send_packed_command([b"".join(window)])
                for _ in window:
                    try:
                        replies.append(connection.read_response())
                    except redis.ResponseError as refusal:
                        replies.append(_error_of(str(refusal), writes))
        except (redis.RedisError, OSError) as failure:
            connection.disconnect()
            replies += [self._unanswered(failure, writes)] * (sent - len(replies))
            unsent = UnavailableError(f"not sent, since the link to {self.name} had failed: {failure}")
            replies += [unsent] * (len(requests) - sent)
        except BaseException:
            connection.disconnect()  # or the next call would read this one's replies
            raise
        finally:
            self._pool.release(connection)
        return replies

    def _take_connection(self) -> Any:
        """The pool replaces a connection that the server has closed meanwhile."""
        return self._pool.get_connection() if _REDIS_PY >= (5, 3) else self._pool.get_connection("")

    def _unanswered(self, failure: Exception, writes: bool) -> Error:
        if writes:
            return UncertainError(f"no reply from {self.name}, so the write may or may not have happened: {failure}")
        kind = TimedOutError if isinstance(failure, redis.TimeoutError) else UnavailableError
        return kind(f"no reply from {self.name}: {failure}")


def _error_of(message: str, writes: bool) -> Error:
    # A server that loses its disk or its replicas under a write says "may or may not", under one of several codes.
    code = message.partition(" ")[0]
    if code == "UNCERTAIN" or (code != "ERR" and "may or may not" in message):
        return UncertainError(message) if writes else UnavailableError(message)
    return GoneError(message) if code == "GONE" else CommandError(message)


def _windows(requests: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    start = size = 0
    for place, request in enumerate(requests):
        size += len(request)
        if size > _WINDOW_BYTES and place > start:
            yield requests[start:place]
            start, size = place, len(request)
    yield requests[start:]
