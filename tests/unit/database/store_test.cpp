#include <atomic>
#include <filesystem>

#include "engine/catalog/alterations.h"
#include "engine/catalog/background_jobs.h"
#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "engine/tables/row_operations.h"
#include "tests/support/test.h"
#include "tests/unit/database/fixture.h"

namespace cellar::test {
namespace {

const StoreSettings kSnapshotsOnly{.appendonly = false};
const StoreSettings kNoFiles{.appendonly = false, .save = {}};

bool is_draft_write(std::string_view name, const std::string& path) {
  return name == "write" && path == kSnapshot + ".tmp";
}

void write_mebibytes(Instance& instance, int count) {
  for (int i = 0; i < 16 * count; ++i) must(instance.put("row", std::string(64 * limits::kKiB, 'x')));
}

}  // namespace

TEST_CASE("a snapshot holds the data of one moment, whatever changes while it is written") {
  const uint64_t workload = seed(5);
  CAPTURE(workload);
  std::mt19937_64 random(workload);
  std::function<void()> meanwhile;
  FakeDisk disk;
  disk.before = [&](std::string_view name, const std::string& path) {
    if (is_draft_write(name, path)) meanwhile();
    return true;
  };
  Instance instance(disk);
  for (int i = 0; i < 8000; ++i) must(instance.change(random, 3000));
  const std::string at_cut = instance.contents();
  int rounds = 0;
  meanwhile = [&] {
    instance.engine.removes_expired = true;
    // New keys make the hash indexes grow, and few keys make ALTER, DROP and TRUNCATE likely.
    for (int i = 0; i < 3000; ++i) CELLAR_ASSERT(instance.change(random, i % 10 == 0 && rounds > 0 ? 5 : 9000));
    instance.context.hold(GlobalLock::kShared);
    for (ActiveExpiry expiry; !expiry.run_slice(instance.context);) {
    }
    instance.context.release();
    ++rounds;
  };
  must(instance.store.snapshots().save());
  must(instance.store.close(FinalSave::kNoSave));
  CHECK(rounds > 2);
  const FakeDisk::Image files = disk.after_power_cut();
  for (const unsigned threads : {1, 2, 7}) {
    CHECK((must(load_image({{kSnapshot, files.at(kSnapshot)}}, threads)) == at_cut));
    CHECK((must(load_image(files, threads)) == instance.contents()));
  }
}

TEST_CASE("writers on many threads are logged in the order of events, through snapshots, and load on any threads") {
  FakeDisk disk;
  Instance instance(disk, {.appendfsync = GENERATE(SyncPolicy::kAlways, SyncPolicy::kNo)});
  const auto append_to_keys = [&](char mark) {
    Writer writer(instance.store, Writer::kUser);
    Context& context = writer.context();
    for (int i = 0; i < 6000; ++i) {
      context.hold(GlobalLock::kShared);
      CELLAR_ASSERT(writer.admit({Access::kChange, 100}));
      Table& database = instance.engine.database(0);
      const std::string name = std::to_string(i % 50);
      const RowKey at = database.locate(name);
      {
        const BucketLock lock(context, database.bucket(at));
        Key key(context, database, at, Key::kWrite);
        key.set_string((key.exists() ? std::string(key.string()) : "") + mark, kNever);
      }
      context.release();
      if (i % 100 == 99) CELLAR_ASSERT(writer.wait_until_safe());
    }
  };
  std::vector<std::thread> threads;
  for (const char mark : {'a', 'b', 'c'}) threads.emplace_back(append_to_keys, mark);
  const Status saved = instance.store.snapshots().save();
  for (std::thread& thread : threads) thread.join();
  must(saved);
  for (const unsigned loaders : {1, 3}) CHECK((must(load_image(disk.after_kill(), loaders)) == instance.contents()));
}

TEST_CASE("under always a position is safe only once it is synced, and under everysec a sync comes within a second") {
  std::atomic<bool> disk_is_stuck = false;
  FakeDisk disk;
  disk.before = [&](std::string_view name, const std::string&) {
    return name != "sync" || eventually([&] { return !disk_is_stuck; });
  };
  Instance instance(disk);
  must(instance.put("a", "value"));
  CHECK(must(load_image(disk.after_power_cut())).empty());
  instance.time.advance(kMicrosPerSecond);
  CHECK(eventually([&] { return must(load_image(disk.after_power_cut())) == instance.contents(); }));

  disk_is_stuck = true;
  must(instance.put("b", "value"));
  instance.store.configure({.appendfsync = SyncPolicy::kAlways});
  const Sequence position = must(instance.writer.flush());
  CHECK(instance.store.safe() < position);
  disk_is_stuck = false;
  CHECK(eventually([&] { return instance.store.safe() >= position; }));
  CHECK(must(load_image(disk.after_power_cut())) == instance.contents());
}

TEST_CASE("a full disk refuses writes before they are made, and service resumes when there is room") {
  FakeDisk disk;
  disk.set_capacity(400'000);
  Instance instance(disk);
  Status outcome;
  int rows = 0;
  for (; outcome && rows < 1000; ++rows) outcome = instance.put(fmt::format("row{}", rows), std::string(900, 'v'));
  CHECK(rows > 100);
  CHECK(outcome.code() == "MISCONF");
  CHECK(contains(outcome.message(), "No space left"));
  CHECK_FALSE(instance.store.stats().log_ok);
  must(instance.store.durability().can_read());
  CHECK_FALSE(instance.store.snapshots().save());
  CHECK_FALSE(disk.exists(kSnapshot + ".tmp"));
  CHECK((must(load_image(disk.after_kill())) == instance.contents()));

  disk.set_capacity(UINT64_MAX);
  must(instance.put("more", "value"));
  CHECK(instance.store.stats().log_ok);
  instance.time.advance(kMicrosPerSecond);
  CHECK(eventually([&] { return instance.store.stats().saves == 1; }));
  CHECK((must(load_image(disk.after_kill())) == instance.contents()));
}

TEST_CASE("after a failed write or sync nothing is served until a snapshot has succeeded") {
  const std::string failing = GENERATE("write", "sync");
  std::atomic<bool> broken = false;
  FakeDisk disk;
  disk.before = [&](std::string_view name, const std::string&) { return !broken || name != failing; };
  Instance instance(disk, {.appendfsync = SyncPolicy::kAlways});
  must(instance.put("a", "value"));
  broken = true;
  CHECK(instance.put("b", "value").code() == "MISCONF");
  CHECK_FALSE(instance.store.snapshots().save());
  CHECK(instance.store.durability().can_read().code() == "MISCONF");
  CHECK(instance.put("c", "value").code() == "MISCONF");
  CHECK(contains(instance.reports(), "cannot " + failing + " " + kLog1));

  broken = false;
  instance.time.advance(5 * kMicrosPerSecond);
  CHECK(eventually([&] { return static_cast<bool>(instance.store.durability().can_read()); }));
  must(instance.put("d", "value"));
  CHECK(must(load_image(disk.after_power_cut())) == instance.contents());
}

TEST_CASE("changing appendonly between runs or during one loses nothing") {
  FakeDisk disk;
  std::string expected;
  int row = 0;
  for (const bool appendonly : {true, false, true, false, false, true}) {
    Instance instance(disk, {.appendonly = appendonly});
    REQUIRE(instance.contents() == expected);
    must(instance.put(std::to_string(++row), "value"));
    expected = instance.contents();
    must(instance.store.close(FinalSave::kIfNeeded));
  }

  Instance instance(disk, kSnapshotsOnly);
  for (uint64_t round = 1; round <= 2; ++round) {
    must(instance.put(std::to_string(++row), "not logged"));
    instance.store.configure({});
    REQUIRE(eventually([&] { return instance.store.stats().saves == round; }));
    must(instance.put(std::to_string(++row), "logged"));
    CHECK(must(load_image(disk.after_kill())) == instance.contents());
    instance.store.configure(kSnapshotsOnly);
    REQUIRE(eventually([&] {
      const uint64_t before = instance.store.stats().log_bytes;
      must(instance.put("probe", "value"));
      return instance.store.stats().log_bytes == before;
    }));
  }
}

TEST_CASE("a log that is turned on is ignored until the snapshot that it follows is in place") {
  Instance* running = nullptr;
  FakeDisk disk;
  std::optional<FakeDisk::Image> midway;
  disk.before = [&](std::string_view name, const std::string& path) {
    if (is_draft_write(name, path) && !midway) {
      CELLAR_ASSERT(running->put("logged", "value"));
      midway = disk.after_kill();
    }
    return true;
  };
  Instance instance(disk, kSnapshotsOnly);
  running = &instance;
  must(instance.put("not logged", "value"));
  instance.store.configure({});
  REQUIRE(eventually([&] { return instance.store.stats().saves == 1; }));
  CHECK(must(load_image(midway.value())).empty());
  CHECK(must(load_image(disk.after_kill())) == instance.contents());
}

TEST_CASE("with neither a log nor save points nothing is written unless a snapshot is asked for") {
  FakeDisk disk;
  {
    Instance instance(disk, kNoFiles);
    must(instance.put("a", "value"));
    must(instance.store.close(FinalSave::kIfNeeded));
  }
  CHECK_FALSE(disk.exists("data"));
  Instance instance(disk, kNoFiles);
  must(instance.put("b", "value"));
  must(instance.store.snapshots().save());
  const FakeDisk::Image saved = disk.after_power_cut();
  FakeDisk copy(saved);
  CHECK(Instance(copy, kNoFiles).contents() == instance.contents());
  CHECK(copy.after_kill() == saved);
}

TEST_CASE("a key that has expired since the last snapshot is no reason for one at the close") {
  FakeDisk disk;
  Instance instance(disk, kSnapshotsOnly);
  instance.engine.removes_expired = true;
  must(instance.writer.run({Access::kAdd}, GlobalLock::kShared, [&] {
    Table& database = instance.engine.database(0);
    const RowKey at = database.locate("k");
    const BucketLock lock(instance.context, database.bucket(at));
    Key(instance.context, database, at, Key::kWrite).set_string("v", Expiry{10, true}.deadline(instance.context.now()));
    return Status();
  }));
  instance.context.release();
  must(instance.writer.wait_until_safe());
  must(instance.store.snapshots().save());
  instance.time.advance(20 * kMicrosPerSecond);
  REQUIRE(eventually([&] { return instance.engine.expired_keys == 1; }));
  must(instance.store.close(FinalSave::kIfNeeded));
  CHECK(instance.store.stats().saves == 1);
}

TEST_CASE("a sweep goes on while a failing disk has writes refused") {
  FakeDisk disk;
  disk.before = [](std::string_view name, const std::string& path) { return !is_draft_write(name, path); };
  Instance instance(disk, kSnapshotsOnly);
  must(instance.put("a", "value"));
  CHECK_FALSE(instance.store.snapshots().save());
  REQUIRE(instance.put("b", "value").code() == "MISCONF");

  instance.context.hold(GlobalLock::kExclusive);
  Table& table = *instance.engine.tables().begin()->second;
  Schema schema = table.schema();
  schema.set({"f", 1});
  alter_table(instance.context, table, schema);
  REQUIRE(table.needs_sweep());
  instance.context.release();
  CHECK(eventually([&] { return !table.needs_sweep(); }));
}

TEST_CASE("a snapshot starts by itself at a save point, and when the log outgrows the data") {
  FakeDisk disk;
  Instance instance(disk, {.save = {{60, 2}}, .rewrite_min_size = 100'000});
  for (const char* row : {"a", "b"}) must(instance.put(row, "value"));
  instance.time.advance(60 * kMicrosPerSecond);
  REQUIRE(eventually([&] { return instance.store.stats().saves == 1; }));
  CHECK(instance.store.stats().changes == 0);
  CHECK_FALSE(disk.exists(kLog1));

  for (int i = 0; i < 150; ++i) must(instance.put("a", std::string(1000, 'v')));
  REQUIRE(eventually([&] { return instance.store.stats().saves == 2; }));
  CHECK(instance.store.stats().log_bytes < 100'000);
  CHECK_FALSE(disk.exists(kLog2));
}

TEST_CASE("writers are told to wait while a snapshot holds too many old rows") {
  Instance* running = nullptr;
  std::optional<int> rows_before_waiting;
  FakeDisk disk;
  const auto must_wait = [&] {
    Context context(running->engine);
    context.hold(GlobalLock::kShared);
    return running->writer.must_wait();
  };
  disk.before = [&](std::string_view name, const std::string& path) {
    for (int i = 0; is_draft_write(name, path) && !rows_before_waiting && i < 500; ++i) {
      CELLAR_ASSERT(running->put(std::to_string(i), "new"));
      if (must_wait()) rows_before_waiting = i;
    }
    return true;
  };
  Instance instance(disk, kSnapshotsOnly);
  running = &instance;
  for (int i = 0; i < 500; ++i) must(instance.put(std::to_string(i), std::string(10 * 1024, 'v')));
  must(instance.store.snapshots().save());
  CHECK(rows_before_waiting.value() == Approx(2048 / 10).margin(5));
  CHECK_FALSE(must_wait());
}

TEST_CASE("after a restart with the clock set back, time goes on from where it was") {
  const bool from_snapshot = GENERATE(false, true);
  FakeDisk disk;
  Timestamp reached = 0;
  {
    Instance instance(disk);
    instance.time.advance(1000 * kMicrosPerSecond);
    reached = instance.engine.clock().now();
    must(instance.put("a", "value"));
    if (from_snapshot) must(instance.store.snapshots().save());
  }
  Instance instance(disk);
  REQUIRE(instance.time.wall() < reached);
  CHECK(instance.engine.clock().now() >= reached);
}

TEST_CASE("nothing may expire or be evicted while a folder loads") {
  FakeDisk disk;
  must(Instance(disk).put("a", "value"));
  Engine engine;
  std::set<bool> removes_while_reading;
  disk.before = [&](std::string_view name, const std::string&) {
    if (name == "read") removes_while_reading.insert(engine.removes_expired);
    return true;
  };
  Store store(engine, {.dir = "data", .files = &disk});
  must(store.load());
  CHECK(removes_while_reading == std::set{false});
  CHECK(engine.removes_expired);
}

TEST_CASE("a busy log is extended before it is synced, so that writers need not wait for the sync to extend it") {
  FakeDisk disk;
  std::atomic<bool> is_syncing = false;
  std::atomic<int> extensions = 0;
  std::function<void()> during_sync;
  disk.before = [&](std::string_view name, const std::string& path) {
    if (name == "extend" && is_syncing) ++extensions;
    if (name == "sync" && path == kLog1 && during_sync) std::exchange(during_sync, nullptr)();
    return true;
  };
  Instance instance(disk);
  write_mebibytes(instance, 16);
  during_sync = [&] {
    is_syncing = true;
    write_mebibytes(instance, 6);
    is_syncing = false;
  };
  must(instance.store.snapshots().save());
  CHECK(!during_sync);
  CHECK(extensions == 0);
}

TEST_CASE("the room that a busy log reserves for a sync does not keep a snapshot from a nearly full disk") {
  FakeDisk disk;
  disk.set_capacity(GENERATE(43U, 46U, 52U) * limits::kMiB);
  Instance instance(disk);
  write_mebibytes(instance, 32);
  must(instance.store.snapshots().save());
  write_mebibytes(instance, 8);
  CHECK((must(load_image(disk.after_kill())) == instance.contents()));
}

TEST_CASE("real files are private, locked against a second store, and restored by copying the snapshot") {
  namespace fs = std::filesystem;
  const TempDir temp;
  Instance instance(FileSystem::posix(), {}, 2, temp / "new/data/");
  must(instance.loaded);
  must(instance.put("a", "value"));
  must(instance.store.snapshots().save());
  for (const auto& entry : fs::recursive_directory_iterator(temp.path())) {
    CHECK((entry.status().permissions() & ~fs::perms::owner_all) == fs::perms::none);
  }
  CHECK(contains(Instance(FileSystem::posix(), {}, 2, temp / "new/data").loaded.message(), "in use"));

  fs::create_directory(temp / "restored");
  fs::copy(temp / "new/data/cellar.snapshot", temp / "restored");
  for (int start = 0; start < 2; ++start) {
    CHECK(Instance(FileSystem::posix(), {}, 2, temp / "restored").contents() == instance.contents());
  }
}

}  // namespace cellar::test
