"""Turns Python's values into the words of a command, and commands into bytes."""

import numbers
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

Name = bytes | str
Key = bytes | str | int
Value = bytes | str | int | float | Decimal | date | time | UUID
Word = bytes | str | int

_NUMPY_SCALARS = frozenset(["bool", "bool_", "datetime64", "timedelta64"])  # by name, so as not to import numpy


def from_numpy(value: Any) -> Any:
    """Python's own form of a numpy bool, time or duration. A duration would otherwise pass for an integer."""
    kind = value.dtype.kind if type(value).__name__ in _NUMPY_SCALARS and hasattr(value, "dtype") else None
    if kind not in ("m", "M"):
        return value.item() if kind == "b" else value
    micros = value.astype(f"{kind}8[us]")
    if micros != value or isinstance(micros.item(), int):  # which is how numpy gives a year past 9999
        raise ValueError(f"{value!r} is missing, has nanoseconds, or is out of range")
    return micros.item()


def name_bytes(name: object, what: str) -> bytes:
    if isinstance(name, str):
        return name.encode()
    if isinstance(name, bytes | bytearray | memoryview):
        return bytes(name)
    raise TypeError(f"{what} must be str or bytes, not {name!r}")


def key_bytes(key: object) -> bytes:
    if isinstance(key, str | bytes | bytearray | memoryview):
        return name_bytes(key, "a row key")
    if isinstance(key, numbers.Integral | UUID) and not isinstance(key, bool):
        return value_bytes(key)
    raise TypeError(f"a row key must be str, bytes or an integer, not {key!r}")


def column_bytes(column: object) -> bytes:
    """Without its colon, the server would take a column named `EX` or `TS` for a keyword."""
    name = name_bytes(column, "a column")
    if b":" not in name:
        raise ValueError(f"a column is named family:qualifier, but {column!r} has no colon")
    return name


def value_bytes(value: object) -> bytes:
    """Numbers become decimal text, which is what the server's counters, tests and sums read."""
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    value = from_numpy(value)
    if isinstance(value, bool):
        return b"true" if value else b"false"
    if isinstance(value, numbers.Integral):
        return b"%d" % int(value)
    if isinstance(value, numbers.Real | Decimal | datetime) and value != value:
        return b""  # NaN and NaT are missing values, as in a frame
    if isinstance(value, numbers.Real):
        return repr(float(value)).encode()
    if isinstance(value, Decimal):
        return format(value, "f").encode()
    if isinstance(value, datetime):
        return _datetime_text(value).encode()
    if isinstance(value, date | time | UUID):
        return str(value).encode()
    way_out = "delete the column, or store b''" if value is None else "convert it to str or bytes"
    raise TypeError(f"cannot store a value of {type(value)}; {way_out}")


def _datetime_text(moment: datetime) -> str:
    """ISO 8601, with six digits of fraction so that texts sort as their times do."""
    has_zone = moment.utcoffset() is not None
    if has_zone:
        moment = moment.astimezone(timezone.utc)
    text = datetime.isoformat(moment, timespec="microseconds").removesuffix("+00:00")
    nanoseconds = getattr(moment, "nanosecond", 0)  # pandas' Timestamp has them
    return text + (f"{nanoseconds:03}" if nanoseconds else "") + ("Z" if has_zone else "")


def text_or_bytes(data: bytes) -> Name:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def require_list(items: object, what: str) -> None:
    """Iterating over one string would give its characters."""
    if isinstance(items, str | bytes | bytearray):
        raise TypeError(f"{what} must be a list, as in [{items!r}]")


def positive(number: int, what: str) -> int:
    if not isinstance(number, numbers.Integral) or isinstance(number, bool):
        raise TypeError(f"{what} must be an integer, not {number!r}")
    if number < 1:
        raise ValueError(f"{what} must be at least 1, not {number}")
    return int(number)


def as_dict(pairs: Sequence[Any]) -> dict[str, Any]:
    """A map in a reply, which RESP2 sends as names and values in turn."""
    return {name.decode(): value for name, value in zip(pairs[::2], pairs[1::2])}


def pack(words: Iterable[Word]) -> bytes:
    parts = [word if type(word) is bytes else value_bytes(word) for word in words]
    return b"*%d\r\n" % len(parts) + b"".join([b"$%d\r\n%b\r\n" % (len(part), part) for part in parts])


def pack_many(words: Sequence[bytes | list[bytes]]) -> Iterable[bytes]:
    """Packs commands of one shape, several times as fast as pack(). A list has that word of each command."""
    template = b"*%d\r\n" % len(words)
    fields: list[Iterable[object]] = []
    for word in words:
        if isinstance(word, bytes):
            template += b"$%d\r\n%b\r\n" % (len(word), word.replace(b"%", b"%%"))
        else:
            template += b"$%d\r\n%b\r\n"
            fields += map(len, word), word
    return map(template.__mod__, zip(*fields))
