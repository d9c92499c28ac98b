#include "database/store.h"
#include "persistence/snapshot/snapshot.h"

namespace cellar {

void StoreWriter::queue_message(Buffer message) { messages_.push_back(std::move(message)); }

void StoreWriter::log_messages() {
  for (const Buffer& message : messages_) {
    if (store_.has_audience() && wal_buffer_.admit(message.size()))
      wal_buffer_.append(EntryKind::kMessage, message.view());
  }
  messages_.clear();
}

Status StoreWriter::apply_replicated(EntryKind kind, std::string_view bytes) {
  CELLAR_TRY(admit(bytes.size()));
  if (kind == EntryKind::kHistory) {
    store_.checkpointer_.begin_history(CELLAR_TRY(decode_history(bytes)));
    return {};
  }
  if (kind == EntryKind::kRecord) {
    if (Status applied = apply_record(context_, bytes); !applied) {
      // Part of it may have been applied, so the data is no longer a point in the primary's history.
      context_.hold(GlobalLock::kExclusive);
      if (store_.following_) store_.checkpointer_.begin_history(unshared_after(store_.position().history));
      return applied;
    }
  }
  wal_buffer_.append(kind, bytes);
  return {};
}

void Store::follow() {
  following_ = true;
  engine_.removes_expired = false;
  engine_.clock().set_replica(true);
  checkpointer_.set_streaming(true);
}

void Store::lead() {
  following_ = false;
  engine_.removes_expired = true;
  engine_.clock().set_replica(false);
  start_own_history();
}

void Store::share() {
  if (!checkpointer_.is_streaming()) start_own_history();
}

void Store::start_own_history() {
  checkpointer_.set_streaming(true);
  checkpointer_.begin_history(history_after(position().history));
  last_reader_ = options_.time->elapsed();
}

bool Store::can_resume(const Position& from) const {
  return checkpointer_.lineage().passed(from, wal_.next()) && from.next >= wal_.backlog().extent().first;
}

bool Store::backlog_is_idle(uint64_t seconds) {
  const Backlog::Extent backlog = wal_.backlog().extent();
  const int64_t now = options_.time->elapsed();
  if (following_ || backlog.readers > 0 || !backlog.is_open) last_reader_ = now;
  return seconds > 0 && (now - last_reader_) / kMicrosPerSecond >= static_cast<int64_t>(seconds);
}

void Store::stop_sharing(uint64_t idle_seconds) {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  if (!backlog_is_idle(idle_seconds)) return;
  // Changes may go unnumbered from here on, so positions would no longer name the data.
  checkpointer_.begin_history(unshared_after(position().history));
  checkpointer_.set_streaming(false);
}

void Store::run_in_background(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  signal_.notify_all();
}

std::shared_ptr<TempSnapshotFile> Store::export_snapshot() {
  auto file = std::make_shared<TempSnapshotFile>();
  run_in_background([this, file] {
    const auto go_on = [&] { return stopping_ || file->abandoned ? error("the sync was called off") : Status(); };
    const Status opened = file->open(folder_);
    file->finish(opened ? checkpointer_.export_snapshot(*file, go_on) : opened);
  });
  return file;
}

void Store::discard(std::shared_ptr<TempSnapshotFile> file) {
  file->abandoned = true;
  run_in_background([file = std::move(file)] {});
}

Result<std::shared_ptr<TempSnapshotFile>> Store::create_temp_snapshot() const {
  auto file = std::make_shared<TempSnapshotFile>();
  CELLAR_TRY(file->open(folder_));
  return file;
}

std::future<Status> Store::replace(std::shared_ptr<TempSnapshotFile> snapshot, std::function<bool()> is_wanted) {
  auto outcome = std::make_shared<std::promise<Status>>();
  run_in_background([this, outcome, snapshot = std::move(snapshot), is_wanted = std::move(is_wanted)] {
    outcome->set_value(replace_now(snapshot, is_wanted));
  });
  return outcome->get_future();
}

Status Store::replace_now(const std::shared_ptr<TempSnapshotFile>& snapshot, FunctionRef<bool()> is_wanted) {
  const auto open = [&] { return FrameReader::open(snapshot, "the primary's snapshot", FileKind::kSnapshot); };
  const auto is_open = [&] { return stopping_ ? Status(kCancelled, "the store is closing") : Status(); };
  FrameReader file = CELLAR_TRY(open());
  SnapshotExtent checked;
  CELLAR_TRY(read_snapshot(file, nullptr, checked, is_open));
  {
    Context context(engine_);
    context.hold(GlobalLock::kExclusive);
    if (!is_wanted()) return {kCancelled, "the sync was called off"};
    phase_ = kReplacing;
  }
  std::unique_lock lock(mutex_);
  stats_.load_started = options_.time->wall();
  lock.unlock();

  last_progress_report_ = options_.time->elapsed();
  file = CELLAR_TRY(open());
  CELLAR_TRY(checkpointer_.replace(file, options_.load_threads, [&]() -> Status {
    CELLAR_TRY(is_open());
    return note_progress(file.offset(), file.size());
  }));
  options_.wake();
  ++changes_;
  lock.lock();
  // Until this succeeds, a restart finds the old data. A failure is reported, and tried again like any other.
  if (settings_.appendonly) {
    outdated_.set(
        {"MISCONF",
         "data is not served until a snapshot succeeds, because the files still hold what a full sync replaced"});
  }
  if (settings_.writes_files()) static_cast<void>(take_snapshot(lock));
  CELLAR_TRY(is_open());
  phase_ = kServing;
  return {};
}

}  // namespace cellar
