// The clock's return in a store: its own thread, its files, and the age of its folder.
#include "engine/tables/row_operations.h"
#include "tests/support/test.h"
#include "tests/unit/database/fixture.h"

namespace cellar::test {
namespace {

constexpr int64_t kDay = 86400 * kMicrosPerSecond;

// A primary whose system clock is `offset` from ManualTime::kStart when it starts.
struct Primary {
  Primary(FileSystem& files, int64_t offset, unsigned threads = 1)
      : store(engine, {.dir = "data", .load_threads = threads, .files = &files, .time = &time}) {
    time.step_wall(offset);
    engine.clock().set(time.wall());
    must(store.load());
  }

  Timestamp put(const std::string& row, Expiry expiry = {}) {
    Query query;
    PutRequest request{.expiry = expiry};
    request.add(must(query.use("f:a")), "v");
    context.hold(GlobalLock::kExclusive);
    const Timestamp stamp = must(put_row(context, {"t", row}, query, request)).value();
    context.release();
    must(writer.wait_until_safe());
    return stamp;
  }

  bool has(const std::string& row) {
    bool found = false;
    context.hold(GlobalLock::kShared);
    must(read_row(context, {"t", row}, {}, [&](const RowView& view) {
      found = view.has_any(all_columns(), {});
      return Status();
    }));
    context.release();
    return found;
  }

  int64_t days() { return (engine.clock().now() - ManualTime::kStart) / kDay; }

  ManualTime time;
  Engine engine{time};
  Store store;
  Writer writer{store, Writer::kUser};
  Context& context = writer.context();
};

constexpr Expiry kTenDays = {10 * kDay / kMicrosPerMilli, true};

TEST_CASE("a store returns its clock by itself, and a restart repeats that") {
  FakeDisk disk;
  {
    Primary primary(disk, 0);
    primary.put("expired", kTenDays);
    primary.time.step_wall(100 * kDay);
    for (int i = 0; i < 2000; ++i) primary.put(fmt::format("ahead{}", i));
    primary.time.step_wall(-100 * kDay);
    REQUIRE(eventually([&] { return primary.days() == 0; }));
    for (int i = 0; i < 2000; ++i) primary.put(fmt::format("after{}", i), kTenDays);
  }
  Primary again(disk, kDay, GENERATE(1, 4));
  CHECK(again.days() == 1);
  CHECK_FALSE(again.has("expired"));
  for (int i = 0; i < 2000; i += 97) CHECK(again.has(fmt::format("after{}", i)));
  CHECK(again.put("ahead0") > ManualTime::kStart + 100 * kDay);
}

TEST_CASE("a folder that was stored while the clock was ahead starts at the system's time") {
  FakeDisk disk;
  {
    Primary primary(disk, 0);
    primary.put("expired", kTenDays);
    primary.engine.removes_expired = false;
    primary.time.step_wall(100 * kDay);
    primary.put("ahead");
    if (GENERATE(false, true)) must(primary.store.snapshots().save());
  }
  for (const int day : {1, 2}) {
    Primary again(disk, day * kDay);
    CHECK(again.days() == day);
    CHECK_FALSE(again.has("expired"));
    CHECK(again.has("ahead"));
    CHECK(again.put("new") - ManualTime::kStart - day * kDay <= 1);
  }
}

TEST_CASE("a folder keeps its age through snapshots and restarts, and the clock never returns to before it") {
  FakeDisk disk;
  for (const int day : {0, 10, 20}) {
    Primary primary(disk, day * kDay);
    primary.put("r");
    must(primary.store.snapshots().save());
  }
  CHECK(Primary(disk, -ManualTime::kStart).days() == 20);
  CHECK(Primary(disk, -kDay).days() == 20);
  CHECK(Primary(disk, kDay).days() == 1);
}

TEST_CASE("a system clock at 1970 is not followed even in a folder that was made then") {
  FakeDisk disk;
  {
    Primary primary(disk, -ManualTime::kStart);
    primary.time.step_wall(ManualTime::kStart);
    primary.put("r");
  }
  CHECK(Primary(disk, kDay - ManualTime::kStart).days() == 0);
}

}  // namespace
}  // namespace cellar::test
