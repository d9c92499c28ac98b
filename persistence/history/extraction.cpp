#include "persistence/history/extraction.h"

#include <algorithm>

#include "base/limits.h"

namespace cellar {
namespace {

// A quiet table's records are added to its last extract, so that snapshots do not each leave it a tiny file.
constexpr uint64_t kLargeEnoughPiece = 4 * limits::kMiB;

std::deque<Piece>::iterator piece_in(Timeline& timeline, uint64_t log) {
  return std::find_if(timeline.pieces.begin(), timeline.pieces.end(),
                      [&](const Piece& piece) { return piece.kind == Piece::kLiveLog && piece.number == log; });
}

// A piece goes only when its last record may, so it must not span much of the time that is kept.
bool has_room_after(const Piece& extract, const Piece& source, int64_t kept_seconds) {
  return extract.kind == Piece::kExtract && extract.size < kLargeEnoughPiece &&
         source.last_time - extract.marks.front().time < kept_seconds * kMicrosPerSecond / 4;
}

}  // namespace

Extraction::Extraction(Ledger& ledger, uint64_t log) : log_(log) {
  for (auto& [name, timeline] : ledger.timelines) {
    const auto source = piece_in(timeline, log);
    if (source == timeline.pieces.end()) continue;
    if (ledger.owners.at(log) == name && source->size >= kLargeEnoughPiece) {
      source->kind = Piece::kOwnLog;
      continue;
    }
    const bool appends = source != timeline.pieces.begin() && has_room_after(source[-1], *source, timeline.seconds);
    shares_.emplace(name,
                    Share{*source, appends ? source[-1] : Piece{Piece::kExtract, ++ledger.last_file_number}, appends});
    if (const auto table = timeline.table_before(source->marks.front().first)) router_.hold(*table, name);
  }
}

Status Extraction::run(const Folder& folder, const Identity& store) {
  if (shares_.empty()) return {};
  Piece whole = shares_.begin()->second.source;
  whole.marks.resize(1);
  for (auto& [name, share] : shares_) {
    share.writer.emplace(CELLAR_TRY(ExtractWriter::open(folder, store, share.extract)));
    if (share.source.marks.front().first < whole.marks[0].first) whole.marks[0] = share.source.marks.front();
    whole.size = std::max(whole.size, share.source.size);
    whole.end = std::max(whole.end, share.source.end);
  }
  CELLAR_TRY(read_piece(folder, whole, whole.marks[0].first, 0,
                        [&](Sequence number, std::string_view record, uint64_t /*frame_start*/) -> Result<bool> {
                          CELLAR_TRY(divide(number, record));
                          return true;
                        }));
  for (auto& [name, share] : shares_) share.extract = CELLAR_TRY(share.writer->finish());
  return folder.files().sync_folder(folder.path());
}

Status Extraction::divide(Sequence number, std::string_view record) {
  const auto share_of = [&](const std::string& name) -> Share* {
    const auto found = shares_.find(name);
    return found != shares_.end() && number >= found->second.source.marks.front().first ? &found->second : nullptr;
  };
  const std::optional<TableId> table = Router::sole_table(record);
  if (last_share_ != nullptr && table == last_table_) return last_share_->writer->add(number, record);
  if (const auto name = router_.sole_name(record)) {
    Share* share = *name != nullptr ? share_of(**name) : nullptr;
    if (share == nullptr) return {};
    last_table_ = *table;
    last_share_ = share;
    return share->writer->add(number, record);
  }
  last_share_ = nullptr;
  std::vector<Share*> touched;
  CELLAR_TRY(router_.route(record, [&](const Router::Routed& effect) {
    Share* share = share_of(effect.name);
    if (share == nullptr) return;
    if (share->record.empty()) touched.emplace_back(share)->record.append(record.substr(0, RecordHeader::kSize));
    effect.encode(share->record);
  }));
  for (Share* share : touched) {
    CELLAR_TRY(share->writer->add(number, share->record.view()));
    share->record.reset(limits::kMiB);
  }
  return {};
}

void Extraction::finish(Ledger& ledger, bool has_succeeded) {
  for (auto& [name, share] : shares_) {
    const auto found = ledger.timelines.find(name);
    const bool is_wanted =
        found != ledger.timelines.end() && piece_in(found->second, log_) != found->second.pieces.end();
    if (is_wanted && has_succeeded) {
      const auto source = piece_in(found->second, log_);
      *source = std::move(share.extract);
      if (share.is_appended) found->second.pieces.erase(source - 1);
      continue;
    }
    ledger.unwanted.push_back(share.extract.file_name());
    if (is_wanted) found->second.give_up(share.source.file_name(), ledger.unwanted);
  }
  ledger.owners.erase(log_);
  ledger.has_news = true;
}

}  // namespace cellar
