"""Table.read_frame and Table.asof."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy
import pandas

from cellar._frames.decoding import decode_keys, decode_values
from cellar._frames.encoding import column_of, encode_keys, encode_times, with_index
from cellar._words import Name, pack_many, text_or_bytes

if TYPE_CHECKING:
    from cellar.table import Table

# Rows with columns of their own, such as a page's anchors, would make a frame of rows times columns.
MAX_COLUMNS = 16_383


def read_frame(
    table: Table,
    found: Iterable[tuple[bytes, list[Any]]],
    wanted: Sequence[bytes],
    key: str,
    ts: str | None,
    types: Mapping[Any, type],
) -> pandas.DataFrame:
    """`found` is the scan, which has not begun."""
    _require_families(table, wanted)
    named = [column for column in wanted if column.partition(b":")[2]]
    stored: dict[bytes, dict[int, bytes]] = {column: {} for column in named}  # values by their row of the frame
    keys: list[bytes] = []
    times: list[int] = []
    for row, cells in found:
        moments = [0] if ts is None else sorted({at for _, at, _ in cells})
        places = {at: place for place, at in enumerate(moments, len(keys))}
        for column, at, value in cells:
            if column not in stored:
                if len(stored) >= MAX_COLUMNS:
                    raise ValueError(f"there are over {MAX_COLUMNS} columns; name some, or use scan or scan_row")
                stored[column] = {}
            stored[column][places[0 if ts is None else at]] = value
        keys += [row] * len(moments)
        times += moments

    # The columns that were asked for by name come first, and then the others in the table's order.
    others = sorted(stored.keys() - named, key=lambda column: column.split(b":", 1))
    names = {column: text_or_bytes(column) for column in [*named, *others]}
    _check_names([key, *([] if ts is None else [ts]), *names.values()], types)
    result: dict[Name, pandas.Series[Any]] = {key: decode_keys(key, keys, types.get(key))}
    if ts is not None:
        result[ts] = _decode_times(table, times, types.get(ts, datetime))
    for column, name in names.items():
        result[name] = decode_values(name, list(map(stored.pop(column).get, range(len(keys)))), types.get(name))
    return pandas.DataFrame(result)


def asof(
    table: Table, frame: pandas.DataFrame, key: str, ts: str, columns: Sequence[bytes], types: Mapping[Any, type]
) -> pandas.DataFrame:
    source = with_index(frame)
    names = [text_or_bytes(column) for column in columns]
    if not names:
        raise ValueError("asof needs at least one column")
    _check_names(names, types)
    if taken := [name for name in names if name in frame.columns]:
        raise ValueError(f"the frame already has a column {taken[0]!r}; rename or drop it")
    _require_families(table, columns)
    all_keys = encode_keys(source, key, table._client)
    all_times = encode_times(column_of(source, ts), table._clock, to_write=False)

    # Nothing is stored without a key, or before 1970.
    places = [place for place, (row, at) in enumerate(zip(all_keys, all_times)) if row and at >= 0]
    keys = [all_keys[place] for place in places]
    times = [b"%d" % all_times[place] for place in places]
    result = frame.copy()
    for column, name in zip(columns, names):
        requests = pack_many([b"CVAL", table.name, keys, column, b"AT", times])
        values: list[bytes | None] = [None] * len(frame)
        for place, value in zip(places, table._client.read_many(requests, table.name, keys)):
            values[place] = value
        # By position, since the index may have duplicates.
        result[name] = decode_values(name, values, types.get(name)).set_axis(frame.index)
    return result


def _require_families(table: Table, columns: Iterable[bytes]) -> None:
    """A misspelt table or family would otherwise read as missing values."""
    families = table.families()
    for column in columns:
        if (family := column.partition(b":")[0]) not in families:
            raise ValueError(f"the table has no family {family!r}; it has {list(families)}")


def _check_names(names: Collection[Name], types: Mapping[Any, type]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"two columns would have the same name: {list(names)[:20]}")
    if unknown := types.keys() - names:
        raise ValueError(f"`types` names {unknown.pop()!r}, which is not among the columns {list(names)[:20]}")


def _decode_times(table: Table, times: Sequence[int], kind: type) -> pandas.Series[Any]:
    micros = numpy.array(times, dtype="int64")
    if kind is int:
        return pandas.Series(micros // table._clock.micros_in_unit)
    if kind is not datetime:
        raise ValueError(f"the times can be read as datetime or int, not as {kind!r}")
    return pandas.Series(micros.astype("datetime64[us]")).dt.tz_localize("UTC")
