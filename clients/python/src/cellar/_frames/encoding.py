"""Turns a frame's columns into row keys, timestamps and values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy
import pandas

from cellar._client import Client
from cellar._times import MAX_TIMESTAMP, Clock
from cellar._words import pack_many, value_bytes
from cellar.errors import CommandError

T = TypeVar("T")

_TEMPLATE_PART = re.compile(r"\{\{|\}\}|\{([^{}]+?)((?::(?:md5|pad|desc):\d+|:url)?)\}")


def with_index(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Makes the index's named levels into columns."""
    if not isinstance(frame, pandas.DataFrame):
        raise TypeError(f"expected a pandas DataFrame, not a {type(frame).__name__}")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def column_of(frame: pandas.DataFrame, name: str) -> pandas.Series[Any]:
    if name not in frame.columns:
        raise ValueError(f"the frame has no column {name!r}; it has {list(frame.columns[:20])}")
    column = frame[name]
    if isinstance(column, pandas.DataFrame):
        raise ValueError(f"the frame has several columns named {name!r}")
    return column


def encode_values(column: pandas.Series[Any]) -> list[bytes]:
    """A missing value becomes an empty one, so that no older value shows through it."""
    return _where_present(column, b"", _encode)


def encode_keys(frame: pandas.DataFrame, key: str, client: Client) -> list[bytes]:
    """A key is empty where it is missing, or where a field of its template is."""
    if key in frame.columns or not isinstance(key, str) or "{" not in key:
        return _key_fields(column_of(frame, key))

    # The server fills in the template, which names its fields by number.
    names: list[str] = []

    def numbered(part: re.Match[str]) -> str:
        if part[1] is None:
            return part[0]
        names.append(part[1])
        return f"{{{len(names)}{part[2]}}}"

    template = _TEMPLATE_PART.sub(numbered, key).encode()
    if not names:
        raise ValueError(f"the key {key!r} is neither a column of the frame nor a template with a field")
    records = list(zip(*(_key_fields(column_of(frame, name)) for name in names)))
    distinct = [record for record in dict.fromkeys(records) if all(record)]
    fields = [list(field) for field in zip(*distinct)]
    try:
        keys = dict(zip(distinct, client.read_many(pack_many([b"CKEY", b"FORMAT", template, *fields]))))
    except CommandError as refusal:
        raise CommandError(f"{refusal} (in the key {key!r}, whose fields are numbered from 1)") from None
    return [keys.get(record, b"") for record in records]


def encode_times(column: pandas.Series[Any], clock: Clock, to_write: bool) -> list[int]:
    """Microseconds: exact for a write, and otherwise as Clock.latest gives them. Negative where a time is missing."""
    return _where_present(column, -1, lambda present: _micros(present, clock, to_write))


def _micros(column: pandas.Series[Any], clock: Clock, to_write: bool) -> list[int]:
    if (moments := _as_datetime64(column)) is not None:
        rounded = moments.astype("datetime64[us]")
        micros = rounded.astype("int64")
        if not to_write:
            return list(micros.clip(-1, MAX_TIMESTAMP).tolist())
        if ((rounded == moments) & (micros >= 0) & (micros <= MAX_TIMESTAMP)).all():
            return list(micros.tolist())
        # The slow way, below, says which time is wrong.
    values = column.tolist()
    if values and isinstance(values[0], str):
        raise TypeError(f"column {column.name!r} has text for times; convert it with pandas.to_datetime")
    if column.dtype.kind == "f":  # which is what pandas makes of integers once one is missing
        values = [int(value) if value.is_integer() else value for value in values]
    return _each(column, values, clock.exact if to_write else clock.latest)


def _key_fields(column: pandas.Series[Any]) -> list[bytes]:
    def encode(present: pandas.Series[Any]) -> list[bytes]:
        if any(issubclass(kind, float | numpy.floating) for kind in set(map(type, present.tolist()))):
            raise TypeError(f"column {column.name!r} has floats, and 1.0 is not the key 1; use astype('Int64') or str")
        return _encode(present)

    return _where_present(column, b"", encode)


def _where_present(column: pandas.Series[Any], filler: T, convert: Callable[[pandas.Series[Any]], list[T]]) -> list[T]:
    """Converts the values that are there, and has `filler` in place of NaN, NaT, None and NA."""
    missing = column.isna().to_numpy()
    if not missing.any():
        return convert(column)
    converted = iter(convert(column[~missing]))
    return [filler if is_missing else next(converted) for is_missing in missing.tolist()]


def _encode(column: pandas.Series[Any]) -> list[bytes]:
    """The same as value_bytes on each value, but faster for the usual types."""
    if (moments := _as_datetime64(column)) is not None and (moments.astype("datetime64[us]") == moments).all():
        zone = "Z" if isinstance(column.dtype, pandas.DatetimeTZDtype) else ""
        return [(text + zone).encode() for text in numpy.datetime_as_string(moments, unit="us").tolist()]
    values = column.tolist()
    kinds = set(map(type, values))
    if kinds <= {int, float}:
        return list(map(str.encode, map(repr, values)))
    return _each(column, values, str.encode) if kinds == {str} else _each(column, values, _value_bytes)


def _each(column: pandas.Series[Any], values: Sequence[Any], convert: Callable[[Any], T]) -> list[T]:
    """An error names the column and the row."""
    converted: list[T] = []
    try:
        for value in values:
            converted.append(convert(value))
    except (TypeError, ValueError) as failure:
        kind = TypeError if isinstance(failure, TypeError) else ValueError
        raise kind(f"column {column.name!r}, at index {column.index[len(converted)]}: {failure}") from None
    return converted


def _value_bytes(value: object) -> bytes:
    """A column of objects may hold numpy's scalars. Its timedelta64 would otherwise pass for an integer."""
    if isinstance(value, numpy.bool_):
        return value_bytes(bool(value))
    if isinstance(value, numpy.datetime64):
        return value_bytes(pandas.Timestamp(value))
    return value_bytes(pandas.Timedelta(value) if isinstance(value, numpy.timedelta64) else value)


def _as_datetime64(column: pandas.Series[Any]) -> Any:
    """A numpy array in UTC, or None if the column has another type."""
    if isinstance(column.dtype, pandas.DatetimeTZDtype):
        return column.dt.tz_convert(None).to_numpy()
    return column.to_numpy() if isinstance(column.dtype, numpy.dtype) and column.dtype.kind == "M" else None
