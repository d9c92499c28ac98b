"""What the cluster's tests share."""

import contextlib
import itertools
import os
import signal
import tempfile
import time
import unittest
from pathlib import Path

import redis
from redis.crc import key_slot

from bench.clusters import Cluster
from bench.servers import Program, Server, encode

ROOT = Path(__file__).parents[3]
SERVER = Program("cellar", Path(os.environ["CELLAR_BIN"]) / "cellar-server")


@contextlib.contextmanager
def running_cluster(*flags, **options):
    """No node may have crashed, and each must stop cleanly, which is when sanitizers report."""
    with tempfile.TemporaryDirectory() as scratch, Cluster(SERVER, Path(scratch), *flags, **options) as cluster:
        yield cluster
        for node in cluster.running():
            node.process.terminate()
        for node in cluster.nodes:
            assert node.process.wait() in (0, -signal.SIGKILL), node.output()


def connect(node, port=None, **options):
    client = redis.Redis(node.host.ip, port or node.port, socket_timeout=60, single_connection_client=True, **options)
    client.response_callbacks.clear()
    return client


def cluster_port(node):
    return node.port + 10_000


def pairs(reply):
    return {name.decode(): value for name, value in zip(reply[::2], reply[1::2])}


def owner(cluster, slot):
    ranges = cluster.running()[0]("CLUSTER", "SLOTS")
    port = next(primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
    return next(node for node in cluster.nodes if cluster_port(node) == port)


def key_at(cluster, primary, prefix="key"):
    """A key, or a row of a table with the default salt, that this node owns."""
    names = (f"{prefix}{number}" for number in itertools.count())
    return next(name for name in names if owner(cluster, key_slot(name.encode())) is primary)


def fill(node, table, count, value="v"):
    keys = [b"row%06d" % number for number in range(count)]
    node.pipe(encode(["CPUT", table, key, "d:n", number, "d:v", value, "TS", 5]) for number, key in enumerate(keys))
    return keys


def scan(node, table, *clauses):
    cursor, rows = b"0", []
    while True:
        cursor, page = node("CSCAN", table, *clauses, "CURSOR", cursor)
        rows += page
        if cursor == b"0":
            return rows


def changes(node, table, token):
    events = []
    while True:
        token, more = node("CCHANGES", table, token, "COUNT", 50, "BLOCK", 300)
        events += more
        if not more:
            return token, events


class Trial(unittest.TestCase):
    maxDiff = 2000

    def start(self, *flags, **options):
        cluster = self.enterContext(running_cluster(*flags, **options))
        self.addCleanup(self.show_logs, cluster)
        return cluster

    def start_lone(self, cluster, *flags):
        return self.enterContext(Server(SERVER, cluster.scratch, *flags))

    def show_logs(self, cluster):
        for node in cluster.nodes if not self._outcome.success or self._outcome.result.errors else []:
            print(f"--- {node.address}\n{node.output()[-3000:]}")

    def fails(self, pattern, call, *words):
        with self.assertRaisesRegex(redis.ResponseError, pattern):
            call(*words)

    def succeeds(self, finished):
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)
        return finished.stdout

    def is_refused(self, finished, pattern):
        self.assertEqual(finished.returncode, 1, finished.stdout + finished.stderr)
        self.assertRegex(finished.stderr, pattern)

    def eventually(self, condition, seconds=60):
        """An error reply counts as not yet."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(redis.ResponseError, redis.BusyLoadingError):
                if result := condition():
                    return result
            time.sleep(0.02)
        self.assertTrue(condition())


class SharedTrial(Trial):
    """Its tests share three shards of two, which each finds empty."""

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(running_cluster("--threads", "2"))
        cls.cluster.create(3, 2)

    def setUp(self):
        self.nodes = self.cluster.nodes
        self.primaries = [shard[0] for shard in self.cluster.shards()]
        self.node = self.primaries[0]
        self.node("FLUSHALL")
