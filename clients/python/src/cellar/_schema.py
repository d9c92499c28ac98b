"""A table's definition: happybase's options to CTABLE's words, and CTABLE INFO's reply back."""

from collections.abc import Mapping, Sequence
from typing import Any

from cellar._times import Duration, whole_seconds
from cellar._words import Name, Word, as_dict, name_bytes, positive

Families = Mapping[Any, Mapping[str, Any] | None]  # each family's name, and its options
Salt = Sequence[Word]  # the words after SALT, such as ("FIELDS", 1, "|")

_UNLIMITED = 2**31 - 1  # how HBase writes "all versions" and "for ever"
# HBase's tuning of its files and caches, which has no meaning in memory. `name` repeats the family's.
_WITHOUT_EFFECT = (
    "name",
    "in_memory",
    "block_cache_enabled",
    "bloom_filter_type",
    "bloom_filter_vector_size",
    "bloom_filter_nb_hashes",
)


def family_bytes(family: Name) -> bytes:
    name = name_bytes(family, "a family").removesuffix(b":")
    if b":" in name:
        raise ValueError(f"{family!r} is a column, and not a family")
    return name


def design_words(buckets: int | None, salt: Salt | None) -> list[Word]:
    words: list[Word] = [] if buckets is None else ["BUCKETS", positive(buckets, "buckets")]
    if isinstance(salt, str):
        salt = salt.split(" ", 2)  # as `cellar import --salt` takes it
    return words if salt is None else [*words, "SALT", *salt]


def definition_words(
    families: Families | None, strict: bool | None, cache: bool | None, history: Duration | None
) -> list[Word]:
    words: list[Word] = []
    for keyword, flag in ("STRICT", strict), ("CACHE", cache):
        if flag is not None:
            words += [keyword, "yes" if flag else "no"]
    if history is not None:
        words += ["HISTORY", whole_seconds(history, "history")]
    if families is not None and not isinstance(families, Mapping):
        raise TypeError("families must be a dict of names and options, such as {'d': {'max_versions': 1}}")
    for family, options in () if families is None else families.items():
        words += ["FAMILY", family_bytes(family)]
        for option, value in (options or {}).items():
            words += _option_words(option, value)
    return words


def _option_words(option: str, value: Any) -> list[Word]:
    if option == "max_versions":
        return ["VERSIONS", "ALL" if value in (None, _UNLIMITED) else positive(value, option)]
    if option == "min_versions":
        return ["MINVERSIONS", value]
    if option == "time_to_live":
        return ["TTL", 0 if value in (None, -1, _UNLIMITED) else whole_seconds(value, option)]
    if option == "compression":
        return ["COMPRESS", "none" if value is None or name_bytes(value, option).lower() == b"none" else "zstd"]
    if option in _WITHOUT_EFFECT:
        return []
    raise ValueError(f"unknown option {option!r}; use max_versions, min_versions, time_to_live or compression")


def parse_info(reply: Sequence[Any]) -> dict[str, Any]:
    info = as_dict(reply)
    families, indexes = info["families"], info["indexes"]
    info["families"] = {name: _parse_family(name, as_dict(it)) for name, it in zip(families[::2], families[1::2])}
    info["indexes"] = {column: kind.decode() for column, kind in zip(indexes[::2], indexes[1::2])}
    return info | {flag: bool(info[flag]) for flag in ("strict", "cache", "spread")}


def _parse_family(name: bytes, family: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "name": name + b":",
        "max_versions": family["versions"] or None,
        "min_versions": family["minversions"],
        "time_to_live": family["ttl"] or None,
        "compression": family["compress"].upper(),
    }
