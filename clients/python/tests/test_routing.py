"""Which node a row goes to.

Three proxies of one real server play the cluster. The slots that they expect come from the Redis on REDIS_CLUSTER_PORT.
"""

import hashlib
import os
import time
from unittest import mock

import redis
from proxy import SILENCE, Proxy
from support import HOST, ServerTest

import cellar
from cellar._routing import Layout

KEYS = [b"%d" % number for number in range(20)]
KEYS += [b"{user}a", b"{user}b", b"{}a", b"a{b", b"{{a}}", b"\xff\0", b"|", b"a|b|c", b"a.b|c", b"{a|b}|c", b"ab||"]


def slot_in_redis(key):
    with redis.Redis(HOST, int(os.environ["REDIS_CLUSTER_PORT"])) as reference:
        return reference.execute_command("CLUSTER", "KEYSLOT", key)


class Slots(ServerTest):
    def test_a_slot_is_the_one_that_redis_gives(self):
        self.assertEqual([Layout([b"ROW"]).slot(key) for key in KEYS], [slot_in_redis(key) for key in KEYS])

    def test_the_source_is_the_one_that_chooses_the_bucket(self):
        for name, salt in enumerate(["ROW", "PREFIX 3", "FIELDS 1 |", "FIELDS 2 .|"]):
            layout = Layout(self.connection.create_table(str(name), salt=salt, buckets=256).info()["salt"])
            self.assertEqual(
                [hashlib.md5(layout.source(key)).digest()[0] for key in KEYS],
                [self.server("CKEY", "BUCKET", name, key) for key in KEYS],
            )


class Routing(ServerTest):
    def setUp(self):
        super().setUp()
        self.faults = {}  # for a node, what it answers to a command in place of the usual
        self.nodes = [self.start_node() for _ in range(3)]
        self.shards = list(zip([0, 5000, 11000], [4999, 10999, 16383], self.nodes))
        self.spread = 1
        self.connection.create_table("t", salt="FIELDS 1 |")
        self.routed = self.connect(self.nodes[0].port).table("t")

    def start_node(self):
        node = self.enterContext(Proxy(lambda words, forward: self.answer(node, words, forward)))
        return node

    def answer(self, asked, words, forward):
        if asked in self.faults and (fault := self.faults[asked](words)) is not None:
            return fault
        if words == [b"CLUSTER", b"MYID"]:
            return b"%d" % asked.port
        if words == [b"INFO", b"cluster"]:
            return b"# Cluster\r\ncluster_enabled:1\r\n"
        if words == [b"CLUSTER", b"SLOTS"]:
            return [[first, last, [HOST.encode(), node.port, b"%d" % node.port]] for first, last, node in self.shards]
        if words[:2] == [b"CKEY", b"SLOT"]:
            return 16383
        reply = forward()
        if words[:2] == [b"CTABLE", b"INFO"] and isinstance(reply, list):
            return [*reply, b"spread", self.spread]
        return reply

    def shares(self):
        """Each node's keys."""
        slots = {key: slot_in_redis(key.partition(b"|")[0]) for key in KEYS}
        return [[key for key in KEYS if first <= slots[key] <= last] for first, last, _ in self.shards]

    def write_all(self, table):
        with table.batch() as batch:
            for key in KEYS:
                batch.put(key, {"d:x": key})

    def test_each_row_goes_to_its_owner(self):
        self.write_all(self.routed)
        self.assertEqual(self.routed.rows(KEYS), [(key, {b"d:x": key}) for key in KEYS])
        for key in KEYS:
            self.routed.counter_inc(key, "c:n")
        self.assertTrue(all(self.shares()))
        for command in b"CPUT", b"CGET", b"CINCRBY":
            self.assertEqual([node.rows(command) for node in self.nodes], self.shares())

    def test_a_table_that_is_not_spread_has_one_owner(self):
        self.spread = 0
        self.write_all(self.routed)
        self.assertEqual([node.rows(b"CPUT") for node in self.nodes], [[], [], KEYS])

    def test_a_table_that_does_not_exist_yet_is_written_through_any_node(self):
        self.write_all(self.routed.connection.table("new"))
        self.assertEqual(self.server("CCOUNT", "new"), len(KEYS))

    def test_an_owner_that_cannot_be_reached_is_left_to_the_others(self):
        self.nodes[1].stop()
        self.write_all(self.routed)
        self.assertEqual(sorted(self.nodes[0].rows(b"CPUT") + self.nodes[2].rows(b"CPUT")), sorted(KEYS))

    def test_after_a_failover_of_the_first_node_its_successor_is_found(self):
        successor = self.start_node()
        self.shards[0] = (0, 4999, successor)
        self.nodes[0].stop()
        self.write_all(self.routed)
        for node in self.nodes[1], self.nodes[2], successor:
            node.commands.clear()
        self.routed.rows(KEYS)
        self.assertEqual([node.rows(b"CGET") for _, _, node in self.shards], self.shares())
        self.assertEqual(self.routed.count(), len(KEYS))

    def test_a_node_that_is_cut_off_from_the_others_is_passed_over(self):
        self.faults[self.nodes[1]] = lambda words: Exception("CLUSTERDOWN shard 2 has no primary that can serve")
        self.write_all(self.routed)
        self.assertEqual(self.routed.count(), len(KEYS))

    @mock.patch("cellar._watched.CHECK_SECONDS", 0.05)
    @mock.patch("cellar._routing._PROBE_SECONDS", 0.5)
    def test_a_node_that_hangs_is_given_up_once_it_has_been_replaced(self):
        keys = [share[0] for share in self.shares()]
        self.write_all(self.routed)
        for place in 0, 1:
            self.faults[self.nodes[place]] = lambda words: SILENCE
            self.shards[place] = (*self.shards[place][:2], self.nodes[2])
        with self.assertRaisesRegex(cellar.UncertainError, "gone on without it"):
            self.routed.counter_inc(keys[1], "c:n")
        self.assertEqual(self.routed.row(keys[0]), {b"d:x": keys[0]})

    @mock.patch("cellar._watched.CHECK_SECONDS", 0.05)
    @mock.patch("cellar._routing._PROBE_SECONDS", 0.1)
    def test_one_that_is_only_busy_is_waited_for(self):
        self.faults[self.nodes[1]] = lambda words: time.sleep(0.5)
        self.assertEqual(self.routed.counter_inc(self.shares()[1][0], "c:n"), 1)
