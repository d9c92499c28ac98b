"""Stretches of a table's keys."""

from collections.abc import Iterable
from dataclasses import dataclass

from cellar._words import Key, Name, Word, key_bytes, name_bytes, require_list


@dataclass(frozen=True, kw_only=True)
class Range:
    """The keys that satisfy all that is given. `start` is included and `stop` is not, whichever way a scan runs."""

    start: Key | None = None
    stop: Key | None = None
    prefix: Key | None = None
    host: Name | None = None  # these two are for reversed-URL keys
    domain: Name | None = None


Ranges = Range | Iterable[Range]


def range_words(
    start: Key | None, stop: Key | None, prefix: Key | None, within: Ranges | None, reverse: bool = False
) -> list[Word]:
    """The row clauses for happybase's three arguments, or for the union of the ranges."""
    # To happybase, a reversed scan starts at the higher key, and an empty bound is no bound.
    keywords = ("TO", "AFTER", "PREFIX") if reverse else ("FROM", "BEFORE", "PREFIX")
    words: list[Word] = []
    for keyword, key in zip(keywords, (start, stop, prefix)):
        if key is not None and key_bytes(key):
            words += [keyword, key_bytes(key)]
    if within is None:
        return words
    if words:
        raise TypeError("`within` takes the place of row_start, row_stop and row_prefix; put them in the Range")
    require_list(within, "within")
    for one in [within] if isinstance(within, Range) else within:
        words += ["UNION", *_words_of(one)]
    if not words:
        raise ValueError("`within` has no ranges")
    return words[1:]


def _words_of(one: Range) -> list[Word]:
    if not isinstance(one, Range):
        raise TypeError(f"`within` takes cellar.Range objects, not {one!r}")
    words: list[Word] = []
    for keyword, key in ("FROM", one.start), ("BEFORE", one.stop), ("PREFIX", one.prefix):
        if key is not None:
            words += [keyword, key_bytes(key)]
    for keyword, name in ("HOST", one.host), ("DOMAIN", one.domain):
        if name is not None:
            words += [keyword, name_bytes(name, "a host or domain")]
    if not words:
        raise ValueError("a Range needs a start, stop, prefix, host or domain")
    return words
