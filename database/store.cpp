#include "database/store.h"

#include "database/first_snapshot.h"
#include "database/maintenance.h"

namespace cellar {

Store::Store(Engine& engine, StoreOptions options) : storage_(engine, std::move(options)) {
  configure(storage_.options.settings);
}

Store::~Store() {
  const Status closed = close(FinalSave::kNoSave);
  if (!closed) storage_.options.report(Severity::kWarning, closed.message());
}

Status Store::lock(bool needs_folder) {
  storage_.phase = Storage::kLoading;
  const StoreOptions& options = storage_.options;
  Folder& folder = storage_.folder;
  if (options.dir.empty()) return error("the data folder's name is empty; give one, such as cellar-data");
  needs_folder |= options.settings.writes_files();
  if (needs_folder) CELLAR_TRY(options.files->make_folder(folder.path()));
  if (!options.files->exists(folder.path())) return {};
  // A store that writes nothing and finds nothing leaves the folder to others.
  if (!needs_folder && CELLAR_TRY(folder.list()).empty()) return {};
  return folder.lock();
}

Status Store::import_if_new(const Import& import, Recovered& found) {
  const Folder& folder = storage_.folder;
  const Folder::Listing listing = folder.files().exists(folder.path()) ? CELLAR_TRY(folder.list()) : Folder::Listing();
  if (!listing.empty()) return {};
  if (!import) {
    if (listing.redis_file.empty()) return {};
    return error("{} is Redis's, so this would start empty. Run cellar-server on the folder once, which loads it",
                 folder.shown(listing.redis_file));
  }
  Status outcome = import_and_save(import, found);
  if (outcome || outcome.code() == LoadProgress::kCancelled) return outcome;
  return error("{}. Nothing was changed", outcome.message());
}

Status Store::import_and_save(const Import& import, Recovered& found) {
  LoadProgress& progress = storage_.progress;
  if (!storage_.options.settings.writes_files()) return import(progress, nullptr).status();
  FirstSnapshot first(storage_.folder, engine());
  if (!CELLAR_TRY(import(progress, &first))) return {};
  const auto go_on = [&] { return progress.note(progress.loaded_bytes, progress.bytes_to_load); };
  const auto add_rows = [&](SnapshotIterator& rows, const FileHeader& /*header*/) -> Status {
    for (Buffer record; rows.next(record);) {
      CELLAR_TRY(go_on());
      CELLAR_TRY(first.add(record.view()));
    }
    return {};
  };
  if (!first.has_rows()) CELLAR_TRY(storage_.checkpointer.export_snapshot({}, add_rows, go_on));
  found.snapshot = CELLAR_TRY(first.install());
  return {};
}

Status Store::load(const Import& import) {
  CELLAR_TRY(lock());
  const StoreOptions& options = storage_.options;
  Folder& folder = storage_.folder;
  const int64_t started = storage_.elapsed();
  storage_.progress.start();
  // Nothing may expire or be evicted from under the records still to come, or before the log has started.
  const bool removes_expired = engine().removes_expired.exchange(false);
  Recovered found;
  if (folder.is_locked()) {
    const auto progress = [this](uint64_t done, uint64_t total) { return storage_.progress.note(done, total); };
    if (Status loaded = recover(folder, engine(), {options.load_threads, false, progress}, found); !loaded) {
      if (loaded.code() == LoadProgress::kCancelled) return loaded;
      return error("{}. Nothing was changed. See: cellar check {}", loaded.message(), folder.shown());
    }
  }
  for (const std::string& warning : found.warnings) options.report(Severity::kWarning, warning);
  const bool has_found_data = found.snapshot || found.replayed > 0;
  CELLAR_TRY(import_if_new(import, found));
  if (const Status optional = check_log_is_optional(); !optional && !options.settings.appendonly) {
    return error("{}. Nothing was changed", optional.message());
  }
  folder.made = found.folder_made().value_or(options.time->wall());
  CELLAR_TRY(storage_.checkpointer.adopt(found, options.settings.writes_files(), options.settings.appendonly));
  if (has_found_data) {
    const double seconds = static_cast<double>(storage_.elapsed() - started) / kMicrosPerSecond;
    options.report(Severity::kNotice,
                   fmt::format("Loaded {}{} logged records from {} in {:.3f} s",
                               found.snapshot ? "a snapshot and " : "", found.replayed, folder.shown(), seconds));
  }
  storage_.changes += found.replayed;

  // The records have left the clock at the time of the last one, and a replica's would not catch up by itself.
  engine().clock().raise(options.time->wall());
  if (is_shared(found.history) && !role_.is_replica()) {
    // Replicas may have seen entries that the files have lost, whose numbers are about to be used again.
    Context context(engine());
    context.hold(GlobalLock::kExclusive);
    role_.start_own_history();
  }
  engine().removes_expired = removes_expired;
  storage_.syncer.start();
  maintenance_ = std::make_unique<Maintenance>(*this, folder.is_locked() ? folder.made : 0,
                                               [&options](auto line) { options.report(Severity::kWarning, line); });
  snapshots_.start([this] {
    role_.stop_sharing_if_idle();
    jobs_.tend_history();
  });
  engine().can_keep_history = snapshots_.settings().appendonly;
  storage_.phase = Storage::kServing;
  return {};
}

void Store::configure(StoreSettings settings) {
  storage_.syncer.set_policy(settings.appendfsync);
  storage_.wal.backlog().set_size(settings.backlog_size);
  engine().can_keep_history = settings.appendonly && has_loaded();
  snapshots_.configure(std::move(settings));
}

Timestamp Store::history_since(const Table& table, Timestamp now) const {
  const int64_t seconds = table.schema().history_seconds;
  if (seconds == 0) return 0;
  const std::optional<LogArchive::Reach> reach = storage_.archive.reach(table.name());
  return std::max(reach ? reach->since : table.history_started, now - seconds * kMicrosPerSecond);
}

int64_t Store::history_under(std::string_view name) const {
  const std::optional<LogArchive::Reach> reach = storage_.archive.reach(name);
  return reach ? reach->seconds : 0;
}

Status Store::check_log_is_optional() const {
  // A replica's tables are its primary's to define.
  const Table* table = role_.is_replica() ? nullptr : engine().table_with_history();
  if (table == nullptr) return {};
  return error("table '{0}' has HISTORY, which needs appendonly yes; CTABLE ALTER {0} HISTORY 0 ends that",
               table->name());
}

StoreStats Store::stats() const {
  StoreStats stats{snapshots_.stats()};
  stats.loading = is_loading();
  stats.load_started = storage_.progress.started;
  stats.loaded_bytes = storage_.progress.loaded_bytes;
  stats.bytes_to_load = storage_.progress.bytes_to_load;
  stats.appendonly = snapshots_.settings().appendonly;
  stats.log_ok = durability().log_works() && !durability().has(DurabilityState::kFullDisk);
  stats.snapshot_bytes = storage_.checkpointer.snapshot_bytes();
  stats.log_bytes = storage_.checkpointer.log_bytes();
  return stats;
}

Status Store::close(FinalSave final_save) {
  if (closed_.exchange(true)) return {};
  feed_.stop();
  snapshots_.stop();
  maintenance_.reset();
  if (storage_.phase != Storage::kServing) return {};
  engine().removes_expired = false;
  const Status saved = snapshots_.save_finally(final_save);
  const Status stopped = storage_.checkpointer.stop_logging();
  return saved ? stopped : saved;
}

}  // namespace cellar
