"""What clients see of a cluster in which nothing fails."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from redis.crc import key_slot

from trial import SharedTrial, changes, cluster_port, connect, fill, key_at, owner, pairs, scan


class Routing(SharedTrial):
    def test_every_node_describes_the_same_layout(self):
        self.eventually(self.cluster.is_whole)
        slots = self.node("CLUSTER", "SLOTS")
        self.assertEqual([each[:2] for each in slots], [[0, 5461], [5462, 10922], [10923, 16383]])
        self.assertEqual(sorted(n[1] for each in slots for n in each[2:]), sorted(map(cluster_port, self.nodes)))
        for node in self.nodes:
            self.eventually(lambda: node("CLUSTER", "SLOTS") == slots)
            self.assertIn(b"cluster_state:ok", node("CLUSTER", "INFO"))
            (own,) = [line for line in node("CLUSTER", "NODES").splitlines() if b"myself" in line]
            self.assertTrue(own.startswith(node("CLUSTER", "MYID")))
            self.assertEqual([len(pairs(shard)["nodes"]) for shard in node("CLUSTER", "SHARDS")], [2, 2, 2])

    def test_a_row_has_the_slot_of_its_salt_source(self):
        for key in b"a", b"{a}b", b"{}a", b"x{a}{b}", b"\xff\x00":
            self.assertEqual(self.node("CLUSTER", "KEYSLOT", key), key_slot(key))
            self.assertEqual(self.node("CKEY", "SLOT", "missing", key), key_slot(key))
        self.node("CTABLE", "CREATE", "salted", "SALT", "PREFIX", 3)
        self.node("CTABLE", "CREATE", "whole", "SPREAD", "no")
        self.node("CTABLE", "RENAME", "whole", "renamed")
        self.assertEqual(self.node("CKEY", "SLOT", "salted", "abcdef"), key_slot(b"abc"))
        self.assertEqual(self.node("CKEY", "SLOT", "renamed", "abcdef"), key_slot(b"whole"))
        self.fails("SALT .* cannot change", self.node, "CTABLE", "ALTER", "salted", "SALT", "ROW")
        self.fails("SPREAD cannot change", self.node, "CTABLE", "ALTER", "salted", "SPREAD", "no")

    def test_the_cluster_port_redirects_keys_and_forwards_rows(self):
        far = key_at(self.cluster, self.primaries[1])
        call = connect(self.node, cluster_port(self.node)).execute_command
        self.fails(f"MOVED {key_slot(far.encode())} 127.0.0.1:{cluster_port(self.primaries[1])}", call, "GET", far)
        self.assertEqual(call("CPUT", "t", far, "d:x", 1, "TS", 7), 7)
        self.assertEqual(call("ASKING"), b"OK")
        self.assertEqual(self.node("SET", far, 1), b"OK")
        self.assertEqual((call("DBSIZE"), self.node("DBSIZE")), (0, 1))

    def test_a_replica_serves_reads_after_readonly(self):
        primary, replica = self.cluster.shards()[0]
        key = key_at(self.cluster, primary)
        primary("SET", key, 1)
        call = connect(replica, cluster_port(replica)).execute_command
        self.fails("MOVED", call, "GET", key)
        call("READONLY")
        self.eventually(lambda: call("GET", key) == b"1")
        self.fails("MOVED", call, "SET", key, 2)

    def test_a_pipeline_keeps_its_order_across_shards_and_gathers(self):
        for node in self.nodes:
            pipeline, counts, expected = connect(node).pipeline(transaction=False), {}, []
            for step in range(400):
                row = f"{node.port}-{random.randrange(20)}"
                counts[row] = counts.get(row, 0) + 1
                pipeline.execute_command("CINCRBY", "t", row, f"f{step // 150}:n", 0)
                pipeline.execute_command("INCR", row)
                expected += [0, counts[row]]
                if step % 50 == 0:
                    pipeline.execute_command("CCOUNT", "t", "PREFIX", f"{node.port}-")
                    pipeline.execute_command("ECHO", row)
                    expected += [len(counts), row.encode()]
            self.assertEqual(pipeline.execute(), expected)

    def test_commands_on_many_keys_cover_the_cluster(self):
        keys = [b"k%d" % number for number in range(60)]
        for key in keys:
            self.node("SET", key, key)
        self.assertEqual(self.node("MGET", *keys, "none"), [*keys, None])
        self.assertEqual(self.node("EXISTS", *keys, keys[0]), 61)
        self.assertCountEqual(self.node("KEYS", "*"), keys)
        client = connect(self.nodes[-1])
        client.response_callbacks["SCAN"] = lambda reply: (int(reply[0]), reply[1])
        self.assertCountEqual(client.scan_iter(count=7), keys)
        self.fails("CROSSSLOT", self.node, "MSET", "a", 1, "b", 2)
        self.assertEqual(self.node("DEL", *keys[:50]), 50)
        self.node("FLUSHDB")
        self.assertEqual(self.node("DBSIZE"), 0)

    def test_transactions_stay_within_a_slot(self):
        self.node("CPUT", "t", "{a}0", "d:x", 0)
        for node in self.nodes:
            call = connect(node).execute_command
            for words in ["MULTI"], ["SET", "{a}k", 5], ["CPUT", "t", "{a}1", "d:x", 1, "TS", 3]:
                call(*words)
            self.assertEqual(call("EXEC"), [b"OK", 3])
            for words in ["MULTI"], ["SET", "{a}k", 6], ["CPUT", "t", "b", "d:x", 1]:
                call(*words)
            self.fails("CROSSSLOT", call, "EXEC")
            for disturbs in True, False:
                call("WATCH", "{a}k")
                if disturbs:
                    self.node("INCR", "{a}k")
                call("MULTI")
                call("INCR", "{a}k")
                self.assertEqual(call("EXEC"), None if disturbs else [7])

    def test_scripts_stay_within_a_slot_and_define_nothing(self):
        put = "for _, row in ipairs(ARGV) do redis.call('CPUT', KEYS[1], row, 'd:x', 1) end return #ARGV"
        self.fails("cluster", self.node, "EVAL", put, 1, "t", "a")
        self.node("CTABLE", "CREATE", "t", "FAMILY", "d")
        self.node("CTABLE", "CREATE", "whole", "SPREAD", "no", "FAMILY", "d")
        name = self.node("SCRIPT", "LOAD", put)
        for node in self.nodes:
            self.assertEqual(node("EVALSHA", name, 1, "t", "{a}1", "{a}2"), 2)
            self.assertEqual(node("EVALSHA", name, 1, "whole", "a", "b", "c"), 3)
            self.fails("CROSSSLOT", node, "EVALSHA", name, 1, "t", "{a}1", "b")
        self.assertEqual(scan(self.node, "t", "KEYSONLY"), [b"{a}1", b"{a}2"])
        library = "#!lua name=lib\nredis.register_function('up', function(k) return redis.call('INCR', k[1]) end)"
        self.node("FUNCTION", "LOAD", library)
        self.assertEqual([self.node("FCALL", "up", 1, key_at(self.cluster, each)) for each in self.primaries], [1] * 3)

    def test_a_scripts_own_error_reaches_its_client(self):
        far = key_at(self.cluster, self.primaries[1])
        script = "redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])"
        for text in "REROUTE it", "NO This connection's last writes may or may not last":
            self.fails(f"^{text}", self.node, "EVAL", script, 1, far, text)
        self.assertEqual(self.node("GET", far), b"2")

    def test_a_new_family_shows_at_once(self):
        row = key_at(self.cluster, self.node)
        for number in range(1, 25):
            self.node("CPUT", "t", row, f"f{number}:x", 1)
            self.assertEqual(len(pairs(pairs(self.node("CTABLE", "INFO", "t"))["families"])), number)

    def test_a_blocked_client_holds_up_no_other(self):
        far = key_at(self.cluster, self.primaries[1])
        with ThreadPoolExecutor() as threads:
            popped = threads.submit(connect(self.node).execute_command, "BLPOP", far, 0)
            self.eventually(lambda: self.primaries[1].info("blocked_clients") == "1")
            self.node("RPUSH", far, "job")
            self.assertEqual(popped.result(), [far.encode(), b"job"])
        gone = connect(self.node)
        gone.connection.send_command("BLPOP", far, 0)
        self.eventually(lambda: self.primaries[1].info("blocked_clients") == "1")
        gone.connection.disconnect()
        self.eventually(lambda: self.primaries[1].info("blocked_clients") == "0")
        self.assertIsNone(self.node("BLPOP", far, 0.05))

    def test_a_message_reaches_every_node_once(self):
        listeners = [connect(node) for node in self.nodes]
        for listener in listeners:
            listener.execute_command("SUBSCRIBE", "news")
        for word in b"one", b"two":
            self.node("PUBLISH", "news", word)
        for listener in listeners:
            self.assertEqual([listener.connection.read_response()[2] for _ in range(2)], [b"one", b"two"])

    def test_totals_are_the_clusters(self):
        keys = fill(self.node, "t", 900)
        for node in self.nodes:
            self.assertEqual(pairs(node("CTABLE", "INFO", "t"))["cells"], 1800)
            self.assertEqual(sum(pairs(bucket)["rows"] for bucket in node("CTABLE", "BUCKETS", "t")), 900)
            self.assertEqual(node("CTABLE", "COLUMNS", "t"), [[b"d:n", 900, b"integer"], [b"d:v", 900, b"text"]])
        pipeline = connect(self.node).pipeline(transaction=False)
        for _ in range(5000):
            pipeline.execute_command("CGET", "t", keys[7])
        pipeline.execute()
        self.assertEqual(self.node("CTABLE", "HOTROWS", "t", "COUNT", 1)[0][0], keys[7])

    def test_a_scan_of_one_salt_source_visits_one_shard(self):
        self.node("CTABLE", "CREATE", "t", "SALT", "PREFIX", 3)
        keys = fill(self.node, "t", 50)
        self.assertEqual(scan(self.node, "t", "PREFIX", "row", "KEYSONLY"), keys)
        scanned = [each for each in self.primaries if b"scans=0" not in each("INFO", "tablestats")]
        self.assertEqual(scanned, [owner(self.cluster, key_slot(b"row"))])

    def test_history_covers_every_shard(self):
        self.node("CTABLE", "CREATE", "t", "HISTORY", 600)
        start, _ = self.node("CCHANGES", "t", "NOW")
        keys = fill(self.node, "t", 200)
        token, events = changes(self.nodes[-1], "t", start)
        self.assertCountEqual([event[:2] for event in events], [[b"put", key] for key in keys])
        moment = time.time_ns() // 1000
        with ThreadPoolExecutor() as threads:
            next_ones = threads.submit(connect(self.nodes[1]).execute_command, "CCHANGES", "t", token, "BLOCK", 0)
            self.node("CDEL", "t", keys[3], "ALL")
            self.assertEqual(next_ones.result()[1], [[b"delete", keys[3], []]])
        self.node("CTABLE", "TRUNCATE", "t")
        self.node("CTABLE", "COPY", "t", "undone", "ASOF", moment)
        self.assertEqual(scan(self.node, "undone", "KEYSONLY"), keys)

    def test_what_cannot_work_says_so(self):
        for words in ["SWAPDB", 0, 1], ["REPLICAOF", "NO", "ONE"], ["CLIENT", "TRACKING", "ON"]:
            self.fails("cluster", self.node, *words)
