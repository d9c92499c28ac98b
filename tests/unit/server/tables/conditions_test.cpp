// What WHERE and IF decide.
#include "tests/unit/server/tables/copies.h"

namespace cellar::test {
namespace {

TEST_CASE("CDELRANGE changes the rows that the same CSCAN finds") {
  const std::string time = GENERATE("UNTIL 15", "TS 10");
  Copies copies;
  copies.run({"CPUT t was f:state done TS 10", "CPUT t was f:state open TS 20", "CPUT t is f:state open TS 10",
              "CPUT t is f:state done TS 20"});
  copies.expect("CSCAN t KEYSONLY WHERE f:state EQ done " + time, R"(["0", ["was"]])");
  CHECK(copies.primary("CDELRANGE t WHERE f:state EQ done " + time) == "1");
  copies.expect("CSCAN t KEYSONLY TS 10", R"(["0", ["is"]])");
}

TEST_CASE("CCOUNT finds a tested column whether or not its bucket has an id for the name") {
  const std::string long_name = "f:" + std::string(40, 'q');
  Copies copies;
  copies.run({fmt::format("CTABLE CREATE t BUCKETS {} FAMILY f", GENERATE(1, 4))});
  // Each bucket meets the names in an order of its own, and a lone one runs out of ids.
  for (int row = 0; row < 600; ++row) {
    copies.run({fmt::format("CPUT t {} f:{} {} {} {}", row, row % 300, row, long_name, row % 3)});
  }
  for (const int column : {0, 1, 254, 255, 299}) {
    copies.expect(fmt::format("CCOUNT t WHERE f:{} EXISTS", column), "2");
    copies.expect(fmt::format("CCOUNT t WHERE f:{} NUM GE 300", column), "1");
  }
  copies.expect("CCOUNT t WHERE " + long_name + " EQ 1", "200");
  copies.expect("CCOUNT t WHERE f:unused MISSING", "600");
}

// Numbers from the least to the greatest. Those in one group are equal.
std::vector<std::vector<std::string>> ascending_numbers() {
  const std::vector<std::vector<std::string>> positive = {
      {"9223372036854775807"},
      {"9223372036854775808", "9223372036854775808.0", "009223372036854775808"},
      {"9223372036854775809"},
      {"18446744073709551000"},
      {"18446744073709551615"},
      {"18446744073709551616", "18446744073709551615.0"},  // the nearest double to the second is 2^64
      {"18446744073709551617"},
      {"9999999999999999999999"},
      {"10000000000000000000000", "1e22"},
      {"1e23", "99999999999999991611392"},
      {"99999999999999999999999"},
      {"100000000000000000000000"},
      {std::string(78, '1')},
      {std::string(77, '1') + "2"},
      {"1.7976931348623157e308"},
      {std::string(400, '9')},
      {"1" + std::string(400, '0')},
      {"1" + std::string(399, '0') + "1"}};
  std::vector<std::vector<std::string>> all(positive.rbegin(), positive.rend());
  for (auto& group : all) {
    for (std::string& number : group) number.insert(0, "-");
  }
  all.push_back({"0", "-0", "+" + std::string(70, '0')});
  all.insert(all.end(), positive.begin(), positive.end());
  return all;
}

TEST_CASE("NUM compares integers exactly, however long, with an index or without") {
  const std::string by = GENERATE("", " BY f:n");
  ManualTime time;
  LocalSession server(time);
  const auto groups = ascending_numbers();
  // The keys descend as the numbers rise, so that an index cannot be right by falling back on them.
  const auto key_of = [](size_t group, size_t place) { return fmt::format("{}.{}", 999 - group, place); };
  for (size_t group = 0; group < groups.size(); ++group) {
    for (size_t i = 0; i < groups[group].size(); ++i)
      server.call({"CPUT", "t", key_of(group, i), "f:n", groups[group][i]});
  }
  REQUIRE(server("CINDEX CREATE t f:n NUM") == "+OK");

  const auto check_finds = [&](const std::string& test, size_t first_group, size_t end_group) {
    CAPTURE(test);
    std::vector<std::string> expected;
    for (size_t group = first_group; group < end_group; ++group) {
      for (size_t i = 0; i < groups[group].size(); ++i) expected.push_back(key_of(group, i));
    }
    if (by.empty()) std::sort(expected.begin(), expected.end());
    std::vector<std::string> found;
    const Value page = server.call(split("CSCAN t KEYSONLY WHERE f:n NUM " + test + by));
    for (const Value& key : page[1].elements) found.push_back(key.text);
    CHECK(found == expected);
  };
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const std::string& number : groups[group]) {
      check_finds("LT " + number, 0, group);
      check_finds("EQ " + number, group, group + 1);
      check_finds("GT " + number, group + 1, groups.size());
    }
  }
}

}  // namespace
}  // namespace cellar::test
