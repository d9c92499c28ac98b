#include "persistence/recovery/recovery.h"

#include "persistence/snapshot/snapshot.h"

namespace cellar {
namespace {

class Recovery {
 public:
  Recovery(const Folder& folder, Engine& engine, const RecoveryOptions& options, Recovered& found)
      : folder_(folder), options_(options), found_(found), replayer_(engine, options.threads) {}

  Status run() {
    listing_ = CELLAR_TRY(folder_.list());
    CELLAR_TRY(read_manifest());
    if (listing_.has_snapshot) CELLAR_TRY(open_snapshot());
    CELLAR_TRY(find_logs());
    // A fault among the logs' headers is reported at once, unless what precedes it is wanted.
    if (!options_.salvage) {
      for (uint64_t number = first_log_; number <= last_log_; ++number) CELLAR_TRY(open_log(number));
    }
    if (snapshot_) CELLAR_TRY(finished(*snapshot_, load_snapshot(*snapshot_)));
    for (uint64_t number = first_log_; number <= last_log_; ++number) {
      FrameReader log = CELLAR_TRY(open_log(number));
      CELLAR_TRY(finished(log, replay_log(log)));
    }
    if (found_.next >= covered_) return {};
    return damaged(error("{} ends before the point at which the snapshot was taken", shown_log(last_log_)));
  }

 private:
  std::string shown_log(uint64_t number) const { return folder_.shown(Folder::log_name(number)); }

  Result<FrameReader> open(std::string_view name, FileKind kind) {
    FrameReader reader = CELLAR_TRY(FrameReader::open(folder_.files(), folder_.path_of(name), kind));
    if (!first_file_) first_file_ = {reader.name(), reader.header().identity};
    if (reader.header().identity.store == first_file_->second.store) return reader;
    return error("{} belongs to another store than {}; move it away, or restore it into an empty folder", reader.name(),
                 first_file_->first);
  }

  Result<uint64_t> log_size(uint64_t number) const {
    return CELLAR_TRY(folder_.files().open(folder_.path_of(Folder::log_name(number)), FileSystem::kRead))->size();
  }

  Status read_manifest() {
    if (!listing_.has_manifest) return {};
    const auto manifest = open(Folder::kManifest, FileKind::kManifest);
    if (manifest) found_.manifest = manifest->header();
    return options_.salvage && manifest.status().code() == kDamaged ? Status() : manifest.status();
  }

  Status open_snapshot() {
    snapshot_ = CELLAR_TRY(open(Folder::kSnapshot, FileKind::kSnapshot));
    first_log_ = snapshot_->header().log_number;
    covered_ = found_.next = snapshot_->header().first_sequence;
    total_bytes_ = snapshot_->size();
    return {};
  }

  Status find_logs() {
    if (found_.manifest) {
      last_log_ = std::max(found_.manifest->log_number, first_log_);
    } else if (listing_.logs.empty() ||
               (listing_.logs == std::set{first_log_} && CELLAR_TRY(log_size(first_log_)) <= FileHeader::kSize)) {
      return {};  // a new folder or a restored snapshot, whose first start may have been cut short
    } else if (options_.salvage) {
      last_log_ = first_log_;
    } else {
      return damaged(error("{} is missing", folder_.shown(Folder::kManifest)));
    }
    if (!snapshot_ && !listing_.logs.contains(1)) {
      return error("{} is missing; put it back, or restore a backup into an empty folder",
                   last_log_ == 1 && found_.manifest ? shown_log(1) : folder_.shown(Folder::kSnapshot));
    }
    // A copy of a live folder may have logs that are newer than its manifest.
    while (listing_.logs.contains(last_log_ + 1) && CELLAR_TRY(log_size(last_log_ + 1)) > FileHeader::kSize)
      ++last_log_;
    for (const uint64_t number : listing_.logs) {
      if (number >= first_log_ && number <= last_log_) total_bytes_ += CELLAR_TRY(log_size(number));
    }
    return {};
  }

  Result<FrameReader> open_log(uint64_t number) {
    if (!listing_.logs.contains(number)) return damaged(error("{} is missing", shown_log(number)));
    FrameReader log = CELLAR_TRY(open(Folder::log_name(number), FileKind::kLog));
    if (log.header().log_number == number) return log;
    return error("{} was written as {}; give it that name back", log.name(), Folder::log_name(log.header().log_number));
  }

  Status finished(const FrameReader& file, Status outcome) {
    CELLAR_TRY(applied_from(file, replayer_.finish()));
    done_bytes_ += file.size();
    return outcome;
  }

  Status note_progress(const FrameReader& file) const {
    return options_.progress ? options_.progress(done_bytes_ + file.offset(), total_bytes_) : Status();
  }

  Result<std::optional<Frame>> next_frame(FrameReader& file, Recovered::Part& part) const {
    part.good_size = file.offset();
    CELLAR_TRY(note_progress(file));
    return file.next();
  }

  Status load_snapshot(FrameReader& file) {
    SnapshotExtent good;
    Status outcome = read_snapshot(file, &replayer_, good, [&] { return note_progress(file); });
    found_.snapshot = {std::string(Folder::kSnapshot), file.header(), file.size(), good.bytes, good.entries};
    found_.snapshot_is_whole = good.has_end;
    found_.history = file.header().history;
    return outcome;
  }

  Status replay_log(FrameReader& file) {
    const FileHeader& header = file.header();
    auto& part = found_.logs.emplace_back(Recovered::Part{Folder::log_name(header.log_number), header, file.size()});
    const auto replay_entry = [&](Sequence number, EntryKind kind, std::string_view bytes) -> Status {
      if (number < covered_) return {};
      if (kind == EntryKind::kHistory) {
        const Result<HistoryId> history = decode_history(bytes);
        if (history) found_.history = *history;
        return applied_from(file, history.status());
      }
      if (kind != EntryKind::kRecord) return {};
      ++found_.replayed;
      return applied_from(file, replayer_.apply_in_order(bytes));
    };
    if (header.first_sequence > found_.next) return gap_before(file, header.first_sequence);
    while (const auto frame = CELLAR_TRY(next_frame(file, part))) {
      // The first log starts at or before the snapshot's cut.
      if (!seen_frame_ && frame->first <= covered_) found_.next = frame->first;
      seen_frame_ = true;
      if (torn_ || frame->first != found_.next) return gap_before(file, frame->first);
      CELLAR_TRY(file.for_each_entry(*frame, replay_entry));
      part.entries += frame->count;
      found_.next += frame->count;
    }
    return part.good_size == part.size ? Status() : judge_tail(file);
  }

  Status gap_before(const FrameReader& file, Sequence found) const {
    if (torn_) return *torn_;
    const bool at_start = found_.logs.back().entries == 0 && found_.logs.size() > 1;
    return damaged(error("{} lacks records: number {} should come next, but {} goes on with {}",
                         at_start ? shown_log(file.header().log_number - 1) : file.name(), found_.next, file.name(),
                         found));
  }

  // A crash leaves a partial frame at the end. A power cut may also keep later frames and lose sectors before them,
  // but only among bytes that had not been synced. Anything else is damage.
  Status judge_tail(FrameReader& file) {
    const auto tail = CELLAR_TRY(file.examine_tail());
    Status damage = damaged(
        error("{} is damaged at byte {} and {} good records follow in it", file.name(), file.offset(), tail.entries));
    if (tail.frames > 0 && (!tail.has_hole || tail.synced > found_.next)) return damage;
    if (!tail.blank) torn_ = std::move(damage);
    found_.warnings.push_back(
        fmt::format("{} was not closed cleanly; its {} tail of {} bytes, from byte {}, is dropped", file.name(),
                    tail.blank ? "zeroed" : "torn", file.size() - file.offset(), file.offset()));
    return {};
  }

  const Folder& folder_;
  const RecoveryOptions& options_;
  Recovered& found_;
  Replayer replayer_;
  Folder::Listing listing_;
  std::optional<std::pair<std::string, Identity>> first_file_;
  std::optional<FrameReader> snapshot_;
  Sequence covered_ = 1;
  uint64_t first_log_ = 1;
  uint64_t last_log_ = 0;
  uint64_t done_bytes_ = 0;
  uint64_t total_bytes_ = 0;
  bool seen_frame_ = false;
  std::optional<Status> torn_;  // what a torn tail turns out to be if a later log has frames
};

}  // namespace

std::optional<Timestamp> Recovered::folder_made() const {
  if (!manifest) return std::nullopt;
  // In format 1 the manifest has the time of the newest log, so only the first log's tells the folder's age.
  return manifest->version > 1 || manifest->log_number == 1 ? manifest->created : 0;
}

Status recover(const Folder& folder, Engine& engine, const RecoveryOptions& options, Recovered& found) {
  return Recovery(folder, engine, options, found).run();
}

}  // namespace cellar
