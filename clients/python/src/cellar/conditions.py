"""Tests of a row, for a write's `only_if` and a scan's `where`."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from cellar._times import Clock, Time
from cellar._words import Name, Value, Word, column_bytes, name_bytes, require_list, value_bytes

# The server takes an AND of ORs. Rewriting an OR of ANDs as one multiplies its size.
_MAX_CLAUSES = 10_000


@dataclass(frozen=True)
class _Test:
    subject: bytes | None  # a column, ROW or KEY; None for cell_value
    words: tuple[Word, ...]
    time: Time | None = None  # one more word, whose unit depends on the connection
    negated: bool = False

    def to_words(self, clock: Clock) -> list[Word]:
        if self.subject is None:
            raise ValueError("cell_value is for the argument `values`; to test a row, use column(name)")
        words: list[Word] = ["NOT"] if self.negated else []
        words += [self.subject, *self.words]
        if self.time is None:
            return words
        if isinstance(self.time, numbers.Integral) and clock.micros_in_unit > 1:
            raise ValueError("written_at needs the exact timestamp, so use a connection whose timestamp_unit is 'us'")
        return [*words, clock.exact(self.time)]


class Condition:
    """Made by column(), row_exists(), row_missing() and key_matches(), and combined with `&`, `|` and `~`."""

    def __init__(self, clauses: Iterable[tuple[_Test, ...]]) -> None:
        self._clauses = tuple(clauses)  # each must have a test that passes

    def __and__(self, other: Condition) -> Condition:
        return Condition(self._clauses + _require_condition(other)._clauses)

    def __or__(self, other: Condition) -> Condition:
        return _either([self._clauses, _require_condition(other)._clauses])

    def __invert__(self) -> Condition:
        return _either([[(replace(test, negated=not test.negated),) for test in clause] for clause in self._clauses])

    def __bool__(self) -> bool:
        raise TypeError("combine conditions with &, | and ~, each in brackets, and not with and, or, not or a < b < c")


class Column:
    """Compares a column's value: as a number with a number, and otherwise as bytes. An absent column fails."""

    def __init__(self, name: bytes | None) -> None:
        self._name = name

    def __eq__(self, value: Value) -> Condition:  # type: ignore[override]
        return self._compare("EQ", value)

    def __ne__(self, value: Value) -> Condition:  # type: ignore[override]
        return self._compare("NE", value)

    def __lt__(self, value: Value) -> Condition:
        return self._compare("LT", value)

    def __le__(self, value: Value) -> Condition:
        return self._compare("LE", value)

    def __gt__(self, value: Value) -> Condition:
        return self._compare("GT", value)

    def __ge__(self, value: Value) -> Condition:
        return self._compare("GE", value)

    def exists(self) -> Condition:
        return self._test("EXISTS")

    def missing(self) -> Condition:
        return self._test("MISSING")

    def startswith(self, prefix: Name) -> Condition:
        return self._test("PREFIX", name_bytes(prefix, "a prefix"))

    def contains(self, part: Name) -> Condition:
        return self._test("CONTAINS", name_bytes(part, "a part"))

    def matches(self, glob: Name) -> Condition:
        return self._test("MATCH", name_bytes(glob, "a glob"))

    def isin(self, values: Iterable[Value]) -> Condition:
        """Compares bytes, so 1 does not find `1.0`."""
        require_list(values, "the values")
        words = [value_bytes(value) for value in values]
        if not words:
            return self._test("BYTES", "LT", b"")  # which nothing is
        return self._test("IN", len(words), *words)

    def written_at(self, timestamp: Time) -> Condition:
        """The newest version has this timestamp, so nobody has written since you read it."""
        if timestamp is None:
            raise TypeError("written_at needs a timestamp; for a column that was not there, use missing()")
        return Condition([(_Test(self._name, ("TS",), timestamp),)])

    def _compare(self, operator: str, value: Value) -> Condition:
        if value is None or value != value:
            raise ValueError(f"cannot compare with {value!r}; use missing(), or == '' for a frame's missing value")
        if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
            return self._test("NUM", operator, value_bytes(value))
        if operator in ("EQ", "NE"):
            return self._test(operator, value_bytes(value))
        return self._test("BYTES", operator, value_bytes(value))

    def _test(self, *words: Word) -> Condition:
        return Condition([(_Test(self._name, words),)])


def column(name: Name) -> Column:
    return Column(column_bytes(name))


cell_value = Column(None)
"""Stands for each cell's own value, in the argument `values`."""


def row_exists() -> Condition:
    """For `only_if`."""
    return Condition([(_Test(b"ROW", ("EXISTS",)),)])


def row_missing() -> Condition:
    """For `only_if`."""
    return Condition([(_Test(b"ROW", ("MISSING",)),)])


def key_matches(glob: Name) -> Condition:
    """For `where`."""
    return Condition([(_Test(b"KEY", ("MATCH", name_bytes(glob, "a glob"))),)])


def condition_words(keyword: str, condition: Condition | None, clock: Clock) -> list[Word]:
    """The IF or WHERE clauses."""
    words: list[Word] = []
    for clause in () if condition is None else _require_condition(condition)._clauses:
        for place, test in enumerate(clause):
            words += ["OR" if place else keyword, *test.to_words(clock)]
    return words


def value_words(condition: Condition | None) -> list[Word]:
    """The VALUE clauses."""
    words: list[Word] = []
    for test, *others in () if condition is None else _require_condition(condition)._clauses:
        if others or test.negated or test.subject is not None or test.words[0] in ("EXISTS", "MISSING", "TS"):
            raise ValueError("`values` takes comparisons of cell_value, joined only by &")
        words += ["VALUE", *test.words]
    return words


def _require_condition(condition: object) -> Condition:
    if not isinstance(condition, Condition):
        raise TypeError(f"expected a condition, such as (cellar.column('d:x') > 1), not {condition!r}")
    return condition


def _either(choices: Sequence[Sequence[tuple[_Test, ...]]]) -> Condition:
    """The OR of several lists of clauses: (a & b) | c is (a | c) & (b | c)."""
    if math.prod(map(len, choices)) > _MAX_CLAUSES:
        raise ValueError(f"this condition would take over {_MAX_CLAUSES} clauses; write it as an & of |s")
    return Condition(tuple(itertools.chain(*clauses)) for clauses in itertools.product(*choices))
