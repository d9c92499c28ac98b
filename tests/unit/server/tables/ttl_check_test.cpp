// ALTER's refusal of a TTL that would remove versions stamped in seconds or milliseconds.
#include "engine/tables/row_operations.h"
#include "tests/unit/server/tables/copies.h"

namespace cellar::test {
namespace {

TEST_CASE("ALTER refuses a TTL that would remove versions stamped before 1973, and says how to remove them") {
  Copies copies;
  copies.run(
      {"CPUT t recent f:a 1 g:a 1", "CPUT t millis f:a 1 TS 99999999999999", "CPUT t old f:a 1 TS 100000000000000"});
  const size_t logged = copies.logged_bytes();
  const Value refusal = copies.primary.call(split("CTABLE ALTER t STRICT yes FAMILY f TTL 86400"));
  REQUIRE(refusal.is_error());
  CHECK(contains(refusal.text, "microseconds"));
  CHECK(contains(refusal.text, "'millis'"));
  CHECK(copies.logged_bytes() == logged);
  copies.expect("CCOUNT t", "3");

  copies.run({"CTABLE ALTER t FAMILY g TTL 86400", refusal.text.substr(refusal.text.find("CDELRANGE"))});
  copies.expect("CSCAN t KEYSONLY", R"(["0", ["old", "recent"]])");
  copies.run({"CTABLE ALTER t FAMILY f TTL 86400"});
  copies.expect("CSCAN t KEYSONLY", R"(["0", ["recent"]])");
}

TEST_CASE("ALTER accepts a TTL that removes no version stamped before 1973") {
  Copies copies;
  copies.run({"CPUT t r f:a 1 TS 1", "CPUT t r g:a 1 TS 1 PX 1", "CPUT t r h:a 1 TS 1"});
  copies.time.advance(kMicrosPerSecond);
  copies.run({"CTABLE ALTER t FAMILY f TTL 60 MINVERSIONS 1", "CTABLE ALTER t FAMILY g TTL 60",
              "CTABLE ALTER t FAMILY h TTL 3000000000", "CTABLE ALTER t FAMILY h TTL 2000000000"});
  CHECK(copies.primary.call(split("CTABLE ALTER t FAMILY h TTL 60")).is_error());
  copies.expect("CGET t r", R"([["f:a", 1, "1"], ["h:a", 1, "1"]])");
}

TEST_CASE("ALTER refuses to lower MINVERSIONS where the TTL would then remove versions stamped before 1973") {
  Copies copies;
  copies.run({"CPUT t r f:a older TS 1700000000000", "CPUT t r f:a newer TS 1700000000001",
              "CTABLE ALTER t FAMILY f TTL 100 MINVERSIONS 3", "CTABLE ALTER t FAMILY f MINVERSIONS 2"});
  for (const std::string limits : {"MINVERSIONS 1", "MINVERSIONS 0", "TTL 200 MINVERSIONS 0"}) {
    CHECK(contains(copies.primary.call(split("CTABLE ALTER t FAMILY f " + limits)).text, "before 1973"));
  }
  copies.expect("CGET t r VERSIONS ALL", R"([["f:a", 1700000000001, "newer"], ["f:a", 1700000000000, "older"]])");
}

TEST_CASE("a write between the slices of ALTER's check cannot slip past it") {
  // The second write is recent itself, but pushes an early version out of MINVERSIONS.
  const auto timestamp = GENERATE(std::optional<Timestamp>(0), std::optional<Timestamp>());
  ManualTime time;
  LocalSession server(time);
  server("CTABLE CREATE t BUCKETS 1 FAMILY f");
  server("CPUT t a f:pair early TS 1");
  for (int row = 0; row < 500; ++row) {
    Request put = {"CPUT", "t", fmt::format("row{}", row)};
    for (int i = 0; i < 200; ++i) put.insert(put.end(), {fmt::format("f:{}", i), "v"});
    server.call(put);
  }

  // Row "a" comes first, so the check has passed it by now.
  REQUIRE_FALSE(server.start(split("CTABLE ALTER t FAMILY f TTL 60 MINVERSIONS 1")));
  REQUIRE_FALSE(server.run_slice());
  {
    Context context(server.server().engine());
    context.hold(GlobalLock::kShared);
    Query query;
    PutRequest put{.timestamp = timestamp};
    put.add(must(query.use("f:pair")), "v");
    must(put_row(context, {"t", "a"}, query, put));
  }
  while (!server.run_slice()) {
  }
  CHECK(contains(server.take_reply().text, "row 'a'"));
  CHECK(server.call(split("CGET t a VERSIONS ALL")).elements.size() == 2);
}

}  // namespace
}  // namespace cellar::test
