"""A table's rows."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from cellar import _clauses as clauses
from cellar._clauses import Cells, Columns
from cellar._client import Client
from cellar._schema import parse_info
from cellar._times import Clock, Duration, Expiry, Time, duration_micros, expiry_words
from cellar._words import (
    Key,
    Name,
    Word,
    column_bytes,
    key_bytes,
    name_bytes,
    pack,
    positive,
    require_list,
    value_bytes,
)
from cellar.aggregates import Aggregate, Aggregation, GroupBy
from cellar.batch import Batch
from cellar.changes import ChangeFeed
from cellar.conditions import Condition, condition_words, value_words
from cellar.ranges import Ranges, range_words

if TYPE_CHECKING:
    import pandas

    from cellar.connection import Connection

Row = dict[bytes, Any]  # each column's bytes, or with include_timestamp a tuple of those and the timestamp


class Mutation(NamedTuple):
    timestamp: int
    results: dict[bytes, int | float]  # each incremented column's new value, and each appended one's new length


class Table:
    """Made by Connection.table(). Keys, columns and values may be given as str or bytes, and come back as bytes.

    In reads and deletes, `timestamp` is the newest time to look at and `since` the oldest. A write with `only_if`
    returns None if that condition fails. `wal` has no effect: the server's settings decide what is logged.
    """

    def __init__(self, name: Name, connection: Connection) -> None:
        self.name = name_bytes(name, "a table's name")
        self.connection = connection
        self._client: Client = connection._client
        self._clock: Clock = connection._clock

    def __repr__(self) -> str:
        return f"<cellar.Table name={self.name!r}>"

    # The definition

    def info(self) -> dict[str, Any]:
        """The fields of CTABLE INFO."""
        info = parse_info(self._client.read(["CTABLE", "INFO", self.name]))
        if info["history_since"]:  # rounded up, so that copy_table accepts it
            info["history_since"] = -self._clock.from_micros(-info["history_since"])
        return info

    def families(self) -> dict[bytes, dict[str, Any]]:
        """Each family's options, as create_table takes them."""
        return dict(self.info()["families"])

    def create_index(self, column: Name, *, numeric: bool = False) -> None:
        """Lets scan(by=column) go in the order of that column's values. Returns once the present rows are in it."""
        self._client.write(["CINDEX", "CREATE", self.name, column_bytes(column), *(["NUM"] if numeric else [])])

    def drop_index(self, column: Name) -> bool:
        """Returns whether there was one."""
        return bool(self._client.write(["CINDEX", "DROP", self.name, column_bytes(column)]))

    # Reading rows by key

    def row(
        self, row: Key, columns: Columns | None = None, timestamp: Time | None = None, include_timestamp: bool = False
    ) -> Row:
        """The newest value of each column. A row that does not exist has none."""
        cells = self._read("CGET", row, clauses.read_selectors(columns) + clauses.time_words(self._clock, timestamp))
        return self._as_row(cells, include_timestamp)

    def rows(
        self,
        rows: Iterable[Key],
        columns: Columns | None = None,
        timestamp: Time | None = None,
        include_timestamp: bool = False,
    ) -> list[tuple[bytes, Row]]:
        """In the order given, leaving out the rows in which nothing is found."""
        require_list(rows, "rows")
        keys = [key_bytes(row) for row in rows]
        words = clauses.read_selectors(columns) + clauses.time_words(self._clock, timestamp)
        replies = self._client.read_many((pack(["CGET", self.name, key, *words]) for key in keys), self.name, keys)
        return [(key, self._as_row(cells, include_timestamp)) for key, cells in zip(keys, replies) if cells]

    def cells(
        self,
        row: Key,
        column: Name,
        versions: int | None = None,
        timestamp: Time | None = None,
        include_timestamp: bool = False,
        *,
        since: Time | None = None,
    ) -> list[Any]:
        """A column's versions, newest first: all of them, unless `versions` says how many."""
        words = clauses.time_words(self._clock, timestamp, since)
        words += ["VERSIONS", "ALL" if versions is None else positive(versions, "versions")]
        cells = self._read("CGET", row, [column_bytes(column), *words])
        return [(value, self._clock.from_micros(at)) if include_timestamp else value for _, at, value in cells]

    def scan_row(
        self,
        row: Key,
        columns: Columns | None = None,
        timestamp: Time | None = None,
        include_timestamp: bool = False,
        *,
        batch_size: int = 10_000,
    ) -> Iterator[tuple[bytes, Any]]:
        """The items of row(), read a page at a time, for a row that is too wide to hold."""
        words = clauses.read_selectors(columns) + clauses.time_words(self._clock, timestamp)
        pages = self._column_pages(key_bytes(row), words, positive(batch_size, "batch_size"), None)
        return (item for cells in pages for item in self._as_row(cells, include_timestamp).items())

    # Ranges of rows

    def scan(
        self,
        row_start: Key | None = None,
        row_stop: Key | None = None,
        row_prefix: Key | None = None,
        columns: Columns | None = None,
        filter: None = None,
        timestamp: Time | None = None,
        include_timestamp: bool = False,
        batch_size: int = 1000,
        scan_batching: int | None = None,
        limit: int | None = None,
        sorted_columns: bool = False,
        reverse: bool = False,
        *,
        within: Ranges | None = None,
        where: Condition | None = None,
        values: Condition | None = None,
        since: Time | None = None,
        by: Name | None = None,
    ) -> Iterator[tuple[bytes, Row]]:
        """Yields keys with their rows, in the order of the keys or of the index `by`, `batch_size` rows at a fetch.

        `row_start` is included and `row_stop` is not; with `reverse`, `row_start` is the higher. `scan_batching`
        yields a row in parts of that many columns. Columns are always in order, whatever `sorted_columns` says.
        """
        if filter is not None:
            raise TypeError(
                "HBase's filter strings are not read; pass a condition, as in where=cellar.column('d:x') > 1"
            )
        cell_words = clauses.read_selectors(columns) + clauses.time_words(self._clock, timestamp, since)
        cell_words += ["VERSIONS", 1, *value_words(values)]
        words = range_words(row_start, row_stop, row_prefix, within, reverse) + self._where(where) + cell_words
        words += ["REV"] if reverse else []
        words += [] if by is None else ["BY", column_bytes(by)]
        words += [] if scan_batching is None else ["COLLIMIT", positive(scan_batching, "scan_batching")]
        found = self._scan(
            words, positive(batch_size, "batch_size"), limit if limit is None else positive(limit, "limit")
        )
        if scan_batching is not None:
            found = (
                (key, part)
                for key, cells in found
                for part in self._column_pages(key, cell_words, scan_batching, cells)
            )
        return ((key, self._as_row(cells, include_timestamp)) for key, cells in found)

    def count(
        self,
        row_start: Key | None = None,
        row_stop: Key | None = None,
        row_prefix: Key | None = None,
        columns: Columns | None = None,
        *,
        timestamp: Time | None = None,
        within: Ranges | None = None,
        where: Condition | None = None,
        values: Condition | None = None,
        since: Time | None = None,
    ) -> int:
        """How many rows the same scan would find."""
        words = range_words(row_start, row_stop, row_prefix, within) + self._where(where) + value_words(values)
        words += clauses.read_selectors(columns) + clauses.time_words(self._clock, timestamp, since)
        return int(self._client.read(["CCOUNT", self.name, *words, "VERSIONS", 1]))

    def aggregate(
        self,
        aggregates: Mapping[str, Aggregate],
        group_by: Iterable[Name | GroupBy] = (),
        *,
        row_start: Key | None = None,
        row_stop: Key | None = None,
        row_prefix: Key | None = None,
        within: Ranges | None = None,
        where: Condition | None = None,
        values: Condition | None = None,
        timestamp: Time | None = None,
        since: Time | None = None,
        all_versions: bool | None = None,
        order_by: str | None = None,
        descending: bool = False,
        limit: int | None = None,
    ) -> list[dict[Name, Any]]:
        """Computes named aggregates on the server, such as {"n": "rows", "total": ("sum", "d:x")}, for each group.

        They take each column's newest version, or by default all versions with `since` or GroupBy.time.
        """
        aggregation = Aggregation(aggregates, group_by)
        words = range_words(row_start, row_stop, row_prefix, within) + self._where(where) + value_words(values)
        words += clauses.time_words(self._clock, timestamp, since)
        words += [] if all_versions is None else ["VERSIONS", "ALL" if all_versions else 1]
        groups = self._client.read(["CAGG", self.name, *words, *aggregation.words(order_by, descending, limit)])
        return [aggregation.result(group, self._clock) for group in groups]

    def delete_range(
        self,
        row_start: Key | None = None,
        row_stop: Key | None = None,
        row_prefix: Key | None = None,
        columns: Columns | None = None,
        *,
        timestamp: Time | None = None,
        within: Ranges | None = None,
        where: Condition | None = None,
    ) -> int:
        """Deletes from each of these rows as delete() would, and returns how many changed."""
        if any(key is not None and not key_bytes(key) for key in (row_start, row_stop, row_prefix)):
            raise ValueError("an empty bound or prefix would reach every row; to empty a table, use truncate_table")
        selectors = [] if columns is None else clauses.delete_selectors(columns)
        if columns is not None and not selectors:
            return 0
        words = range_words(row_start, row_stop, row_prefix, within) + self._where(where) + selectors
        words += clauses.delete_time_words(self._clock, timestamp)
        return int(self._client.write(["CDELRANGE", self.name, *words]))

    def changes(self, position: str = "START", *, wait: Duration | None = 0) -> ChangeFeed:
        """The changes to a table with history, after "START", "NOW" or a feed's token.

        The feed ends once it has caught up and `wait` has passed without a change; with None, it never ends.
        """
        seconds = math.inf if wait is None else duration_micros(wait, "wait") / 1e6
        longest_block = min(10, (self.connection.timeout or math.inf) / 2000)  # half of the socket's timeout
        return ChangeFeed(self._client, self._clock, self.name, position, seconds, longest_block)

    # Changing a row

    def put(
        self,
        row: Key,
        data: Cells,
        timestamp: Time | None = None,
        wal: bool = True,
        *,
        expire: Expiry | None = None,
        keep_expiry: bool = False,
        only_if: Condition | None = None,
    ) -> int | None:
        """Stores the values, and returns their timestamp. It clears their columns' deadlines, unless told otherwise."""
        words = clauses.cell_words(data)
        if not words:
            return None
        words += [] if timestamp is None else ["TS", self._clock.exact(timestamp)]
        written = self._write("CPUT", row, words + (["KEEPTTL"] if keep_expiry else []), only_if, expire)
        return None if written is None else self._clock.from_micros(written)

    def delete(
        self,
        row: Key,
        columns: Columns | None = None,
        timestamp: Time | None = None,
        wal: bool = True,
        *,
        only_if: Condition | None = None,
    ) -> int | None:
        """Deletes the row, or those columns and families. Returns how many versions went."""
        selectors = clauses.delete_selectors(columns)
        if not selectors:
            return 0
        deleted = self._write("CDEL", row, selectors + clauses.delete_time_words(self._clock, timestamp), only_if)
        return None if deleted is None else int(deleted)

    def batch(
        self, timestamp: Time | None = None, batch_size: int | None = None, transaction: bool = False, wal: bool = True
    ) -> Batch:
        """Gathers puts and deletes until send(), the end of a `with` block, or `batch_size` cells.

        With `transaction`, a block that raises sends nothing.
        """
        return Batch(self._client, self._clock, self.name, timestamp, batch_size, transaction)

    def mutate(
        self,
        row: Key,
        *,
        put: Cells | None = None,
        increment: Mapping[Any, float] | None = None,
        append: Cells | None = None,
        delete: Columns | None = None,
        expire: Expiry | None = None,
        only_if: Condition | None = None,
    ) -> Mutation | None:
        """Makes all of these changes to one row, or none. The deletes come first."""
        words: list[Word] = []
        for selector in clauses.change_selectors(delete):
            words += ["DEL", *selector]
        for name, value in (put or {}).items():
            words += ["PUT", column_bytes(name), value_bytes(value)]
        answered = [  # the changes that have a result
            ("INCRBY" if isinstance(delta, numbers.Integral) else "INCRBYFLOAT", column_bytes(name), value_bytes(delta))
            for name, delta in (increment or {}).items()
        ]
        answered += [("APPEND", column_bytes(name), value_bytes(value)) for name, value in (append or {}).items()]
        for change in answered:
            words += change
        reply = self._write("CMUTATE", row, words, only_if, expire)
        if reply is None:
            return None
        results = {
            column: float(result) if kind == "INCRBYFLOAT" else result
            for (kind, column, _), result in zip(answered, reply[1:])
        }
        return Mutation(self._clock.from_micros(reply[0]), results)

    def counter_inc(self, row: Key, column: Name, value: int = 1, *, expire: Expiry | None = None) -> int:
        """Returns the new value. `expire` applies only if this makes the column."""
        return int(self._write("CINCRBY", row, [column_bytes(column), _integer(value)], None, expire))

    def counter_dec(self, row: Key, column: Name, value: int = 1) -> int:
        return self.counter_inc(row, column, -_integer(value))

    def counter_get(self, row: Key, column: Name) -> int:
        """0 for a column that does not exist."""
        value = self._read("CVAL", row, [column_bytes(column)])
        try:
            return 0 if value is None else int(value)
        except ValueError:
            raise ValueError(f"a counter is decimal text, but {column!r} of {row!r} holds {value[:40]!r}") from None

    def counter_set(self, row: Key, column: Name, value: int = 0) -> None:
        self.put(row, {column: _integer(value)})

    def expire(
        self, row: Key, when: Expiry, columns: Columns | None = None, *, only_if: Condition | None = None
    ) -> int | None:
        """Gives the row's columns, or those, a deadline. Returns how many there were."""
        if when is None:
            raise TypeError("expire needs a duration or a datetime; to take a deadline away, use persist")
        return self._set_deadline(row, columns, expiry_words(when), only_if)

    def persist(self, row: Key, columns: Columns | None = None, *, only_if: Condition | None = None) -> int | None:
        """Takes their deadlines away."""
        return self._set_deadline(row, columns, ["PERSIST"], only_if)

    def ttl(self, row: Key, column: Name) -> int | None:
        """The seconds until the column's deadline, or None if it has none. A missing column is a KeyError."""
        seconds = self._read("CTTL", row, [column_bytes(column)])
        if seconds == -2:
            raise KeyError(f"row {row!r} has no column {column!r}")
        return None if seconds == -1 else int(seconds)

    # Frames. These import pandas when they are called, so that nothing else needs it.

    def write_frame(
        self,
        frame: pandas.DataFrame,
        key: str,
        ts: str | None = None,
        *,
        family: str | None = "d",
        expire: Expiry | None = None,
        accept_loss: bool = False,
    ) -> int:
        """Writes each row of the frame under its `key`, at its time `ts`, and returns how many it wrote.

        `key` names a column, or is a template such as "{customer}|{n:pad:6}". The whole frame is checked first. If the
        table would not keep all of it, nothing is written unless you say `accept_loss`.
        """
        from cellar._frames.write import write_frame

        return write_frame(self, frame, key, ts, family, expire, accept_loss)

    def read_frame(
        self,
        columns: Columns | None = None,
        *,
        key: str = "key",
        ts: str | None = None,
        types: Mapping[str, type] | None = None,
        row_start: Key | None = None,
        row_stop: Key | None = None,
        row_prefix: Key | None = None,
        within: Ranges | None = None,
        where: Condition | None = None,
        timestamp: Time | None = None,
        since: Time | None = None,
        limit: int | None = None,
    ) -> pandas.DataFrame:
        """The newest values of each row, with its key in the column `key`.

        With `ts`, the frame has a row for each key and timestamp instead, and that column has the time. A column's
        type is inferred from the values read, unless `types` names it. `limit` counts keys.
        """
        from cellar._frames.read import read_frame

        require_list(columns, "columns")
        wanted = [] if columns is None else [name_bytes(column, "a column") for column in columns]
        words = range_words(row_start, row_stop, row_prefix, within) + self._where(where)
        words += clauses.read_selectors(wanted) + clauses.time_words(self._clock, timestamp, since)
        words += ["VERSIONS", 1 if ts is None else "ALL"]
        found = self._scan(words, 1000, limit if limit is None else positive(limit, "limit"))
        return read_frame(self, found, wanted, key, ts, types or {})

    def asof(
        self, frame: pandas.DataFrame, key: str, ts: str, columns: Columns, *, types: Mapping[str, type] | None = None
    ) -> pandas.DataFrame:
        """A copy of the frame, with the value that each of `columns` had in the row `key` at the time `ts`."""
        from cellar._frames.read import asof

        require_list(columns, "columns")
        return asof(self, frame, key, ts, [column_bytes(column) for column in columns], types or {})

    def _read(self, command: str, row: Key, words: Sequence[Word]) -> Any:
        key = key_bytes(row)
        return self._client.read([command, self.name, key, *words], self.name, key)

    def _write(
        self, command: str, row: Key, words: list[Word], only_if: Condition | None, expire: Expiry | None = None
    ) -> Any:
        key = key_bytes(row)
        options = expiry_words(expire) + condition_words("IF", only_if, self._clock)
        return self._client.write([command, self.name, key, *words, *options], self.name, key)

    def _set_deadline(
        self, row: Key, columns: Columns | None, deadline: list[Word], only_if: Condition | None
    ) -> int | None:
        selectors = [word for selector in clauses.change_selectors(columns) for word in selector]
        if columns is not None and not selectors:
            return 0
        selected = self._write("CEXPIRE", row, selectors + deadline, only_if)
        return None if selected is None else int(selected)

    def _where(self, condition: Condition | None) -> list[Word]:
        return condition_words("WHERE", condition, self._clock)

    def _as_row(self, cells: Iterable[Any], include_timestamp: bool) -> Row:
        if include_timestamp:
            return {column: (value, self._clock.from_micros(at)) for column, at, value in cells}
        return {column: value for column, _, value in cells}

    def _scan(self, words: list[Word], page_rows: int, limit: int | None) -> Iterator[tuple[bytes, list[Any]]]:
        """Yields each row's key and cells. A page may be empty, so only the cursor ends the scan."""
        cursor = b"0"
        while limit != 0:
            count = page_rows if limit is None else min(page_rows, limit)
            cursor, rows = self._client.read(["CSCAN", self.name, *words, "COUNT", count, "CURSOR", cursor])
            yield from rows
            if cursor == b"0":
                return
            limit = None if limit is None else limit - len(rows)

    def _column_pages(self, key: bytes, words: list[Word], size: int, first: list[Any] | None) -> Iterator[list[Any]]:
        """Yields a row's cells, `size` columns at a time. `first` is the first page, if that has been read."""
        words = [*words, "COLLIMIT", size]
        cells = self._read("CGET", key, words) if first is None else first
        while cells:
            yield cells
            cells = self._read("CGET", key, [*words, "COLAFTER", cells[-1][0]]) if len(cells) == size else []


def _integer(value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"a counter counts in integers, not {value!r}; for a float, use mutate(increment=...)")
    return int(value)
