#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

std::string type_of_values(const Request& values) {
  TwoClients clients;
  clients.fill(values.size(), "f:v", [&](size_t i) { return values[i]; });
  return clients.run("CTABLE COLUMNS t")[0][2].text;
}

TEST_CASE("CTABLE COLUMNS types a column from all its values that are not empty") {
  for (const auto* value : {"0", "-1", "", "9007199254740993", "9223372036854775807", "-9223372036854775808"}) {
    CAPTURE(value);
    CHECK(type_of_values({"5", value}) == "integer");
  }
  for (const auto* value : {"0.5", ".5", "-.5", "-0.0", "1.10", "1e-07", "2.5E+21", "-1.5e+300", "5e-324"}) {
    CAPTURE(value);
    CHECK(type_of_values({"5", "", value, "9007199254740992", "-9007199254740992"}) == "real");
    CHECK(type_of_values({value, "9007199254740993"}) == "text");
    CHECK(type_of_values({"-9007199254740993", value}) == "text");
  }
  for (const auto* value : {"007",
                            "+4915",
                            "12E3",
                            "12345678901234567890",
                            "9223372036854775808",
                            "-0",
                            "-",
                            ".",
                            "5.",
                            "00.5",
                            "+0.5",
                            " 5",
                            "5 ",
                            "1,5",
                            "1.5.2",
                            "e+5",
                            "1e+",
                            "1e+5x",
                            "1e+999",
                            "inf",
                            "0x10"}) {
    CAPTURE(value);
    CHECK(type_of_values({"5", value}) == "text");
    CHECK(type_of_values({value, "0.5"}) == "text");
  }
}

TEST_CASE("CTABLE COLUMNS looks at the newest live version of the selected columns in the selected rows") {
  TwoClients clients;
  for (const auto* line :
       {"CPUT t a f:n old", "CPUT t a f:n 1 f-x:a 1.5", "CPUT t b f:n \"\" f:z x", "CPUT t c f:n 2.5",
        "CPUT t d f:gone x f:n y PX 10", "CPUT t com.a f:h 1", "CPUT t com.a.www/x f:h 2", "CPUT t com.ab f:h x"}) {
    clients.run(line);
  }
  clients.time.advance(kMicrosPerSecond);
  const auto columns = [&](const std::string& clauses) { return clients.run("CTABLE COLUMNS t " + clauses).str(); };
  CHECK(columns("") == R"([["f:h", 3, "text"], ["f:n", 3, "real"], ["f:z", 1, "text"], ["f-x:a", 1, "real"]])");
  CHECK(columns("TO b COUNT 1") == R"([["f:n", 2, "integer"]])");
  CHECK(columns("COLAFTER f:n COUNT 1") == R"([["f:z", 1, "text"]])");
  CHECK(columns("FAMILY f-x f:n AFTER a") == R"([["f:n", 2, "real"]])");
  CHECK(columns("DOMAIN a.com") == R"([["f:h", 2, "integer"]])");
  CHECK(clients.run("CTABLE COLUMNS missing").str() == "[]");
  for (const std::string wrong : {"COUNT 0", "WHERE f:n EXISTS", "SINCE 1", "FROM b TO a"}) {
    CHECK(clients.other.call(split("CTABLE COLUMNS t " + wrong)).is_error());
  }
}

TEST_CASE("CTABLE COLUMNS takes slices over many rows and within a wide one") {
  TwoClients clients;
  clients.fill(20'000, "f:", [](size_t i) { return i == 12'345 ? "0.5" : "1"; });
  clients.fill_row("wide", 40'000, "x");
  const Value first = clients.in_slices("CTABLE COLUMNS t", [&] { clients.run("CGET t r1 f:other"); });
  CHECK(clients.slices > 1);
  REQUIRE(first.elements.size() == 1000);
  CHECK(first[0].str() == R"(["f:", 20000, "real"])");
  CHECK(first[999].str() == R"(["f:100998", 1, "text"])");

  const Value all = clients.in_slices("CTABLE COLUMNS t FROM wide COUNT 1000000");
  CHECK(clients.slices > 2);
  REQUIRE(all.elements.size() == 40'000);
  CHECK(std::all_of(all.elements.begin(), all.elements.end(), [](const Value& one) { return one[1].integer() == 1; }));

  const auto replace_once = [&, replaced = false]() mutable {
    if (std::exchange(replaced, true)) return;
    clients.run("CTABLE TRUNCATE t");
    clients.run("CPUT t a f:new 1");
  };
  CHECK(clients.in_slices("CTABLE COLUMNS t", replace_once).str() == R"([["f:new", 1, "integer"]])");
}

TEST_CASE("CSCAN WITHEMPTY gives a wide row in which nothing is selected, unless all of it has expired") {
  TwoClients clients;
  clients.fill_row("wide", 40'000, "x");
  clients.run("CEXPIRE t wide PX 10");
  CHECK(clients.in_slices("CSCAN t UNTIL 1 WITHEMPTY")[1].str() == R"([["wide", []]])");
  CHECK(clients.in_slices("CSCAN t UNTIL 1 WITHEMPTY KEYSONLY")[1].str() == R"(["wide"])");
  clients.time.advance(kMicrosPerSecond);
  CHECK(clients.in_slices("CSCAN t UNTIL 1 WITHEMPTY")[1].str() == "[]");
}

}  // namespace
}  // namespace cellar::test
