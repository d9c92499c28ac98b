"""Many writes in few round trips."""

from __future__ import annotations

from types import TracebackType

from cellar._clauses import Cells, Columns, cell_words, delete_selectors, delete_time_words
from cellar._client import Client
from cellar._times import Clock, Expiry, Time, expiry_words
from cellar._words import Key, Word, key_bytes, pack, positive
from cellar.errors import Error


class Batch:
    """Made by Table.batch(). Each write is atomic and a row's writes keep their order, but the batch is not atomic."""

    def __init__(
        self,
        client: Client,
        clock: Clock,
        table: bytes,
        timestamp: Time | None,
        batch_size: int | None,
        transaction: bool,
    ) -> None:
        if transaction and batch_size is not None:
            raise TypeError("a transaction is sent only at its end, so it cannot have a batch_size")
        self._client = client
        self._table = table
        self._put_time: list[Word] = [] if timestamp is None else ["TS", clock.exact(timestamp)]
        self._delete_time = delete_time_words(clock, timestamp)
        self._batch_size = None if batch_size is None else positive(batch_size, "batch_size")
        self._transaction = transaction
        self._rows: list[bytes] = []
        self._requests: list[bytes] = []
        self._cells = 0
        self._failure: Error | None = None  # of the last send

    def put(self, row: Key, data: Cells, wal: bool | None = None, *, expire: Expiry | None = None) -> None:
        if cells := cell_words(data):
            self._add("CPUT", row, [*cells, *self._put_time, *expiry_words(expire)], len(cells) // 2)

    def delete(self, row: Key, columns: Columns | None = None, wal: bool | None = None) -> None:
        if selectors := delete_selectors(columns):
            self._add("CDEL", row, [*selectors, *self._delete_time], len(selectors) - selectors.count("FAMILY"))

    def send(self) -> None:
        """Sends what has been added, and forgets it even if that fails. A BatchError lists the writes that failed.

        Until more is added, sending again raises the same error, so that a retry cannot pass for a success.
        """
        rows, requests = self._take()
        if self._failure is not None and not rows:
            raise self._failure
        self._failure = None
        try:
            self._client.write_many(requests, self._table, rows)
        except Error as failure:
            self._failure = failure
            raise

    def __enter__(self) -> Batch:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is not None and self._transaction:
            self._take()
        elif self._rows:
            self.send()

    def _take(self) -> tuple[list[bytes], list[bytes]]:
        """Empties the batch."""
        taken = self._rows, self._requests
        self._rows, self._requests, self._cells = [], [], 0
        return taken

    def _add(self, command: str, row: Key, words: list[Word], cells: int) -> None:
        key = key_bytes(row)
        self._requests.append(pack([command, self._table, key, *words]))
        self._rows.append(key)
        self._cells += cells
        if self._batch_size is not None and self._cells >= self._batch_size:
            self.send()
