"""The clauses that name columns, cells and times."""

from collections.abc import Iterable, Mapping
from typing import Any

from cellar._times import MAX_TIMESTAMP, Clock, Time
from cellar._words import Name, Value, Word, column_bytes, name_bytes, require_list, value_bytes

Columns = Iterable[Name]  # each is a column or a family
# Its keys are Names. A Mapping's key type is invariant, so a dict[str, ...] would be no Mapping[Name, ...].
Cells = Mapping[Any, Value]


def read_selectors(columns: Columns | None) -> list[Word]:
    """As in happybase, `f` and `f:` both read a family, and no columns means all of them."""
    return [word for selector in _selectors(columns, family_may_end_in_colon=True) for word in selector]


def change_selectors(columns: Columns | None) -> list[list[Word]]:
    """Here `f:` is only the column with an empty qualifier, so that removing that column spares its family."""
    return _selectors(columns, family_may_end_in_colon=False)


def _selectors(columns: Columns | None, family_may_end_in_colon: bool) -> list[list[Word]]:
    require_list(columns, "columns")
    selectors: list[list[Word]] = []
    for column in () if columns is None else columns:
        name = name_bytes(column, "a column")
        family, colon, qualifier = name.partition(b":")
        is_family = not colon or (family_may_end_in_colon and not qualifier)
        selectors.append(["FAMILY", family] if is_family else [name])
    return selectors


def time_words(clock: Clock, timestamp: Time | None, since: Time | None = None) -> list[Word]:
    """For a read. Both ends are included."""
    words: list[Word] = [] if timestamp is None else ["AT", clock.bound(timestamp)]
    return words if since is None else [*words, "SINCE", clock.earliest(since)]


def delete_time_words(clock: Clock, timestamp: Time | None) -> list[Word]:
    """Deleting takes no AT, and UNTIL leaves its own time out."""
    last = MAX_TIMESTAMP if timestamp is None else clock.bound(timestamp)
    return [] if last == MAX_TIMESTAMP else ["UNTIL", last + 1]


def cell_words(data: Cells) -> list[Word]:
    words: list[Word] = []
    for column, value in data.items():
        try:
            words += column_bytes(column), value_bytes(value)
        except TypeError as failure:
            raise TypeError(f"column {column!r}: {failure}") from None
    return words


def delete_selectors(columns: Columns | None) -> list[Word]:
    """Empty if `columns` is, since that deletes nothing."""
    return ["ALL"] if columns is None else [word for selector in change_selectors(columns) for word in selector]
