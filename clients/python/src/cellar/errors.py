"""Failures of the server or the network. A bad argument is a TypeError or a ValueError instead."""


class Error(Exception):
    """The base of all the errors here."""


class CommandError(Error):
    """The server refused the command. The message is the server's."""

    @property
    def code(self) -> str:
        """The message's first word, such as ERR, OOM or NOPERM."""
        return str(self).partition(" ")[0]


class GoneError(CommandError):
    """The changes after a feed's token are no longer kept."""


class UnavailableError(Error, ConnectionError):
    """No server answered. If the call was a write, it was not sent."""


class TimedOutError(UnavailableError, TimeoutError):
    """A read had no reply within the connection's timeout."""


class UncertainError(Error):
    """A write was sent, and may or may not have happened. It is never sent again."""


class BatchError(Error):
    """Some of many writes failed. `failures` has the row key and error of each, in order. The others were made."""

    def __init__(self, failures: list[tuple[bytes, Error]], total: int) -> None:
        super().__init__(failures, total)
        self.failures = failures
        self.total = total

    def __str__(self) -> str:
        row, first = self.failures[0]
        uncertain = sum(isinstance(error, UncertainError) for _, error in self.failures)
        doubt = f" ({uncertain} of them may have happened)" if uncertain else ""
        return f"{len(self.failures)} of {self.total} writes failed{doubt}. The first, to row {row[:80]!r}: {first}"


class NoConnectionsAvailable(Error):
    """All of a ConnectionPool's connections stayed in use until the timeout."""
