// CAGG, UNION and VALUE where they take several slices, and their limits.
#include "engine/tables/aggregate_job.h"
#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

// Versions 1 to `count` of f:v, each with its timestamp as its value.
void fill_series(TwoClients& clients, const std::string& row, int count) {
  for (int i = 1; i <= count; ++i) clients.run({"CPUT", "t", row, "f:v", std::to_string(i), "TS", std::to_string(i)});
}

TEST_CASE("a long history is aggregated and filtered in slices, as it was at one moment") {
  TwoClients clients;
  fill_series(clients, "long", 40'000);
  fill_series(clients, "short", 3);
  clients.run("CPUT t long f:site a TS 1");
  CHECK(clients.in_slices("CAGG t GROUPBY TIME 30000 COUNT f:v DISTINCT f:v SUM f:v MIN f:v LAST f:v").str() ==
        R"([[0, 30002, 29999, "449985006", "1", "29999"], [30000, 10001, 10001, "350035000", "30000", "40000"]])");
  CHECK(clients.slices > 1);
  CHECK(clients.in_slices("CAGG t VERSIONS ALL VALUE EQ 5 GROUPBY f:site ROWS").str() == R"([["a", 1]])");
  CHECK(clients.in_slices("CCOUNT t VERSIONS 39995 VALUE EQ 5").integer() == 0);
  CHECK(clients.in_slices("CCOUNT t VERSIONS 39996 VALUE EQ 5").integer() == 1);
  CHECK(clients.in_slices("CGET t long VERSIONS ALL VALUE IN 2 5 a COLLIMIT 1 COLREV").str() == R"([["f:v", 5, "5"]])");
  CHECK(clients.in_slices("CGET t long VERSIONS ALL VALUE EQ a COLLIMIT 1 COLREV").str() == R"([["f:site", 1, "a"]])");

  // Each step keeps the sum the same, and moves the row to another group.
  int step = 0;
  const auto transfer = [&] {
    ++step;
    for (const std::string& line : {std::string("MULTI"), fmt::format("CPUT t long f:v {} f:site b TS 1", 1 + step),
                                    fmt::format("CPUT t long f:v {} TS 40000", 40'000 - step), std::string("EXEC")}) {
      clients.run(line);
    }
  };
  const Value groups = clients.in_slices("CAGG t PREFIX long VERSIONS ALL GROUPBY f:site SUM f:v", transfer);
  CHECK(step > 0);
  REQUIRE(groups.elements.size() == 1);
  CHECK(groups[0][1].text == "800020000");

  clients.run("CPUT t long f:v oops TS 2");
  CHECK(contains(clients.in_slices("CAGG t VERSIONS ALL SUM f:v").text, "row 'long' has 'oops' in 'f:v'"));
}

TEST_CASE("many groups are sorted in slices, and count against maxmemory") {
  TwoClients clients;
  constexpr size_t kRows = 5000;
  clients.fill(kRows, "f:v", [](size_t i) { return std::to_string(i * 7 % kRows); });
  const Value groups = clients.in_slices("CAGG t GROUPBY KEY SUM f:v ORDERBY 1 DESC");
  REQUIRE(groups.elements.size() == kRows);
  for (size_t i = 0; i < kRows; ++i) REQUIRE(groups[i][1].text == std::to_string(kRows - 1 - i));

  clients.engine().max_memory = clients.engine().memory() + 200'000;
  CHECK(clients.in_slices("CAGG t GROUPBY KEY SUM f:v").raw.starts_with("-OOM CAGG needs"));
  CHECK(clients.engine().committed_memory() == clients.engine().memory());
  CHECK(clients.in_slices("CAGG t ROWS").str() == "[[5000]]");
}

TEST_CASE("the limits on groups and distinct values can be reached but not passed") {
  TwoClients clients;
  // A long history is read into groups of its own, so there the limit is met only when they are merged.
  const int longest = GENERATE(10, 40'000);
  fill_series(clients, "a", longest);
  clients.run("CPUT t b f:v other TS 50000");
  const auto needed = static_cast<size_t>(longest) + 1;
  const auto failure_of = [&](Aggregation aggregation, Aggregate::Kind kind) {
    Query query;
    query.shape.versions = UINT64_MAX;
    aggregation.aggregates = {{kind, must(query.use("f:v"))}};
    AggregateJob job(clients.engine(), "t", std::move(query), std::move(aggregation));
    Status outcome;
    finish(clients.engine(), [&](Context& context) {
      Result<bool> is_done = job.run_slice(context, [](std::span<const GroupField> /*fields*/) {});
      outcome = is_done.status();
      return !is_done || *is_done;
    });
    return std::string(outcome.message());
  };
  const std::vector<GroupKey> by_time = {{GroupKey::kTime}};
  CHECK(failure_of({.keys = by_time, .most_groups = needed}, Aggregate::kCount).empty());
  CHECK(failure_of({.most_distinct = needed}, Aggregate::kDistinct).empty());
  for (const size_t most : {needed - 1, size_t{3}}) {
    CHECK(contains(failure_of({.keys = by_time, .most_groups = most}, Aggregate::kCount),
                   fmt::format("more than {} groups", most)));
    CHECK(
        contains(failure_of({.most_distinct = most}, Aggregate::kDistinct), fmt::format("more than {} values", most)));
  }
}

TEST_CASE("CAGG starts again if its table is replaced or given another salt") {
  TwoClients clients;
  clients.fill(20'000, "f:v", [](size_t /*row*/) { return "1"; });
  const auto [change, reply] = GENERATE(std::pair("CTABLE ALTER t BUCKETS 5 SALT PREFIX 3", R"([[20000, "20000"]])"),
                                        std::pair("CTABLE TRUNCATE t", "[[0, nil]]"));
  std::string line = change;
  const auto change_once = [&] {
    if (!line.empty()) clients.run(std::exchange(line, ""));
  };
  CHECK(clients.in_slices("CAGG t ROWS SUM f:v", change_once).str() == reply);
}

TEST_CASE("a sum of integers is exact, and any other is a double") {
  TwoClients clients;
  const std::string huge = "1" + std::string(400, '0');
  const auto sum_of = [&](const Request& values) {
    clients.run("CTABLE DROP t");
    clients.fill(values.size(), "f:v", [&](size_t i) { return values[i]; });
    return clients.in_slices("CAGG t SUM f:v")[0][0].text;
  };
  CHECK(sum_of({"9223372036854775807", "9223372036854775807", "+02"}) == "18446744073709551616");
  CHECK(sum_of({"-" + huge, "1"}) == "-" + std::string(400, '9'));
  CHECK(sum_of({"0.1", "0.2"}) == "0.30000000000000004");
  CHECK(sum_of({"1e308", "1e308", "-1e308", "-1e308", "1.5", ""}) == "1.5");
  CHECK(sum_of({huge, "1"}).size() == 401);
  CHECK(contains(clients.in_slices("CAGG t AVG f:v").text, "too large for a double"));
}

TEST_CASE("UNION joins 10,000 groups, and IN seeks its values in an index") {
  TwoClients clients;
  clients.fill(3000, "f:v", [](size_t i) { return std::to_string(i); });
  clients.run("CINDEX CREATE t f:v NUM");
  std::string groups = "FROM r0 TO r0";
  std::string values = "10000 0";
  for (int i = 1; i < 10'000; ++i) {
    groups += fmt::format(" UNION FROM r{0} TO r{0}", 2 * i);
    values += fmt::format(" {}", 2 * i);
  }
  CHECK(clients.in_slices("CCOUNT t " + groups).integer() == 1500);
  CHECK(clients.in_slices("CAGG t SUM f:v " + groups).str() == R"([["2248500"]])");
  CHECK(clients.in_slices("CSCAN t KEYSONLY REV COUNT 9999 " + groups)[1].elements.size() == 1500);
  CHECK(clients.in_slices("CSCAN t KEYSONLY BY f:v COUNT 9999 WHERE f:v IN " + values)[1].elements.size() == 1500);
  CHECK(contains(clients.in_slices("CCOUNT t PREFIX x UNION " + groups).text, "at most 10000"));
}

}  // namespace
}  // namespace cellar::test
