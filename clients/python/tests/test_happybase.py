"""The calls that happybase has. The expected shapes are those of its manual."""

import os
import struct
import threading
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

from support import HOST, NOON, NOON_MICROS, PORT, ServerTest

import cellar


class Definitions(ServerTest):
    def test_families_take_happybases_options(self):
        families = {
            "a": dict(max_versions=10, block_cache_enabled=False, time_to_live=-1),
            "b:": dict(time_to_live=timedelta(hours=1), min_versions=1, compression="SNAPPY"),
            "c": dict(),
        }
        self.connection.create_table("t", families)
        found = self.table.families()
        self.assertEqual(
            {name: list(options.values()) for name, options in found.items()},
            {
                b"a": [b"a:", 10, 0, None, b"NONE"],
                b"b": [b"b:", None, 1, 3600, b"ZSTD"],
                b"c": [b"c:", 3, 0, None, b"NONE"],
            },
        )
        self.assertEqual(self.connection.create_table("u", found).families(), found)

    def test_a_misspelt_option_makes_no_table(self):
        with self.assertRaisesRegex(ValueError, "max_version'"):
            self.connection.create_table("t", {"d": {"max_version": 1}})
        self.assertEqual(self.connection.tables(), [])

    def test_a_table_is_created_once_and_deleted_once(self):
        self.connection.create_table("t", {"d": {}})
        with self.assertRaisesRegex(cellar.CommandError, "exists"):
            self.connection.create_table("t", {"d": {}})
        self.connection.create_table("t", {"d": {}}, exist_ok=True)
        self.assertEqual([self.connection.delete_table("t", disable=True) for _ in range(2)], [True, False])

    def test_a_prefix_hides_other_tables(self):
        self.fill("a")
        prefixed = self.connect(table_prefix="app")
        prefixed.table("users").put("ada", {"d:x": "1"})
        self.assertEqual(prefixed.tables(), [b"users"])
        self.assertEqual(self.connection.tables(), [b"app_users", b"t"])
        self.assertEqual(prefixed.table("t", use_prefix=False).row("a"), {b"d:x": b"a"})


class Rows(ServerTest):
    def test_str_and_bytes_name_the_same_things(self):
        self.table.put("ключ", {"d:é": "значение", b"d:\xff\r\n": b"\x00\r\n"})
        self.assertEqual(
            self.table.row("ключ".encode()), {"d:é".encode(): "значение".encode(), b"d:\xff\r\n": b"\0\r\n"}
        )
        self.assertEqual(self.table.row("other"), {})

    def test_numbers_and_times_are_stored_as_text(self):
        values = [10**30, 0.1, Decimal("1E+3"), True, NOON.astimezone(timezone(timedelta(hours=2))), date(2024, 1, 2)]
        self.table.put(7, {f"d:{place}": value for place, value in enumerate(values)})
        self.assertEqual(
            [value for _, _, value in self.server("CGET", "t", "7")],
            [b"1" + b"0" * 30, b"0.1", b"1000", b"true", b"2024-01-31T12:00:00.000000Z", b"2024-01-02"],
        )

    def test_what_cannot_be_stored_is_named(self):
        with self.assertRaisesRegex(TypeError, "'d:b'.*NoneType"):
            self.table.put("r", {"d:a": "1", "d:b": None})
        with self.assertRaisesRegex(TypeError, "row key"):
            self.table.put(1.0, {"d:a": "1"})
        with self.assertRaisesRegex(ValueError, "'EX' has no colon"):
            self.table.put("r", {"d:a": "1", "EX": "5"})
        self.assertIsNone(self.table.put("r", {}))
        self.assertEqual(self.connection.tables(), [])

    def test_columns_select_columns_and_families(self):
        self.table.put("r", {"a:": "0", "a:x": "1", "b:x": "2", "b:y": "3", "URL:x": "4"})
        self.assertEqual(list(self.table.row("r", ["a", b"b:y"])), [b"a:", b"a:x", b"b:y"])
        self.assertEqual(list(self.table.row("r", ("b:", "URL"))), [b"URL:x", b"b:x", b"b:y"])
        with self.assertRaisesRegex(TypeError, "list"):
            self.table.row("r", "a:x")

    def test_rows_keep_the_order_given_and_leave_out_what_is_missing(self):
        self.fill("a", "b")
        self.assertEqual(self.table.rows(["b", "x", b"a"]), [(b"b", {b"d:x": b"b"}), (b"a", {b"d:x": b"a"})])
        self.assertEqual(self.table.rows([]), [])
        with self.assertRaisesRegex(TypeError, "list"):
            self.table.rows("ab")

    def test_versions_are_read_up_to_a_timestamp(self):
        for at in 0, 2, 3, 4, 5:
            self.assertEqual(self.table.put("r", {"d:x": at}, timestamp=at), at)
        self.assertEqual(self.table.cells("r", "d:x"), [b"5", b"4", b"3", b"2", b"0"])
        self.assertEqual(self.table.cells("r", "d:x", 2, 3, True), [(b"3", 3), (b"2", 2)])
        self.assertEqual(self.table.cells("r", "d:x", since=4), [b"5", b"4"])
        self.assertEqual(self.table.row("r", timestamp=0, include_timestamp=True), {b"d:x": (b"0", 0)})
        self.assertEqual(self.table.rows(["r"], timestamp=4), [(b"r", {b"d:x": b"4"})])
        self.assertEqual(self.table.delete("r", timestamp=3), 3)
        self.assertEqual(self.table.cells("r", "d:x"), [b"5", b"4"])

    def test_a_delete_takes_no_more_than_it_names(self):
        self.table.put("r", {"a:": "0", "a:x": "1", "b:x": "2", "b:y": "3", "c:z": "4"})
        self.assertEqual(self.table.delete("r", []), 0)
        self.assertEqual(self.table.delete("r", ["a:", "b"]), 3)
        self.assertEqual(list(self.table.row("r")), [b"a:x", b"c:z"])
        self.assertEqual(self.table.delete("r"), 2)

    def test_counters(self):
        table = self.table
        self.assertEqual(table.counter_get("r", "c:n"), 0)
        self.assertEqual([table.counter_inc("r", "c:n"), table.counter_inc("r", "c:n", value=3)], [1, 4])
        table.counter_set("r", "c:n", 2**62)
        self.assertEqual(table.counter_dec("r", "c:n"), 2**62 - 1)
        with self.assertRaisesRegex(cellar.CommandError, "overflow"):
            table.counter_inc("r", "c:n", 2**63 - 1)
        table.put("r", {"c:n": struct.pack(">q", 5)})
        with self.assertRaisesRegex(ValueError, "decimal text"):
            table.counter_get("r", "c:n")

    def test_a_wide_row_is_written_whole_and_read_in_pages(self):
        data = {b"d:%05d" % number: b"%d" % number for number in range(20_000)}
        self.table.put("r", data)
        self.assertEqual(list(self.table.scan_row("r", batch_size=5000)), list(data.items()))
        self.assertEqual(list(self.table.scan_row("missing")), [])

    def test_a_value_larger_than_the_sockets_buffers(self):
        value = os.urandom(5_000_000)
        with self.table.batch() as batch:
            for key in "abc":
                batch.put(key, {"d:x": value})
        self.assertTrue(list(self.table.scan()) == [(key, {b"d:x": value}) for key in (b"a", b"b", b"c")])


class Times(ServerTest):
    def test_a_datetime_is_exact_in_any_zone_and_utc_without_one(self):
        tokyo = NOON.astimezone(timezone(timedelta(hours=9))) + timedelta(microseconds=1)
        for moment, micros in (tokyo, 1), (datetime(2024, 1, 31, 12), 0), (date(2024, 1, 31), -12 * 3600 * 10**6):
            self.assertEqual(self.table.put("r", {"d:x": "v"}, timestamp=moment), NOON_MICROS + micros)
        self.assertEqual(self.table.row("r", timestamp=datetime.max), {b"d:x": b"v"})
        self.assertEqual(self.table.delete("r", timestamp=datetime.max), 3)

    def test_what_may_be_milliseconds_needs_a_unit(self):
        calls = [
            lambda at: self.table.put("r", {"d:x": "v"}, timestamp=at),
            lambda at: self.table.row("r", timestamp=at),
            lambda at: self.table.scan(since=at),
            lambda at: self.table.delete("r", timestamp=at),
            lambda at: self.table.batch(timestamp=at),
        ]
        for call in calls:
            for at in 10**11, NOON_MICROS // 1000, 10**14 - 1:
                with self.assertRaisesRegex(ValueError, "timestamp_unit"):
                    call(at)
        for at in 10**11 - 1, 10**14:
            self.assertEqual(calls[0](at), at)
        self.assertEqual(self.connect(timestamp_unit="us").table("t").put("r", {"d:x": "v"}, 10**12), 10**12)

    def test_milliseconds_go_in_and_come_out(self):
        table, millis = self.connect(timestamp_unit="ms").table("t"), NOON_MICROS // 1000
        table.put("r", {"d:x": "v"}, timestamp=millis)
        self.assertEqual(self.server("CGET", "t", "r"), [[b"d:x", NOON_MICROS, b"v"]])
        self.server("CPUT", "t", "r", "d:x", "w", "TS", NOON_MICROS + 1999)
        self.assertEqual(table.cells("r", "d:x", include_timestamp=True), [(b"w", millis + 1), (b"v", millis)])
        self.assertEqual(table.row("r", timestamp=millis + 1), {b"d:x": b"w"})
        self.assertEqual(table.row("r", timestamp=millis), {b"d:x": b"v"})
        self.assertEqual(table.delete("r", timestamp=millis + 1), 2)

    def test_times_that_cannot_be_stored(self):
        for at, problem in (NOON_MICROS * 1000, "unit"), (-1, "1970"), (datetime(1969, 1, 1), "1970"), (1.5, "integer"):
            with self.assertRaisesRegex((TypeError, ValueError), problem):
                self.table.put("r", {"d:x": "v"}, timestamp=at)
        with self.assertRaisesRegex(ValueError, "'ns'"):
            self.connect(timestamp_unit="ns")


class Scans(ServerTest):
    def setUp(self):
        super().setUp()
        self.fill("a", "b", "ba", "bb", "c")

    def test_the_start_is_included_and_the_stop_is_not_in_either_direction(self):
        self.assertEqual(self.keys("b", "c"), ["b", "ba", "bb"])
        self.assertEqual(self.keys("c", "b", reverse=True), ["c", "bb", "ba"])
        self.assertEqual(self.keys(row_prefix="b", reverse=True), ["bb", "ba", "b"])
        self.assertEqual(self.keys("", ""), ["a", "b", "ba", "bb", "c"])
        self.assertEqual(self.keys("b", "b"), [])

    def test_pages_and_limits(self):
        self.assertEqual(self.keys(batch_size=2), ["a", "b", "ba", "bb", "c"])
        self.assertEqual(self.keys(batch_size=2, limit=3), ["a", "b", "ba"])
        with self.assertRaisesRegex(ValueError, "limit"):
            self.table.scan(limit=0)

    def test_an_empty_page_does_not_end_a_scan(self):
        with self.table.batch() as batch:
            for number in range(11_000):
                batch.put(f"m{number}", {"d:x": "no"})
            batch.put("z", {"d:x": "yes"})
        self.assertEqual(self.keys(where=cellar.column("d:x") == "yes"), ["z"])

    def test_scan_batching_splits_rows_and_loses_no_column(self):
        self.table.put("b", {"d:y": "1", "d:z": "2", "e:a": "3"})
        parts = [(key, list(row)) for key, row in self.table.scan("b", "bb", scan_batching=2)]
        self.assertEqual(parts, [(b"b", [b"d:x", b"d:y"]), (b"b", [b"d:z", b"e:a"]), (b"ba", [b"d:x"])])

    def test_since_still_gives_the_newest_version(self):
        self.table.put("a", {"d:x": "new"})
        self.assertEqual(next(self.table.scan(since=1)), (b"a", {b"d:x": b"new"}))

    def test_a_filter_string_is_refused(self):
        with self.assertRaisesRegex(TypeError, "where="):
            self.table.scan(filter="KeyOnlyFilter()")


class Batches(ServerTest):
    def test_nothing_is_sent_before_the_end_and_a_rows_order_is_kept(self):
        with self.table.batch(timestamp=5) as batch:
            batch.put("a", {"d:x": "1", "d:y": "1"})
            batch.delete("a", ["d:x"])
            batch.delete("a", [])
            batch.put("b", {"d:x": "2"}, expire=100)
            self.assertEqual(self.keys(), [])
        self.assertEqual(self.server("CGET", "t", "a"), [[b"d:y", 5, b"1"]])
        self.assertGreater(self.server("CTTL", "t", "b", "d:x"), 0)

    def test_batch_size_counts_cells(self):
        batch = self.table.batch(batch_size=4)
        for key in "abc":
            batch.put(key, {"d:x": "1", "d:y": "2"})
        self.assertEqual(self.keys(), ["a", "b"])

    def test_only_a_transaction_is_dropped_when_its_block_raises(self):
        for transaction, expected in (True, []), (False, ["a"]):
            with self.assertRaises(KeyError), self.table.batch(transaction=transaction) as batch:
                batch.put("a", {"d:x": "1"})
                raise KeyError
            batch.send()
            self.assertEqual(self.keys(), expected)

    def test_refused_writes_are_listed_and_the_others_are_made_once(self):
        self.connection.create_table("t", {"d": {}}, strict=True)
        batch = self.table.batch()
        for key, column in ("a", "d:x"), ("b", "typo:x"), ("c", "d:x"):
            batch.put(key, {column: "1"})
        with self.assertRaisesRegex(cellar.BatchError, "1 of 3.*b'b'.*typo") as caught:
            batch.send()
        self.assertEqual([row for row, _ in caught.exception.failures], [b"b"])
        with self.assertRaises(cellar.BatchError):
            batch.send()
        batch.put("b", {"d:x": "2"})
        batch.send()
        self.assertEqual([self.table.cells(key, "d:x") for key in "abc"], [[b"1"], [b"2"], [b"1"]])


class Threads(ServerTest):
    def test_threads_share_a_connection(self):
        counts = []
        threads = [
            threading.Thread(target=lambda: counts.extend([self.table.counter_inc("r", "c:n") for _ in range(50)]))
            for _ in range(4)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(sorted(counts), list(range(1, 201)))

    def test_a_pool_lends_again_to_the_same_thread_and_makes_others_wait(self):
        pool, outcomes = cellar.ConnectionPool(size=1, host=HOST, port=PORT), []

        def borrow():
            try:
                with pool.connection(timeout=0.01) as connection:
                    outcomes.append(connection.tables())
            except cellar.NoConnectionsAvailable:
                outcomes.append("busy")

        def borrow_on_another_thread():
            thread = threading.Thread(target=borrow)
            thread.start()
            thread.join()

        with pool.connection() as connection:
            self.addCleanup(connection.close)
            borrow()
            borrow_on_another_thread()
        borrow_on_another_thread()
        self.assertEqual(outcomes, [[], "busy", []])
