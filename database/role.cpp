#include "database/role.h"

#include "persistence/snapshot/snapshot.h"

namespace cellar {

void Role::follow() {
  is_replica_ = true;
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

void Role::start_own_history() {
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

std::shared_ptr<TempSnapshotFile> Role::export_snapshot() {
  auto file = std::make_shared<TempSnapshotFile>();
  scheduler_.post([this, file] {
    const auto go_on = [&] { return file->abandoned ? error("the sync was called off") : scheduler_.go_on(); };
    const Status opened = file->open(storage_.folder);
    file->finish(opened ? storage_.checkpointer.export_snapshot(*file, go_on) : opened);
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

std::future<Status> Role::replace(std::shared_ptr<TempSnapshotFile> snapshot, std::function<bool()> is_wanted) {
  auto outcome = std::make_shared<std::promise<Status>>();
  scheduler_.post([this, outcome, snapshot = std::move(snapshot), is_wanted = std::move(is_wanted)] {
    outcome->set_value(replace_now(snapshot, is_wanted));
  });
  return outcome->get_future();
}

Status Role::replace_now(const std::shared_ptr<TempSnapshotFile>& snapshot, FunctionRef<bool()> is_wanted) {
  const auto open = [&] { return FrameReader::open(snapshot, "the primary's snapshot", FileKind::kSnapshot); };
  const auto is_open = [&] {
    return scheduler_.is_stopping() ? Status(LoadProgress::kCancelled, "the store is closing") : Status();
  };
  FrameReader file = CELLAR_TRY(open());
  SnapshotExtent checked;
  CELLAR_TRY(read_snapshot(file, nullptr, checked, is_open));
  {
    Context context(storage_.engine);
    context.hold(GlobalLock::kExclusive);
    if (!is_wanted()) return {LoadProgress::kCancelled, "the sync was called off"};
    storage_.phase = Storage::kReplacing;
  }
  storage_.progress.start();
  file = CELLAR_TRY(open());
  CELLAR_TRY(storage_.checkpointer.replace(file, storage_.options.load_threads, [&]() -> Status {
    CELLAR_TRY(is_open());
    return storage_.progress.note(file.offset(), file.size());
  }));
  storage_.options.wake();
  scheduler_.save_replaced_data();
  CELLAR_TRY(is_open());
  storage_.phase = Storage::kServing;
  return {};
}

}  // namespace cellar
