#include "database/store.h"

#include <algorithm>

namespace cellar {
namespace {

constexpr auto kTick = std::chrono::milliseconds(100);
constexpr int64_t kLongestRetrySeconds = 5;
constexpr int64_t kFolderCheckInterval = kMicrosPerSecond / 2;

double seconds(int64_t micros) { return static_cast<double>(micros) / kMicrosPerSecond; }

}  // namespace

StoreWriter::StoreWriter(Store& store, Context& context)
    : store_(store), context_(context), wal_buffer_(store.wal_), counted_changes_(context.changes) {
  store_.checkpointer_.attach(context_, wal_buffer_);
}

StoreWriter::~StoreWriter() {
  store_.changes_ += context_.changes - counted_changes_;
  store_.checkpointer_.detach(context_);
}

Result<Sequence> StoreWriter::flush() {
  if (context_.changes != counted_changes_) {
    store_.changes_ += context_.changes - std::exchange(counted_changes_, context_.changes);
  }
  const Sequence position = store_.wal_.next();
  CELLAR_TRY(store_.wal_.flush());
  if (store_.safe() < position) store_.syncer_.request();
  return position;
}

Status StoreWriter::commit() {
  const Sequence position = CELLAR_TRY(flush());
  if (store_.safe() < position) CELLAR_TRY(store_.wal_.sync());
  return store_.health();
}

Store::Store(Engine& engine, StoreOptions options)
    : engine_(engine),
      options_(std::move(options)),
      folder_(*options_.files, options_.dir),
      wal_([this](const Status& trouble) {
        options_.report(Severity::kWarning, trouble.message());
        options_.wake();
      }),
      checkpointer_(engine, folder_, wal_),
      syncer_(wal_, *options_.time, options_.wake) {
  stats_.load_started = stats_.last_save = options_.time->wall();
  configure(options_.settings);
}

Store::~Store() {
  if (const Status closed = close(FinalSave::kNoSave); !closed) options_.report(Severity::kWarning, closed.message());
}

Status Store::lock() {
  if (options_.dir.empty()) return error("the data folder's name is empty; give one, such as cellar-data");
  if (options_.settings.writes_files()) CELLAR_TRY(options_.files->make_folder(folder_.path()));
  if (!options_.files->exists(folder_.path())) return {};
  const Folder::Listing listing = CELLAR_TRY(folder_.list());
  if (listing.empty() && !listing.redis_file.empty()) {
    return error(
        "{} is Redis's, and Cellar cannot load it, so it would start empty. Use another folder, and copy the data from "
        "a running Redis with: cellar migrate",
        folder_.shown(listing.redis_file));
  }
  // A store that writes nothing and finds nothing leaves the folder to others.
  if (!options_.settings.writes_files() && listing.empty()) return {};
  return folder_.lock();
}

Status Store::note_progress(uint64_t done, uint64_t total) {
  if (load_cancelled_) return {kCancelled, "loading was stopped"};
  if (done - stats_.loaded_bytes < limits::kMiB && total == stats_.bytes_to_load) return {};
  {
    const std::lock_guard lock(mutex_);
    stats_.loaded_bytes = done;
    stats_.bytes_to_load = total;
  }
  if (const int64_t now = options_.time->elapsed(); now - last_progress_report_ >= kMicrosPerSecond) {
    last_progress_report_ = now;
    options_.report(Severity::kNotice, fmt::format("Loading: {}% of {} MiB", done * 100 / total, total / limits::kMiB));
  }
  return {};
}

Status Store::load() {
  CELLAR_TRY(lock());
  const int64_t started = last_progress_report_ = options_.time->elapsed();
  // Nothing may expire or be evicted from under the records still to come, or before the maintenance thread has a sink.
  const bool removes_expired = engine_.removes_expired.exchange(false);
  Recovered found;
  if (folder_.is_locked()) {
    const auto progress = [this](uint64_t done, uint64_t total) { return note_progress(done, total); };
    if (Status loaded = recover(folder_, engine_, {options_.load_threads, false, progress}, found); !loaded) {
      if (loaded.code() == kCancelled) return loaded;
      return error("{}. Nothing was changed. See: cellar check {}", loaded.message(), folder_.shown());
    }
  }
  for (const std::string& warning : found.warnings) options_.report(Severity::kWarning, warning);
  folder_.made = found.folder_made().value_or(options_.time->wall());
  CELLAR_TRY(checkpointer_.adopt(found, options_.settings.writes_files(), options_.settings.appendonly));
  last_success_ = last_folder_check_ = options_.time->elapsed();
  if (found.snapshot || found.replayed > 0) {
    options_.report(Severity::kNotice, fmt::format("Loaded {}{} logged records from {} in {:.3f} s",
                                                   found.snapshot ? "a snapshot and " : "", found.replayed,
                                                   folder_.shown(), seconds(last_success_ - started)));
  }
  changes_ += found.replayed;

  // The records have left the clock at the time of the last one, and a replica's would not catch up by itself.
  engine_.clock().raise(options_.time->wall());
  timekeeper_.emplace(folder_.is_locked() ? folder_.made : 0,
                      [this](std::string_view line) { options_.report(Severity::kWarning, line); });
  checkpointer_.attach(maintenance_.emplace(engine_, nullptr, *timekeeper_).context(),
                       maintenance_wal_buffer_.emplace(wal_));
  if (is_shared(found.history) && !following_) {
    // Replicas may have seen entries that the files have lost, whose numbers are about to be used again.
    Context context(engine_);
    context.hold(GlobalLock::kExclusive);
    start_own_history();
  }
  engine_.removes_expired = removes_expired;
  {
    // If the files were stored while the clock was ahead, it returns before the first client is served.
    Context context(engine_);
    const StoreWriter writer(*this, context);
    timekeeper_->check(context);
  }
  thread_ = std::thread([this] { run(); });
  phase_ = kServing;
  return {};
}

void Store::configure(StoreSettings settings) {
  const std::lock_guard lock(mutex_);
  syncer_.set_policy(settings.appendfsync);
  wal_.backlog().set_size(settings.backlog_size);
  if (settings.appendonly && !settings_.appendonly) ++requested_;
  if (!settings.appendonly) outdated_.clear();
  settings_ = std::move(settings);
  decide_on_writes();
  signal_.notify_all();
}

Status Store::write_refusal() const {
  CELLAR_TRY(outdated_.get());
  CELLAR_TRY(wal_.refusal());
  return unsaved_.get();
}

void Store::check_folder(std::unique_lock<std::mutex>& lock) {
  last_folder_check_ = options_.time->elapsed();
  lock.unlock();
  Status found = checkpointer_.check_folder();
  lock.lock();
  if (folder_state_ && !found) {
    options_.report(Severity::kWarning, fmt::format("{}; the data will be saved afresh", found.message()));
  }
  folder_state_ = std::move(found);
  decide_on_writes();
}

void Store::decide_on_writes() {
  const bool relies_on_snapshots = settings_.appendonly ? checkpointer_.lacks_base() : !settings_.save.empty();
  const bool last_failed = stats_.failures_in_a_row > 0;
  if (!folder_state_ && settings_.writes_files()) {
    unsaved_.set({"MISCONF", fmt::format("writes are refused until the data has been saved afresh, because {}{}{}",
                                         folder_state_.message(), last_failed ? "; " : "", last_outcome_.message())});
  } else if (last_failed && relies_on_snapshots && settings_.stop_writes_on_save_error) {
    unsaved_.set({"MISCONF", fmt::format("writes are refused until a snapshot succeeds, or stop-writes-on-bgsave-error "
                                         "is set to no, because {}",
                                         last_outcome_.message())});
  } else {
    unsaved_.clear();
  }
}

uint64_t Store::request_snapshot() {
  const std::lock_guard lock(mutex_);
  if (!stats_.saving) stats_.save_started = options_.time->wall();
  signal_.notify_all();
  return ++requested_;
}

std::optional<Status> Store::outcome(uint64_t ticket) const {
  const std::lock_guard lock(mutex_);
  return answered_ >= ticket ? std::optional(last_outcome_) : std::nullopt;
}

Status Store::save() {
  const uint64_t ticket = request_snapshot();
  std::unique_lock lock(mutex_);
  signal_.wait(lock, [&] { return answered_ >= ticket || stopping_; });
  return answered_ >= ticket ? last_outcome_ : error("the store is closing");
}

StoreStats Store::stats() const {
  const std::lock_guard lock(mutex_);
  StoreStats stats = stats_;
  stats.loading = is_loading();
  stats.changes = changes_ - saved_changes_;
  stats.saving |= requested_ > answered_;
  stats.appendonly = settings_.appendonly;
  stats.log_ok = static_cast<bool>(wal_.refusal());
  stats.snapshot_bytes = checkpointer_.snapshot_bytes();
  stats.log_bytes = checkpointer_.log_bytes();
  return stats;
}

bool Store::snapshot_is_due() const {
  if (requested_ > answered_) return true;
  const int64_t now = options_.time->elapsed();
  // While writes wait for a snapshot, it is tried every second.
  const int64_t longest_pause = unsaved_.is_set() || !log_fault() ? 1 : kLongestRetrySeconds;
  const int64_t pause = std::min(static_cast<int64_t>(stats_.failures_in_a_row), longest_pause);
  if (pause > 0) return now - last_attempt_ >= pause * kMicrosPerSecond;
  if (unsaved_.is_set()) return true;
  if (settings_.appendonly) {
    if (checkpointer_.lacks_base()) return true;
    const uint64_t allowed =
        std::max(settings_.rewrite_min_size, engine_.memory() / 100 * settings_.rewrite_percentage);
    if (settings_.rewrite_percentage > 0 && checkpointer_.log_bytes() > allowed) return true;
  }
  return std::any_of(settings_.save.begin(), settings_.save.end(), [&](const SavePoint& point) {
    return changes_ - saved_changes_ >= std::max<uint64_t>(point.changes, 1) &&
           (now - last_success_) / kMicrosPerSecond >= point.seconds;
  });
}

Status Store::take_snapshot(std::unique_lock<std::mutex>& lock) {
  check_folder(lock);
  const uint64_t ticket = requested_;
  const bool logs = settings_.appendonly;
  const bool is_final = closed_;
  const int64_t started = options_.time->elapsed();
  stats_.saving = true;
  stats_.save_started = options_.time->wall();
  lock.unlock();

  uint64_t changes = 0;
  Status outcome = checkpointer_.snapshot(
      logs, [&] { changes = changes_; },
      [&] { return stopping_ && !is_final ? error("the store is closing") : Status(); });
  const int64_t ended = options_.time->elapsed();
  if (outcome) {
    options_.report(Severity::kNotice, fmt::format("Saved a snapshot of {} bytes in {:.3f} s",
                                                   checkpointer_.snapshot_bytes(), seconds(ended - started)));
  } else {
    outcome = error("the snapshot failed: {}", outcome.message());
    options_.report(Severity::kWarning, outcome.message());
  }

  lock.lock();
  stats_.saving = false;
  stats_.last_save_micros = ended - started;
  stats_.failures_in_a_row = outcome ? 0 : stats_.failures_in_a_row + 1;
  last_attempt_ = ended;
  if (outcome) {
    outdated_.clear();
    folder_state_ = {};
    ++stats_.saves;
    stats_.last_save = options_.time->wall();
    saved_changes_ = changes;
    last_success_ = ended;
  }
  answered_ = ticket;
  last_outcome_ = outcome;
  decide_on_writes();
  signal_.notify_all();
  options_.wake();
  return outcome;
}

void Store::run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (settings_.writes_files() && options_.time->elapsed() - last_folder_check_ >= kFolderCheckInterval) {
      check_folder(lock);
    } else if (!settings_.appendonly && checkpointer_.is_logging()) {
      lock.unlock();
      if (const Status stopped = checkpointer_.stop_logging(); !stopped)
        options_.report(Severity::kWarning, stopped.message());
      wal_.heal();  // nothing is promised of the log any more
      options_.wake();
      lock.lock();
    } else if (const uint64_t idle = settings_.backlog_seconds; backlog_is_idle(idle)) {
      lock.unlock();
      stop_sharing(idle);
      lock.lock();
    } else if (snapshot_is_due() || !jobs_.empty()) {
      // Each gets a turn, since either can be due again as soon as it ends.
      if (snapshot_is_due()) static_cast<void>(take_snapshot(lock));  // reported, and kept for outcome()
      auto jobs = std::exchange(jobs_, {});
      lock.unlock();
      for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
      lock.lock();
    } else {
      release_thread_cache();
      signal_.wait_for(lock, kTick);
    }
  }
}

void Store::stop_threads() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_all();
  if (thread_.joinable()) thread_.join();
  if (!maintenance_) return;
  // It must not remove anything once it has no sink.
  engine_.removes_expired = false;
  checkpointer_.detach(maintenance_->context());
  maintenance_.reset();
  maintenance_wal_buffer_.reset();
}

bool Store::needs_final_save() const {
  if (is_loading()) return false;
  const std::lock_guard lock(mutex_);
  if (!folder_state_ && settings_.writes_files()) return true;
  if (settings_.appendonly) return checkpointer_.lacks_base();
  return !settings_.save.empty() && changes_ != saved_changes_;
}

Status Store::close(FinalSave final_save) {
  stop_threads();
  if (is_loading()) return {};
  std::unique_lock lock(mutex_);
  if (std::exchange(closed_, true)) return {};
  check_folder(lock);
  lock.unlock();
  wal_.retest();
  const bool needed = !wal_.sync() || needs_final_save();
  lock.lock();
  Status saved;
  if (final_save == FinalSave::kSave || (final_save == FinalSave::kIfNeeded && needed)) {
    saved = take_snapshot(lock);
  } else if (needed && !last_outcome_) {
    saved = error("changes are lost, because {}", last_outcome_.message());
  }
  lock.unlock();
  const Status stopped = checkpointer_.stop_logging();
  return saved ? stopped : saved;
}

}  // namespace cellar
