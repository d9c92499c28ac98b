#include "engine/catalog/background_jobs.h"
#include "tests/unit/server/large/copy.h"

namespace cellar::test {
namespace {

TEST_CASE("an empty table takes a few KiB, which are counted, and reading it adds nothing") {
  Local local;
  local.run(split("CTABLE CREATE t BUCKETS 256 FAMILY f"));
  const size_t empty = local.engine().memory();
  CHECK((empty > 256 * sizeof(void*) && empty < 4 * limits::kKiB));
  for (const std::string command :
       {"CGET t r", "CSCAN t", "CCOUNT t", "CDEL t r ALL", "CDELRANGE t PREFIX r", "MULTI", "CGET t r", "EXEC"}) {
    local.run(split(command));
  }
  CHECK(local.engine().memory() == empty);

  local.run(split("CPUT t r f:a 1"));
  CHECK(local.engine().memory() < empty + 4 * limits::kKiB);
  // The reads that came before the bucket was made still count: both scans, and for one bucket both CGETs.
  int64_t reads = 0;
  for (const Value& bucket : local.run(split("CTABLE BUCKETS t")).elements) reads += bucket.field("reads").integer();
  CHECK(reads == 2 * 256 + 2);

  for (const std::string command :
       {"CINDEX CREATE t f:a", "CTABLE ALTER t FAMILY f VERSIONS 1", "CTABLE TRUNCATE t", "CPUT t other f:a 2"}) {
    local.run(split(command));
  }
  CHECK(local.run(split("CSCAN t BY f:a"))[1].elements.size() == 1);
  local.run(split("CTABLE DROP t"));
  CHECK(local.engine().memory() == 0);
}

TEST_CASE("tables cannot be created past maxmemory") {
  const std::string creation = GENERATE("CTABLE CREATE t{}", "CPUT t{} r f:a 1", "CINCRBY t{} r f:a 1");
  CAPTURE(creation);
  constexpr size_t kLimit = 100'000;
  Local local;
  local.run({"CONFIG", "SET", "maxmemory", std::to_string(kLimit)});
  size_t made = 0;
  Value reply;
  while (!(reply = local.client.call(split(fmt::format(fmt::runtime(creation), made)))).is_error()) ++made;
  CHECK(reply.text.starts_with("OOM"));
  CHECK(local.engine().tables().size() == made);
  CHECK(local.engine().memory() < kLimit + 8 * limits::kKiB);
}

TEST_CASE("expiry passes over the tables until something is due, and then finds it") {
  Local local;
  Engine& engine = local.engine();
  const auto expire_at = [&](int64_t seconds) {
    local.time.advance(ManualTime::kStart + seconds * kMicrosPerSecond - local.time.wall());
    Context context(engine);
    context.hold(GlobalLock::kShared);
    for (ActiveExpiry expiry; !expiry.run_slice(context);) {
    }
    return BucketStats::of(*engine.find("a")).rows + BucketStats::of(*engine.find("b")).rows +
           BucketStats::of(engine.database(0)).rows;
  };
  for (const std::string command : {"CPUT a r f:a 1 EX 30", "CPUT b r f:a 1 EX 10", "SET k v EX 20"})
    local.run(split(command));
  CHECK(expire_at(9) == 3);
  CHECK(expire_at(11) == 2);
  CHECK(engine.next_expiry.time() >= ManualTime::kStart + 20 * kMicrosPerSecond);
  local.run(split("CPUT a sooner f:a 1 EX 1"));
  CHECK(expire_at(13) == 2);
  CHECK(expire_at(21) == 1);
  CHECK(expire_at(31) == 0);
  CHECK(engine.next_expiry.time() == kNever);
}

}  // namespace
}  // namespace cellar::test
