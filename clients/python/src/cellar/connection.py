"""The way in: a server or a cluster, and the definitions of its tables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

from cellar._client import Client
from cellar._node import Settings
from cellar._routing import Router
from cellar._schema import Families, Salt, definition_words, design_words, family_bytes
from cellar._times import Clock, Duration, Time, Unit
from cellar._words import Name, Value, Word, name_bytes, pack, require_list, value_bytes
from cellar.table import Table

Path = str | os.PathLike[str]

# These would change what later commands do on one of the pool's sockets. After MULTI, writes would only be queued.
_STATEFUL = re.compile(
    rb"(MULTI|WATCH|SELECT|AUTH|HELLO|RESET|QUIT|MONITOR|P?SYNC|[PS]?SUBSCRIBE|READONLY|CLIENT (REPLY|TRACKING))\b",
    re.I,
)


class Connection:
    """A server, or any node of a cluster. Threads may share it.

    As in happybase, `timeout` counts milliseconds. `retry_for` is how many seconds to go on trying what is safe to
    repeat: a read, or a write that is known not to have happened.
    """

    def __init__(
        self,
        host: str = "localhost",
        port: int = 6379,
        timeout: float | None = None,
        autoconnect: bool = True,
        table_prefix: Name | None = None,
        table_prefix_separator: Name = b"_",
        *,
        timestamp_unit: Unit | None = None,
        username: str | None = None,
        password: str | None = None,
        unix_socket: Path | None = None,
        tls: bool = False,
        ca_cert: Path | None = None,
        cert: Path | None = None,
        key: Path | None = None,
        retry_for: float = 10,
    ) -> None:
        files = [None if path is None else os.fspath(path) for path in (ca_cert, cert, key)]
        if any(files) and not tls:
            raise ValueError("ca_cert, cert and key need tls=True")
        if tls and unix_socket is not None:
            raise ValueError("a Unix socket has no TLS")
        if timeout is not None and timeout <= 0:
            raise ValueError(f"timeout must be a positive number of milliseconds or None, not {timeout}")
        self.host, self.port, self.timeout = host, int(port), timeout
        self._prefix = b""
        if table_prefix is not None:
            self._prefix = name_bytes(table_prefix, "table_prefix") + name_bytes(table_prefix_separator, "a separator")
        settings = Settings(None if timeout is None else timeout / 1000, username, password, tls, *files)
        self._router = Router((host, self.port) if unix_socket is None else os.fspath(unix_socket), settings)
        self._client = Client(self._router, retry_for)
        self._clock = Clock(timestamp_unit)
        if autoconnect:
            self.open()

    def open(self) -> None:
        """Connects now, and not at the first call."""
        self._router.open()

    def close(self) -> None:
        """Closes the sockets. A later call opens them again."""
        self._router.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def table(self, name: Name, use_prefix: bool = True) -> Table:
        """Sends nothing. The table need not exist, since its first write makes it."""
        return Table(self._full_name(name) if use_prefix else name, self)

    def tables(self) -> list[bytes]:
        """The names, in order. With a table_prefix, only those that have it, and without it."""
        names = self._client.read(["CTABLE", "LIST"])
        return [name.removeprefix(self._prefix) for name in names if name.startswith(self._prefix)]

    def create_table(
        self,
        name: Name,
        families: Families | None = None,
        *,
        exist_ok: bool = False,
        buckets: int | None = None,
        salt: Salt | None = None,
        strict: bool | None = None,
        cache: bool | None = None,
        history: Duration | None = None,
        spread: bool = True,
    ) -> Table:
        """A family's options are max_versions (None for all), min_versions, time_to_live and compression."""
        words = design_words(buckets, salt) + definition_words(families, strict, cache, history)
        words += [] if spread else ["SPREAD", "no"]
        self._define("CREATE", name, *(["IFNOTEXISTS"] if exist_ok else []), *words)
        return self.table(name)

    def alter_table(
        self,
        name: Name,
        families: Families | None = None,
        *,
        drop_families: Iterable[Name] = (),
        buckets: int | None = None,
        salt: Salt | None = None,
        strict: bool | None = None,
        cache: bool | None = None,
        history: Duration | None = None,
    ) -> None:
        """Changes only what is given."""
        require_list(drop_families, "drop_families")
        words = design_words(buckets, salt) + definition_words(families, strict, cache, history)
        for family in drop_families:
            words += ["DROPFAMILY", family_bytes(family)]
        self._define("ALTER", name, *words)

    def delete_table(self, name: Name, disable: bool = False) -> bool:
        """Returns whether there was such a table. `disable` has no effect, since Cellar disables no table."""
        return bool(self._define("DROP", name))

    def truncate_table(self, name: Name) -> bool:
        """Removes all the rows. Returns whether there was such a table."""
        return bool(self._define("TRUNCATE", name))

    def rename_table(self, name: Name, new_name: Name, *, replace: bool = False) -> None:
        self._define("RENAME", name, self._full_name(new_name), *(["REPLACE"] if replace else []))

    def copy_table(
        self,
        name: Name,
        new_name: Name,
        *,
        asof: Time | None = None,
        buckets: int | None = None,
        salt: Salt | None = None,
    ) -> Table:
        """Copies the table as it is, or as it was at a time within its history."""
        when: list[Word] = [] if asof is None else ["ASOF", self._clock.bound(asof)]
        self._define("COPY", name, self._full_name(new_name), *design_words(buckets, salt), *when)
        return self.table(new_name)

    def url_key(self, url: Name) -> bytes:
        """The URL's row key, which has its host reversed."""
        return self.url_keys([url])[0]

    def url_keys(self, urls: Iterable[Name]) -> list[bytes]:
        """The same for many URLs, in few round trips."""
        require_list(urls, "urls")
        return self._client.read_many(pack(["CKEY", "URL", name_bytes(url, "a URL")]) for url in urls)

    def key_url(self, key: Name) -> str:
        """The https URL that has this row key."""
        return str(self._client.read(["CKEY", "TOURL", name_bytes(key, "a row key")]).decode())

    def format_key(self, template: Name, *values: Value) -> bytes:
        """Fills in a template such as "{1}|{2:pad:6}"."""
        return bytes(self._client.read(["CKEY", "FORMAT", template, *map(value_bytes, values)]))

    def execute(self, *words: Value) -> Any:
        """Sends any command that leaves the connection's state alone, and treats it as a write. Replies are RESP2's."""
        if not words:
            raise TypeError("execute needs a command")
        command = [value_bytes(word) for word in words]
        if stateful := _STATEFUL.match(b" ".join(command[:2])):
            raise ValueError(f"{stateful[0].decode()} needs a socket of its own; send it with redis-py")
        return self._client.write(command)

    def _full_name(self, name: Name) -> bytes:
        return self._prefix + name_bytes(name, "a table's name")

    def _define(self, action: str, name: Name, *words: Word) -> Any:
        try:
            return self._client.write(["CTABLE", action, self._full_name(name), *words])
        finally:
            self._router.forget_layouts()
