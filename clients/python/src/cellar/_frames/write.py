"""Table.write_frame."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import pandas

from cellar._frames.encoding import column_of, encode_keys, encode_times, encode_values, with_index
from cellar._frames.versions import make_room
from cellar._schema import family_bytes
from cellar._times import Expiry, expiry_words
from cellar._words import column_bytes, key_bytes, pack_many, value_bytes

if TYPE_CHECKING:
    from cellar.table import Table

MAX_KEY_BYTES = 32_767


def write_frame(
    table: Table,
    frame: pandas.DataFrame,
    key: str,
    ts: str | None,
    family: str | None,
    expire: Expiry | None,
    accept_loss: bool,
) -> int:
    frame = with_index(frame)
    expiry = [value_bytes(word) for word in expiry_words(expire)]
    keys = encode_keys(frame, key, table._client)
    times = None if ts is None else encode_times(column_of(frame, ts), table._clock, to_write=True)
    cells = _cells(frame, [name for name in frame.columns if name != key and (ts is None or name != ts)], family)
    if not keys:
        return 0
    if b"" in keys:
        raise ValueError(f"the key {key!r} is missing or empty at index {frame.index[keys.index(b'')]}")
    if len(longest := max(keys, key=len)) > MAX_KEY_BYTES:
        raise ValueError(f"the key at index {frame.index[keys.index(longest)]} is over {MAX_KEY_BYTES} bytes")
    if times is not None and -1 in times:
        raise ValueError(f"the time {ts!r} is missing at index {frame.index[times.index(-1)]}")
    if not cells:
        raise ValueError("the frame has no column to store, apart from its key and time")

    oldest = make_room(table, keys, times, cells, accept_loss)
    words: list[bytes | list[bytes]] = [b"CPUT", table.name, keys]
    for column, values in cells.items():
        words += column, values
    if times is not None:
        words += b"TS", [b"%d" % at for at in times]
    requests = pack_many([*words, *expiry])
    if times is not None and oldest > 0:
        kept = [at >= oldest for at in times]
        keys, requests = list(itertools.compress(keys, kept)), itertools.compress(requests, kept)
    # Versions with different times come to the same in any order, unless they set deadlines.
    ordered = times is None or accept_loss or expire is not None
    table._client.write_many(requests, table.name, keys, ordered)
    return len(keys)


def _cells(frame: pandas.DataFrame, names: list[str], family: str | None) -> dict[bytes, list[bytes]]:
    """The values of each of the table's columns."""
    cells: dict[bytes, list[bytes]] = {}
    for name in names:
        column = _column_name(name, family)
        if column in cells:
            raise ValueError(f"two of the frame's columns would both be stored as {column!r}")
        cells[column] = encode_values(column_of(frame, name))
    return cells


def _column_name(name: object, family: str | None) -> bytes:
    """A name that already begins with the family stays, so that what read_frame gave can be written back."""
    if family is None:
        return column_bytes(name)
    try:
        qualifier = key_bytes(name)
    except TypeError:
        raise TypeError(f"a frame's columns must be named by str, bytes or integers, not {name!r}") from None
    prefix = family_bytes(family) + b":"
    return prefix + qualifier.removeprefix(prefix)
