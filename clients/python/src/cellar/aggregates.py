"""The aggregates and groups of Table.aggregate(), and their results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from cellar._times import Clock, duration_micros
from cellar._words import Name, Word, column_bytes, name_bytes, positive, require_list, text_or_bytes

Aggregate = Literal["rows"] | tuple[str, Name]  # a function and its column

_FUNCTIONS = ("count", "distinct", "sum", "avg", "min", "max", "first", "last")
_NUMERIC = ("sum", "avg", "min", "max")


@dataclass(frozen=True)
class GroupBy:
    """A way to group other than by a column. `name` is what the results call it."""

    name: Name
    words: tuple[Word, ...]

    @staticmethod
    def key() -> GroupBy:
        return GroupBy("key", ("KEY",))

    @staticmethod
    def prefix(length: int) -> GroupBy:
        """The key's first bytes."""
        return GroupBy("prefix", ("PREFIX", positive(length, "length")))

    @staticmethod
    def fields(count: int, delimiters: Name) -> GroupBy:
        """The key up to that many delimiters."""
        return GroupBy("fields", ("FIELDS", positive(count, "count"), name_bytes(delimiters, "the delimiters")))

    @staticmethod
    def time(step: timedelta) -> GroupBy:
        """The cell's timestamp, rounded down to a multiple of the step."""
        if not isinstance(step, timedelta):
            raise TypeError(f"the step must be a timedelta, not {step!r}")
        return GroupBy("time", ("TIME", duration_micros(step, "the step")))


class Aggregation:
    """The end of a CAGG command, and how to read its reply."""

    def __init__(self, aggregates: Mapping[str, Aggregate], group_by: Iterable[Name | GroupBy]) -> None:
        require_list(group_by, "group_by")
        self._groups = [by if isinstance(by, GroupBy) else _by_column(by) for by in group_by]
        self._aggregates = {name: _aggregate_words(aggregate) for name, aggregate in aggregates.items()}
        names = [*(group.name for group in self._groups), *self._aggregates]
        if len(set(names)) < len(names):
            raise ValueError(f"two results would have the same name: {names}")

    def words(self, order_by: str | None, descending: bool, limit: int | None) -> list[Word]:
        words = [word for group in self._groups for word in ("GROUPBY", *group.words)]
        words += [word for aggregate in self._aggregates.values() for word in aggregate]
        if order_by is not None:
            if order_by not in self._aggregates:
                raise ValueError(f"order_by must be one of {list(self._aggregates)}, not {order_by!r}")
            words += ["ORDERBY", list(self._aggregates).index(order_by) + 1, *(["DESC"] if descending else [])]
        elif descending:
            raise ValueError("descending needs order_by")
        return words if limit is None else [*words, "LIMIT", positive(limit, "limit")]

    def result(self, reply: Sequence[Any], clock: Clock) -> dict[Name, Any]:
        """One group's keys and aggregates."""
        result: dict[Name, Any] = {}
        for group, value in zip(self._groups, reply):
            result[group.name] = clock.from_micros(value) if group.words[0] == "TIME" else value
        for (name, (function, *_)), value in zip(self._aggregates.items(), reply[len(self._groups) :]):
            if value is not None and function in _NUMERIC:
                is_integer = function != "avg" and value.lstrip(b"+-").isdigit()
                value = int(value) if is_integer else float(value)
            result[name] = value
        return result


def _by_column(column: Name) -> GroupBy:
    return GroupBy(text_or_bytes(column_bytes(column)), (column_bytes(column),))


def _aggregate_words(aggregate: Aggregate) -> list[Word]:
    if aggregate == "rows":
        return ["rows"]
    if not isinstance(aggregate, tuple) or len(aggregate) != 2 or aggregate[0] not in _FUNCTIONS:
        raise ValueError(f"an aggregate is 'rows' or (function, column), with one of {_FUNCTIONS}; not {aggregate!r}")
    return [aggregate[0], column_bytes(aggregate[1])]
