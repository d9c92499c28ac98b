#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "tests/support/random.h"
#include "tests/support/test.h"
#include "tools/transfer/input/ambiguity.h"
#include "tools/transfer/values/number_column.h"
#include "tools/transfer/values/time_reader.h"
#include "tools/transfer/versions/version_sorter.h"

namespace cellar::test {
namespace {

using namespace tools::transfer;
using TextPairs = std::vector<std::pair<std::string, std::string>>;

// A column's values, which are separated by |, as they would be stored; or "stop".
std::string stored(std::string_view values, NumberContext context = {.separator = ','}, bool is_declared = false) {
  NumberReader reader;
  NumberColumn column("n", is_declared);
  for (const std::string_view value : cellar::split(values, "|")) column.add(reader.read(value), value, 1);
  const Result<NumberColumn::Verdict> verdict = column.judge(context);
  if (!verdict) return "stop";
  const std::optional<DecimalMark> mark = verdict->mark;
  if (!mark) return std::string(values);
  std::string all;
  std::string room;
  for (const std::string_view value : cellar::split(values, "|")) {
    all.append("|").append(reader.plain(value, *mark, room).value_or("?"));
  }
  return all.substr(1);
}

TEST_CASE("a column of one convention and currency becomes plain numbers, with all its digits") {
  for (const auto& [written, plain] : TextPairs{{"2,55|0,990|3", "2.55|0.990|3"},
                                                {"1,200.50|1,200|9.50", "1200.50|1200|9.50"},
                                                {"1.234,5|1.234|7", "1234.5|1234|7"},
                                                {"1 234,5|12\u202F345\u00A0", "1234.5|12345"},
                                                {"1’234.50|12,34,567.8", "1234.50|1234567.8"},
                                                {"1,234,567|1,200|12", "1234567|1200|12"},
                                                {"10 844|8 127", "10844|8127"},
                                                {"(5.5)|−3|–2|4-|(0)", "-5.5|-3|-2|-4|0"},
                                                {"$1,200|($5)|-$.50|$ -   |7", "1200|-5|-0.50|0|7"},
                                                {"R$ 1,5|R$ -2", "1.5|-2"},
                                                {"5 zł|2,5 zł", "5|2.5"},
                                                {"1,5E+03|2,0e-2", "1.5E+03|2.0E-2"},
                                                {"２．５５|٣", "2.55|3"},
                                                {" 5|700 | ", "5|700|"},
                                                {"5|NULL|n/a|#N/A|1.10|12E3", "5||||1.10|12E3"},
                                                {"12,345,678,901,234,567,890.01", "12345678901234567890.01"}}) {
    CAPTURE(written);
    CHECK(stored(written) == plain);
  }
}

TEST_CASE("plain numbers, codes and columns that are not all numbers stay as they are") {
  for (const std::string_view values :
       {"1.234|10.844|970", "1.10|1.1", "007|1,5", "+4915|NULL", "+1 555 123", "0 123 456", "$5|€6", "1.5|2,5",
        "2,5|about 3", "NULL|N/A", "5|-", "1,2,3", "10.0.0.1|192.168.100.200", "2024-01-31", "CAD-101", "12%"}) {
    CHECK(stored(values) == values);
  }
}

TEST_CASE("a column that could be codes, or either of two numbers, stops until something settles it") {
  for (const std::string_view values : {"555 123 456|555 987 654", "192.168.100.200|10.100.100.100|1.100.100.100",
                                        "1,200", "1,200|12,345", "1 200", "(555)|(212)", "1.234|2,5"}) {
    CAPTURE(values);
    CHECK(stored(values) == "stop");
  }
  CHECK(stored("10.844|8.127", {.separator = ';'}) == "stop");
  for (const std::string_view amounts : {"1.200 €|12.000 €", "R$ 1.200", "$1.200|$970"})
    CHECK(stored(amounts) == "stop");
  CHECK(stored("1.200 €|970 €", {.locale = kComma}) == "1200|970");
  CHECK(stored("$3.459|$3.199") == "3.459|3.199");
  CHECK(stored("6.210|970", {.separator = '\t'}) == "stop");
  CHECK(stored("1,2|3,4", {.proven = {true, false}, .separator = ','}) == "stop");
  CHECK(stored("192.168.100.200", {.locale = kComma}) == "stop");
  CHECK(stored("5|five", {}, true) == "stop");

  CHECK(stored("1,200", {.locale = kPoint}) == "1200");
  CHECK(stored("1,200|1.200", {.locale = kComma}) == "1.200|1200");
  CHECK(stored("1,200|12,345", {.proven = {false, true}, .separator = ';'}) == "1.200|12.345");
  CHECK(stored("10.844|8.127", {.proven = {true, false}, .separator = ';'}) == "10.844|8.127");
  CHECK(stored("555 123 456|007|+5|-", {}, true) == "555123456|007|+5|");
}

constexpr int64_t kBillennium = 1'000'000'000'000'000;  // 9 September 2001, 01:46:40 UTC
constexpr int64_t kTestNow = 1'750'000'000'000'000;     // June 2025

// The first of a column's times.
Result<int64_t> first_time(std::string_view times, const char* unit = "", const char* format = "",
                           const char* place = nullptr) {
  const auto locale = place == nullptr ? std::nullopt : std::optional(must(Locale::find(place)));
  TimeReader reader = CELLAR_TRY(TimeReader::make(unit, format, locale, kTestNow));
  const std::vector<std::string_view> column = cellar::split(times, "|");
  for (const std::string_view time : column) CELLAR_TRY(reader.read(time));
  CELLAR_TRY(reader.settle());
  return reader.read(column[0]);
}

TEST_CASE("a time is read in any spelling that has one meaning") {
  for (const std::string_view time : {"2001-09-09T01:46:40Z",
                                      "2001-09-09T03:46:40.000+02:00",
                                      "2001/9/8 20:16:40 -0530",
                                      "20010909T014640Z",
                                      "20010909014640",
                                      "1000000000",
                                      "1000000000.0",
                                      "1000000000000",
                                      "1000000000000000",
                                      "1000000000000000000",
                                      "9/9/2001 1:46:40 AM",
                                      "2001.09.08 9:46:40\u202Fp.m. EDT",
                                      "Sun, 09 Sep 2001 01:46:40 GMT",
                                      "Sun Sep  9 01:46:40 UTC 2001",
                                      "Sun Sep 09 2001 03:46:40 GMT+0200 (Central European Summer Time)",
                                      "09/Sep/2001:01:46:40 +0000",
                                      "September 9th, 2001 at 1:46:40",
                                      "9-Sep-01 01:46:40",
                                      "9.9.2001 1.46.40",
                                      "2001-09-09_01-46-40",
                                      "2001-252T01:46:40Z",
                                      "2001-W36-7T01:46:40Z",
                                      "9 sept. 2001 01:46:40",
                                      "9 de septiembre de 2001 01:46:40",
                                      "2001年9月9日 10:46:40 JST",
                                      "08.09.2001 23:46:40 GMT-2"}) {
    CAPTURE(time);
    CHECK(must(first_time(time)) == kBillennium);
  }
  CHECK(must(first_time("1/1/1970 12:00:00.000001 AM")) == 1);
  for (const std::string_view midnight : {"19700102", "1970-01-01T24:00:00", "1970-01-02T01+01", "Jan 2, 1970 12 AM",
                                          "1970-01-02 01:00:00 +0100 CET", "1970-01-02T01:00+01:00[Europe/Paris]"}) {
    CAPTURE(midnight);
    CHECK(must(first_time(midnight)) == 86'400'000'000);
  }
  for (const std::string_view time : {"", "soon", "2023-02-29", "31/04/2024", "1969-12-31", "9/9/2001 13:00 PM",
                                      "9/9/2001 8:00 IST", "9/9", "2023-366", "2021-W53-1"}) {
    CAPTURE(time);
    CHECK(!first_time(time));
  }
}

TEST_CASE("a zone's name with several meanings stops the import, and not just its record") {
  CHECK(is_ambiguous(first_time("2024-07-01 08:30 CDT|2024-12-01 08:30 CST").status()));
  CHECK(is_ambiguous(first_time("Mon Jul  1 08:30:00 BST 2024").status()));
  CHECK(must(first_time("2001-09-09 02:46:40 BST", "", "yyyy-MM-dd HH:mm:ss z", "en-GB")) == kBillennium);
  CHECK(must(first_time("2001-09-09 07:16:40 IST", "", "yyyy-MM-dd HH:mm:ss z", "en-IN")) == kBillennium);
}

TEST_CASE("the order of day and month comes from the column or the locale, and is never guessed") {
  constexpr int64_t kFebruary1 = 1'706'745'600'000'000;
  CHECK(must(first_time("01/02/2024|13/02/2024")) == kFebruary1);
  CHECK(must(first_time("2/1/24|2/13/24")) == kFebruary1);
  CHECK(must(first_time("01/02/24|31/01/24")) == kFebruary1);
  CHECK(must(first_time("01/02/2024", "", "", "en-GB")) == kFebruary1);
  CHECK(must(first_time("02/01/2024", "", "", "en_US.UTF-8")) == kFebruary1);
  CHECK(must(first_time("24/02/01", "", "", "ja")) == kFebruary1);
  for (const std::string_view column :
       {"01/02/2024", "01/02/2024|13/02/2024|02/13/2024", "01/02/2024|13.02.2024", "24-02-01"}) {
    CHECK_THAT(std::string(first_time(column, "", "", "en").status().message()), says("--ts-format"));
  }
  CHECK(!Locale::find("klingon"));
}

TEST_CASE("digits that are no plausible epoch time need a unit or a pattern") {
  for (const std::string_view time :
       {"202401310830", "2024013108", "202401", "2024", "08.37", "45322.35", "9999999999"}) {
    CAPTURE(time);
    CHECK(is_ambiguous(first_time(time).status()));
  }
  CHECK(must(first_time("5", "us")) == 5);
  CHECK(must(first_time("37143.0740740741", "excel")) == kBillennium);
  CHECK(must(first_time("2001090901", "", "yyyyMMddHH")) == kBillennium - 2800'000'000);
  for (const auto& [format, time] : TextPairs{{"DD/MM/YYYY hh.mm.ss", "9/9/2001 01.46.40"},
                                              {"%d.%m.%y um %H h %M:%S %z", "09.09.01 um 03 h 46:40 +0200"},
                                              {"yyyy-MM-ddTHH:mm:ss VV", "2001-09-09T07:16:40 Asia/Kolkata"}}) {
    CAPTURE(format);
    CHECK(must(first_time(time, "", format.c_str())) == kBillennium);
  }
  CHECK(must(first_time("1970-01-01 12:00:00.012345", "", "yyyy-MM-dd hh:mm:ss.SSSSSS")) == 43'200'012'345);
  for (const char* format : {"dd/mm/yyyy", "yyyy-MM-dd HH:MM", "dd/MM", "%Y-%q"}) {
    CHECK(!TimeReader::make("", format, {}, kTestNow));
  }
}

TEST_CASE("versions are sorted alike in memory and through a file") {
  const uint64_t its_seed = seed(3);
  CAPTURE(its_seed);
  Random random(its_seed);
  for (const size_t count : {0, 400, 401, 800, 2500}) {
    VersionSorter sorter(400);
    std::vector<std::tuple<uint64_t, int64_t, uint64_t>> expected;
    for (size_t line = 0; line < count; ++line) {
      const VersionSorter::Version version{random.below(50), random.between(0, 9), line};
      must(sorter.add(version));
      expected.emplace_back(version.owner, -version.time, line);
    }
    std::sort(expected.begin(), expected.end());
    decltype(expected) found;
    must(sorter.each(
        [&](const VersionSorter::Version& each) { found.emplace_back(each.owner, -each.time, each.line); }));
    CHECK((found == expected));
  }
}

}  // namespace
}  // namespace cellar::test
