"""Log-ins, broken links and refusals: what is sent again, and what never is."""

import os
import signal
import threading
from pathlib import Path

from pandas import DataFrame
from proxy import HANG_UP, SILENCE, Proxy
from support import HOST, ServerTest

import cellar


class Failures(ServerTest):
    def through(self, command, *outcomes, **options):
        """Connects through a proxy that meets such commands with these outcomes in turn, and then forwards them."""
        outcomes = list(outcomes)

        def answer(words, forward):
            outcome = outcomes.pop(0) if words[0] == command and outcomes else None
            if isinstance(outcome, str):
                return Exception(outcome)
            reply = forward()
            return reply if outcome is None else outcome

        self.proxy = self.enterContext(Proxy(answer))
        return self.connect(self.proxy.port, **options).table("t")

    def test_a_write_whose_reply_is_lost_is_not_sent_again(self):
        table = self.through(b"CINCRBY", HANG_UP)
        with self.assertRaises(cellar.UncertainError):
            table.counter_inc("r", "c:n")
        self.assertEqual(table.counter_inc("r", "c:n"), 2)

    def test_nor_is_one_that_timed_out(self):
        table = self.through(b"CINCRBY", SILENCE, timeout=1000)
        with self.assertRaises(cellar.UncertainError):
            table.counter_inc("r", "c:n")
        self.assertEqual(self.proxy.rows(b"CINCRBY"), [b"r"])

    def test_nor_is_one_that_the_server_is_unsure_of(self):
        doubts = "UNCERTAIN the link broke", "READONLY demoted. This connection's last writes may or may not last"
        table = self.through(b"CPUT", *doubts)
        for doubt in doubts:
            with self.assertRaisesRegex(cellar.UncertainError, doubt):
                table.put("r", {"d:x": "1"})
        self.assertEqual(len(self.proxy.rows(b"CPUT")), 2)

    def test_a_write_that_was_put_off_is_sent_again(self):
        table = self.through(b"CINCRBY", "TRYAGAIN moving", "CLUSTERDOWN no primary", "LOADING the data")
        self.assertEqual(table.counter_inc("r", "c:n"), 1)

    def test_until_retry_for_has_passed(self):
        table = self.through(b"CPUT", *["CLUSTERDOWN no primary"] * 100, retry_for=0.05)
        with self.assertRaises(cellar.CommandError) as caught:
            table.put("r", {"d:x": "1"})
        self.assertEqual(caught.exception.code, "CLUSTERDOWN")

    def test_a_scan_goes_on_after_a_broken_link(self):
        self.fill("a", "b", "c")
        table = self.through(b"CSCAN", None, HANG_UP)
        self.assertEqual([key for key, _ in table.scan(batch_size=1)], [b"a", b"b", b"c"])

    def test_a_read_that_timed_out_is_not_waited_for_again(self):
        with self.assertRaises(cellar.TimedOutError):
            self.through(b"CGET", SILENCE, timeout=1000).row("r")

    def test_a_connection_that_was_closed_while_idle_is_no_doubt(self):
        table = self.through(b"")
        self.proxy.hang_up()
        self.assertEqual(table.counter_inc("r", "c:n"), 1)

    def test_a_batch_that_is_cut_tells_the_fate_of_each_write(self):
        keys = [b"%05d" % number for number in range(6000)]
        with self.assertRaises(cellar.BatchError) as caught, self.through(b"CPUT", None, HANG_UP).batch() as batch:
            for key in keys:
                batch.put(key, {"d:x": "1"})
        failures = dict(caught.exception.failures)
        uncertain = {key for key, error in failures.items() if isinstance(error, cellar.UncertainError)}
        stored = {key for key, _ in self.table.scan()}
        self.assertEqual(stored - uncertain, set(keys) - set(failures))
        self.assertIn(keys[1], stored & uncertain)
        self.assertIsInstance(failures[keys[-1]], cellar.UnavailableError)
        self.assertEqual(len(self.proxy.rows(b"CPUT")), len(stored))

    def test_a_retry_never_overtakes_a_later_write_to_its_row(self):
        table = self.through(b"CPUT", "TRYAGAIN moving", "TRYAGAIN moving")
        with self.assertRaisesRegex(cellar.BatchError, "1 of 3.*b'a'.*TRYAGAIN"), table.batch() as batch:
            for key, value in ("a", "old"), ("b", "only"), ("a", "new"):
                batch.put(key, {"d:x": value})
        self.assertEqual([self.table.cells(key, "d:x") for key in "ab"], [[b"new"], [b"only"]])

    def test_but_a_frames_versions_are_retried_in_any_order(self):
        frame = DataFrame({"id": ["a", "a"], "at": [1, 2], "x": ["old", "new"]})
        self.through(b"CPUT", "TRYAGAIN moving").write_frame(frame, "id", "at")
        self.assertEqual(self.table.cells("a", "d:x"), [b"new", b"old"])

    def test_after_ctrl_c_the_next_call_gets_its_own_reply(self):
        self.fill("a", "b")
        interrupted = threading.Event()

        def answer(words, forward):
            if words[2:] == [b"a"]:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                interrupted.wait()
            return forward()

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        table = self.connect(self.enterContext(Proxy(answer)).port).table("t")
        with self.assertRaises(KeyboardInterrupt):
            table.row("a")
        interrupted.set()
        self.assertEqual(table.row("b"), {b"d:x": b"b"})

    def test_no_server(self):
        table = self.through(b"", retry_for=0)
        self.proxy.stop()
        with self.assertRaisesRegex(cellar.UnavailableError, str(self.proxy.port)):
            table.put("r", {"d:x": "1"})
        with self.assertRaises(ConnectionError):
            self.connect(self.proxy.port)
        with self.assertRaises(cellar.UnavailableError):
            self.connect(self.proxy.port, autoconnect=False).tables()


class LoggingIn(ServerTest):
    def test_a_user_with_few_rights(self):
        self.fill("a")
        self.connection.execute("ACL", "SETUSER", "reader", "on", ">secret", "%R~t", "+cget")
        table = self.connect(username="reader", password="secret").table("t")
        self.assertEqual(table.row("a"), {b"d:x": b"a"})
        with self.assertRaisesRegex(cellar.CommandError, "^NOPERM"):
            table.put("a", {"d:x": "1"})
        with self.assertRaisesRegex(cellar.CommandError, "^WRONGPASS"):
            self.connect(username="reader", password="wrong")

    def test_a_unix_socket(self):
        self.fill("a")
        with cellar.Connection(unix_socket=Path(os.environ["CELLAR_SOCKET"])) as connection:
            self.assertEqual(connection.tables(), [b"t"])

    def test_tls_checks_the_servers_certificate(self):
        self.fill("a")
        folder, port = Path(os.environ["CELLAR_CERTIFICATES"]), int(os.environ["CELLAR_TLS_PORT"])
        identity = dict(tls=True, cert=folder / "client.crt", key=folder / "client.key")
        self.assertEqual(self.connect(port, ca_cert=folder / "ca.crt", **identity).tables(), [b"t"])
        with self.assertRaisesRegex(cellar.UnavailableError, "certificate"):
            cellar.Connection(HOST, port, **identity)
