"""What Cellar has beyond happybase."""

import itertools
import threading
from datetime import datetime, timedelta, timezone

from support import NOON, NOON_MICROS, ServerTest

import cellar
from cellar import GroupBy, Range, cell_value, column


class Conditions(ServerTest):
    def test_a_write_whose_condition_fails_returns_none(self):
        first = self.table.put("r", {"d:x": "1"}, only_if=cellar.row_missing())
        self.assertIsNone(self.table.put("r", {"d:x": "2"}, only_if=cellar.row_missing()))
        unchanged = column("d:x").written_at(first)
        self.assertGreater(self.table.put("r", {"d:x": "3"}, only_if=unchanged & cellar.row_exists()), first)
        self.assertIsNone(self.table.delete("r", only_if=unchanged))
        self.assertEqual(self.table.cells("r", "d:x"), [b"3", b"1"])

    def test_a_rounded_timestamp_cannot_guard_a_write(self):
        table = self.connect(timestamp_unit="ms").table("t")
        with self.assertRaisesRegex(ValueError, "exact"):
            table.put("r", {"d:x": "2"}, only_if=column("d:x").written_at(table.put("r", {"d:x": "1"})))

    def test_numbers_compare_as_numbers_and_text_as_bytes(self):
        self.fill("10", "9", "9.0", "nine", "18446744073709551615")
        x = column("d:x")
        for condition, expected in [
            (x == 9, ["9", "9.0"]),
            (x == "9", ["9"]),
            (x != "9", ["10", "18446744073709551615", "9.0", "nine"]),
            (x > 2**64 - 2, ["18446744073709551615"]),
            (x <= 9.5, ["9", "9.0"]),
            (x < "9", ["10", "18446744073709551615"]),
            (x >= "9.0", ["9.0", "nine"]),
            (x.isin([9, "nine"]), ["9", "nine"]),
            (x.isin([]), []),
            (~x.isin([]) & x.contains("in"), ["nine"]),
            (x.startswith("9") & ~x.matches("*.?"), ["9"]),
            (cellar.key_matches("1?") | column("d:y").exists(), ["10"]),
            (x.missing(), []),
        ]:
            self.assertEqual(self.keys(where=condition), expected)

    def test_and_or_and_not_nest_as_in_python(self):
        truths = list(itertools.product([0, 1], repeat=4))
        for truth in truths:
            self.table.put(str(truth), {f"d:{place}": bit for place, bit in enumerate(truth)})
        for formula in (
            lambda a, b, c, d: (a & b) | (c & d),
            lambda a, b, c, d: ~((a | b) & (~c | d)),
            lambda a, b, c, d: ~(~(a & ~b) | c) | (d & a),
        ):
            condition = formula(*(column(f"d:{place}") == 1 for place in range(4)))
            self.assertEqual(self.keys(where=condition), [str(truth) for truth in truths if formula(*truth) & 1])

    def test_pythons_own_and_is_refused_since_it_would_drop_a_test(self):
        with self.assertRaisesRegex(TypeError, "&"):
            1 < column("d:x") < 5
        with self.assertRaisesRegex(TypeError, "condition"):
            self.table.put("r", {"d:x": "1"}, only_if=False)

    def test_values_filter_cells(self):
        self.table.put("r", {"d:a": 1, "d:b": 5, "d:c": 9})
        self.assertEqual(list(self.table.scan(values=(cell_value > 1) & (cell_value < 9))), [(b"r", {b"d:b": b"5"})])
        self.assertEqual(self.table.count(values=cell_value > 9), 0)
        with self.assertRaisesRegex(ValueError, "only by &"):
            self.table.scan(values=(cell_value > 1) | (cell_value < 9))


class Mutations(ServerTest):
    def test_all_the_changes_happen_or_none(self):
        self.table.put("r", {"item:coffee": 1, "sum:log": "+coffee"}, timestamp=1)
        changes = dict(put={"item:tea": 2}, increment={"sum:n": 2, "sum:cost": 1.5}, append={"sum:log": "+tea"})
        self.assertIsNone(self.table.mutate("r", **changes, only_if=cellar.row_missing()))
        done = self.table.mutate("r", **changes, delete=["item"])
        self.assertEqual(done.results, {b"sum:n": 2, b"sum:cost": 1.5, b"sum:log": 11})
        expected = {b"item:tea": b"2", b"sum:cost": b"1.5", b"sum:log": b"+coffee+tea", b"sum:n": b"2"}
        with self.assertRaises(cellar.CommandError):
            self.table.mutate("r", put={"item:milk": 1}, increment={"sum:log": 1})
        self.assertEqual(
            self.table.row("r", include_timestamp=True), {name: (it, done.timestamp) for name, it in expected.items()}
        )


class Expiry(ServerTest):
    def test_deadlines_are_set_kept_and_taken_away(self):
        table = self.table
        table.put("r", {"d:a": 1, "d:b": 1}, expire=timedelta(hours=1))
        table.put("r", {"d:a": 2}, keep_expiry=True)
        table.put("r", {"d:b": 2})
        self.assertIn(table.ttl("r", "d:a"), range(3500, 3601))
        self.assertIsNone(table.ttl("r", "d:b"))
        self.assertEqual(table.expire("r", datetime(2100, 1, 1, tzinfo=timezone.utc), ["d:b"]), 1)
        self.assertEqual(self.server("CGET", "t", "r", "d:b", "WITHEXPIRY")[0][3], 4_102_444_800_000)
        self.assertEqual(table.expire("r", 1, []), 0)
        self.assertEqual(table.persist("r"), 2)
        self.assertIsNone(table.ttl("r", "d:a"))
        table.counter_inc("r", "c:n", expire=600)
        self.assertIn(table.ttl("r", "c:n"), range(500, 601))
        with self.assertRaises(KeyError):
            table.ttl("r", "d:none")
        with self.assertRaisesRegex(ValueError, "positive"):
            table.put("r", {"d:a": 1}, expire=0)


class Ranges(ServerTest):
    def test_several_ranges_are_one_scan(self):
        self.fill("a1", "a2", "b1", "m", "n")
        within = [Range(start="m", stop="n"), Range(prefix="a")]
        self.assertEqual(self.keys(within=within), ["a1", "a2", "m"])
        self.assertEqual(self.keys(within=within, reverse=True), ["m", "a2", "a1"])
        self.assertEqual((self.table.count(within=within), self.table.count("a2", "n")), (3, 3))
        with self.assertRaisesRegex(TypeError, "row_start"):
            self.table.delete_range("a2", within=within)
        self.assertEqual(self.table.delete_range(within=within, where=column("d:x") != "a2"), 2)
        self.assertEqual(self.keys(), ["a2", "b1", "n"])

    def test_an_empty_argument_never_deletes_everything(self):
        self.fill("a")
        for options in {}, {"row_prefix": ""}, {"within": []}, {"within": Range()}, {"within": Range(prefix="")}:
            with self.assertRaises((ValueError, cellar.CommandError)):
                self.table.delete_range(**options)
        self.assertEqual(self.table.delete_range(row_prefix="a", columns=[]), 0)
        self.assertEqual(self.keys(), ["a"])

    def test_url_and_template_keys(self):
        self.fill(*self.connection.url_keys(["https://www.cnn.com/", "money.cnn.com/markets", "cnnfn.com"]))
        self.assertEqual(self.keys(within=Range(domain="cnn.com")), ["com.cnn.money/markets", "com.cnn.www"])
        self.assertEqual(self.keys(within=Range(host="www.cnn.com")), ["com.cnn.www"])
        self.assertEqual(self.connection.key_url(self.connection.url_key("HTTP://A.b:80/c#d")), "https://a.b/c")
        self.assertEqual(self.connection.format_key("{1}|{2:pad:6}", "acme", 42), b"acme|000042")

    def test_an_index_orders_a_scan(self):
        self.fill("9", "120", "35.5")
        self.table.create_index("d:x", numeric=True)
        self.assertEqual(self.table.info()["indexes"], {b"d:x": "num"})
        self.assertEqual(self.keys(by="d:x", where=column("d:x") > 10, batch_size=1), ["35.5", "120"])
        self.assertEqual([self.table.drop_index("d:x") for _ in range(2)], [True, False])


class Aggregates(ServerTest):
    def setUp(self):
        super().setUp()
        for key, country, units, minutes in [
            ("a|1", "UK", 2**63, 0),
            ("a|2", "UK", 2**63, 1),
            ("b|1", "FR", 1, 0),
            ("b|1", "FR", 2.5, 61),
            ("c|1", "", "", 0),
        ]:
            self.table.put(key, {"d:country": country, "d:units": units}, NOON + timedelta(minutes=minutes))

    def test_results_are_named_and_typed(self):
        wanted = {"n": "rows", "sum": ("sum", "d:units"), "last": ("last", "d:units")}
        self.assertEqual(
            self.table.aggregate(wanted, ["d:country"], order_by="sum", descending=True),
            [
                {"d:country": b"UK", "n": 2, "sum": 2**64, "last": b"%d" % 2**63},
                {"d:country": b"FR", "n": 1, "sum": 2.5, "last": b"2.5"},
                {"d:country": None, "n": 1, "sum": None, "last": None},
            ],
        )
        self.assertEqual(self.table.aggregate({"min": ("min", "d:units")}, all_versions=True), [{"min": 1}])

    def test_groups_by_parts_of_the_key_and_by_time(self):
        count = {"n": ("count", "d:units")}
        self.assertEqual(self.table.aggregate(count, [GroupBy.fields(1, "|")], limit=1), [{"fields": b"a", "n": 2}])
        self.assertEqual(
            self.table.aggregate(count, [GroupBy.prefix(2), GroupBy.key()], row_prefix="b"),
            [{"prefix": b"b|", "key": b"b|1", "n": 1}],
        )
        self.assertEqual(
            self.table.aggregate(count, [GroupBy.time(timedelta(hours=1))]),
            [{"time": NOON_MICROS, "n": 3}, {"time": NOON_MICROS + 3600 * 10**6, "n": 1}],
        )

    def test_mistakes_are_named(self):
        with self.assertRaisesRegex(ValueError, "median"):
            self.table.aggregate({"m": ("median", "d:units")})
        with self.assertRaisesRegex(ValueError, "same name"):
            self.table.aggregate({"key": "rows"}, [GroupBy.key()])
        with self.assertRaisesRegex(cellar.CommandError, "d:country"):
            self.table.aggregate({"s": ("sum", "d:country")})


class Definitions(ServerTest):
    def test_a_design_is_made_and_altered(self):
        self.connection.create_table(
            "t", {"a": {}, "b": {}}, buckets=4, salt=("FIELDS", 1, "|"), cache=True, spread=False
        )
        fields = ["buckets", "salt", "cache", "strict"]
        self.assertEqual([self.table.info()[name] for name in fields], [4, [b"FIELDS", b"1", b"|"], True, False])
        self.connection.alter_table("t", {"c": {}}, drop_families=["a"], salt="PREFIX 2", strict=True)
        self.assertEqual([self.table.info()[name] for name in fields], [4, [b"PREFIX", b"2"], True, True])
        self.assertEqual(list(self.table.families()), [b"b", b"c"])

    def test_a_truncation_is_undone_from_history(self):
        self.connection.create_table("t", history=timedelta(hours=1))
        self.fill("a")
        seconds, micros = map(int, self.server("TIME"))
        self.assertTrue(self.connection.truncate_table("t"))
        self.connection.copy_table("t", "before", asof=seconds * 10**6 + micros)
        self.connection.rename_table("before", "t", replace=True)
        self.assertEqual((self.connection.tables(), self.keys()), ([b"t"], ["a"]))


class OtherCommands(ServerTest):
    def test_any_is_sent_unless_it_would_change_the_socket_for_later_calls(self):
        self.assertEqual(self.connection.execute("ECHO", "multi"), b"multi")
        for words in ["multi"], ["SELECT", 1], [b"client", "reply", "off"]:
            with self.assertRaisesRegex(ValueError, "redis-py"):
                self.connection.execute(*words)


class Changes(ServerTest):
    def setUp(self):
        super().setUp()
        # History stays with a name, so each test takes its own.
        self.table = self.connection.create_table(self._testMethodName, history=3600)

    def test_a_feed_tells_each_change_and_goes_on_where_it_ended(self):
        self.table.put("a", {"d:x": "1"}, timestamp=1)
        feed, later = self.table.changes(), self.table.changes("NOW")
        self.assertEqual(list(feed), [("put", b"a", [(b"d:x", 1, b"1")])])
        self.table.delete("a")
        for resumed in self.table.changes(feed.token), feed, later:
            self.assertEqual(list(resumed), [("delete", b"a", [])])

    def test_a_token_taken_at_any_point_misses_nothing(self):
        keys = [b"%d" % number for number in range(2100)]
        with self.table.batch() as batch:
            for key in keys:
                batch.put(key, {"d:x": "1"})
        for taken in 1, 1000, 1001:
            feed = self.table.changes()
            seen = {change.row for change in itertools.islice(feed, taken)}
            self.assertEqual(seen | {change.row for change in self.table.changes(feed.token)}, set(keys))

    def test_waiting_outlasts_the_connections_timeout(self):
        feed = self.connect(timeout=1500).table(self.table.name).changes("NOW", wait=None)
        writer = threading.Timer(1.7, self.fill, ["a"])
        writer.start()
        self.assertEqual(next(feed).row, b"a")
        writer.join()
        self.assertEqual(list(self.table.changes("NOW", wait=0.01)), [])

    def test_a_gap_is_an_error(self):
        token = self.table.changes("NOW").token
        self.fill("a")
        self.connection.alter_table(self.table.name, history=0)
        self.fill("b")
        self.connection.alter_table(self.table.name, history=3600)
        with self.assertRaises(cellar.GoneError):
            list(self.table.changes(token))
