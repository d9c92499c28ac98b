"""Redis's clients, plain and in their cluster forms, and Cellar's own."""

import os
import subprocess

import redis

from trial import ROOT, SERVER, SharedTrial, cluster_port, scan


def run(*words, text="", **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(list(map(str, words)), input=text, capture_output=True, text=True, env=environment)


class Clients(SharedTrial):
    def require_node_modules(self, folder):
        if not (ROOT / "tests/system" / folder / "node_modules").exists():
            self.skipTest("./dev test installs the Node libraries")

    def test_redis_cli(self):
        commands = "".join(f"INCR k{number}\nCINCRBY t r{number} d:n 1\n" for number in range(20))
        ports = self.node.port, cluster_port(self.node)
        for count, flags in enumerate([("-p", ports[0]), ("-c", "-p", ports[0]), ("-c", "-p", ports[1])], 1):
            lines = self.succeeds(run("redis-cli", *flags, text=commands)).splitlines()
            self.assertEqual([line for line in lines if "Redirected" not in line], [str(count)] * 40)
        for port in ports:
            checked = self.succeeds(run("redis-cli", "--cluster", "check", f"127.0.0.1:{port}"))
            self.assertIn("All 16384 slots covered", checked)

    def test_redis_benchmark(self):
        for flags in ("-p", self.node.port), ("--cluster", "-p", cluster_port(self.node)):
            finished = run("redis-benchmark", *flags, "-n", 300, "-c", 6, "-q", "-t", "set,get,lpush,lrange_100")
            self.assertIn("LRANGE_100", self.succeeds(finished))
            self.assertNotRegex(finished.stdout + finished.stderr, "WARN|ERR|rror")

    def test_redis_py(self):
        for count, kind in enumerate([redis.Redis, redis.RedisCluster], 1):
            client = kind("127.0.0.1", self.node.port)
            for number in range(30):
                self.assertEqual(client.incr(f"k{number}"), count)
                self.assertEqual(client.execute_command("CINCRBY", "t", f"r{number}", "d:n", 1), count)
            self.assertEqual(len(set(client.scan_iter())), 30)
            self.assertEqual(client.execute_command("CCOUNT", "t"), 30)

    def test_node_redis_and_ioredis(self):
        self.require_node_modules("clients")
        self.assertEqual(self.succeeds(run("node", ROOT / "tests/system/clients/node_cluster.js", self.node.port)), "")
        self.assertEqual(self.node("CAGG", "t", "SUM", "d:n"), [[b"120"]])

    def test_the_python_package_sends_each_row_to_its_owner(self):
        program = f"""if True:
            import cellar
            table = cellar.Connection("127.0.0.1", {self.node.port}).create_table("t", {{"d": {{}}}})
            for number in range(60):
                table.put(b"r%02d" % number, {{b"d:n": b"1"}})
            print(len(list(table.scan())))"""
        before = [node.info("cluster_forwarded") for node in self.nodes]
        finished = run("/usr/bin/python3", "-B", "-c", program, PYTHONPATH=ROOT / "clients/python/src")
        self.assertEqual(self.succeeds(finished), "60\n")
        self.assertEqual([node.info("cluster_forwarded") for node in self.nodes], before)
        self.assertEqual(len(scan(self.node, "t")), 60)

    def test_the_python_package_has_its_features(self):
        path = f"{ROOT}/clients/python/src:{ROOT}/clients/python/tests"
        tool = SERVER.path.with_name("cellar")
        for module in "test_happybase", "test_features", "test_frames":
            command = ["/usr/bin/python3", "-B", "-m", "unittest", module]
            self.succeeds(run(*command, PYTHONPATH=path, CELLAR_PORT=self.node.port, CELLAR_TOOL=tool))

    def test_the_console(self):
        self.require_node_modules("console")
        script = ROOT / "tests/system/console/cluster_test.js"
        output = self.succeeds(run("node", "--test-reporter=spec", script, CELLAR_CLUSTER_PORT=self.node.port))
        self.assertIn("skipped 0", output)
