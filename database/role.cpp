#include "database/role.h"

#include "persistence/snapshot/snapshot.h"

namespace cellar {
namespace {

class SnapshotReplacement final : public Replacement {
 public:
  SnapshotReplacement(Storage& storage, std::shared_ptr<TempSnapshotFile> snapshot)
      : storage_(storage), snapshot_(std::move(snapshot)) {}

  Status check(FunctionRef<Status()> go_on) override {
    FrameReader file = CELLAR_TRY(open());
    SnapshotExtent checked;
    return read_snapshot(file, nullptr, checked, go_on);
  }

  Result<Position> load(Progress progress) override {
    FrameReader file = CELLAR_TRY(open());
    Replayer replayer(storage_.engine, storage_.options.load_threads);
    SnapshotExtent good;
    const Status read = read_snapshot(file, &replayer, good, [&] { return progress(file.offset(), file.size()); });
    CELLAR_TRY(applied_from(file, replayer.finish()));
    CELLAR_TRY(read);
    return Position{file.header().history, file.header().first_sequence};
  }

 private:
  Result<FrameReader> open() const {
    return FrameReader::open(snapshot_, "the primary's snapshot", FileKind::kSnapshot);
  }

  Storage& storage_;
  std::shared_ptr<TempSnapshotFile> snapshot_;
};

}  // namespace

void Role::follow() {
  is_replica_ = true;
  refuse_local_writes();
  storage_.engine.removes_expired = false;
  storage_.engine.clock().set_replica(true);
  storage_.checkpointer.set_streaming(true);
}

void Role::lead() {
  is_replica_ = false;
  storage_.engine.removes_expired = true;
  storage_.engine.clock().set_replica(false);
  start_own_history();
}

void Role::share() {
  if (!storage_.checkpointer.is_streaming()) start_own_history();
}

void Role::allow_local_writes(bool diverges) {
  takes_local_writes_ = true;
  if (!diverges || diverged_) return;
  const Position at = position();
  start_own_history();
  diverged_ = at.history;
  followed_next_ = at.next;
}

void Role::follow_history(const HistoryId& history) {
  if (!diverged_) return storage_.checkpointer.begin_history(history);
  diverged_ = history;
  count_followed(1);
}

void Role::start_own_history() {
  diverged_.reset();
  storage_.checkpointer.set_streaming(true);
  storage_.checkpointer.begin_history(history_after(position().history));
  last_reader_ = storage_.elapsed();
}

bool Role::can_resume(const Position& from) const {
  return storage_.checkpointer.lineage().passed(from, storage_.wal.next()) &&
         from.next >= storage_.wal.backlog().extent().first;
}

bool Role::is_backlog_idle() {
  const auto seconds = static_cast<int64_t>(scheduler_.settings().backlog_seconds);
  const Backlog::Extent extent = backlog().extent();
  const int64_t now = storage_.elapsed();
  if (is_replica() || extent.readers > 0 || !extent.is_open) last_reader_ = now;
  return seconds > 0 && (now - last_reader_) / kMicrosPerSecond >= seconds;
}

void Role::stop_sharing_if_idle() {
  if (!is_backlog_idle()) return;
  Context context(storage_.engine);
  context.hold(GlobalLock::kExclusive);
  if (!is_backlog_idle()) return;
  // Changes may go unnumbered from here on, so positions would no longer name the data.
  storage_.checkpointer.begin_history(unshared_after(position().history));
  storage_.checkpointer.set_streaming(false);
}

std::shared_ptr<TempSnapshotFile> Role::export_snapshot(SnapshotFilter filter) {
  return export_snapshot(std::move(filter), [](SnapshotIterator& snapshot, const FileHeader& header, File& file,
                                               FunctionRef<Status()> go_on) {
    return write_snapshot(snapshot, header, file, go_on).status();
  });
}

std::shared_ptr<TempSnapshotFile> Role::export_snapshot(SnapshotFilter filter, WriteSnapshot write) {
  auto file = std::make_shared<TempSnapshotFile>();
  scheduler_.post([this, file, filter = std::move(filter), write = std::move(write)] {
    const auto go_on = [&] { return file->abandoned ? error("the sync was called off") : scheduler_.go_on(); };
    const auto write_file = [&](SnapshotIterator& snapshot, const FileHeader& header) {
      return write(snapshot, header, *file, go_on);
    };
    const Status opened = file->open(storage_.folder);
    file->finish(opened ? storage_.checkpointer.export_snapshot(filter, write_file, go_on) : opened);
  });
  return file;
}

void Role::discard(std::shared_ptr<TempSnapshotFile> file) {
  file->abandoned = true;
  scheduler_.post([file = std::move(file)] {});
}

Result<std::shared_ptr<TempSnapshotFile>> Role::create_temp_snapshot() const {
  auto file = std::make_shared<TempSnapshotFile>();
  CELLAR_TRY(file->open(storage_.folder));
  return file;
}

std::shared_ptr<Replacement> Role::replacement_from(std::shared_ptr<TempSnapshotFile> snapshot) const {
  return std::make_shared<SnapshotReplacement>(storage_, std::move(snapshot));
}

std::future<Status> Role::replace(std::shared_ptr<Replacement> replacement, std::function<bool()> is_wanted) {
  auto outcome = std::make_shared<std::promise<Status>>();
  scheduler_.post([this, outcome, replacement = std::move(replacement), is_wanted = std::move(is_wanted)] {
    outcome->set_value(replace_now(*replacement, is_wanted));
  });
  return outcome->get_future();
}

Status Role::replace_now(Replacement& replacement, FunctionRef<bool()> is_wanted) {
  const auto is_open = [&] {
    return scheduler_.is_stopping() ? Status(LoadProgress::kCancelled, "the store is closing") : Status();
  };
  CELLAR_TRY(replacement.check(is_open));
  {
    Context context(storage_.engine);
    context.hold(GlobalLock::kExclusive);
    if (!is_wanted()) return {LoadProgress::kCancelled, "the sync was called off"};
    storage_.phase = Storage::kReplacing;
    diverged_.reset();
    refuse_local_writes();
  }
  storage_.progress.start();
  const auto progress = [&](uint64_t done, uint64_t total) -> Status {
    CELLAR_TRY(is_open());
    return storage_.progress.note(done, total);
  };
  CELLAR_TRY(storage_.checkpointer.replace([&] { return replacement.load(progress); }));
  storage_.options.wake();
  scheduler_.save_replaced_data();
  CELLAR_TRY(is_open());
  storage_.phase = Storage::kServing;
  return {};
}

}  // namespace cellar
