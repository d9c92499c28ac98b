#pragma once

#include <condition_variable>
#include <future>
#include <thread>

#include "database/checkpointer.h"
#include "database/maintenance.h"
#include "persistence/files/temp_snapshot_file.h"
#include "persistence/wal/syncer.h"

namespace cellar {

enum class Severity : uint8_t { kNotice, kWarning };

// The callbacks may be called on any thread, and must not call the Store.
struct StoreOptions {
  std::string dir = "cellar-data";
  StoreSettings settings;
  unsigned load_threads = std::thread::hardware_concurrency();
  FileSystem* files = &FileSystem::posix();
  TimeSource* time = &TimeSource::system();
  // Takes lines for a log, which are safe to print. A Store prints nothing itself.
  std::function<void(Severity, std::string_view)> report = [](Severity, std::string_view) {};
  // Called when safe(), health() or the outcome of a snapshot that somebody waits for may have changed.
  std::function<void()> wake = [] {};
};

// The figures of INFO persistence.
struct StoreStats {
  bool loading = true;
  Timestamp load_started = 0;
  uint64_t loaded_bytes = 0;
  uint64_t bytes_to_load = 0;
  uint64_t changes = 0;  // since the last snapshot
  bool saving = false;
  Timestamp save_started = 0;
  Timestamp last_save = 0;  // or the start, if there has been none since
  int64_t last_save_micros = -1;
  uint64_t saves = 0;
  uint64_t failures_in_a_row = 0;
  bool appendonly = false;
  bool log_ok = true;
  uint64_t snapshot_bytes = 0;
  uint64_t log_bytes = 0;
};

// Makes an Engine durable, and runs its background work. Thread-safe. Unless a function says otherwise, its caller must
// not hold the engine's global lock.
//
// A thread that changes data has a StoreWriter. It calls admit() before each change; then, having let go of the global
// lock, flush(); and it shows nobody what it wrote or read until safe() has reached the position that flush() gave.
class Store {
 public:
  // `engine` is empty, and outlives the Store.
  Store(Engine& engine, StoreOptions options);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  // Closes with FinalSave::kNoSave, if that has not been done.
  ~Store();

  // Creates the folder if the settings need one, and locks it. It is quick, and load() does it if need be.
  Status lock();
  // Reads the folder, and starts the background work. Until it succeeds, nothing else may use the engine's data.
  Status load();
  // Makes a load() on another thread fail soon, with this code.
  static constexpr std::string_view kCancelled = "CANCELLED";
  void cancel_load() { load_cancelled_ = true; }
  bool has_loaded() const { return phase_ != kStarting; }
  // Until load() has succeeded, and during replace().
  bool is_loading() const { return phase_.load(std::memory_order_acquire) != kServing; }

  // These never wait, and may be called under the global lock; must_wait() only under it.
  Sequence safe() const { return syncer_.safe(); }
  // These three fail with MISCONF, and each does whenever the one before does.
  // Whether data may be served. It may not while the engine holds changes that a failing disk has lost.
  Status health() const { return outdated_.is_set() ? outdated_.get() : wal_.health(); }
  // Whether the changes that have been made can become safe. Until they can, they must not be acknowledged.
  Status log_fault() const { return outdated_.is_set() ? outdated_.get() : wal_.fault(); }
  // Whether changes are being admitted.
  Status write_refusal() const;
  // Whether writers should hold back, with no lock held, to let a snapshot catch up.
  bool must_wait() const { return checkpointer_.is_congested(); }
  StoreStats stats() const;

  // These three may be called under the global lock, and take effect in the background.
  void configure(StoreSettings settings);
  // Asks for a snapshot whose cut is after this call, and returns a ticket for outcome().
  uint64_t request_snapshot();
  // Nothing until that snapshot has ended.
  std::optional<Status> outcome(uint64_t ticket) const;
  // Asks for a snapshot and waits for it.
  Status save();
  // Makes all that has been logged survive a power cut, whatever appendfsync says.
  Status sync() { return wal_.sync(); }

  // Whether FinalSave::kIfNeeded would take a snapshot now.
  bool needs_final_save() const;
  // Stops the background work and syncs the log. No StoreWriter may be in use any more.
  Status close(FinalSave final_save);

  // Replication. A replica's log repeats its primary's, number for number, so a Position means the same in both.

  // These three need the exclusive lock. After follow(), which may also come before load(), the data changes only by
  // StoreWriter::apply_replicated() and replace(). lead() ends that, and begins a history.
  void follow();
  void lead();
  // Starts the backlog, which then lasts until it has had no reader for StoreSettings::backlog_seconds.
  void share();

  // These need the global lock.
  Position position() const { return {checkpointer_.lineage().current(), wal_.next()}; }
  // Whether the backlog leads from there to here.
  bool can_resume(const Position& from) const;
  // Whether this store's data is, or since its start has been, a version of what that history describes.
  bool is_related_to(const HistoryId& history) const { return checkpointer_.has_held(origin_of(history)); }
  // Whether replicas may be following entries that this store makes itself.
  bool has_audience() const { return checkpointer_.is_streaming() && !following_; }

  // These three may be called under the global lock.
  Backlog& backlog() { return wal_.backlog(); }
  // A snapshot whose cut is after this call, which is written in the background.
  std::shared_ptr<TempSnapshotFile> export_snapshot();
  // Closing a large file is slow, so this does it in the background.
  void discard(std::shared_ptr<TempSnapshotFile> file);

  Result<std::shared_ptr<TempSnapshotFile>> create_temp_snapshot() const;
  // Puts another store's snapshot in the place of all the data, and then of the files. Nothing changes unless it is
  // whole and `is_wanted`, which is asked under the exclusive lock. After a later failure is_loading() stays true.
  std::future<Status> replace(std::shared_ptr<TempSnapshotFile> snapshot, std::function<bool()> is_wanted);

 private:
  friend class StoreWriter;
  enum Phase : uint8_t { kStarting, kServing, kReplacing };

  void run();
  void run_in_background(std::function<void()> job);
  Status replace_now(const std::shared_ptr<TempSnapshotFile>& snapshot, FunctionRef<bool()> is_wanted);
  void start_own_history();
  bool backlog_is_idle(uint64_t seconds);
  void stop_sharing(uint64_t idle_seconds);
  // These need mutex_.
  bool snapshot_is_due() const;
  void check_folder(std::unique_lock<std::mutex>& lock);
  void decide_on_writes();
  Status take_snapshot(std::unique_lock<std::mutex>& lock);
  Status note_progress(uint64_t done, uint64_t total);
  void stop_threads();

  Engine& engine_;
  const StoreOptions options_;
  Folder folder_;
  Wal wal_;
  Checkpointer checkpointer_;
  Syncer syncer_;
  std::atomic<Phase> phase_ = kStarting;
  std::atomic<bool> following_ = false;
  Fault outdated_;  // the log cannot continue the files, which still hold what a full sync replaced
  Fault unsaved_;   // the files lack changes that only a snapshot can give them, so no more are admitted
  std::atomic<int64_t> last_reader_ = 0;  // elapsed time
  std::atomic<bool> load_cancelled_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> changes_ = 0;
  int64_t last_progress_report_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable signal_;
  StoreSettings settings_;
  StoreStats stats_;
  uint64_t saved_changes_ = 0;
  uint64_t requested_ = 0;  // tickets
  uint64_t answered_ = 0;
  Status last_outcome_;
  int64_t last_success_ = 0;  // elapsed time
  int64_t last_attempt_ = 0;
  int64_t last_folder_check_ = 0;
  Status folder_state_;  // as Checkpointer::check_folder() last gave it
  bool closed_ = false;
  std::deque<std::function<void()>> jobs_;

  std::optional<Timekeeper> timekeeper_;
  std::optional<Maintenance> maintenance_;
  std::optional<Wal::WalBuffer> maintenance_wal_buffer_;
  std::thread thread_;
};

// Joins one thread's Context to the log. It must go before the Store does.
class StoreWriter {
 public:
  StoreWriter(Store& store, Context& context);
  StoreWriter(const StoreWriter&) = delete;
  StoreWriter& operator=(const StoreWriter&) = delete;
  ~StoreWriter();

  // Under the global lock: fails with MISCONF unless a change of about this size can be logged.
  Status admit(size_t bytes) {
    return store_.outdated_.is_set() || store_.unsaved_.is_set() ? store_.write_refusal() : wal_buffer_.admit(bytes);
  }
  // Hands every thread's changes so far to the system. After a failure no write may be acknowledged, and
  // Store::health() says whether what was read may be shown.
  Result<Sequence> flush();
  // flush(), and then waits for safe().
  Status commit();

  // Under the global lock. A message for replicas is logged in two steps, so that it can follow the record of the
  // transaction that sent it. It is dropped if the log has no room.
  void queue_message(Buffer message);
  void log_messages();
  // Applies and logs the next entry of the primary's log. The global lock is held as a record's scope requires, and
  // exclusively for a history.
  Status apply_replicated(EntryKind kind, std::string_view bytes);

 private:
  Store& store_;
  Context& context_;
  Wal::WalBuffer wal_buffer_;
  uint64_t counted_changes_ = 0;
  std::vector<Buffer> messages_;
};

}  // namespace cellar
