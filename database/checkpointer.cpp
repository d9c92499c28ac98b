#include "database/checkpointer.h"

#include <thread>

#include "engine/catalog/background_jobs.h"
#include "engine/catalog/row_moves.h"
#include "persistence/snapshot/snapshot.h"

namespace cellar {

void Checkpointer::attach(Context& context, EffectSink& sink) {
  Context exclusive(engine_);
  exclusive.hold(GlobalLock::kExclusive);
  attached_.emplace_back(&context, &sink);
  connect_sinks();
}

void Checkpointer::detach(Context& context) {
  Context exclusive(engine_);
  exclusive.hold(GlobalLock::kExclusive);
  attached_.remove_if([&](const auto& entry) { return entry.first == &context; });
  context.set_sink(nullptr);
}

void Checkpointer::set_logging(bool on) {
  logging_ = on;
  connect_sinks();
}

void Checkpointer::set_streaming(bool on) {
  if (std::exchange(streaming_, on) == on) return;
  wal_.keep_backlog(on);
  connect_sinks();
}

void Checkpointer::connect_sinks() {
  for (const auto& [context, sink] : attached_) context->set_sink(logging_ || streaming_ ? sink : nullptr);
}

void Checkpointer::begin_history(const HistoryId& history) {
  lineage_.branch(history, wal_.next());
  origins_.insert(origin_of(history));
  wal_buffer_.append(EntryKind::kHistory, bytes_of(history));
}

void Checkpointer::resume_at(const Position& position) {
  context_.hold(GlobalLock::kExclusive);
  wal_.resume_at(position.next);
  lineage_ = Lineage(position.history);
  origins_.insert(origin_of(position.history));
  context_.release();
}

Status Checkpointer::adopt(const Recovered& found, bool writes, bool logs) {
  resume_at({found.history, found.next});
  newest_log_ = !found.logs.empty() ? found.logs.back().header
                : found.snapshot    ? found.snapshot->header
                                    : FileHeader{FileKind::kLog, Identity::random(), 1, 1, engine_.clock().now()};
  newest_log_.history = kNoHistory;
  newest_log_.version = kFormatVersion;
  has_files_ = !found.logs.empty();
  if (found.snapshot) {
    snapshot_bytes_ = found.snapshot->size;
    snapshot_log_ = found.snapshot->header.log_number;
  }
  for (const Recovered::Part& part : found.logs) loaded_log_bytes_ += part.good_size;
  if (!writes) return {};

  // What was loaded may be only in the system's cache, and must not be lost from under what is logged next.
  LogFile last;
  for (const Recovered::Part& part : found.logs) {
    last = {CELLAR_TRY(folder_.files().open(folder_.path_of(part.name), FileSystem::kUpdate)), part.header,
            part.good_size};
    if (part.good_size < part.size) CELLAR_TRY(last.file->truncate(part.good_size));
    CELLAR_TRY(last.file->sync());
  }
  CELLAR_TRY(folder_.files().sync_folder(folder_.path()));
  CELLAR_TRY(folder_.remove_drafts());
  if (found.logs.empty()) last = CELLAR_TRY(folder_.create_log(newest_log_));
  if (logs && last.header.version < kFormatVersion) {
    // A file holds only what its header's format has.
    CELLAR_TRY(prepare_log(true));
    last = std::move(spare_);
  }
  if (!found.manifest || found.manifest->log_number != newest_log_.log_number) {
    CELLAR_TRY(folder_.write_manifest(newest_log_));
  }
  has_files_ = true;
  const FileHeader base = found.snapshot ? found.snapshot->header : FileHeader{.identity = newest_log_.identity};
  logs ? archive_.open(start_after(base), newest_log_.log_number) : archive_.discard();
  CELLAR_TRY(remove_logs_outside(base.log_number, newest_log_.log_number));
  if (!logs) return {};
  context_.hold(GlobalLock::kExclusive);
  wal_.start(std::move(last));
  set_logging(true);
  context_.release();
  wal_.reserve_ahead();
  has_base_ = true;
  return {};
}

// For a store that was started to write nothing.
Status Checkpointer::create_folder() {
  if (!folder_.is_locked()) {
    Folder probe(folder_.files(), folder_.path());
    if (folder_.files().exists(folder_.path()) && !CELLAR_TRY(probe.list()).empty()) {
      return error("{} has been given another store's files since the start; move them away", folder_.shown());
    }
    CELLAR_TRY(folder_.files().make_folder(folder_.path()));
    CELLAR_TRY(folder_.lock());
  }
  CELLAR_TRY(folder_.create_log(newest_log_));
  CELLAR_TRY(folder_.write_manifest(newest_log_));
  has_files_ = true;
  return {};
}

Status Checkpointer::check_folder() {
  if (!has_files_ || !lost_) return lost_;
  lost_ = check_none_missing(folder_, own_files());
  if (lost_ && !wal_.is_file_intact()) lost_ = error("the log in {} has been replaced", folder_.shown());
  return lost_;
}

// Makes the next snapshot rely on none of the files.
Status Checkpointer::reclaim_folder() {
  CELLAR_TRY(check_none_foreign(folder_, own_files()));
  CELLAR_TRY(folder_.files().make_folder(folder_.path()));
  CELLAR_TRY(folder_.lock());
  static_cast<void>(stop_logging());  // the snapshot covers whatever the old log has lost
  spare_ = {};
  return {};
}

// Makes spare_. A log that does not continue the one before skips a number, so that recovery never joins the two.
Status Checkpointer::prepare_log(bool continues) {
  if (spare_.file != nullptr && spare_continues_ == continues) return {};
  CELLAR_TRY(remove_logs_outside(1, newest_log_.log_number));
  FileHeader header = newest_log_;
  header.log_number += continues ? 1 : 2;
  header.first_sequence = wal_.synced();
  header.created = engine_.clock().now();
  spare_ = CELLAR_TRY(folder_.create_log(header));
  spare_continues_ = continues;
  newest_log_ = header;
  return {};
}

Status Checkpointer::snapshot(bool logs, FunctionRef<void()> at_cut, FunctionRef<Status()> go_on) {
  Status outcome = take_snapshot(logs, at_cut, go_on);
  if (outcome) return outcome;
  // The first failure is the one to report, and the next try or start removes a draft that is left.
  if (folder_.holds_lock()) static_cast<void>(folder_.remove_drafts());
  drain_snapshot();
  return outcome;
}

void Checkpointer::drain_snapshot() {
  for (Buffer unwanted; snapshot_ != nullptr && snapshot_->next(unwanted);) {
  }
}

LogStart Checkpointer::start_after(const FileHeader& snapshot) const {
  LogStart start{snapshot, {snapshot.history, snapshot.first_sequence}};
  for (const auto& [name, table] : engine_.tables()) {
    if (const int64_t seconds = table->schema().history_seconds) start.tables.push_back({name, table->id(), seconds});
  }
  return start;
}

Status Checkpointer::remove_logs_outside(uint64_t first, uint64_t last) {
  return folder_.remove_logs_outside(first, last, [&](uint64_t log) { return archive_.retains(log); });
}

Status Checkpointer::cut(FunctionRef<Status()> go_on, SnapshotFilter filter) {
  if (is_partial_) return error("a full sync has not finished loading");
  // An ALTER may run just before the exclusive lock is granted, and finishing its sweep must not keep that lock for
  // long.
  const auto is_swept_under = [&](GlobalLock::Mode mode) {
    return context_.hold(mode, true) && sweep_tables(context_);
  };
  for (;; context_.release()) {
    CELLAR_TRY(go_on());
    if (!is_swept_under(GlobalLock::kShared) || !is_swept_under(GlobalLock::kExclusive)) continue;
    if (move_rows(context_)) break;
    // Moving rows stops every other thread, so they get as much time again.
    context_.release();
    std::this_thread::sleep_for(std::chrono::microseconds(250));
  }
  snapshot_ = std::make_unique<SnapshotIterator>(context_, std::move(filter));
  return {};
}

Status Checkpointer::take_snapshot(bool logs, FunctionRef<void()> at_cut, FunctionRef<Status()> go_on) {
  if (!has_files_) CELLAR_TRY(create_folder());
  if (!lost_) CELLAR_TRY(reclaim_folder());
  // The log moves to a new file before the cut, so that the cut does no I/O. Loading skips what the two share.
  const bool continues = wal_.is_running();
  if (!continues) {
    CELLAR_TRY(prepare_log(false));
  } else if (!rotated_) {
    CELLAR_TRY(prepare_log(true));
    CELLAR_TRY(folder_.write_manifest(newest_log_));
    CELLAR_TRY(wal_.rotate(spare_));
    rotated_ = true;
  }
  const auto draft = CELLAR_TRY(folder_.create_draft(Folder::kSnapshot));

  CELLAR_TRY(cut(go_on));
  if (!continues && logs) {
    has_base_ = false;
    wal_.start(std::move(spare_));
    set_logging(true);
    rotated_ = true;
  }
  FileHeader header = newest_log_;
  header.first_sequence = wal_.next();
  header.created = context_.now();
  header.history = lineage_.current();
  const uint64_t replaced = loaded_log_bytes_ + wal_.bytes_written();
  const LogStart start = start_after(header);
  at_cut();
  context_.release();
  if (!continues) logs ? archive_.restart(start) : archive_.discard();

  const uint64_t size = CELLAR_TRY(write_snapshot(*snapshot_, header, *draft, go_on));
  // The log must reach the cut on the disk before the snapshot relies on it.
  if (continues || logs) CELLAR_TRY(wal_.sync());
  archive_.prepare_for_snapshot();
  CELLAR_TRY(folder_.install(*draft, Folder::kSnapshot));
  if (!continues || !has_base_) CELLAR_TRY(folder_.write_manifest(newest_log_));
  spare_ = {};
  has_base_ = true;
  rotated_ = false;
  lost_ = {};
  snapshot_bytes_ = size;
  snapshot_log_ = header.log_number;
  replaced_log_bytes_ = replaced;
  wal_.heal();
  archive_.retire_logs(start);
  return remove_logs_outside(header.log_number, header.log_number);
}

Status Checkpointer::stop_logging() {
  archive_.suspend();
  context_.hold(GlobalLock::kExclusive);
  set_logging(false);
  context_.release();
  return wal_.stop();
}

Status Checkpointer::export_snapshot(SnapshotFilter filter,
                                     FunctionRef<Status(SnapshotIterator&, const FileHeader&)> write,
                                     FunctionRef<Status()> go_on) {
  if (filter.wait_for_cut) CELLAR_TRY(filter.wait_for_cut());
  CELLAR_TRY(cut(go_on, std::move(filter)));
  const FileHeader header{FileKind::kSnapshot, newest_log_.identity, 1,
                          wal_.next(),         context_.now(),       lineage_.current()};
  context_.release();
  Status outcome = write(*snapshot_, header);
  drain_snapshot();
  return outcome;
}

Status Checkpointer::replace(FunctionRef<Result<Position>()> load) {
  static_cast<void>(stop_logging());  // whatever the old log has lost is about to be replaced
  wal_.heal();
  spare_ = {};
  has_base_ = false;
  is_partial_ = true;
  resume_at({});
  resume_at(CELLAR_TRY(load()));
  is_partial_ = false;
  return {};
}

}  // namespace cellar
