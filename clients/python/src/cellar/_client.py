"""Runs commands on the right nodes, and repeats those that are safe to repeat."""

import itertools
import time
from collections.abc import Iterable, Sequence
from typing import Any

from cellar._routing import Router
from cellar._words import Word, pack
from cellar.errors import BatchError, CommandError, Error, TimedOutError, UnavailableError, UncertainError

_CHUNK = 5000  # requests that are finished, with their retries, before any later one is sent
_PASSING_CODES = ("TRYAGAIN", "CLUSTERDOWN", "LOADING")  # each means that nothing was done


class Client:
    def __init__(self, router: Router, retry_for: float) -> None:
        self.router = router
        self._retry_for = retry_for

    def read(self, words: Iterable[Word], table: bytes = b"", row: bytes | None = None) -> Any:
        """With a table and a row, the command goes to the row's owner."""
        return self._call(words, table, row, writes=False)

    def write(self, words: Iterable[Word], table: bytes = b"", row: bytes | None = None) -> Any:
        return self._call(words, table, row, writes=True)

    def read_many(self, requests: Iterable[bytes], table: bytes = b"", rows: list[bytes] | None = None) -> list[Any]:
        """Takes packed commands, one for each of the rows if there are any. Raises the first error."""
        replies: list[Any] = []
        remaining = iter(requests)
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            keys = None if rows is None else rows[len(replies) : len(replies) + _CHUNK]
            answers, failed = self._run(chunk, table, keys, writes=False)
            if failed:
                raise answers[failed[0]]
            replies += answers
        return replies

    def write_many(self, requests: Iterable[bytes], table: bytes, rows: list[bytes], ordered: bool = True) -> None:
        """Goes on after a refusal, which may concern only that row, but not once the server is out of reach.

        Unless they are `ordered`, a row's writes may be retried out of their order.
        """
        failures: list[tuple[bytes, Error]] = []
        remaining = iter(requests)
        for start in range(0, len(rows), _CHUNK):
            keys = rows[start : start + _CHUNK]
            chunk = list(itertools.islice(remaining, _CHUNK))
            replies, failed = self._run(chunk, table, keys, writes=True, ordered=ordered)
            failures += [(keys[place], replies[place]) for place in failed]
            if any(_may_pass(replies[place]) or isinstance(replies[place], UncertainError) for place in failed):
                unsent = UnavailableError("not sent, since earlier writes could not be completed")
                failures += [(row, unsent) for row in rows[start + _CHUNK :]]
                break
        if failures:
            raise BatchError(failures, len(rows)) from failures[0][1]

    def _call(self, words: Iterable[Word], table: bytes, row: bytes | None, writes: bool) -> Any:
        (reply,), failed = self._run([pack(words)], table, None if row is None else [row], writes)
        if failed:
            raise reply
        return reply

    def _run(
        self, requests: list[bytes], table: bytes, rows: list[bytes] | None, writes: bool, ordered: bool = False
    ) -> tuple[list[Any], list[int]]:
        """Returns each request's reply or Error, and the places of the errors."""
        replies: list[Any] = [None] * len(requests)
        pending = list(range(len(requests)))
        deadline, pause = None, 0.0
        while True:
            self._send(requests, table, rows, writes, pending, replies)
            failed = [place for place, reply in enumerate(replies) if isinstance(reply, Error)]
            if not failed:
                return replies, failed
            pending = [place for place in failed if _may_pass(replies[place])]
            if any(isinstance(replies[place], TimedOutError) for place in failed):
                pending = []  # the caller has said how long to wait
            if ordered and rows is not None:
                pending = _keeping_order(pending, rows, replies)
            deadline = deadline or time.monotonic() + self._retry_for
            if not pending or time.monotonic() + pause >= deadline:
                return replies, failed
            time.sleep(pause)
            pause = min(2 * pause + 0.01, 0.5)

    def _send(
        self,
        requests: list[bytes],
        table: bytes,
        rows: list[bytes] | None,
        writes: bool,
        pending: list[int],
        replies: list[Any],
    ) -> None:
        """Sends the pending requests once, and puts what came of each in `replies`."""
        for node, places in self.router.assign(table, rows, pending).items():
            answers = node.exchange([requests[place] for place in places], writes)
            for place, answer in zip(places, answers):
                replies[place] = answer
            if any(map(_may_be_the_nodes_fault, answers)):
                self.router.report_failure(node)


def _may_be_the_nodes_fault(answer: object) -> bool:
    """A node that is cut off from the others says CLUSTERDOWN, while they may serve the same row."""
    if not isinstance(answer, Error):
        return False
    return not isinstance(answer, CommandError) or answer.code in ("CLUSTERDOWN", "LOADING")


def _may_pass(error: Error) -> bool:
    """Whether the request changed nothing, and may succeed later."""
    return isinstance(error, UnavailableError) or (isinstance(error, CommandError) and error.code in _PASSING_CODES)


def _keeping_order(pending: list[int], rows: Sequence[bytes], replies: Sequence[Any]) -> list[int]:
    """Those of the pending writes that can be sent again without changing the order of their row's writes."""
    in_doubt = {row for row, reply in zip(rows, replies) if isinstance(reply, UncertainError)}
    last_done = {rows[place]: place for place, reply in enumerate(replies) if not isinstance(reply, Error)}
    return [place for place in pending if rows[place] not in in_doubt and last_done.get(rows[place], -1) < place]
