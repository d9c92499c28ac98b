"""A shard's nodes fail, while clients of every node record what they are told."""

import signal
import socket
import time

from bench import faults
from bench.histories import Operation, Verdict, Witnesses, judge
from bench.network import own_network
from bench.servers import encode
from trial import Trial, connect, fill, key_at, scan


class Failover(Trial):
    def endure(self, cluster, *blows):
        witnesses = Witnesses(cluster.nodes)
        with witnesses.watching():
            for fault, hits_primary, seconds in blows:
                faults.strike(cluster, fault, hits_primary, seconds)
        self.assertEqual((witnesses.verdict.lost, witnesses.verdict.violations), (0, []))
        self.assertGreater(witnesses.verdict.acknowledged, 20)

    def test_the_judge_notices_each_kind_of_wrong_history(self):
        def faults_in(last, *operations):
            verdict = Verdict()
            judge([Operation("row", at, at + 0.5, *rest) for at, rest in enumerate(operations)], last, verdict)
            return verdict.lost + len(verdict.violations)

        a, b = ("done", b"a"), ("done", b"b")
        self.assertEqual(faults_in((b"b", b"a"), ("unknown", b"a"), b, ("done", b"", (b"b",))), 0)
        self.assertEqual(faults_in((b"b",), a, b), 1)
        self.assertEqual(faults_in((b"b", b"a"), a, b), 1)
        self.assertEqual(faults_in((b"a",), a, ("done", b"", ())), 1)
        self.assertEqual(faults_in((), ("unknown", b"a"), ("done", b"", (b"a",))), 1)
        self.assertEqual(faults_in((b"a",), ("refused", b"a")), 1)
        self.assertEqual(faults_in((b"a", b"a"), a), 1)

    def test_crashes_pauses_and_lost_files(self):
        cluster = self.start()
        cluster.create(2, 2)
        self.endure(
            cluster,
            (faults.kill, True, 4),
            (faults.pause, True, 4),
            (faults.pause, False, 2),
            (faults.restart, True, 0),
            (faults.kill_shard, True, 1),
            (faults.cut_power, True, 0),
            (faults.wipe, True, 0),
        )

    def test_partitions(self):
        network = self.enterContext(own_network())
        if not network.can_cut:
            self.skipTest("partitions need root, network namespaces and nftables")
        cluster = self.start(network=network)
        cluster.create(2, 2)
        self.endure(cluster, (faults.isolate, True, 5), (faults.split_shard, True, 4))

    def test_a_paused_primary_serves_nothing_stale_when_it_goes_on(self):
        cluster = self.start()
        cluster.create(1, 2)
        ((old, new),) = cluster.shards()
        old("SET", "k", "old")
        waiting = connect(old)
        waiting.execute_command("PING")
        old.freeze()
        self.eventually(lambda: new("SET", "k", "new"))
        waiting.connection.send_command("GET", "k")
        old.process.send_signal(signal.SIGCONT)
        self.assertEqual(waiting.connection.read_response(), b"new")

    def test_a_write_of_unknown_fate_is_not_sent_again(self):
        cluster = self.start()
        cluster.create(1, 2)
        (spare,) = cluster.add_spares(1)
        ((primary, replica),) = cluster.shards()
        spare("SET", "n", 0)
        primary.freeze()
        with socket.create_connection(("127.0.0.1", spare.port)) as link:
            link.sendall(encode(["INCR", "n"]))
            time.sleep(0.3)
            primary.kill()
            self.assertTrue(link.recv(1000).startswith(b"-UNCERTAIN"))
        self.assertEqual(self.eventually(lambda: spare("GET", "n")), b"0")

    def test_a_replica_that_is_behind_leads_only_on_demand(self):
        cluster = self.start()
        cluster.create(2, 2)
        (primary, replica), (other, _) = cluster.shards()
        keys = fill(other, "t", 100)
        key = key_at(cluster, primary)
        replica.kill()
        self.eventually(lambda: other("SET", key, "only at the primary"))
        primary.kill()
        replica.start()
        self.fails("CLUSTERDOWN shard 1 .*accept-data-loss", other, "CSCAN", "t")
        self.fails("CLUSTERDOWN", other, "CCOUNT", "t")
        self.assertEqual(other("INCR", key_at(cluster, other)), 1)
        self.is_refused(cluster.tool("cluster", "failover", 1), "--accept-data-loss")
        self.is_refused(cluster.tool("cluster", "forget", primary.address), "latest writes")
        cluster.operate("failover", 1, "--accept-data-loss")
        self.assertEqual((scan(other, "t", "KEYSONLY"), other("GET", key)), (keys, None))
        primary.start()
        self.eventually(cluster.is_whole)

    def test_after_a_power_cut_on_all_the_longest_log_leads(self):
        cluster = self.start()
        cluster.create(1, 2)
        ((primary, replica),) = cluster.shards()
        keys = fill(primary, "t", 500)
        for node in primary, replica:
            node.freeze()
        for node in primary, replica:
            node.kill()
        faults.lose_tail(primary)
        faults.lose_tail(replica, 0)
        primary.start()
        self.fails("waits for all of its members", primary, "CCOUNT", "t")
        replica.start()
        self.assertEqual(self.eventually(lambda: scan(primary, "t", "KEYSONLY")), keys)

    def test_a_planned_failover_gives_no_error_and_a_lost_replica_is_replaced(self):
        cluster = self.start("--cluster-replace-after", "1")
        cluster.create(1, 2)
        (spare,) = cluster.add_spares(1)
        ((old, new),) = cluster.shards()
        witnesses = Witnesses(cluster.nodes)
        with witnesses.watching():
            cluster.operate("failover", 1)
            self.eventually(lambda: cluster.is_whole() and cluster.shards() == [[new, old]])
        self.assertEqual({operation.outcome for operation in witnesses.operations}, {"done"})
        old.kill()
        self.eventually(lambda: cluster.is_whole() and cluster.shards() == [[new, spare]])
        new.kill()
        self.assertEqual(self.eventually(lambda: spare("CCOUNT", "lasting")), 300)

    def test_a_long_script_causes_no_failover(self):
        cluster = self.start()
        cluster.create(1, 2)
        ((primary, _),) = cluster.shards()
        primary("EVAL", "local t = redis.call('TIME')[1] while redis.call('TIME')[1] - t < 5 do end", 1, "k")
        self.assertEqual(cluster.status()["shards"][0]["epoch"], 1)

    def test_a_drain_whose_spare_has_died_leaves_no_slot_short_of_copies(self):
        cluster = self.start("--cluster-replace-after", "1")
        cluster.create(2, 2)
        (_, leaving), _ = cluster.shards()
        (spare,) = cluster.add_spares(1)
        spare.kill()
        cluster.operate("drain", leaving.address)
        self.assertEqual([shard["slots"] for shard in cluster.status()["shards"]], [0, 16384])
