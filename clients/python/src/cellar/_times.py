"""Converts the caller's times and durations to the server's."""

import math
import numbers
from datetime import date, datetime, timedelta, timezone
from typing import Literal

from cellar._words import Word, from_numpy

Time = datetime | date | int
Duration = timedelta | float  # a number counts seconds
Expiry = Duration | datetime
Unit = Literal["s", "ms", "us"]

MAX_TIMESTAMP = 2**53 - 1
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_MICROS_IN = {None: 1, "us": 1, "ms": 1000, "s": 1_000_000}
# As microseconds these are the years 1970 to 1973, and as milliseconds 1973 to 5138.
_PROBABLY_MILLISECONDS = range(10**11, 10**14)


class Clock:
    """The timestamps of one connection, whose integers count `unit`. The server's count microseconds."""

    def __init__(self, unit: Unit | None) -> None:
        if unit not in _MICROS_IN:
            raise ValueError(f"timestamp_unit must be 's', 'ms' or 'us', not {unit!r}")
        self._unit = unit
        self.micros_in_unit = _MICROS_IN[unit]

    def exact(self, time: Time) -> int:
        """The timestamp of a write, which is never rounded."""
        if getattr(time, "nanosecond", 0) > 0:
            raise ValueError(f"timestamps count microseconds, but {time} has nanoseconds; round it with floor('us')")
        return _in_range(self._micros(time), time)

    def earliest(self, time: Time) -> int:
        """The first timestamp that is not before `time`."""
        return max(0, min(self._micros(time) + (getattr(time, "nanosecond", 0) > 0), MAX_TIMESTAMP))

    def latest(self, time: Time) -> int:
        """The last timestamp that is not after `time`, or a negative number if there is none.

        An integer covers its whole unit, so that a cell is found at the time that from_micros() reported for it.
        """
        time = from_numpy(time)
        rest_of_unit = 0 if isinstance(time, date) else self.micros_in_unit - 1
        return min(self._micros(time) + rest_of_unit, MAX_TIMESTAMP)

    def bound(self, time: Time) -> int:
        """As latest(), for a command's argument."""
        return _in_range(self.latest(time), time)

    def from_micros(self, timestamp: int) -> int:
        return timestamp // self.micros_in_unit

    def _micros(self, time: Time) -> int:
        time = from_numpy(time)
        if isinstance(time, date):
            return _micros_since_1970(time)
        if type(time) is not int and (isinstance(time, bool) or not isinstance(time, numbers.Integral)):
            raise TypeError(f"a time must be a datetime or an integer, not {time!r}")
        number = int(time)
        if self._unit is None and number in _PROBABLY_MILLISECONDS:
            raise ValueError(
                f"the timestamp {number} looks like milliseconds, but Cellar counts microseconds; "
                "say which with Connection(timestamp_unit='ms') or 'us', or pass a datetime"
            )
        if number * self.micros_in_unit > MAX_TIMESTAMP:
            raise ValueError(f"the timestamp {number} is after the year 2255; is its unit {self._unit or 'us'!r}?")
        return number * self.micros_in_unit


def _micros_since_1970(time: date) -> int:
    """Rounded down. A time with no zone is in UTC, as it is for pandas and `cellar import`."""
    if time != time:
        raise ValueError("the time is missing (NaT)")
    moment = time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)
    if moment.utcoffset() is None:
        moment = moment.replace(tzinfo=timezone.utc)
    return (moment - _EPOCH) // _MICROSECOND


def _in_range(micros: int, time: Time) -> int:
    if not 0 <= micros <= MAX_TIMESTAMP:
        raise ValueError(f"timestamps cover the years 1970 to 2255, and {time} is outside them")
    return micros


def duration_micros(duration: Duration, what: str) -> int:
    duration = from_numpy(duration)
    if isinstance(duration, timedelta):
        return duration // _MICROSECOND
    if isinstance(duration, bool) or not isinstance(duration, numbers.Real):
        raise TypeError(f"{what} must be a timedelta or a number of seconds, not {duration!r}")
    if not math.isfinite(duration):
        raise ValueError(f"{what} must be finite, not {duration}")
    return round(float(duration) * 1_000_000)


def whole_seconds(duration: Duration, what: str) -> int:
    seconds, rest = divmod(duration_micros(duration, what), 1_000_000)
    if rest:
        raise ValueError(f"{what} must be whole seconds, not {duration}")
    return seconds


def expiry_words(expire: Expiry | None) -> list[Word]:
    if expire is None:
        return []
    when = from_numpy(expire)
    if isinstance(when, datetime):
        return ["PXAT", math.ceil(_micros_since_1970(when) / 1000)]
    micros = duration_micros(when, "expire")
    if micros <= 0:
        raise ValueError(f"expire must be a positive duration, not {expire}")
    return ["PX", math.ceil(micros / 1000)]
