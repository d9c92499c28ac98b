"""write_frame, read_frame and asof."""

import math
import os
import subprocess
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy
import pandas
from pandas import DataFrame, Series, Timestamp
from pandas.testing import assert_frame_equal
from support import NOON, NOON_MICROS, PORT, ServerTest

import cellar


def listed(column):
    return [None if pandas.isna(value) else value for value in column.tolist()]


def hours(*counts):
    return [None if count is None else NOON + timedelta(hours=count) for count in counts]


class Scalars(ServerTest):
    """What a frame's `values` hold, given to the other calls."""

    def test_numpys_pass_for_pythons(self):
        noon = numpy.datetime64(NOON_MICROS * 1000, "ns")
        five_minutes = numpy.timedelta64(300 * 10**9, "ns")
        self.table.put("r", {"d:b": numpy.bool_(True), "d:t": noon}, timestamp=noon, expire=five_minutes)
        self.assertEqual(self.table.row("r", timestamp=noon), {b"d:b": b"true", b"d:t": b"2024-01-31T12:00:00.000000"})
        self.assertEqual(self.table.row("r", timestamp=noon - five_minutes), {})
        self.assertIn(self.table.ttl("r", "d:b"), range(240, 301))

    def test_none_is_rounded_or_taken_for_an_integer(self):
        for time in numpy.datetime64(1, "ns"), numpy.datetime64("NaT"), numpy.timedelta64(5000, "ns"):
            self.assertRaises((TypeError, ValueError), self.table.put, "r", {"d:x": 1}, timestamp=time)
            self.assertRaises((TypeError, ValueError), self.table.put, "r", {"d:x": time})
        self.assertRaises(ValueError, self.table.put, "r", {"d:x": 1}, expire=numpy.float64("inf"))
        self.assertEqual(self.table.row("r"), {})


class Writing(ServerTest):
    def test_each_row_is_a_version_and_a_missing_value_is_empty(self):
        frame = DataFrame({"id": [7, 7], "at": hours(1, 0), "x": [math.nan, 0.5], "100%s": ["é", None]})
        before = frame.copy()
        self.assertEqual(self.table.write_frame(frame, key="id", ts="at"), 2)
        later = NOON_MICROS + 3600 * 10**6
        self.assertEqual(
            self.server("CGET", "t", "7", "VERSIONS", "ALL"),
            [
                [b"d:100%s", later, "é".encode()],
                [b"d:100%s", NOON_MICROS, b""],
                [b"d:x", later, b""],
                [b"d:x", NOON_MICROS, b"0.5"],
            ],
        )
        assert_frame_equal(frame, before)

    def test_the_cells_are_those_that_cellar_import_makes_of_the_frames_csv(self):
        frame = DataFrame({"id": [7, 7, 8], "at": hours(0, 1, 0), "x": [1e-7, None, 2.0], "s": ["007", "a,b", None]})
        self.table.write_frame(frame, "id", "at")
        command = [os.environ["CELLAR_TOOL"], "-p", str(PORT), "import", "u", "-", "--key", "{id}", "--ts", "at"]
        subprocess.run(
            [*command, "--omit", "id,at"], input=frame.to_csv(index=False), text=True, check=True, capture_output=True
        )
        self.assertEqual(self.server("CSCAN", "t", "VERSIONS", "ALL"), self.server("CSCAN", "u", "VERSIONS", "ALL"))

    def test_every_spelling_of_one_time_is_one_timestamp(self):
        utc = Series([Timestamp(NOON)])
        zones = [utc, utc.dt.tz_convert("Asia/Tokyo"), utc.dt.tz_localize(None), utc.astype(object)]
        for key, at in enumerate([*zones, [NOON_MICROS], Series([NOON_MICROS], dtype="Int64"), [float(NOON_MICROS)]]):
            self.table.write_frame(DataFrame({"id": [key], "at": at, "x": [1]}), "id", "at")
            self.assertEqual(self.server("CGET", "t", key), [[b"d:x", NOON_MICROS, b"1"]])

    def test_a_bad_row_is_named_and_nothing_is_written(self):
        for change, problem in [
            ({"id": ["a", None]}, "key 'id' is missing or empty at index 11"),
            ({"id": ["a", ""]}, "key 'id' is missing or empty at index 11"),
            ({"id": ["a", "k" * 32768]}, "index 11 is over"),
            ({"id": [1.0, 2.0]}, "floats"),
            ({"at": hours(0, None)}, "'at' is missing at index 11"),
            ({"at": [NOON, datetime(1969, 1, 1, tzinfo=timezone.utc)]}, "index 11.*1970"),
            ({"at": [Timestamp(NOON), Timestamp(NOON) + pandas.Timedelta(1)]}, "index 11.*nanoseconds"),
            ({"at": [1, NOON_MICROS // 1000]}, "index 11.*timestamp_unit"),
            ({"at": [1, NOON_MICROS * 1000]}, "index 11.*unit"),
            ({"at": [1, 1.5]}, "index 11.*integer"),
            ({"at": ["2024-01-01", "2024-01-02"]}, "to_datetime"),
            ({"x": [1, {"a": 1}]}, "'x', at index 11.*dict"),
            ({"x": pandas.to_timedelta([1, 2])}, "'x', at index 10.*Timedelta"),
            ({"d:x": [1, 2]}, "both be stored"),
        ]:
            frame = DataFrame({"id": ["a", "b"], "at": hours(0, 0), "x": [1, 2]} | change, index=[10, 11])
            with self.subTest(problem), self.assertRaisesRegex((TypeError, ValueError), problem):
                self.table.write_frame(frame, "id", "at")
        with self.assertRaisesRegex(ValueError, "no column 'key'"):
            self.table.write_frame(frame, "key")
        with self.assertRaisesRegex(ValueError, "not a family"):
            self.table.write_frame(frame, "id", family="d:x")
        with self.assertRaisesRegex(ValueError, "no column to store"):
            self.table.write_frame(frame[["id", "at"]], "id", "at")
        self.assertEqual(self.connection.tables(), [])

    def test_an_empty_frame_writes_nothing(self):
        self.assertEqual(self.table.write_frame(DataFrame({"id": [], "at": [], "x": []}), "id", "at"), 0)
        self.assertEqual(self.connection.tables(), [])

    def test_named_index_levels_count_as_columns(self):
        frame = DataFrame({"id": ["a"], "at": hours(0), "site": ["x"], "n": [1]}).set_index(["id", "at", "site"])
        self.table.write_frame(frame, "id", "at", family="m", expire=100)
        self.assertEqual(self.table.row("a"), {b"m:n": b"1", b"m:site": b"x"})
        self.assertGreater(self.table.ttl("a", "m:n"), 0)

    def test_a_template_makes_the_key(self):
        frame = DataFrame({"who": ["acme", "zenith"], "a:b": [42, 7], "at": [1, 1]})
        self.table.write_frame(frame, "{{{who}}}|{a:b:pad:4}", "at")
        self.assertEqual(self.keys(), ["{acme}|0042", "{zenith}|0007"])
        found = self.table.asof(frame.assign(who=[None, "zenith"]), "{{{who}}}|{a:b:pad:4}", "at", ["d:a:b"])
        self.assertEqual(listed(found["d:a:b"]), [None, 7])
        with self.assertRaisesRegex(cellar.CommandError, "42.*a:b:pad:1"):
            self.table.write_frame(frame, "{a:b:pad:1}")


class LostVersions(ServerTest):
    def test_two_rows_with_one_key_and_time(self):
        frame = DataFrame({"id": ["a", b"a", "a"], "at": [5, 5, 5], "x": [1, 1, 2]})
        with self.assertRaisesRegex(ValueError, "positions 0 and 2.*b'a'.*accept_loss"):
            self.table.write_frame(frame, "id", "at")
        self.assertEqual(self.keys(), [])
        self.table.write_frame(frame[:2], "id", "at")
        self.table.write_frame(frame, "id", "at", accept_loss=True)
        self.assertEqual(self.table.cells("a", "d:x"), [b"2"])

    def test_repeated_keys_without_times_are_all_kept_in_order(self):
        self.table.write_frame(DataFrame({"id": ["a"] * 5, "x": range(5)}), "id")
        self.assertEqual(self.table.cells("a", "d:x"), [b"4", b"3", b"2", b"1", b"0"])

    def test_a_family_with_too_few_versions(self):
        self.connection.create_table("t", {"d": {"max_versions": 2}})
        frame = DataFrame({"id": ["a"] * 3, "at": [1, 2, 3], "x": [1, 2, 3]})
        for ts in "at", None:
            with self.assertRaisesRegex(ValueError, "b'a' needs 3 versions.*keeps 2"):
                self.table.write_frame(frame, "id", ts)
        for _ in range(2):
            self.table.write_frame(frame[1:], "id", "at")
        with self.assertRaisesRegex(ValueError, "needs 3 versions"):
            self.table.write_frame(frame[:1], "id", "at")
        self.table.write_frame(frame[:1].assign(at=4), "id", "at")
        self.assertEqual(self.table.cells("a", "d:x"), [b"1", b"3"])

    def test_a_cache_keeps_one_version(self):
        self.connection.create_table("t", cache=True)
        with self.assertRaisesRegex(ValueError, "keeps 1"):
            self.table.write_frame(DataFrame({"id": ["a", "a"], "at": [1, 2], "x": [1, 2]}), "id", "at")

    def test_times_past_the_ttl(self):
        self.connection.create_table("t", {"d": {"time_to_live": 3600}})
        frame = DataFrame({"id": ["old", "new"], "at": [NOON, datetime.now(timezone.utc)], "x": [1, 2]})
        with self.assertRaisesRegex(ValueError, "b'old'.*time_to_live"):
            self.table.write_frame(frame, "id", "at")
        self.assertEqual(self.table.write_frame(frame, "id", "at", accept_loss=True), 1)
        self.assertEqual(self.keys(), ["new"])


class Reading(ServerTest):
    def test_values_come_back_equal_and_typed(self):
        moments = pandas.to_datetime(Series(["2024-01-31 12:00:00.000000001", None, "1900-01-01 00:00:00.000000000"]))
        columns = {
            "int": ([-(2**63), 0, 2**63 - 1], "i"),
            "nullable": (Series([2**53 + 1, None, 3], dtype="Int64"), "i"),
            "float": ([1.0, math.nan, 1e-7], "f"),
            "extreme": ([-math.inf, 1.7976931348623157e308, 5e-324], "f"),
            "float32": (Series([0.1, None, 3], dtype="Float32"), "f"),
            "bool": ([True, False, True], "b"),
            "maybe": (Series([True, None, numpy.bool_(False)], dtype=object), "b"),
            "text": (Series(["007", None, "12"], dtype="string"), "O"),
            "category": (Series(["a", None, "line\r\nbreak"], dtype="category"), "O"),
            "bytes": ([b"\xff", None, b"a"], "O"),
            "naive": (moments, "M"),
            "zoned": (moments.dt.floor("s").dt.tz_localize("Asia/Tokyo"), "M"),
            "nothing": ([None, None, None], "f"),
        }
        frame = DataFrame({"id": [1, 2, 3]} | {name: values for name, (values, _) in columns.items()})
        self.table.write_frame(frame, "id")
        found = self.table.read_frame(key="id")
        self.assertEqual(list(found), ["id", *sorted(f"d:{name}" for name in columns)])
        self.assertEqual(found["id"].tolist(), [1, 2, 3])
        for name, (_, kind) in columns.items():
            self.assertEqual((listed(found[f"d:{name}"]), found[f"d:{name}"].dtype.kind), (listed(frame[name]), kind))

        copy = self.connection.table("copy")
        copy.write_frame(found, "id")
        self.assertEqual(list(copy.scan()), list(self.table.scan()))

    def test_numbers_are_what_the_server_takes_for_numbers(self):
        texts = """0 -0 7 -7 007 +4915 12E3 12e+3 1e-07 2.5E+21 0.50 .5 -.5 5. 00.5 -0.0 1_000 0x10 nan 1e+999 1e-999
            1.5e3 .5e+3 0e+0 01e+3 1.e+3 9007199254740992 9007199254740993 9223372036854775807 9223372036854775808
            -9223372036854775808 18446744073709551615""".split()
        texts += [" 1", "1\n", "١", "0." + "1" * 70, "1" * 30 + ".5"]
        for place, text in enumerate(texts):
            self.table.put("a", {f"alone:{place}": text, f"mixed:{place}": text})
            self.table.put("b", {f"alone:{place}": "", f"mixed:{place}": "0.5"})
        found = self.table.read_frame()
        for name, _, kind in self.server("CTABLE", "COLUMNS", "t"):
            with self.subTest(name, text=found[name.decode()][0]):
                self.assertEqual({"i": b"integer", "f": b"real", "O": b"text"}[found[name.decode()].dtype.kind], kind)

    def test_types_override_what_is_inferred(self):
        self.table.put("1", {"d:huge": 2**64, "d:zip": "12345", "d:cost": "0.10", "d:day": "2024-01-31 13:00+01:00"})
        self.assertEqual(self.table.read_frame(["d:huge"])["d:huge"].tolist(), [str(2**64)])
        types = {"key": str, "d:cost": Decimal, "d:day": datetime, "d:huge": int, "d:zip": bytes}
        self.assertEqual(
            self.table.read_frame(types=types).iloc[0].tolist(), ["1", Decimal("0.10"), NOON, 2**64, b"12345"]
        )
        for types, problem in ({"d:day": float}, "'d:day'.*2024"), ({"d:typo": int}, "d:typo"), ({"d:zip": set}, "set"):
            with self.assertRaisesRegex(ValueError, problem):
                self.table.read_frame(types=types)

    def test_with_a_time_column_every_version_is_a_row(self):
        frame = DataFrame({"id": ["b", "a", "a"], "at": hours(0, 2, 1), "x": [1, 2, 3]})
        self.table.write_frame(frame, "id", "at")
        found = self.table.read_frame(key="id", ts="at")
        self.assertEqual(found.values.tolist(), frame.sort_values(["id", "at"]).values.tolist())
        self.assertEqual(self.table.read_frame(ts="at", since=hours(1)[0], timestamp=hours(1)[0])["d:x"].tolist(), [3])
        self.assertEqual(self.table.read_frame(ts="at", types={"at": int}, row_start="b")["at"][0], NOON_MICROS)
        self.assertEqual(self.table.read_frame(limit=1).values.tolist(), [["a", 2]])
        self.assertEqual(self.table.read_frame(where=cellar.column("d:x") < 2).values.tolist(), [["b", 1]])

    def test_named_columns_are_there_in_their_order_even_with_no_rows(self):
        self.fill("a")
        self.assertEqual(list(self.table.read_frame(["d:z", "d:x"])), ["key", "d:z", "d:x"])
        empty = self.table.read_frame(["d:x"], ts="at", row_prefix="z")
        self.assertEqual((list(empty), len(empty)), (["key", "at", "d:x"], 0))

    def test_a_misspelt_table_or_family_is_no_empty_frame(self):
        with self.assertRaisesRegex(cellar.CommandError, "no such table"):
            self.table.read_frame()
        self.fill("a")
        with self.assertRaisesRegex(ValueError, "no family b'e'"):
            self.table.asof(DataFrame({"id": ["a"], "at": [1]}), "id", "at", ["e:x"])

    def test_a_row_too_wide_for_a_frame(self):
        self.table.put("a", {f"d:{number}": 1 for number in range(16_384)})
        with self.assertRaisesRegex(ValueError, "scan_row"):
            self.table.read_frame()


class AsOf(ServerTest):
    def test_unsorted_frames_give_what_merge_asof_gives(self):
        random = numpy.random.default_rng(1)

        def events(count, ids):
            seconds = pandas.to_timedelta(random.integers(0, 200, count), unit="s")
            return DataFrame({"id": random.integers(0, ids, count), "at": Timestamp(NOON) + seconds})

        history = events(2000, 50).drop_duplicates()
        history["x"] = numpy.where(random.random(len(history)) < 0.2, math.nan, random.normal(size=len(history)))
        history["s"] = random.choice(["red", "green"], len(history))
        self.table.write_frame(history, "id", "at")
        asked = events(6000, 55)
        ordered = asked.sort_values("at")
        expected = pandas.merge_asof(ordered, history.sort_values("at"), on="at", by="id").set_axis(ordered.index)
        found = self.table.asof(asked, key="id", ts="at", columns=["d:x", "d:s"])
        assert_frame_equal(found, expected.sort_index().rename(columns={"x": "d:x", "s": "d:s"}), check_exact=True)
        self.assertEqual(list(asked), ["id", "at"])

    def test_missing_keys_and_times_and_those_out_of_range(self):
        self.table.write_frame(DataFrame({"id": [1], "at": hours(0), "n": [2**62 + 1]}), "id", "at")
        noon = Timestamp(NOON)
        times = [noon, noon - pandas.Timedelta(1), None, noon, Timestamp("1960", tz="UTC"), Timestamp("2260", tz="UTC")]
        asked = DataFrame({"id": Series([1, 1, 1, None, 1, 1], dtype="Int64"), "at": times}).set_axis(list("aabbcc"))
        for frame in asked, asked.astype(object), asked.set_index("at"):
            found = self.table.asof(frame, "id", "at", ["d:n"])
            self.assertEqual(listed(found["d:n"]), [2**62 + 1, None, None, None, None, 2**62 + 1])
            self.assertTrue(found.index.equals(frame.index))

    def test_an_empty_frame_gains_the_columns(self):
        self.fill("a")
        found = self.table.asof(DataFrame({"id": [], "at": []}), "id", "at", ["d:x"], types={"d:x": int})
        self.assertEqual((list(found), len(found), found["d:x"].dtype.kind), (["id", "at", "d:x"], 0, "i"))

    def test_a_column_of_the_frame_is_never_overwritten(self):
        self.fill("a")
        with self.assertRaisesRegex(ValueError, "already has"):
            self.table.asof(DataFrame({"id": ["a"], "at": [1], "d:x": [0]}), "id", "at", ["d:x"])
