"""The cellar program's tools, against a cluster."""

import functools
import http.server
import json
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.servers import encode
from trial import SharedTrial, connect, fill, pairs, scan


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Tools(SharedTrial):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tool(self, *words):
        return self.succeeds(self.cluster.tool(*words))

    def test_status_shows_every_node(self):
        text = self.tool("cluster", "status")
        self.assertEqual((text.count("serving"), text.count("in sync")), (3, 3))
        self.assertEqual(len(json.loads(self.tool("cluster", "status", "--json"))["shards"]), 3)
        for words, cause in [
            (["grow"], "no action 'grow'"),
            (["drain"], "needs a NODE"),
            (["drain", "nobody"], "no node has"),
            (["status", "--copies", 2], "for create"),
            (["create"], "exists already"),
            (["failover", 9], "no shard '9'"),
            (["forget", self.node.address], "drain it first"),
            (["recover"], "nothing to recover"),
        ]:
            self.is_refused(self.cluster.tool("cluster", *words), cause)
        lone = self.start_lone(self.cluster)
        self.is_refused(self.cluster.tool("cluster", "status", node=lone), "no cluster's node")

    def test_import_export_sql_balance_and_bench(self):
        lines = [f"k{number:03},{number % 7},{number}" for number in range(500)]
        (self.folder / "in.csv").write_text("\n".join(["id,kind,n", *lines]))
        self.tool("import", "t", self.folder / "in.csv", "--key", "{id}")
        query = 'SELECT "d:kind", sum("d:n") FROM t GROUP BY 1 ORDER BY 1'
        sums = [f"{kind},{sum(range(kind, 500, 7))}" for kind in range(7)]
        self.assertEqual(self.tool("sql", "--csv", query).splitlines()[1:], sums)
        self.assertIn("500", self.tool("balance", "t"))
        self.assertIn("k499", self.tool("scan", "t", "REV", "COUNT", 1))

        self.node("CINDEX", "CREATE", "t", "d:n", "NUM")
        self.node("CTABLE", "CREATE", "whole", "SPREAD", "no")
        self.node("CPUT", "whole", "r", "d:x", 1)
        for table in "t", "whole":
            (self.folder / "dump.jsonl").write_text(self.tool("export", table))
            self.tool("import", "again", self.folder / "dump.jsonl")
            self.assertEqual(scan(self.node, "again"), scan(self.node, table))
            before, after = (pairs(self.node("CTABLE", "INFO", name)) for name in (table, "again"))
            self.assertEqual((after["spread"], after["indexes"]), (before["spread"], before["indexes"]))
            self.node("CTABLE", "DROP", "again")
        self.assertIn("scan", self.tool("bench", "-t", "load,get,put,scan", "-r", 300, "-n", 300, "-c", 4))

    def test_a_backup_is_of_one_instant_and_opens_anywhere(self):
        keys = fill(self.node, "t", 2000)
        self.node("CINDEX", "CREATE", "t", "d:n", "NUM")
        self.node.pipe(encode(["RPUSH", "list", number]) for number in range(3000))
        self.node(
            "FUNCTION", "LOAD", "REPLACE", "#!lua name=one\nredis.register_function('one', function() return 1 end)"
        )
        is_done = threading.Event()

        def count_in_turn():
            call = connect(self.node).execute_command
            while not is_done.is_set():
                for name in "abcdef":
                    call("INCR", name)

        with ThreadPoolExecutor() as threads:
            writer = threads.submit(count_in_turn)
            self.eventually(lambda: self.node("GET", "f"))
            finished = self.cluster.tool("cluster", "backup", self.folder / "backup")
            is_done.set()
            writer.result()
        self.succeeds(finished)
        self.is_refused(self.cluster.tool("cluster", "backup", self.folder / "backup"), "already has")
        self.is_refused(self.cluster.tool("cluster", "restore", self.folder / "backup"), "no tables and no keys")

        smaller = self.start()
        smaller.create(2, 1)
        whole = (self.folder / "backup/cellar.snapshot").read_bytes()
        (self.folder / "cellar.snapshot").write_bytes(whole[:-100])
        self.is_refused(smaller.tool("cluster", "restore", self.folder), "cut short")
        smaller.operate("restore", self.folder / "backup")
        lone = self.start_lone(self.cluster)
        lone.stop()
        lone.wipe()
        shutil.copy(self.folder / "backup/cellar.snapshot", lone.folder)
        lone.start()
        for node in smaller.nodes[0], lone:
            self.assertEqual(scan(node, "t", "BY", "d:n", "KEYSONLY"), keys)
            self.assertEqual((node("LLEN", "list"), node("FCALL", "one", 1, "a")), (3000, 1))
            counts = list(map(int, node("MGET", *"abcdef")))
            self.assertEqual(counts, sorted(counts, reverse=True))
            self.assertLessEqual(counts[0] - counts[-1], 1)

    def test_migrate_copies_keys_of_any_size(self):
        source = self.start_lone(self.cluster)
        source.pipe(encode(["RPUSH", f"list{number % 3}", "x" * 200]) for number in range(30000))
        source.pipe(encode(["SET", f"key{number}", number, "EX", 5000]) for number in range(200))
        source("SET", "{}odd}", "x" * 3_000_000)
        source("XADD", "stream", "1-1", "f", 1)
        self.tool("migrate", "--from", f"redis://{source.address}")
        keys = source("KEYS", "*")
        self.assertCountEqual(self.node("KEYS", "*"), keys)
        self.assertTrue([self.node("DUMP", key) for key in keys] == [source("DUMP", key) for key in keys])

    def write_site(self, *targets):
        links = "".join(f'<a href="http://{host}/">to {host}</a>' for host in targets)
        (self.folder / "index.html").write_text(f'<title>Home</title><a href="wine.html">cellar wine</a>{links}')
        (self.folder / "wine.html").write_text("<title>Wine</title>burgundy")

    def anchors(self):
        return scan(self.node, "web", "COLPREFIX", "anchor:home.test", "KEYSONLY")

    def test_ingest_finishes_what_an_interrupted_run_began(self):
        ingest = "ingest", "web", self.folder, "--base", "http://home.test/"
        self.write_site("a.test", "b.test")
        self.tool(*ingest)
        self.assertEqual(self.anchors(), [b"test.a", b"test.b", b"test.home/wine.html"])
        # Only the page's own row can be written, as if the tool had died after that step.
        self.write_site("b.test", "c.test")
        self.node("CTABLE", "ALTER", "web", "STRICT", "yes")
        for node in self.nodes:
            node("ACL", "SETUSER", "brief", "on", ">secret", "~*", "+@all", "-cdel", "-evalsha")
        self.is_refused(self.cluster.tool(*ingest, "--user", "brief", "-a", "secret"), "NOPERM .*cdel")
        self.tool(*ingest)
        self.assertEqual(self.anchors(), [b"test.b", b"test.c", b"test.home/wine.html"])
        self.assertEqual(len(self.node("CGET", "web", "test.home/index.html", "FAMILY", "link")), 3)

    def test_crawl_rank_and_search(self):
        self.write_site("a.test")
        handler = functools.partial(QuietHandler, directory=self.folder)
        site = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=site.serve_forever, daemon=True).start()
        self.addCleanup(site.shutdown)
        crawl = "crawl", "web", "http://home.test/", "--delay", 0, "--connect-to", f"::127.0.0.1:{site.server_port}"
        self.assertIn("2 pages", self.cluster.tool(*crawl).stderr)
        self.assertIn("2 unchanged", self.cluster.tool(*crawl).stderr)
        self.assertEqual(self.anchors(), [b"test.a", b"test.home/wine.html"])
        self.tool("rank", "web")
        self.assertIn("http://home.test/wine.html", self.tool("search", "web", "burgundy"))
