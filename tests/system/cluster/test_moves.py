"""Growing, shrinking, and starting from a lone server."""

import signal
from concurrent.futures import ThreadPoolExecutor

import redis

from bench import faults
from bench.histories import Witnesses
from bench.servers import encode
from trial import Trial, changes, connect, fill, pairs, scan


def fill_keys(node):
    for number in range(40):
        node("SET", f"string{number}", number, "EXAT", 4_000_000_000)
        node("HSET", f"hash{number}", "f", number)
        node("ZADD", f"zset{number}", number, "m")
        node("XADD", f"stream{number}", "1-1", "f", number)
        node("XGROUP", "CREATE", f"stream{number}", "group", 0)
    node.pipe(encode(["RPUSH", f"list{number % 4}", "x" * 100]) for number in range(8000))
    node.pipe(encode(["CPUT", "wide", f"row{number % 4}", f"d:{number}", "x" * 100]) for number in range(8000))
    node("FUNCTION", "LOAD", "#!lua name=one\nredis.register_function('one', function() return 1 end)")


def contents(node):
    keys = {key: (node("DUMP", key), node("PEXPIRETIME", key)) for key in node("KEYS", "*")}
    return keys, scan(node, "wide"), scan(node, "t", "VERSIONS", "ALL"), scan(node, "t", "BY", "d:n", "KEYSONLY")


class Moves(Trial):
    def test_growing_and_shrinking_under_load_changes_nothing_for_clients(self):
        cluster = self.start()
        cluster.create(2, 2)
        node = cluster.nodes[0]
        fill(node, "t", 2000)
        node("CINDEX", "CREATE", "t", "d:n", "NUM")
        fill_keys(node)
        before = contents(node)
        witnesses = Witnesses(cluster.nodes)
        with witnesses.watching(), ThreadPoolExecutor(8) as threads:
            blocked = [threads.submit(connect(node).execute_command, "BLPOP", f"jobs{n}", 0) for n in range(8)]
            added = cluster.add_spares(2)
            cluster.operate("rebalance")
            self.assertCountEqual([shard["slots"] for shard in cluster.status()["shards"]], [5461, 5461, 5462])
            self.assertEqual(pairs(node("CTABLE", "INFO", "t"))["rows"], 2000)
            self.assertTrue(contents(added[0]) == before)
            leaving = cluster.shards()[1]
            cluster.operate("drain", leaving[0].address)
            for number, waiter in enumerate(blocked):
                node("RPUSH", f"jobs{number}", "job")
                self.assertEqual(waiter.result()[1], b"job")
        self.assertEqual({operation.outcome for operation in witnesses.operations}, {"done"})
        self.assertEqual((witnesses.verdict.lost, witnesses.verdict.violations), (0, []))
        for each in leaving:
            cluster.operate("forget", each.address)
            each.stop()
        self.assertEqual([shard["slots"] for shard in cluster.status()["shards"]], [8192, 8192])
        self.assertTrue(contents(added[0]) == before)
        self.assertEqual([added[0]("FCALL", "one", 1, number) for number in range(20)], [1] * 20)

    def test_a_move_adds_no_event_and_skips_none(self):
        cluster = self.start()
        cluster.create(1, 1)
        node = cluster.nodes[0]
        node("CTABLE", "CREATE", "t", "HISTORY", 600)
        token, _ = node("CCHANGES", "t", "NOW")
        cluster.add_spares(2)
        node("CLUSTER", "REBALANCE")
        rounds, moments = 0, []
        while rounds < 3 or cluster.status()["balancing"]:
            rounds += 1
            node.pipe(encode(["CPUT", "t", row, "d:n", rounds]) for row in range(30))
            seconds, micros = node("TIME")
            moments.append(int(seconds) * 10**6 + int(micros))
        _, events = changes(node, "t", token)
        for row in range(30):
            told = [int(cells[0][2]) for _, key, cells in events if key == b"%d" % row]
            self.assertEqual(told, list(range(1, rounds + 1)))
        for number in range(0, rounds, 1 + rounds // 5):
            node("CTABLE", "COPY", "t", f"past{number}", "ASOF", moments[number])
            self.assertEqual(node("CAGG", f"past{number}", "ROWS", "SUM", "d:n"), [[30, b"%d" % (30 * number + 30)]])

    def test_what_is_removed_during_a_move_stays_removed(self):
        cluster = self.start()
        cluster.create(1, 1)
        node = cluster.nodes[0]
        for removal in ["FLUSHALL"], ["CTABLE", "TRUNCATE", "t"]:
            fill(node, "t", 1500, "x" * 4000)
            node.pipe(encode(["SET", number, 1]) for number in range(100))
            (target,) = cluster.add_spares(1)
            node("CLUSTER", "REBALANCE")
            while int(target.info("used_memory")) < 100_000:
                pass
            node(*removal)
            keys = fill(node, "t", 30)
            self.eventually(cluster.is_whole)
            self.assertEqual((scan(node, "t", "KEYSONLY"), node("DBSIZE")), (keys, 0 if len(removal) == 1 else 100))

    def test_a_node_with_an_old_definition_gives_no_short_answer(self):
        cluster = self.start()
        cluster.create(2, 1)
        node = cluster.nodes[0]
        (behind,) = cluster.add_spares(1)
        node("CTABLE", "CREATE", "t", "SPREAD", "no")
        fill(node, "spread", 50)
        client = connect(behind)
        self.assertEqual(client.execute_command("CCOUNT", "t"), 0)
        behind.freeze()
        node("CTABLE", "RENAME", "spread", "t", "REPLACE")
        client.connection.send_command("CCOUNT", "t")
        behind.process.send_signal(signal.SIGCONT)
        try:
            self.assertEqual(client.connection.read_response(), 50)
        except redis.ResponseError as failure:
            self.assertRegex(str(failure), "^TRYAGAIN")

    def test_a_token_is_gone_if_a_newer_shard_has_lost_its_history(self):
        cluster = self.start()
        cluster.create(1, 1)
        node = cluster.nodes[0]
        node("CTABLE", "CREATE", "t", "HISTORY", 600)
        token, _ = node("CCHANGES", "t", "NOW")
        (newer,) = cluster.add_spares(1)
        cluster.operate("rebalance")
        fill(node, "t", 20)
        self.assertEqual(len(changes(node, "t", token)[1]), 20)
        cluster.add_spares(1)
        cluster.operate("drain", newer.address)
        self.fails("GONE", changes, node, "t", token)

    def test_forgetting_a_shard_fails_no_change_that_waits_for_it(self):
        cluster = self.start()
        cluster.create(2, 1)
        (node,), (drained,) = cluster.shards()
        cluster.operate("drain", drained.address)
        drained.kill()
        with ThreadPoolExecutor() as threads:
            requests = ["CTABLE", "CREATE", "t"], ["FUNCTION", "FLUSH"]
            waiting = [threads.submit(connect(node).execute_command, *words) for words in requests]
            self.eventually(lambda: node("CTABLE", "LIST"))
            cluster.operate("forget", drained.address)
            self.assertEqual([each.result() for each in waiting], [b"OK", b"OK"])

    def test_a_lone_server_becomes_the_first_shard(self):
        cluster = self.start()
        first = cluster.add_node()
        joining = first.arguments
        first.stop()
        first.wipe()
        first.arguments = joining[4:]
        first.start()
        fill(first, "t", 1000)
        first("CINDEX", "CREATE", "t", "d:n", "NUM")
        fill_keys(first)
        before = contents(first)
        first.stop()
        first.arguments = joining
        first.start()
        cluster.await_spares([first])
        others = cluster.add_spares(3)
        self.fails("has not been created", first, "CGET", "t", "row000001")
        self.is_refused(cluster.tool("cluster", "create"), f"--from {first.address}")
        self.succeeds(cluster.tool("cluster", "create", "--from", first.address, node=others[0]))
        self.assertEqual([shard["slots"] for shard in cluster.status()["shards"]], [16384, 0])
        self.assertTrue(contents(others[0]) == before)
        self.assertEqual(others[0]("FUNCTION", "DELETE", "one"), b"OK")
        cluster.operate("rebalance")
        first.kill()
        self.eventually(lambda: contents(others[0]) == before)

    def test_a_spare_takes_a_drained_nodes_place(self):
        cluster = self.start()
        cluster.create(1, 2)
        ((primary, replica),) = cluster.shards()
        keys = fill(primary, "t", 300)
        (spare,) = cluster.add_spares(1)
        cluster.operate("drain", primary.address)
        self.assertCountEqual(cluster.shards()[0], [replica, spare])
        primary.stop()
        cluster.operate("forget", primary.address)
        self.assertEqual((cluster.status()["spares"], scan(spare, "t", "KEYSONLY")), ([], keys))

    def test_a_node_that_is_too_full_takes_no_slots(self):
        cluster = self.start()
        cluster.create(1, 1)
        node = cluster.nodes[0]
        keys = fill(node, "t", 6000, "x" * 2000)
        (small,) = cluster.add_spares(1)
        small("CONFIG", "SET", "maxmemory", int(small.info("used_memory")) + 3_000_000)
        self.is_refused(cluster.tool("cluster", "rebalance"), "maxmemory")
        self.assertEqual(scan(node, "t", "KEYSONLY"), keys)
        small("CONFIG", "SET", "maxmemory", 0)
        cluster.operate("rebalance")
        small("CONFIG", "SET", "maxmemory", int(small.info("used_memory")) + 500_000)
        self.is_refused(cluster.tool("cluster", "drain", node.address), "maxmemory")
        shard = cluster.status()["shards"][0]
        self.assertEqual((shard["draining"], shard["nodes"][0]["draining"]), (False, False))
        self.assertEqual(scan(node, "t", "KEYSONLY"), keys)

    def test_a_move_is_atomic_whichever_node_dies(self):
        cluster = self.start()
        cluster.create(1, 2)
        (source,) = cluster.shards()
        keys = fill(source[0], "t", 8000, "x" * 300)
        cluster.add_spares(2)
        witnesses = Witnesses(cluster.nodes)
        with witnesses.watching():
            source[0]("CLUSTER", "REBALANCE")
            # The first node is also the controller.
            for shard, member in (1, 0), (0, 0), (1, 1), (0, 1):
                self.eventually(lambda: cluster.status()["moves"] or not cluster.status()["balancing"])
                faults.kill(cluster, [cluster.shards()[shard][member]], 0)
            self.eventually(cluster.is_whole, 120)
        self.assertEqual((witnesses.verdict.lost, witnesses.verdict.violations), (0, []))
        self.assertEqual(scan(source[0], "t", "KEYSONLY"), keys)
        self.assertEqual(pairs(source[0]("CTABLE", "INFO", "t"))["rows"], len(keys))
