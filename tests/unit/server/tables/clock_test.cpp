// The clock's return to the system's after it has been ahead.
#include "database/timekeeper.h"
#include "tests/unit/server/tables/copies.h"

namespace cellar::test {
namespace {

constexpr int64_t kYear = 365 * 86400 * kMicrosPerSecond;
constexpr int64_t kStartSecond = ManualTime::kStart / kMicrosPerSecond;

void check_clock(Timekeeper& timekeeper, Context& context) {
  context.hold(GlobalLock::kExclusive);
  must(timekeeper.check(context));
  context.release();
}

struct Clocks : Copies {
  Clocks() { replica.engine().clock().set_replica(true); }

  // Sets the system clock, and lets the primary notice.
  void step(int64_t micros) {
    time.step_wall(micros);
    check_clock(timekeeper, context);
  }

  int64_t primary_second() { return std::stoll(primary.call({"TIME"})[0].text); }

  void sweep_primary() {
    context.hold(GlobalLock::kShared);
    while (!sweep_tables(context)) {
    }
    context.release();
  }

  std::vector<std::string> warnings;
  Timekeeper timekeeper{ManualTime::kStart - kYear, [this](std::string_view line) { warnings.emplace_back(line); }};
};

TEST_CASE_METHOD(Clocks, "the clock absorbs a step back of a minute, and returns after a longer one") {
  step(-60 * kMicrosPerSecond);
  CHECK(primary_second() == kStartSecond);
  CHECK(warnings.empty());
  step(-kMicrosPerSecond);
  CHECK(primary_second() == kStartSecond - 61);
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], "from 2023-11-14 22:13:20 UTC to the system's, 2023-11-14 22:12:19 UTC"));
}

TEST_CASE_METHOD(Clocks, "the clock never returns to before the folder was made") {
  step(-kYear - 1);
  step(0);
  CHECK(primary_second() == kStartSecond);
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], "before the data folder was made"));
  step(1);
  CHECK(primary_second() == kStartSecond - kYear / kMicrosPerSecond);
}

TEST_CASE_METHOD(Clocks, "deadlines and timestamps are right again once the clock has returned") {
  step(kYear);
  run({"CPUT t ahead f:a 1", "CPUT dropped r f:a 1", "CTABLE DROP dropped", "SET idle v", "XADD stream * a 1"});
  if (GENERATE(false, true)) take_snapshot();
  step(-kYear);
  time.advance(kMicrosPerSecond);

  run({fmt::format("SET k v EXAT {}", kStartSecond + 101),
       fmt::format("CPUT t r f:b 1 PXAT {}000", kStartSecond + 101)});
  expect("TTL k", "100");
  expect("CTTL t r f:b", "100");
  expect("OBJECT IDLETIME idle", "0");
  time.advance(kMicrosPerSecond);
  const std::string now = std::to_string(ManualTime::kStart + 2 * kMicrosPerSecond);
  CHECK(primary("CPUT t ahead f:other 1") == now);
  CHECK(primary("CPUT new r f:a 1") == now);

  // What was written while ahead keeps its timestamp, and later writes still come after it.
  run({"CPUT t ahead f:a 2", "XADD stream * a 2"});
  expect("CGET t ahead f:a", fmt::format(R"([["f:a", {}, "2"]])", ManualTime::kStart + kYear + 1));
  CHECK(primary.call(split("XRANGE stream - +"))[1][0].text ==
        fmt::format("{}-1", (ManualTime::kStart + kYear) / 1000));
}

TEST_CASE_METHOD(Clocks, "what expired while the clock was ahead stays gone, though nothing had removed it") {
  run({"CTABLE CREATE t FAMILY aging TTL 1000", "CPUT t r aging:a 1", "CPUT t r f:brief 1 EX 1000",
       "CPUT t r f:kept 1 TS 1", "SET brief v EX 1000", "RPUSH list old", "EXPIRE list 1000", "SET kept v",
       "SET later v EX 100000000"});
  for (int i = 0; i < 200; ++i) run({fmt::format("CPUT t wide f:{} 1 EX 1000", i)});
  step(kYear);
  if (GENERATE(false, true)) take_snapshot();
  step(-kYear);
  if (GENERATE(false, true)) take_snapshot();
  if (GENERATE(false, true)) sweep_primary();

  run({"RPUSH list new", "CAPPEND t r f:brief new", "EXPIRE later 5", "EXPIRE kept 5", "SET fresh v EX 5"});
  in_each([](Commander& server) { CHECK(server.call(split("KEYS *")).elements.size() == 4); });
  expect("GET brief", "nil");
  expect("LRANGE list 0 -1", R"(["new"])");
  for (const std::string key : {"later", "kept", "fresh"}) expect("TTL " + key, "5");
  expect("CSCAN t KEYSONLY", R"(["0", ["r"]])");
  expect("CGET t r FAMILY aging f:kept", R"([["f:kept", 1, "1"]])");
  expect("CVAL t r f:brief", R"("new")");
}

TEST_CASE_METHOD(Clocks, "the sweep after a return frees what had expired, however often the clock returns") {
  run({"SET brief v EX 1000", "CPUT t r f:brief 1 EX 1000", "SET kept v", "CPUT t kept f:a 1"});
  for (int i = GENERATE(1, 8, 20); i > 0; --i) {
    step(kYear);
    step(-kYear);
  }
  sweep_primary();
  CHECK(primary("DBSIZE") == "1");
  CHECK(primary.call(split("CTABLE INFO t")).field("rows").integer() == 1);
  expect("KEYS *", R"(["kept"])");
  expect("CCOUNT t", "1");
}

TEST_CASE_METHOD(Clocks, "a watched key that expired while the clock was ahead fails the transaction") {
  run({"SET k v EX 1000", "WATCH k"});
  step(kYear);
  step(-kYear);
  run({"MULTI", "SET other v"});
  CHECK(primary("EXEC") == "nil");
}

TEST_CASE_METHOD(Clocks, "a replica's clock returns only with its primary's, whatever its own system clock does") {
  ManualTime own_time;
  ReplicaEngine other(own_time);
  other.engine().clock().set_replica(true);
  Context others_context(other.engine());
  std::string logged;
  Timekeeper others_timekeeper(0, [&](std::string_view line) { logged += line; });
  const auto others_second = [&] {
    check_clock(others_timekeeper, others_context);
    return std::stoll(other.local.call({"TIME"})[0].text);
  };
  also_feed = &other;

  step(kYear);
  run({"SET k v"});
  CHECK(others_second() == kStartSecond + kYear / kMicrosPerSecond);
  CHECK(logged.empty());

  // Its own machine makes the same mistake, and has not been corrected yet when the primary's is.
  own_time.step_wall(kYear);
  step(-kYear);
  CHECK(others_second() == kStartSecond);
  CHECK(contains(logged, "following the primary's"));
  own_time.step_wall(-kYear);
  CHECK(others_second() == kStartSecond);
}

TEST_CASE_METHOD(Clocks, "a replica that missed its primary's return takes the time from a full sync") {
  ReplicaEngine other(time);
  other.engine().clock().set_replica(true);
  also_feed = &other;
  step(kYear);
  run({"CPUT t r f:a 1"});
  also_feed = nullptr;
  step(-kYear);
  run({"SET k v EX 100"});
  load_snapshot_into(other);
  CHECK(other.local("TTL k") == "100");
  time.advance(kMicrosPerSecond);
  CHECK(other.local("CPUT t other f:a 1") == std::to_string(ManualTime::kStart + kMicrosPerSecond));
  CHECK(other.local("CPUT t r f:a 2") == std::to_string(ManualTime::kStart + kYear + 1));
}

}  // namespace
}  // namespace cellar::test
