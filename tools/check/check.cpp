#include "tools/check/check.h"

#include <fmt/chrono.h>

#include <thread>

#include "persistence/recovery/repair.h"

namespace cellar::tools {
namespace {

struct CheckRequest {
  std::string dir;
  bool repair = false;
};

void describe_files(const Recovered& found) {
  if (found.snapshot) {
    const FileHeader& header = found.snapshot->header;
    fmt::print("{}: {} bytes, taken {:%Y-%m-%d %H:%M:%S} UTC, after record {}\n", found.snapshot->name,
               found.snapshot->size, fmt::gmtime(header.created / kMicrosPerSecond), header.first_sequence - 1);
  }
  for (const Recovered::Part& log : found.logs)
    fmt::print("{}: {} bytes, {} records\n", log.name, log.size, log.entries);
  for (const std::string& warning : found.warnings) fmt::print("Warning: {}\n", warning);
}

void describe_data(const Engine& engine) {
  for (const auto& [name, table] : engine.tables()) {
    const BucketStats stats = BucketStats::of(*table);
    fmt::print("table {}: {} rows, {} cells\n", name, stats.rows, stats.cells);
  }
  for (size_t number = 0; number < engine.database_count(); ++number) {
    const size_t keys = BucketStats::of(engine.database(number)).rows;
    if (keys > 0) fmt::print("database {}: {} keys\n", number, keys);
  }
}

Status verify(const Folder& folder) {
  Engine engine;
  Recovered found;
  Status loaded = recover(folder, engine, {std::thread::hardware_concurrency()}, found);
  describe_files(found);
  if (!loaded) return loaded;
  describe_data(engine);
  fmt::print("OK: {} is sound\n", folder.shown());
  return {};
}

Status check(const CheckRequest& request) {
  if (request.dir.empty()) return error("the data folder's name is empty");
  Folder folder(FileSystem::posix(), request.dir);
  CELLAR_TRY(folder.lock());
  if (CELLAR_TRY(folder.list()).empty()) {
    return error("{} holds no Cellar files; name the folder that the server's --dir names", folder.shown());
  }
  Status verdict = verify(folder);
  if (verdict.code() != kDamaged) return verdict;
  if (!request.repair) {
    return error("{}. Restore a backup, or keep what precedes the fault with: cellar check --repair {}",
                 verdict.message(), folder.shown());
  }
  fmt::print("Fault: {}\n", verdict.message());
  Engine engine;
  const Repaired repaired = CELLAR_TRY(repair(folder, engine, std::thread::hardware_concurrency()));
  fmt::print("Lost: {}\nThe old files are in {}. What was kept:\n", repaired.lost, repaired.set_aside);
  describe_data(engine);
  return {};
}

}  // namespace

Tool check_tool() {
  const auto request = std::make_shared<CheckRequest>();
  return {
      .name = "check",
      .summary = "Verify and describe a data folder, or repair it",
      .options = {{"DIR", "", &request->dir, "The folder, which no server may be using", true},
                  {"--repair", "", &request->repair, "Keep what precedes any damage, and set the old files aside"}},
      .notes = "It loads the data as a server would, and needs as much memory. It connects to nothing.\n",
      .example = "cellar check cellar-data",
      .run = [request](const Endpoint& /*server*/) { return check(*request); },
  };
}

}  // namespace cellar::tools
