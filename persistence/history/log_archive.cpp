#include "persistence/history/log_archive.h"

#include <algorithm>
#include <set>

#include "persistence/history/extraction.h"

namespace cellar {
namespace {

constexpr int64_t kBaseRetryMicros = 60 * kMicrosPerSecond;

}  // namespace

void LogArchive::open(const LogStart& start, uint64_t newest_log) {
  const ScopedLock lock(mutex_);
  start_ = {start.log, start.position};
  if (folder_.files().exists(folder_.path_of(Folder::kLedger))) {
    if (const Status resumed = resume(start, newest_log); !resumed) {
      warn_(fmt::format("the tables' history starts afresh, because {}", resumed.message()));
      forget();
    }
  }
  // Without a ledger, the history that the logs have can still be found.
  if (is_wanted() && catch_up()) {
    ledger_->adopt(start.tables, engine_.clock().now());
    ledger_->start_local_term();
  } else {
    forget();
  }
  if (ledger_ && ledger_->timelines.empty()) {
    forget();
    engine_.has_had_history = false;
  }
  commit();
  remove_strays();
}

Status LogArchive::resume(const LogStart& start, uint64_t newest_log) {
  ledger_.emplace(CELLAR_TRY(Ledger::load(folder_, start.log.identity)));
  if (ledger_->next() > wal_.written() || ledger_->log_number() > newest_log)
    return error("the log ends before the history does");
  CELLAR_TRY(catch_up(start.log.log_number));
  for (const KeptFile& file : kept_files()) {
    if (!folder_.files().exists(folder_.path_of(file.name))) give_up(file.name);
  }
  return {};
}

void LogArchive::suspend() {
  const ScopedLock lock(mutex_);
  start_.reset();
}

void LogArchive::restart(const LogStart& start) {
  const ScopedLock lock(mutex_);
  begin(start);
}

void LogArchive::begin(const LogStart& start) {
  if (ledger_) warn_("the tables' history starts afresh, since the log does not continue it");
  forget();
  start_ = {start.log, start.position};
  if (start.tables.empty()) return;
  ledger_.emplace(start).adopt(start.tables, engine_.clock().now());
  commit();
}

void LogArchive::discard() {
  const ScopedLock lock(mutex_);
  start_.reset();
  forget();
}

void LogArchive::forget() {
  const std::string path = folder_.path_of(Folder::kLedger);
  const bool had_files = std::exchange(ledger_, std::nullopt) || folder_.files().exists(path);
  if (!had_files) return;
  reader_ = {};
  publish();
  static_cast<void>(folder_.files().remove(path));  // one that stays no longer fits the log, and so is not used
  remove_strays();
}

// What a crash or a discarded ledger has left. Logs are the checkpointer's to remove.
void LogArchive::remove_strays() {
  std::set<std::string> kept;
  for (const KeptFile& file : kept_files()) kept.insert(file.name);
  const Result<Folder::Listing> listing = folder_.list();
  for (const uint64_t number : listing ? listing->history : std::set<uint64_t>()) {
    const std::string name = Folder::history_name(number);
    if (!kept.contains(name)) static_cast<void>(folder_.files().remove(folder_.path_of(name)));
  }
}

Status LogArchive::catch_up(uint64_t first_live_log) {
  if (!start_) return error("history needs the log, which is off here; see appendonly");
  if (!ledger_) {
    // Tokens depend on the ledger's names for terms, so those are saved before any token is given out.
    ledger_.emplace(*start_);
    commit();
  }
  CELLAR_TRY(wal_.flush());
  CELLAR_TRY(ledger_->read_log(folder_, wal_.written(), first_live_log));
  if (ledger_->has_news) publish();
  return {};
}

void LogArchive::prepare_for_snapshot() {
  const ScopedLock lock(mutex_);
  // Only a saved ledger keeps a restart from removing the old logs. retire_logs() deals with a failure.
  if (is_wanted()) static_cast<void>(catch_up());
}

void LogArchive::retire_logs(const LogStart& cut) {
  for (;;) {
    std::optional<Extraction> extraction;
    {
      const ScopedLock lock(mutex_);
      if (!start_) return;
      if (is_wanted() && !catch_up(cut.log.log_number)) return begin(cut);
      start_ = {cut.log, cut.position};
      if (!ledger_ || ledger_->owners.begin()->first >= cut.log.log_number) return commit();
      extraction.emplace(*ledger_, ledger_->owners.begin()->first);
    }
    const Status outcome = extraction->run(folder_, cut.log.identity);
    if (!outcome) warn_(fmt::format("some history has been given up, because {}", outcome.message()));
    const ScopedLock lock(mutex_);
    extraction->finish(*ledger_, static_cast<bool>(outcome));
  }
}

bool LogArchive::retains(uint64_t log) const {
  const ScopedLock lock(mutex_);
  if (!ledger_) return false;
  const auto is_log = [&](const Piece& piece) { return piece.kind == Piece::kOwnLog && piece.number == log; };
  const auto has_log = [&](const auto& entry) {
    return std::any_of(entry.second.pieces.begin(), entry.second.pieces.end(), is_log);
  };
  return ledger_->owners.contains(log) || std::any_of(ledger_->timelines.begin(), ledger_->timelines.end(), has_log);
}

std::vector<LogArchive::KeptFile> LogArchive::kept_files() const {
  std::vector<KeptFile> files;
  if (!ledger_) return files;
  for (const auto& [name, timeline] : ledger_->timelines) {
    for (const Base& base : timeline.bases) files.push_back({base.file_name(), base.time, base.size});
    for (const Piece& piece : timeline.pieces) {
      if (piece.kind != Piece::kLiveLog) files.push_back({piece.file_name(), piece.last_time, piece.size});
    }
  }
  std::stable_sort(files.begin(), files.end(), [](const KeptFile& a, const KeptFile& b) { return a.time < b.time; });
  return files;
}

void LogArchive::give_up(const std::string& file) {
  for (auto& [name, timeline] : ledger_->timelines) {
    const size_t before = ledger_->unwanted.size();
    timeline.give_up(file, ledger_->unwanted);
    // Room is short, so a new base would only push out other history.
    if (ledger_->unwanted.size() > before) timeline.next_base_try = engine_.clock().now() + kBaseRetryMicros;
  }
}

void LogArchive::tidy(uint64_t most_bytes) {
  const ScopedLock lock(mutex_);
  if (!is_wanted()) return;
  static_cast<void>(catch_up());  // readers are told of a failure, and so is the next snapshot
  if (!ledger_) return;
  for (const std::string& path : spare_files_.take_removed()) give_up(path.substr(path.rfind('/') + 1));

  const Timestamp now = engine_.clock().now();
  uint64_t bytes = 0;
  for (auto at = ledger_->timelines.begin(); at != ledger_->timelines.end();) {
    Timeline& timeline = at->second;
    timeline.trim(now, ledger_->unwanted);
    const bool has_ended = timeline.is_vacant() && timeline.tenures.back().time < timeline.last_call(now);
    if (has_ended) timeline.give_up_everything(ledger_->unwanted);
    ledger_->has_news |= has_ended;
    for (const Base& base : timeline.bases) bytes += base.size;
    for (const Piece& piece : timeline.pieces) bytes += piece.kind != Piece::kLiveLog ? piece.size : 0;
    at = has_ended ? ledger_->timelines.erase(at) : std::next(at);
  }
  if (bytes > most_bytes) {
    warn_("the oldest history has been given up, to stay within history-max-size");
    for (const KeptFile& file : kept_files()) {
      if (bytes <= most_bytes) break;
      give_up(file.name);
      bytes -= file.size;
    }
  }
  if (!ledger_->unwanted.empty()) commit();
}

void LogArchive::commit() {
  if (!ledger_) return;
  // A ledger that is behind is still right: the log has the rest, and a missing file counts as given up.
  Status saved = wal_.sync();
  if (saved) saved = ledger_->save(folder_);
  if (!saved) warn_(fmt::format("the index of the tables' history could not be saved: {}", saved.message()));
  for (const std::string& file : std::exchange(ledger_->unwanted, {})) {
    static_cast<void>(folder_.files().remove(folder_.path_of(file)));  // the next start removes one that stays
  }
  publish();
}

void LogArchive::publish() {
  std::deque<std::string> paths;
  for (const KeptFile& file : kept_files()) paths.push_back(folder_.path_of(file.name));
  spare_files_.set_spare(std::move(paths));
  std::map<std::string, Reach, std::less<>> reaches;
  if (ledger_) {
    for (const auto& [name, timeline] : ledger_->timelines) {
      reaches[name] = {std::max(timeline.not_before, timeline.first_moment()), timeline.seconds};
    }
    ledger_->has_news = false;
  }
  const ScopedLock lock(reaches_mutex_);
  reaches_.swap(reaches);
}

std::optional<LogArchive::Reach> LogArchive::reach(std::string_view name) const {
  const ScopedLock lock(reaches_mutex_);
  const auto found = reaches_.find(name);
  return found != reaches_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::string> LogArchive::names_wanting_bases(
    FunctionRef<uint64_t(const std::string&)> most_replayed_bytes) {
  const ScopedLock lock(mutex_);
  std::vector<std::string> names;
  if (!ledger_ || !start_) return names;
  for (const auto& [name, timeline] : ledger_->timelines) {
    if (timeline.wants_base(engine_.clock().now(), most_replayed_bytes(name))) names.push_back(name);
  }
  return names;
}

void LogArchive::add_base(const std::string& name, FunctionRef<Result<FileHeader>(File&)> write) {
  Base base = {};
  {
    const ScopedLock lock(mutex_);
    base.number = ++ledger_->last_file_number;
  }
  const auto write_file = [&]() -> Status {
    const auto file = CELLAR_TRY(folder_.files().open(folder_.path_of(base.file_name()), FileSystem::kCreate));
    const FileHeader header = CELLAR_TRY(write(*file));
    base = {base.number, CELLAR_TRY(file->size()), header.first_sequence, header.created};
    CELLAR_TRY(file->sync());
    return folder_.files().sync_folder(folder_.path());
  };
  Status outcome = write_file();

  const ScopedLock lock(mutex_);
  if (outcome) outcome = catch_up();
  const auto found = ledger_->timelines.find(name);
  Timeline* timeline = found != ledger_->timelines.end() ? &found->second : nullptr;
  if (timeline != nullptr && outcome && base.at > timeline->tenures.front().at) {
    timeline->bases.push_back(base);
    timeline->bytes_since_base = 0;
  } else {
    ledger_->unwanted.push_back(base.file_name());
  }
  if (timeline != nullptr && !outcome) {
    warn_(fmt::format("the history of '{}' lacks a copy of the table for ASOF, because {}", name, outcome.message()));
    timeline->next_base_try = engine_.clock().now() + kBaseRetryMicros;
  }
  commit();
}

Result<PastTable> LogArchive::find_past(const std::string& name, Timestamp time) {
  const ScopedLock lock(mutex_);
  if (!is_wanted()) return no_history(name);
  CELLAR_TRY(catch_up());
  const auto found = ledger_->timelines.find(name);
  if (found == ledger_->timelines.end()) return no_history(name);
  const Timeline& timeline = found->second;
  const Timestamp first = std::max(timeline.cutoff(engine_.clock().now()), timeline.first_moment());
  if (time < first) {
    return error("ASOF {} is before the HISTORY of '{}', which goes back to {}; times are microseconds since 1970",
                 time, name, first);
  }
  const Result<ReplayPlan> plan = timeline.plan(time);
  if (!plan) return error("'{}' cannot be copied ASOF {}: {}", name, time, plan.status().message());
  return PastTable{name, time, *plan, timeline.table_before(plan->from), timeline.pieces};
}

Result<ChangePage> LogArchive::read_changes(std::string_view name, const FeedPosition& from, size_t most) {
  const ScopedLock lock(mutex_);
  if (!is_wanted()) return no_history(name);
  CELLAR_TRY(catch_up());
  return reader_.read(folder_, *ledger_, name, from, most, engine_.clock().now());
}

}  // namespace cellar
