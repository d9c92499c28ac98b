// The library under many threads. Its names are spelled v1::, since the other tests here use the engine's.
#include <cellar/v1/server.h>

#include <atomic>
#include <future>

#include "tests/support/server.h"

namespace cellar::test {
namespace {

TEST_CASE("the host's threads and a server's clients lose no update, through snapshots and a close") {
  const TempDir dir;
  v1::Database database =
      v1::Database::open(dir / "data", GENERATE(v1::Durability::kBuffered, v1::Durability::kWritten));
  const v1::Table table = database.table("t");
  table.put("r", {{"f:added", "0"}, {"f:swapped", "0"}});
  std::atomic<int64_t> added = 0;
  std::atomic<int64_t> swapped = 0;

  const auto work = [&](int thread) {
    try {
      for (int i = 0;; ++i) {
        table.increment("r", "f:added");
        ++added;
        const v1::Cell cell = table.get_row("r", {.select = {.columns = {"f:swapped"}}})->cells[0];
        const std::string next = std::to_string(std::stoll(cell.value) + 1);
        if (table.put_if({v1::Condition::written_at("f:swapped", cell.timestamp)}, "r", {{"f:swapped", next}})) {
          ++swapped;
        }
        table.put(std::to_string(i % 50), fmt::format("family{}:", thread), "v");
        if (i % 20 == 0 && table.scan({.from = "r"}).begin()->key != "r") throw std::runtime_error("a row is missing");
      }
    } catch (const v1::Error& thrown) {
      if (thrown.code() != v1::Error::Code::kClosed) throw;
    }
  };
  std::vector<std::future<void>> threads(4);
  // Also if a check below throws, closing is what ends the threads.
  const std::shared_ptr<void> closer(nullptr, [&](void* /*nothing*/) { database.close(); });
  for (size_t i = 0; i < threads.size(); ++i) threads[i] = std::async(std::launch::async, work, i);

  for (int round = 0; round < 3; ++round) {
    const v1::Server server(database, {{"port", "0"}, {"unixsocket", dir / "socket"}});
    Client client(dir / "socket");
    client("WATCH t");
    for (int i = 0; i < 20; ++i, ++added) client("CINCRBY t r f:added 1");
    database.snapshot();
  }
  CHECK(eventually([&] { return swapped > 200; }));
  database.close();
  for (auto& thread : threads) thread.get();

  const v1::Database reopened = v1::Database::open(dir / "data");
  CHECK(reopened.table("t").get("r", "f:added") == std::to_string(added));
  CHECK(reopened.table("t").get("r", "f:swapped") == std::to_string(swapped));
}

}  // namespace
}  // namespace cellar::test
