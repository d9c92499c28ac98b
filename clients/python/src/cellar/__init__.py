"""Cellar's tables from Python. Start with `Connection(host, port).table(name)`; docs/python.md is the manual."""

from cellar.aggregates import GroupBy
from cellar.batch import Batch
from cellar.changes import Change, ChangeFeed
from cellar.conditions import Column, Condition, cell_value, column, key_matches, row_exists, row_missing
from cellar.connection import Connection
from cellar.errors import (
    BatchError,
    CommandError,
    Error,
    GoneError,
    NoConnectionsAvailable,
    TimedOutError,
    UnavailableError,
    UncertainError,
)
from cellar.pool import ConnectionPool
from cellar.ranges import Range
from cellar.table import Mutation, Table

__all__ = [
    "Batch",
    "BatchError",
    "Change",
    "ChangeFeed",
    "Column",
    "CommandError",
    "Condition",
    "Connection",
    "ConnectionPool",
    "Error",
    "GoneError",
    "GroupBy",
    "Mutation",
    "NoConnectionsAvailable",
    "Range",
    "Table",
    "TimedOutError",
    "UnavailableError",
    "UncertainError",
    "cell_value",
    "column",
    "key_matches",
    "row_exists",
    "row_missing",
]
