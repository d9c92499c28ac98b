#include "engine/catalog/definitions.h"
#include "tests/support/test.h"
#include "tests/unit/database/fixture.h"

namespace cellar::test {
namespace {

const StoreSettings kSyncsAlways{.appendfsync = SyncPolicy::kAlways};

Status redefine(Instance& instance, const SchemaChange& change) {
  AlterJob job("t", change);
  for (bool done = false; !done;) {
    const Status outcome = instance.writer.run({Access::kChange, Access::kSliceBytes}, GlobalLock::kExclusive, [&] {
      CELLAR_TRY(create_table(instance.context, "t", change));
      done = CELLAR_TRY(job.run_slice(instance.context));
      return Status();
    });
    instance.context.release();
    CELLAR_TRY(outcome);
  }
  return instance.writer.wait_until_safe();
}

struct Told {
  std::string token;
  std::vector<int> values;
};

// The changes of "t" since the position. Each is a put of a value that starts with a number.
Result<Told> told_since(Instance& instance, std::string_view position) {
  ChangeFeed& feed = instance.store.feed();
  instance.context.hold(GlobalLock::kShared);
  const Result<FeedPosition> from = feed.position("t", position);
  instance.context.release();
  CELLAR_TRY(from.status());
  std::promise<void> answered;
  const auto request = std::make_shared<FeedRequest>("t", *from, SIZE_MAX, std::nullopt, [&] { answered.set_value(); });
  feed.submit(request);
  answered.get_future().wait();
  const ChangePage page = CELLAR_TRY(*request->take_answer());
  Told told{page.after.text("t"), {}};
  page.for_each(
      [&](const Change& change) { told.values.push_back(std::stoi(std::string(change.cells.at(0).second))); });
  return told;
}

std::vector<int> numbers(int first, int last) {
  std::vector<int> all;
  for (int number = first; number <= last; ++number) all.push_back(number);
  return all;
}

// What a kill or a power cut would leave before each operation on the disk, once `is_noting` is set.
struct CrashImages {
  explicit CrashImages(FakeDisk& disk) {
    disk.before = [this, &disk](std::string_view name, const std::string& /*path*/) {
      const std::lock_guard lock(mutex);
      if (is_noting && name != "read")
        all.insert({disk.after_kill(), disk.after_power_cut(), disk.after_power_cut(&luck)});
      return true;
    };
  }

  std::atomic<bool> is_noting = false;
  std::mutex mutex;
  std::mt19937_64 luck{seed(6)};
  std::set<FakeDisk::Image> all;
};

// Puts 1 to 9, among which are another table's writes, snapshots and bases. Returns how many were acknowledged.
int put_numbers(Instance& instance) {
  int acknowledged = 0;
  for (int number = 1; number <= 9; ++number) {
    while (!instance.store.durability().can_acknowledge()) static_cast<void>(instance.store.snapshots().save());
    if (!instance.put(fmt::format("r{}", number), std::to_string(number))) break;
    acknowledged = number;
    if (number % 3 == 0) static_cast<void>(instance.store.snapshots().save());
    if (number != 5) continue;
    instance.time.advance(4000 * kMicrosPerSecond);
    static_cast<void>(instance.store.jobs().secure_history().get());
  }
  return acknowledged;
}

int rows_in(Instance& instance) { return static_cast<int>(BucketStats::of(*instance.engine.find("t")).rows); }

size_t history_bytes(FakeDisk& disk) {
  size_t bytes = 0;
  for (const auto& [path, contents] : disk.after_kill()) {
    if (path.ends_with(".history") && path != "data/cellar.history") bytes += contents.size();
  }
  return bytes;
}

}  // namespace

TEST_CASE("a crash at any point of a copy or of a change of salt leaves the old state or the new") {
  const bool copies = GENERATE(true, false);
  CAPTURE(copies, seed(6));
  FakeDisk disk;
  CrashImages images(disk);
  std::set<std::string> old_and_new;
  {
    Instance instance(disk, kSyncsAlways);
    for (int i = 0; i < 150; ++i) must(instance.put(fmt::format("row{}", i), std::string(copies ? 900 : 9, 'v')));
    must(instance.store.snapshots().save());
    old_and_new.insert(instance.contents());
    images.is_noting = true;
    must(copies ? instance.store.jobs().copy({"t", "copy", 3}).get() : redefine(instance, {.buckets = 3}));
    must(instance.store.snapshots().save());
    old_and_new.insert(instance.contents());
  }
  std::set<std::string> found;
  for (const FakeDisk::Image& image : images.all) found.insert(must(load_image(image)));
  CHECK(old_and_new.size() == 2);
  CHECK((found == old_and_new));
}

TEST_CASE("after a crash at any point, a feed tells exactly the changes that survived, and ASOF works") {
  FakeDisk disk;
  CrashImages images(disk);
  std::string token;
  {
    Instance instance(disk, kSyncsAlways);
    must(redefine(instance, {.history_seconds = 9000}));
    token = must(told_since(instance, "NOW")).token;
    images.is_noting = true;
    REQUIRE(put_numbers(instance) == 9);
  }
  for (const FakeDisk::Image& image : images.all) {
    FakeDisk crashed(image);
    Instance instance(crashed);
    must(instance.loaded);
    const int rows = rows_in(instance);
    CHECK(must(told_since(instance, token)).values == numbers(1, rows));
    instance.time.advance(5000 * kMicrosPerSecond);
    must(instance.store.jobs().copy({"t", "past", {}, {}, ManualTime::kStart + 100 * kMicrosPerSecond}).get());
    CHECK(static_cast<int>(BucketStats::of(*instance.engine.find("past")).rows) == std::min(rows, 5));
  }
}

TEST_CASE("a failure of any one operation on the disk leaves a feed whole, or says that it is gone") {
  // The first round has no failure, and counts the operations.
  for (size_t failing = 0, operations = 0; failing <= operations; ++failing) {
    CAPTURE(failing);
    FakeDisk disk;
    std::atomic<bool> is_counting = false;
    std::atomic<size_t> count = 0;
    disk.before = [&](std::string_view, const std::string&) { return !is_counting || ++count != failing; };
    Instance instance(disk, kSyncsAlways);
    must(redefine(instance, {.history_seconds = 9000}));
    const std::string token = must(told_since(instance, "NOW")).token;
    is_counting = true;
    const int acknowledged = put_numbers(instance);
    is_counting = false;
    if (failing == 0) operations = count;
    must(instance.store.snapshots().save());
    CHECK(rows_in(instance) >= acknowledged);
    const Result<Told> told = told_since(instance, token);
    CHECK((told ? told->values == numbers(1, rows_in(instance)) : told.status().code() == kGone));
  }
}

TEST_CASE("changes older than HISTORY are not told, and their files go") {
  FakeDisk disk;
  Instance instance(disk);
  must(redefine(instance, {.history_seconds = 100}));
  const std::string token = must(told_since(instance, "NOW")).token;
  for (int number = 1; number <= 40; ++number) {
    instance.time.advance(30 * kMicrosPerSecond);
    must(instance.put("row", std::to_string(number) + std::string(10'000, 'v')));
    must(instance.store.snapshots().save());
    must(instance.store.jobs().secure_history().get());
  }
  CHECK(must(told_since(instance, "START")).values == numbers(37, 40));
  CHECK(told_since(instance, token).status().code() == kGone);
  CHECK(history_bytes(disk) < 250'000);

  // A reader that is up to date stays so, however long the table rests.
  const std::string latest = must(told_since(instance, "NOW")).token;
  instance.time.advance(9000 * kMicrosPerSecond);
  must(instance.store.jobs().secure_history().get());
  must(instance.put("row", "41"));
  CHECK(must(told_since(instance, latest)).values == numbers(41, 41));

  must(redefine(instance, {.history_seconds = 0}));
  must(instance.store.snapshots().save());
  must(instance.store.jobs().secure_history().get());
  CHECK(history_bytes(disk) == 0);
}

TEST_CASE("a large log is kept as it is, unless it holds other data") {
  FakeDisk disk;
  Instance instance(disk);
  must(instance.put("row", "0"));
  must(instance.store.snapshots().save());
  must(redefine(instance, {.history_seconds = 9000}));
  const bool has_other_data = GENERATE(false, true);
  for (int number = 1; number <= 5; ++number) {
    must(instance.put("row", std::to_string(number) + std::string(1 << 20, 'v')));
    if (number != 3 || !has_other_data) continue;
    must(instance.writer.run({Access::kChange, Access::kSliceBytes}, GlobalLock::kExclusive,
                             [&] { return create_table(instance.context, "other-table", {}).status(); }));
    instance.context.release();
  }
  must(instance.store.snapshots().save());
  CHECK(disk.after_kill().contains(kLog2) == !has_other_data);
  CHECK((history_bytes(disk) > 5 << 20) == has_other_data);
  const Told first_page = must(told_since(instance, "START"));  // which ends after 4 MiB
  CHECK(first_page.values == numbers(1, 4));
  CHECK(must(told_since(instance, first_page.token)).values == numbers(5, 5));
}

TEST_CASE("history is given up before a full disk refuses a write") {
  FakeDisk disk;
  disk.set_capacity(24 << 20);
  Instance instance(disk);
  must(redefine(instance, {.history_seconds = 9000}));
  for (int number = 1; number <= 40; ++number) {
    must(instance.put("row", std::to_string(number) + std::string(1 << 20, 'v')));
    if (number % 2 == 0) must(instance.store.snapshots().save());
  }
  CHECK_THAT(instance.reports(), says("history"));
  must(instance.store.jobs().secure_history().get());
  const Told told = must(told_since(instance, "START"));
  REQUIRE_FALSE(told.values.empty());
  CHECK(told.values.front() > 1);
  CHECK(told.values == numbers(told.values.front(), told.values.back()));
}

}  // namespace cellar::test
