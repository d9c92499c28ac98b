"""Turns stored values into typed columns. An empty value is a missing one."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy
import pandas

Values = Sequence[bytes | None]

# Integers and reals are what CTABLE COLUMNS and SQL take for them, and infinities. So `007` and `12E3` stay text.
_INTEGER = re.compile(rb"0|-?[1-9]\d{0,18}")
_DECIMAL = re.compile(rb"-?(?:(?:0|[1-9]\d{0,300})?\.\d+|inf)")
_WITH_EXPONENT = re.compile(rb"-?((?:0|[1-9]\d*)?\.\d+|0|[1-9]\d*)[eE][-+]\d+")
# Booleans and times are inferred only from the spelling that this package writes.
_BOOLEANS = {b"true": True, b"false": False}
_TIME = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(?:\d{3})?"
_NAIVE_TIME, _UTC_TIME = re.compile(_TIME), re.compile(_TIME + b"Z")
_INT64 = range(-(2**63), 2**63)


def decode_values(name: object, values: Values, kind: type | None) -> pandas.Series[Any]:
    """As the type `kind`, or without one as the first type that fits all the values."""
    if kind is not None:
        return _decode_as(name, values, kind)
    present = [value for value in values if value]
    if not present:
        return _floats(values)
    for fits, decode in (
        (_are_integers, _integers),
        (_are_reals, _floats),
        (lambda texts: all(text in _BOOLEANS for text in texts), _booleans),
        (_are_written_times, _times),
    ):
        if fits(present):
            try:
                return decode(values)
            except ValueError:  # a day that does not exist, or that pandas cannot hold
                break
    return _text_or_bytes(values)


def decode_keys(name: str, keys: Sequence[bytes], kind: type | None) -> pandas.Series[Any]:
    """Never as reals, since the keys `1.5` and `1.50` would then be equal."""
    if kind is not None:
        return _decode_as(name, keys, kind)
    return _integers(keys) if keys and _are_integers(keys) else _text_or_bytes(keys)


def _decode_as(name: object, values: Values, kind: type) -> pandas.Series[Any]:
    if kind not in _DECODERS:
        raise ValueError(f"the type of {name!r} must be one of {[it.__name__ for it in _DECODERS]}, not {kind!r}")
    try:
        return _DECODERS[kind](values)
    except ValueError as failure:
        raise ValueError(f"column {name!r} cannot be read as {kind.__name__}: {failure}") from None


def _are_integers(texts: Sequence[bytes]) -> bool:
    return all(map(_INTEGER.fullmatch, texts)) and all(int(text) in _INT64 for text in texts if len(text) > 18)


def _are_reals(texts: Sequence[bytes]) -> bool:
    return all(map(_is_real, texts))


def _is_real(text: bytes) -> bool:
    if _DECIMAL.fullmatch(text):
        return True
    if parts := _WITH_EXPONENT.fullmatch(text):  # unless it is too large or too small for a double
        return 0 < abs(float(text)) < math.inf or float(parts[1]) == 0
    return _INTEGER.fullmatch(text) is not None and abs(int(text)) <= 2**53


def _are_written_times(texts: Sequence[bytes]) -> bool:
    return all(map(_NAIVE_TIME.fullmatch, texts)) or all(map(_UTC_TIME.fullmatch, texts))


def _integers(values: Values) -> pandas.Series[Any]:
    """Never as floats, which would round them."""
    numbers = [int(value) if value else 0 for value in values]
    missing = numpy.array([not value for value in values], dtype=bool)
    if numbers and not (min(numbers) in _INT64 and max(numbers) in _INT64):
        return _objects(values, int)
    array = numpy.array(numbers, dtype="int64")
    return pandas.Series(pandas.arrays.IntegerArray(array, missing) if missing.any() else array)


def _floats(values: Values) -> pandas.Series[Any]:
    return pandas.Series([float(value) if value else math.nan for value in values], dtype="float64")


def _booleans(values: Values) -> pandas.Series[Any]:
    return _objects(values, _boolean).astype("bool" if all(values) else "boolean")


def _boolean(text: bytes) -> bool:
    if text.lower() not in (*_BOOLEANS, b"0", b"1"):
        raise ValueError(f"{text[:40]!r} is not true, false, 1 or 0")
    return text.lower() in (b"true", b"1")


def _times(values: Values) -> pandas.Series[Any]:
    """ISO 8601 only, since pandas would guess the order of other dates."""
    if _are_written_times([value for value in values if value]):
        return pandas.to_datetime(_objects(values, bytes.decode))
    moments = [datetime.fromisoformat(value.decode()) if value else None for value in values]
    has_zones = any(moment is not None and moment.tzinfo is not None for moment in moments)
    return pandas.to_datetime(pandas.Series(moments, dtype=object), utc=has_zones)


def _decimal(text: bytes) -> Decimal:
    try:
        return Decimal(text.decode())
    except ArithmeticError:
        raise ValueError(f"{text[:40]!r} is not a number") from None


def _texts(values: Values) -> pandas.Series[Any]:
    """In pandas' own type for text, which depends on its version."""
    texts = [value.decode() if value else math.nan for value in values]
    return pandas.Series(texts) if any(values) else pandas.Series(texts, dtype=object)


def _text_or_bytes(values: Values) -> pandas.Series[Any]:
    try:
        return _texts(values)
    except UnicodeDecodeError:
        return _objects(values, bytes)


def _objects(values: Values, convert: Callable[[bytes], object]) -> pandas.Series[Any]:
    return pandas.Series([convert(value) if value else None for value in values], dtype=object)


_DECODERS: dict[type, Callable[[Values], pandas.Series[Any]]] = {
    str: _texts,
    bytes: lambda values: _objects(values, bytes),
    int: _integers,
    float: _floats,
    bool: _booleans,
    Decimal: lambda values: _objects(values, _decimal),
    datetime: _times,
}
