"""Makes sure that a table keeps every row of a frame, by the rules of `cellar import`."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cellar._words import pack
from cellar.errors import CommandError

if TYPE_CHECKING:
    from cellar.table import Table

_OR_ACCEPT = "or pass accept_loss=True. Nothing was written"


def make_room(
    table: Table, keys: list[bytes], times: list[int] | None, cells: Mapping[bytes, list[bytes]], accept_loss: bool
) -> int:
    """Declares the families that need it, and raises if a row would be lost, unless that is accepted.

    Returns the oldest timestamp that the server would take.
    """
    info = _info(table)
    is_cache = info is not None and info["cache"]
    known = {} if info is None else info["families"]
    columns_of = defaultdict(list)
    for column in cells:
        columns_of[column.partition(b":")[0]].append(column)
    if times is not None and not accept_loss:
        _require_distinct_times(keys, times, cells)

    oldest = 0
    for family, columns in columns_of.items():
        options = known.get(family, {"max_versions": 1 if is_cache else None, "time_to_live": None})
        if times is not None and options["time_to_live"] is not None:
            expired = time.time_ns() // 1000 - options["time_to_live"] * 1_000_000
            if not accept_loss and min(times) < expired:
                raise ValueError(
                    f"row {keys[times.index(min(times))]!r} has a time that is past the time_to_live of the family "
                    f"{family!r}. Leave such rows out, {_OR_ACCEPT}"
                )
            oldest = oldest if options["min_versions"] else max(oldest, expired)
        limit = options["max_versions"]
        if limit is not None and not accept_loss:
            has_rows = family in known and info is not None and info["rows"] > 0
            row, versions = _most_versions(table, keys, times, columns if has_rows else [])
            if versions > limit:
                raise ValueError(
                    f"row {row!r} needs {versions} versions, but the family {family!r} keeps {limit}. Raise that with "
                    f"alter_table(name, {{{family!r}: {{'max_versions': None}}}}), {_OR_ACCEPT}"
                )

    # A family that a write makes keeps all versions if the write has a time, and otherwise only 3.
    new = [family for family in columns_of if family not in known]
    if new and times is None and not is_cache and not (info and info["strict"]) and len(set(keys)) < len(keys):
        words = [word for family in new for word in (b"FAMILY", family, b"VERSIONS", b"ALL")]
        table._client.write(["CTABLE", "CREATE", table.name, "IFNOTEXISTS"])
        table._client.write(["CTABLE", "ALTER", table.name, *words])
    return oldest


def _info(table: Table) -> dict[str, Any] | None:
    """None if there is no such table."""
    try:
        return table.info()
    except CommandError as refusal:
        if "no such table" not in str(refusal):
            raise
        return None


def _require_distinct_times(keys: list[bytes], times: list[int], cells: Mapping[bytes, list[bytes]]) -> None:
    """Rows that are the same in every way lose nothing."""
    if len(set(zip(keys, times))) == len(keys):
        return
    first: dict[tuple[bytes, int], int] = {}
    for place, version in enumerate(zip(keys, times)):
        earlier = first.setdefault(version, place)
        if earlier != place and any(values[earlier] != values[place] for values in cells.values()):
            raise ValueError(
                f"the frame's rows at positions {earlier} and {place} have the key {version[0]!r} and the same time, "
                f"so the later would replace the earlier. Drop one, {_OR_ACCEPT}"
            )


def _most_versions(
    table: Table, keys: list[bytes], times: list[int] | None, stored_columns: Sequence[bytes]
) -> tuple[bytes, int]:
    """The row that needs the most versions to keep the frame's, and how many. Newer ones in the table count too."""
    if times is None:
        return Counter(keys).most_common(1)[0]
    times_of = defaultdict(set)
    for row, at in zip(keys, times):
        times_of[row].add(at)
    needed = Counter({row: len(moments) for row, moments in times_of.items()})
    if stored_columns:
        rows = list(times_of)
        requests = (pack(["CGET", table.name, row, *stored_columns, "SINCE", min(times_of[row])]) for row in rows)
        for row, found in zip(rows, table._client.read_many(requests, table.name, rows)):
            newer = Counter(column for column, at, _ in found if at not in times_of[row])
            needed[row] += max(newer.values(), default=0)
    return needed.most_common(1)[0]
