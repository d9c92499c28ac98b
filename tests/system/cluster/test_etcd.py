"""etcd is away, loses its data, or holds something else."""

import base64
import json
import shutil
import signal
import time

from bench.histories import Witnesses
from bench.servers import BenchError
from trial import Trial, fill, key_at, scan


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


class EtcdTrouble(Trial):
    def test_serving_needs_no_etcd(self):
        cluster = self.start()
        cluster.create(2, 2)
        node = cluster.nodes[0]
        witnesses = Witnesses(cluster.nodes)
        with witnesses.watching():
            revision = cluster.etcd.call("kv/put", key=in_base64("other"))["header"]["revision"]
            cluster.etcd.call("kv/compaction", revision=revision)
            cluster.etcd.kill()
            self.eventually(lambda: not cluster.status()["etcd"])
            for words in ["CPUT", "new", "r", "d:x", 1], ["CPUT", "words", "r", "new:x", 1], ["CGET", "new", "r"]:
                self.fails("CLUSTERDOWN .*etcd", node, *words)
            self.fails("CLUSTERDOWN .*etcd", node, "CTABLE", "DROP", "words")
            self.assertIn("failovers must wait", self.succeeds(cluster.tool("cluster", "status")))
            count = len(witnesses.operations)
            self.eventually(lambda: len(witnesses.operations) > count + 1000)
            cluster.etcd.start()
            self.eventually(lambda: node("CPUT", "new", "r", "d:x", 1))
        self.assertEqual({operation.outcome for operation in witnesses.operations}, {"done"})
        self.assertEqual((witnesses.verdict.lost, witnesses.verdict.violations), (0, []))

    def test_a_write_that_needs_a_silent_etcd_fails_at_once(self):
        cluster = self.start()
        cluster.create(1, 1)
        node = cluster.nodes[0]
        node("CPUT", "t", "r", "d:x", 1)
        cluster.etcd.members[0].process.send_signal(signal.SIGSTOP)
        self.eventually(lambda: not cluster.status()["etcd"])
        started = time.monotonic()
        for _ in range(5):
            self.fails("CLUSTERDOWN .*etcd", node, "CPUT", "t", "r", "new:x", 1)
        self.assertLess(time.monotonic() - started, 5)
        cluster.etcd.kill()

    def test_a_failover_waits_for_etcd(self):
        cluster = self.start()
        cluster.create(2, 2)
        (primary, _), (other, _) = cluster.shards()
        key = key_at(cluster, primary)
        other("SET", key, 1)
        cluster.etcd.kill()
        primary.freeze()
        self.fails("CLUSTERDOWN shard 1 .*needs etcd", other, "GET", key)
        primary.kill()
        cluster.etcd.start()
        self.assertEqual(self.eventually(lambda: other("GET", key)), b"1")

    def test_recover_mends_an_etcd_that_is_old_or_empty(self):
        cluster = self.start()
        cluster.create(2, 2)
        node = cluster.nodes[0]
        data = cluster.etcd.members[0].folder / "data"
        cluster.etcd.kill()
        shutil.copytree(data, data.with_name("old"))
        cluster.etcd.start()
        self.eventually(cluster.is_whole)
        keys = fill(node, "t", 100)
        cluster.operate("failover", 1)
        for number, complaint in enumerate(["gone back", "has lost"], 1):
            self.eventually(cluster.is_whole)
            cluster.etcd.kill()
            shutil.rmtree(data)
            if complaint == "gone back":
                data.with_name("old").rename(data)
            cluster.etcd.start()
            self.eventually(lambda: complaint in cluster.status()["etcd_failure"])
            self.assertEqual(scan(node, "t", "KEYSONLY"), keys)
            self.fails("cellar cluster recover", node, "CTABLE", "CREATE", "new")
            cluster.operate("recover")
            self.eventually(lambda: all(cluster.status(each)["etcd"] for each in cluster.nodes))
            self.eventually(lambda: node("CTABLE", "CREATE", f"new{number}", "IFNOTEXISTS"))
            self.eventually(lambda: cluster.tool("cluster", "failover", 2).returncode == 0)
            self.assertEqual(scan(node, "t", "KEYSONLY"), keys)

    def test_a_folder_or_a_version_that_does_not_belong_is_refused(self):
        cluster, other = self.start(), self.start()
        for each in cluster, other:
            each.create(1, 1)
        node = cluster.nodes[0]
        node("SET", "k", 1)
        node.stop()
        own = node.arguments

        def is_refused(cause, *arguments):
            node.arguments = list(arguments)
            with self.assertRaisesRegex(BenchError, cause):
                node.start()

        is_refused("belongs to the cluster 'trial'", *own, "--cluster-name", "other")
        is_refused("belongs to another cluster", *own, "--cluster-etcd", other.etcd.urls)
        is_refused("give --cluster-etcd", *own[4:])
        key = in_base64("/cellar/trial/cluster")
        record = cluster.etcd.call("kv/range", key=key)["kvs"][0]["value"]
        newer = json.loads(base64.b64decode(record)) | {"version": 2}
        cluster.etcd.call("kv/put", key=key, value=in_base64(json.dumps(newer)))
        is_refused("run one release on all nodes", *own)
        cluster.etcd.call("kv/put", key=key, value=record)
        node.start()
        self.assertEqual(self.eventually(lambda: node("GET", "k")), b"1")
        self.fails("run one release", node, "CPEER", "HELLO", 2, "secret", "node")
