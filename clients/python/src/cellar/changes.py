"""Follows a table's changes."""

from __future__ import annotations

import math
import time
from collections import deque
from typing import Literal, NamedTuple

from cellar._client import Client
from cellar._times import Clock
from cellar._words import Word

_PAGE_EVENTS = 1000


class Change(NamedTuple):
    kind: Literal["put", "append", "delete", "deadline", "reset"]
    row: bytes
    cells: list[tuple[bytes, int, bytes]]  # column, timestamp and value


class ChangeFeed:
    """Made by Table.changes(). It may be iterated again after it has ended or raised, and goes on where it was."""

    token: str
    """Where to resume once the changes yielded so far are dealt with. That may repeat some, and never misses one."""

    def __init__(
        self, client: Client, clock: Clock, table: bytes, position: str, wait: float, longest_block: float
    ) -> None:
        self._client = client
        self._clock = clock
        self._table = table
        self._wait = wait
        self._longest_block = longest_block
        self._page: deque[Change] = deque()
        self.token = self._token_after_page = position
        self._fetch(0)  # so that NOW is this moment, and a bad position raises here

    def __iter__(self) -> ChangeFeed:
        return self

    def __next__(self) -> Change:
        deadline = time.monotonic() + self._wait
        while not self._page:
            self._fetch(min(deadline - time.monotonic(), self._longest_block))
            if not self._page and time.monotonic() >= deadline:
                raise StopIteration
        change = self._page.popleft()
        if not self._page:
            self.token = self._token_after_page
        return change

    def _fetch(self, seconds: float) -> None:
        block: list[Word] = ["BLOCK", math.ceil(seconds * 1000)] if seconds > 0 else []
        token, events = self._client.read(["CCHANGES", self._table, self.token, "COUNT", _PAGE_EVENTS, *block])
        self._token_after_page = token.decode()
        self._page.extend(
            Change(kind.decode(), row, [(column, self._clock.from_micros(at), value) for column, at, value in cells])
            for kind, row, cells in events
        )
        if not self._page:
            self.token = self._token_after_page
