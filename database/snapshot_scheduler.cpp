#include "database/snapshot_scheduler.h"

#include <algorithm>

namespace cellar {
namespace {

constexpr auto kTick = std::chrono::milliseconds(100);
constexpr int64_t kLongestRetrySeconds = 5;
constexpr int64_t kFolderCheckInterval = kMicrosPerSecond / 2;

}  // namespace

SnapshotScheduler::SnapshotScheduler(Storage& storage) : storage_(storage), settings_(storage.options.settings) {
  stats_.last_save = storage_.options.time->wall();
}

void SnapshotScheduler::start(std::function<void()> on_tick) {
  const ScopedLock lock(mutex_);
  last_success_ = last_folder_check_ = storage_.elapsed();
  thread_ = std::thread([this, on_tick = std::move(on_tick)] { run(on_tick); });
}

void SnapshotScheduler::stop() {
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void SnapshotScheduler::configure(StoreSettings settings) {
  const ScopedLock lock(mutex_);
  if (settings.appendonly && !settings_.appendonly) ++requested_;
  if (!settings.appendonly) storage_.durability.clear(DurabilityState::kOutdatedFiles);
  settings_ = std::move(settings);
  decide_on_writes();
  signal_.notify_all();
}

StoreSettings SnapshotScheduler::settings() const {
  const ScopedLock lock(mutex_);
  return settings_;
}

SnapshotStats SnapshotScheduler::stats() const {
  const ScopedLock lock(mutex_);
  SnapshotStats stats = stats_;
  stats.changes = storage_.changes - saved_changes_;
  stats.saving |= requested_ > answered_;
  return stats;
}

uint64_t SnapshotScheduler::request() {
  const ScopedLock lock(mutex_);
  if (!stats_.saving) stats_.save_started = storage_.options.time->wall();
  signal_.notify_all();
  return ++requested_;
}

std::optional<Status> SnapshotScheduler::outcome(uint64_t ticket) const {
  const ScopedLock lock(mutex_);
  return answered_ >= ticket ? std::optional(last_outcome_) : std::nullopt;
}

Status SnapshotScheduler::save() {
  const uint64_t ticket = request();
  const ScopedLock lock(mutex_);
  while (answered_ < ticket && !stopping_) signal_.wait(mutex_);
  return answered_ >= ticket ? last_outcome_ : error("the store is closing");
}

void SnapshotScheduler::post(std::function<void()> job) {
  const ScopedLock lock(mutex_);
  jobs_.push_back(std::move(job));
  signal_.notify_all();
}

Status SnapshotScheduler::go_on() {
  if (stopping_) return error("the store is closing");
  return check_folder_if_due() ? error("the data folder has changed under it") : Status();
}

bool SnapshotScheduler::check_folder_if_due() {
  return storage_.elapsed() - last_folder_check_ >= kFolderCheckInterval && settings().writes_files() && check_folder();
}

bool SnapshotScheduler::check_folder() {
  last_folder_check_ = storage_.elapsed();
  Status found = storage_.checkpointer.check_folder();
  const ScopedLock lock(mutex_);
  const bool has_just_gone = folder_state_ && !found;
  if (has_just_gone) {
    storage_.options.report(Severity::kWarning, fmt::format("{}; the data will be saved afresh", found.message()));
  }
  folder_state_ = std::move(found);
  decide_on_writes();
  return has_just_gone;
}

void SnapshotScheduler::decide_on_writes() {
  const bool relies_on_snapshots = settings_.appendonly ? storage_.checkpointer.lacks_base() : !settings_.save.empty();
  const bool last_failed = stats_.failures_in_a_row > 0;
  std::string reason;
  if (!folder_state_ && settings_.writes_files()) {
    reason = fmt::format("the data has been saved afresh, because {}{}{}", folder_state_.message(),
                         last_failed ? "; " : "", last_outcome_.message());
  } else if (last_failed && relies_on_snapshots && settings_.stop_writes_on_save_error) {
    reason = fmt::format("a snapshot succeeds, or stop-writes-on-bgsave-error is set to no, because {}",
                         last_outcome_.message());
  }
  if (reason.empty()) {
    storage_.durability.clear(DurabilityState::kUnsaved);
  } else {
    storage_.durability.set(DurabilityState::kUnsaved, {"MISCONF", "writes are refused until " + reason});
  }
}

bool SnapshotScheduler::is_due() const {
  if (requested_ > answered_) return true;
  const int64_t now = storage_.elapsed();
  // While writes wait for a snapshot, it is tried every second.
  const int64_t longest_pause = storage_.durability.can_admit() ? kLongestRetrySeconds : 1;
  const int64_t pause = std::min(static_cast<int64_t>(stats_.failures_in_a_row), longest_pause);
  if (pause > 0) return now - last_attempt_ >= pause * kMicrosPerSecond;
  if (storage_.durability.has(DurabilityState::kUnsaved)) return true;
  if (settings_.appendonly) {
    if (storage_.checkpointer.lacks_base()) return true;
    const uint64_t allowed =
        std::max(settings_.rewrite_min_size, storage_.engine.memory() / 100 * settings_.rewrite_percentage);
    if (settings_.rewrite_percentage > 0 && storage_.checkpointer.log_bytes() > allowed) return true;
  }
  const uint64_t changes = storage_.changes - saved_changes_;
  const int64_t seconds = (now - last_success_) / kMicrosPerSecond;
  return std::any_of(settings_.save.begin(), settings_.save.end(), [&](const SavePoint& point) {
    return changes >= std::max<uint64_t>(point.changes, 1) && seconds >= point.seconds;
  });
}

Status SnapshotScheduler::take_snapshot(bool is_final) {
  check_folder();
  const StoreOptions& options = storage_.options;
  const int64_t started = storage_.elapsed();
  uint64_t ticket = 0;
  bool logs = false;
  {
    const ScopedLock lock(mutex_);
    ticket = requested_;
    logs = settings_.appendonly;
    stats_.saving = true;
    stats_.save_started = options.time->wall();
  }

  uint64_t changes = 0;
  Status outcome = storage_.checkpointer.snapshot(
      logs, [&] { changes = storage_.changes; }, [&] { return is_final ? Status() : go_on(); });
  const int64_t ended = storage_.elapsed();
  bool lacked_room = false;
  if (outcome) {
    options.report(Severity::kNotice,
                   fmt::format("Saved a snapshot of {} bytes in {:.3f} s", storage_.checkpointer.snapshot_bytes(),
                               static_cast<double>(ended - started) / kMicrosPerSecond));
  } else {
    // Mere lack of room stops no reads. Writes stay refused, since the log still has nothing to continue.
    lacked_room = outcome.code() == kNoSpace;
    outcome = error("the snapshot failed: {}", outcome.message());
    options.report(Severity::kWarning, outcome.message());
  }

  const ScopedLock lock(mutex_);
  stats_.saving = false;
  stats_.last_save_micros = ended - started;
  stats_.failures_in_a_row = outcome ? 0 : stats_.failures_in_a_row + 1;
  last_attempt_ = ended;
  if (outcome) {
    folder_state_ = {};
    ++stats_.saves;
    stats_.last_save = options.time->wall();
    saved_changes_ = changes;
    last_success_ = ended;
  }
  answered_ = ticket;
  last_outcome_ = outcome;
  decide_on_writes();
  if (outcome || lacked_room) storage_.durability.clear(DurabilityState::kOutdatedFiles);
  signal_.notify_all();
  options.wake();
  return outcome;
}

void SnapshotScheduler::save_replaced_data() {
  ++storage_.changes;
  {
    // Until the snapshot succeeds, a restart finds the old data.
    const ScopedLock lock(mutex_);
    if (!settings_.writes_files()) return;
    if (settings_.appendonly) {
      storage_.durability.set(
          DurabilityState::kOutdatedFiles,
          {"MISCONF",
           "data is not served until a snapshot succeeds, because the files still hold what a full sync replaced"});
    }
  }
  static_cast<void>(take_snapshot(false));  // a failure is reported, and tried again like any other
}

void SnapshotScheduler::run(const std::function<void()>& on_tick) {
  while (!stopping_) {
    const StoreSettings now = settings();
    check_folder_if_due();
    if (!now.appendonly && storage_.checkpointer.is_logging()) {
      const Status stopped = storage_.checkpointer.stop_logging();
      if (!stopped) storage_.options.report(Severity::kWarning, stopped.message());
      storage_.wal.heal();  // nothing is promised of the log any more
      storage_.options.wake();
    }
    on_tick();

    bool saves = false;
    std::deque<std::function<void()>> jobs;
    {
      const ScopedLock lock(mutex_);
      saves = is_due();
      jobs.swap(jobs_);
      if (!saves && jobs.empty() && !stopping_ && settings_.appendonly == now.appendonly) {
        release_thread_cache();
        signal_.wait_for(mutex_, kTick);
      }
    }
    // Each gets a turn, since either can be due again as soon as it ends.
    if (saves) static_cast<void>(take_snapshot(false));  // reported, and kept for outcome()
    for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
  }
}

bool SnapshotScheduler::needs_final_save() const {
  if (storage_.phase != Storage::kServing) return false;
  const ScopedLock lock(mutex_);
  if (!folder_state_ && settings_.writes_files()) return true;
  if (settings_.appendonly) return storage_.checkpointer.lacks_base();
  return !settings_.save.empty() && storage_.changes != saved_changes_;
}

Status SnapshotScheduler::save_finally(FinalSave final_save) {
  check_folder();
  storage_.wal.retest();
  const bool needed = !storage_.wal.sync() || needs_final_save();
  if (final_save == FinalSave::kSave || (final_save == FinalSave::kIfNeeded && needed)) return take_snapshot(true);
  const ScopedLock lock(mutex_);
  return needed && !last_outcome_ ? error("changes are lost, because {}", last_outcome_.message()) : Status();
}

}  // namespace cellar
