"""Chooses the node of a cluster that a command goes to.

Any node forwards a command to the row's owner. So what is known here may be stale or absent: that costs a hop, and is
never wrong.
"""

import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from cellar._node import Address, Node, Settings
from cellar._words import as_dict
from cellar.errors import CommandError, Error, UnavailableError

_FRESH_SECONDS = 5  # how long the slots' owners and the tables' layouts are believed
_AVOIDED_SECONDS = 30  # how long a node that failed is passed over
_PROBE_SECONDS = 1  # how long to wait for each answer about a node that is silent


@dataclass(frozen=True)
class Layout:
    """How a table's rows are assigned to slots."""

    salt: Sequence[bytes]  # the words after SALT
    only_slot: int | None = None  # of a table that is not spread

    def source(self, row: bytes) -> bytes:
        """The part of the key that is hashed."""
        if self.salt[0] == b"PREFIX":
            return row[: int(self.salt[1])]
        if self.salt[0] == b"FIELDS":
            left, delimiters = int(self.salt[1]), self.salt[2]
            for place, byte in enumerate(row):
                if byte in delimiters and (left := left - 1) == 0:
                    return row[:place]
        return row

    def slot(self, row: bytes) -> int:
        return int(key_slot(self.source(row))) if self.only_slot is None else self.only_slot


class Router:
    """Threads share it without a lock: each fact is replaced whole, and at worst is fetched twice."""

    def __init__(self, address: Address, settings: Settings) -> None:
        self._settings = settings
        self._nodes: dict[Address, Node] = {}
        self._ids: dict[Address, bytes] = {}  # the cluster's names for them
        self._seed = self._node(address)
        self._is_cluster: bool | None = None
        self._owners: list[Node | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        self._owners_until = -math.inf
        self._layouts: dict[bytes, tuple[Layout | None, float]] = {}  # and until when
        self._avoided_until: dict[Node, float] = {}

    def open(self) -> None:
        """Connects, and finds out whether this is a cluster."""
        if self._is_cluster is not None:
            return
        try:
            self._is_cluster = b"cluster_enabled:1" in self._seed.read("INFO", "cluster")
        except CommandError as refusal:
            if refusal.code in ("NOAUTH", "WRONGPASS"):
                raise
            with contextlib.suppress(CommandError):  # a user who may not run INFO may still see the slots
                self._read_owners(self._seed)
            self._is_cluster = any(self._owners)
        else:
            self._refresh_owners()
        if self._is_cluster:
            with contextlib.suppress(Error):  # the slots name the same node by another port
                self._ids[self._seed.address] = self._seed.read("CLUSTER", "MYID")

    def close(self) -> None:
        self._is_cluster = None
        for node in list(self._nodes.values()):
            node.close()

    def report_failure(self, node: Node) -> None:
        self._avoided_until[node] = time.monotonic() + _AVOIDED_SECONDS
        self._owners_until = -math.inf

    def assign(self, table: bytes, rows: Sequence[bytes] | None, places: list[int]) -> dict[Node, list[int]]:
        """Divides places in `rows` among the nodes, keeping their order. Without rows, any node will do."""
        self.open()
        if not self._is_cluster:
            return {self._seed: places}
        self._refresh_owners()
        layout = None if rows is None else self.layout(table)
        fallback = self._any_node()
        if rows is None or layout is None:
            return {fallback: places}
        owners, now = self._owners, time.monotonic()
        avoided = {node for node, until in list(self._avoided_until.items()) if until > now}
        shares = defaultdict(list)
        for place in places:
            owner = owners[layout.slot(rows[place])]
            shares[fallback if owner is None or owner in avoided else owner].append(place)
        return shares

    def layout(self, table: bytes) -> Layout | None:
        """None while it is unknown, as it is before the table's first write."""
        layout, until = self._layouts.get(table, (None, -math.inf))
        if time.monotonic() < until:
            return layout
        node = self._any_node()
        try:
            info = as_dict(node.read("CTABLE", "INFO", table))
            layout = Layout(info["salt"], None if info["spread"] else node.read("CKEY", "SLOT", table, "any"))
        except UnavailableError:
            self.report_failure(node)
            return layout
        except CommandError:
            pass  # there is no such table, or the user may not ask
        self._layouts[table] = layout, time.monotonic() + (_FRESH_SECONDS if layout else _FRESH_SECONDS / 10)
        return layout

    def forget_layouts(self) -> None:
        self._layouts = {}

    def _any_node(self) -> Node:
        """The first that is not being avoided, or else the one that failed longest ago."""
        now = time.monotonic()
        return min(list(self._nodes.values()), key=lambda node: max(now, self._avoided_until.get(node, now)))

    def _refresh_owners(self) -> None:
        if self._is_cluster and time.monotonic() >= self._owners_until:
            node = self._any_node()
            try:
                self._read_owners(node)
            except UnavailableError:
                self.report_failure(node)
            except CommandError:
                pass  # the owners that are known will do

    def _read_owners(self, source: Node) -> None:
        self._owners_until = time.monotonic() + _FRESH_SECONDS
        owners: list[Node | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        for first, last, *servers in source.read("CLUSTER", "SLOTS"):
            # The primary comes first. An empty host stands for that of the node that was asked.
            nodes = [self._node((host.decode() if host else source.host, port)) for host, port, *_ in servers]
            self._ids.update((node.address, server[2]) for node, server in zip(nodes, servers))
            owners[first : last + 1] = [nodes[0]] * (last + 1 - first)
        self._owners = owners

    def _node(self, address: Address) -> Node:
        if address not in self._nodes:
            self._nodes.setdefault(address, Node(address, self._settings, lambda: self._is_lost(address)))
        return self._nodes[address]

    def _is_lost(self, address: Address) -> bool:
        """Whether the node answers nothing, and another no longer lists it. One that is only busy stays listed."""
        own_id = self._ids.get(address)
        if own_id is None or self._probe(address, "PING") is not None:
            return False
        for other, other_id in list(self._ids.items()):
            if other_id != own_id and isinstance(slots := self._probe(other, "CLUSTER", "SLOTS"), list):
                return all(server[2] != own_id for _, _, *servers in slots for server in servers)
        return False

    def _probe(self, address: Address, *words: str) -> Any:
        """The reply or the refusal, on a new connection. None if there is neither."""
        with contextlib.closing(Node(address, replace(self._settings, timeout=_PROBE_SECONDS))) as node:
            try:
                return node.read(*words)
            except CommandError as refusal:
                return refusal
            except UnavailableError:
                return None
