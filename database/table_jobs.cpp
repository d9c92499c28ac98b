#include "database/table_jobs.h"

#include <thread>

#include "database/writer.h"
#include "engine/catalog/definitions.h"
#include "persistence/snapshot/snapshot.h"

namespace cellar {
namespace {

// A copy holds the one snapshot that there can be, which SAVE, SHUTDOWN and full syncs need. So if CLIENT PAUSE stops
// it for long it fails with this code, and begins again afterwards.
constexpr std::string_view kCopyPaused = "PAUSED";
constexpr int kMostPausedMillis = 250;

SnapshotFilter only_table(std::string name) {
  return {.wants_table = [name = std::move(name)](const Table& table) { return table.name() == name; },
          .is_one_table = true};
}

// Fills a copy from a snapshot. Other writers may be waiting for that snapshot to be read, so this never waits for
// them, as Writer::run() would.
class CopyWriter {
 public:
  CopyWriter(Store& store, const CopyRequest& request, FunctionRef<Status()> go_on)
      : writer_(store, Writer::kUser), copy_(request), go_on_(go_on) {}

  Status fill(Blueprint blueprint, SnapshotIterator& snapshot) {
    Context& context = writer_.context();
    // An earlier try may have left one, whose room this needs.
    CELLAR_TRY(step(GlobalLock::kExclusive, Access::kSliceBytes, [&] { return drop_abandoned_copies(context); }));
    CELLAR_TRY(step(GlobalLock::kExclusive, Access::kSliceBytes, [&] { return copy_.start(context, blueprint); }));
    SavedCellReader reader;
    const auto add = [&](std::string_view row, std::span<const SavedColumn> columns) -> Status {
      size_t bytes = 0;
      for (const SavedColumn& column : columns) bytes += column.versions[0].value.size();
      // A large value has come in many records.
      if (bytes > Access::kSliceBytes) CELLAR_TRY(writer_.admit({Access::kChange, bytes}));
      return copy_.add(context, row, columns);
    };
    for (Buffer record; snapshot.next(record);) {
      CELLAR_TRY(step(GlobalLock::kShared, 2 * record.size(), [&] { return reader.read(record.view(), add); }));
    }
    return step(GlobalLock::kExclusive, 0, [&] { return copy_.publish(context); });
  }

 private:
  Status step(GlobalLock::Mode mode, size_t logged_bytes, FunctionRef<Status()> work) {
    Context& context = writer_.context();
    for (int paused = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      CELLAR_TRY(go_on_());
      const bool is_held = context.hold(mode, true);
      if (is_held && !context.engine().is_paused(context.now())) break;
      context.release();
      if (is_held && ++paused == kMostPausedMillis) return {kCopyPaused, "writes are paused"};
    }
    writer_.make_room();
    Status outcome = writer_.admit({Access::kChange, logged_bytes});
    if (outcome) outcome = writer_.apply(work);
    context.release();
    // With few processors, an event loop could otherwise wait for the rest of this thread's time slice.
    std::this_thread::yield();
    return outcome ? writer_.flush().status() : outcome;
  }

  Writer writer_;
  TableCopy copy_;
  FunctionRef<Status()> go_on_;
};

}  // namespace

std::future<Status> TableJobs::post(std::function<Status()> job) {
  const auto task = std::make_shared<std::packaged_task<Status()>>(std::move(job));
  scheduler_.post([task] { (*task)(); });
  return task->get_future();
}

std::future<Status> TableJobs::copy(CopyRequest request) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  post_copy(std::move(request), outcome);
  return outcome->get_future();
}

void TableJobs::post_copy(CopyRequest request, std::shared_ptr<std::promise<Status>> outcome) {
  scheduler_.post([this, request = std::move(request), outcome = std::move(outcome)] {
    if (!storage_.engine.is_paused(storage_.engine.clock().now()) || scheduler_.is_stopping()) {
      Status copied = request.as_of ? copy_past(request) : copy_present(request);
      if (copied.code() != kCopyPaused) return outcome->set_value(std::move(copied));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    post_copy(request, outcome);
  });
}

Status TableJobs::copy_present(const CopyRequest& request) {
  const auto go_on = [&] { return scheduler_.go_on(); };
  CopyWriter writer(store_, request, go_on);
  std::optional<Blueprint> blueprint;
  const auto wants_table = [&](const Table& table) {
    if (table.name() == request.from && !blueprint) blueprint = Blueprint::of(table);
    return table.name() == request.from;
  };
  const auto fill = [&](SnapshotIterator& snapshot, const FileHeader& /*header*/) {
    return blueprint ? writer.fill(*blueprint, snapshot) : error("no such table '{}'", request.from);
  };
  return storage_.checkpointer.export_snapshot({.wants_table = wants_table, .is_one_table = true, .is_live_only = true},
                                               fill, go_on);
}

Status TableJobs::copy_past(const CopyRequest& request) {
  const auto go_on = [&] { return scheduler_.go_on(); };
  CopyWriter writer(store_, request, go_on);
  SnapshotFilter filter = only_table(request.from);
  filter.is_live_only = true;
  return read_past(
      request.from, *request.as_of, std::move(filter),
      [&](const Table& table, SnapshotIterator& snapshot) { return writer.fill(Blueprint::of(table), snapshot); });
}

std::shared_ptr<TempSnapshotFile> TableJobs::dump_past(std::string table, Timestamp time, SnapshotFilter filter) {
  auto file = std::make_shared<TempSnapshotFile>();
  scheduler_.post([this, file, table = std::move(table), time, filter = std::move(filter)] {
    const auto go_on = [&] { return file->abandoned ? error("the copy was called off") : scheduler_.go_on(); };
    const auto write = [&](const Table& /*unneeded*/, SnapshotIterator& snapshot) {
      return write_snapshot(snapshot, {.kind = FileKind::kSnapshot}, *file, go_on).status();
    };
    const Status opened = file->open(storage_.folder);
    file->finish(opened ? read_past(table, time, filter, write) : opened);
  });
  return file;
}

Status TableJobs::read_past(const std::string& name, Timestamp time, SnapshotFilter filter,
                            FunctionRef<Status(const Table&, SnapshotIterator&)> read) {
  Engine& engine = storage_.engine;
  // Once this has been granted, every step that began by that time is in the log.
  Context(engine).hold(GlobalLock::kExclusive);
  const PastTable past = CELLAR_TRY(storage_.archive.find_past(name, time));

  // The table is made apart and then copied, since the records that make it are of past times, and the log is not.
  Engine scratch(*storage_.options.time);
  CELLAR_TRY(past.rebuild(storage_.folder, scratch, [&]() -> Status {
    const size_t limit = engine.max_memory;
    if (limit == 0 || engine.committed_memory() + 2 * scratch.memory() <= limit) return scheduler_.go_on();
    return {"OOM",
            "a copy ASOF needs room for the table twice, and maxmemory leaves less; raise it or delete some data"};
  }));
  Context context(scratch);
  context.hold(GlobalLock::kExclusive);
  const Table& table = *CELLAR_TRY(existing_table(scratch, name));
  SnapshotIterator snapshot(context, std::move(filter));
  return read(table, snapshot);
}

std::shared_ptr<TempSnapshotFile> TableJobs::dump(std::string table, const RangeSet& rows) {
  SnapshotFilter filter = only_table(std::move(table));
  filter.is_live_only = filter.is_in_key_order = true;
  if (!rows.is_all()) {
    const auto ends = std::make_shared<Arena>();
    filter.wants_row = [ends, wanted = rows.copy(*ends)](TableId, std::string_view key) {
      return wanted.contains(key);
    };
  }
  return store_.role().export_snapshot(std::move(filter));
}

std::future<Status> TableJobs::secure_history() {
  return post([this] {
    tend_history();
    return Status();
  });
}

void TableJobs::tend_history() {
  // Giving up the oldest base then costs at most this share of history-max-size.
  constexpr uint64_t kShares = 8;
  Engine& engine = storage_.engine;
  const uint64_t most_bytes = scheduler_.settings().history_max_size;
  storage_.archive.tidy(most_bytes);
  if (!engine.has_had_history) return;

  std::map<std::string, uint64_t> sizes;
  if (Context context(engine); context.hold(GlobalLock::kShared, true)) {
    for (const auto& [name, table] : engine.tables()) {
      if (table->schema().history_seconds > 0) sizes[name] = BucketStats::of(*table).bytes;
    }
  }
  const auto go_on = [&] { return scheduler_.go_on(); };
  const auto most_replayed = [&](const std::string& name) { return std::max(sizes[name], most_bytes / kShares); };
  for (const std::string& name : storage_.archive.names_wanting_bases(most_replayed)) {
    storage_.archive.add_base(name, [&](File& file) -> Result<FileHeader> {
      if (sizes[name] > most_bytes) return error("the table is larger than history-max-size");
      FileHeader written;
      const auto write = [&](SnapshotIterator& snapshot, const FileHeader& header) {
        return write_snapshot(snapshot, written = header, file, go_on).status();
      };
      CELLAR_TRY(storage_.checkpointer.export_snapshot(only_table(name), write, go_on));
      return written;
    });
  }
}

}  // namespace cellar
