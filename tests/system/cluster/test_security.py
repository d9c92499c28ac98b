"""Passwords, users and TLS: on both ports, between peers, and toward etcd."""

import subprocess
import tempfile
from pathlib import Path

import redis

from bench.clusters import Etcd
from bench.network import Network, lasting_port
from trial import Trial, cluster_port, connect, key_at, scan


def issue(folder, name, *more):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj".split()
    files = "-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"
    subprocess.run([*command, f"/O={name}", *files, *more], check=True, capture_output=True)


class Security(Trial):
    def test_forwarding_gives_a_user_no_more_rights(self):
        cluster = self.start("--requirepass", "secret")
        cluster.create(2, 1)
        near, far = cluster.nodes
        row = key_at(cluster, far)
        for table in "open", "closed":
            near("CPUT", table, row, "d:x", 1, "TS", 1)
        for port in near.port, cluster_port(near):
            with self.assertRaises(redis.AuthenticationError):
                connect(near, port).execute_command("CGET", "open", row)

        rules = "ACL", "SETUSER", "ada", "on", ">hers", "%R~open", "+@all", "-@admin"
        near(*rules)
        call = connect(near, username="ada", password="hers").execute_command
        self.fails("missing or disabled", call, "CVAL", "open", row, "d:x")
        far(*rules)
        self.assertEqual(call("CVAL", "open", row, "d:x"), b"1")
        self.assertEqual(call("CTABLE", "LIST"), [b"open"])
        # Its first row takes it to the other node.
        script = "redis.call('CGET', 'open', ARGV[2]) return redis.call('CVAL', ARGV[1], ARGV[2], 'd:x')"
        self.assertEqual(call("EVAL_RO", script, 0, "open", row), b"1")
        far("ACL", "SETUSER", "ada", "~*")
        self.fails("other rules", call, "EVAL_RO", script, 0, "closed", row)
        for words in [
            ["CGET", "closed", row],
            ["CSCAN", "closed"],
            ["CDUMP", "closed", 0],
            ["CPUT", "open", row, "d:x", 2],
            ["CTABLE", "DROP", "open"],
            ["CTABLE", "COPY", "open", "mine"],
            ["EVAL", "return redis.call('CGET', 'closed', KEYS[1])", 1, row],
            ["CLUSTER", "BACKUP", 0],
            ["CLUSTER", "DRAIN", far.address],
        ]:
            self.fails("(?i)permission|other rules", call, *words)
        self.assertEqual(len(scan(near, "open", "VERSIONS", "ALL")[0][1]), 1)

        # The link that last acted for her is other users' too.
        call("CVAL", "open", row, "d:x")
        self.assertEqual(far("CLIENT", "KILL", "USER", "ada"), 0)
        far("ACL", "DELUSER", "ada")
        self.assertIn(b"user=ada", far("CLIENT", "LIST"))
        self.fails("missing or disabled", call, "CVAL", "open", row, "d:x")

    def test_only_a_peer_may_act_for_a_user(self):
        cluster = self.start()
        cluster.create(1, 1)
        node = cluster.nodes[0]
        call = connect(node, cluster_port(node)).execute_command
        self.fails("not of the same cluster", call, "CPEER", "HELLO", 1, "0" * 64, call("CLUSTER", "MYID"))
        for words in ["AS", "default", "", 2, 0, 0, "-"], ["RECORDS"], ["BEAT", 1, 1, 0, 0], ["LIBRARIES", ""]:
            self.fails("only another node", call, "CPEER", *words)

    def test_tls_and_a_login_hold_everywhere(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        issue(folder, "ca", "-addext", "keyUsage=critical,keyCertSign")
        signed = "-CA", folder / "ca.crt", "-CAkey", folder / "ca.key", "-addext", "basicConstraints=CA:FALSE"
        issue(folder, "node", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
        ca, cert, key = (str(folder / name) for name in ("ca.crt", "node.crt", "node.key"))
        served = "--cert-file", cert, "--key-file", key, "--trusted-ca-file", ca, "--client-cert-auth"
        etcd = Etcd(Network(), folder, 1, *served)
        control = ["etcdctl", "--endpoints", etcd.urls, "--cacert", ca, "--cert", cert, "--key", key]
        for words in [
            "user add root:root",
            "user add cellar:word",
            "role add cellar",
            "role grant-permission cellar --prefix readwrite /cellar/",
            "user grant-role cellar cellar",
            "auth enable",
        ]:
            subprocess.run([*control, *words.split()], check=True, capture_output=True)

        flags = ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", ca, "--tls-cluster", "yes"]
        flags += ["--cluster-etcd-ca-file", ca, "--cluster-etcd-cert-file", cert, "--cluster-etcd-key-file", key]
        cluster = self.start(*flags, "--cluster-etcd-user", "cellar", "--requirepass", "secret", etcd=etcd)
        ports = [lasting_port() for _ in range(5)]
        nodes = [cluster.add_node("--tls-port", str(port), "--cluster-etcd-password", "word") for port in ports[:4]]
        self.eventually(lambda: sum(spare["up"] for spare in cluster.status()["spares"]) == 4)
        cluster.operate("create")
        stranger = cluster.add_node("--tls-port", str(ports[4]), "--cluster-etcd-password", "wrong")
        self.assertIn("authentication failed", cluster.status(stranger)["etcd_failure"])

        tls = {"ssl": True, "ssl_ca_certs": ca, "ssl_certfile": cert, "ssl_keyfile": key, "password": "secret"}
        for port in ports[0], ports[0] + 10_000:
            call = connect(nodes[0], port, **tls).execute_command
            for row in range(20):
                call("CPUT", "t", row, "d:x", 1)
            self.assertEqual(call("CCOUNT", "t"), 20)
        with self.assertRaises(redis.ConnectionError):
            connect(nodes[0], ports[0] + 10_000, password="secret")
        # etcd's tokens do not outlast it.
        etcd.kill()
        etcd.start()
        self.eventually(lambda: cluster.tool("cluster", "failover", 1).returncode == 0)
        self.assertEqual(nodes[1]("CCOUNT", "t"), 20)
