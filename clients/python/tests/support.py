"""What the tests share. tests/system/clients/python_package_test.cpp starts their server, and sets CELLAR_PORT."""

import os
import unittest
from datetime import datetime, timezone

import redis

import cellar

HOST = "127.0.0.1"
PORT = int(os.environ["CELLAR_PORT"])

NOON = datetime(2024, 1, 31, 12, tzinfo=timezone.utc)
NOON_MICROS = 1_706_702_400_000_000  # date -u -d '2024-01-31 12:00' +%s


class ServerTest(unittest.TestCase):
    """Each test starts with no tables. `server` sends a command without the package, to show what is stored."""

    def setUp(self):
        self.redis = redis.Redis(HOST, PORT)
        self.redis.response_callbacks.clear()
        self.addCleanup(self.redis.close)
        self.server = self.redis.execute_command
        for name in self.server("CTABLE", "LIST"):
            self.server("CTABLE", "DROP", name)
        self.connection = self.connect()
        self.table = self.connection.table("t")

    def connect(self, port=PORT, **options):
        return self.enterContext(cellar.Connection(HOST, port, **options))

    def fill(self, *keys):
        for key in keys:
            self.server("CPUT", self.table.name, key, "d:x", key)

    def keys(self, *arguments, **options):
        return [key.decode() for key, _ in self.table.scan(*arguments, **options)]
