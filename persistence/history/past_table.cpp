#include "persistence/history/past_table.h"

#include "persistence/history/router.h"
#include "persistence/snapshot/snapshot.h"

namespace cellar {

Status PastTable::rebuild(const Folder& folder, Engine& engine, FunctionRef<Status()> go_on) const {
  constexpr Sequence kRecordsBetweenChecks = 1024;
  Replayer replayer(engine, 1);
  if (plan.base) {
    const std::string path = folder.path_of(plan.base->file_name());
    FrameReader file = CELLAR_TRY(FrameReader::open(folder.files(), path, FileKind::kSnapshot));
    SnapshotExtent good;
    CELLAR_TRY(read_snapshot(file, &replayer, good, go_on));
    CELLAR_TRY(replayer.finish());
  }

  Router router;
  if (table) router.hold(*table, name);
  Buffer own;
  Sequence seen = 0;
  // Threads read the clock apart, so times are in order only within a row. Each record is judged by its own.
  const auto replay = [&](Sequence number, std::string_view record, uint64_t /*frame_start*/) -> Result<bool> {
    if (number >= plan.to) return false;
    if (++seen % kRecordsBetweenChecks == 0) CELLAR_TRY(go_on());
    if (const auto sole = router.sole_name(record)) {
      if (*sole == nullptr || **sole != name) return true;
    } else {
      own.clear();
      own.append(record.substr(0, RecordHeader::kSize));
      CELLAR_TRY(router.route(record, [&](const Router::Routed& effect) {
        if (effect.name == name && effect.head.kind != Effect::kSetHistory) effect.encode(own);
      }));
      record = own.view();
    }
    if (load<Timestamp>(record.data()) <= time && record.size() > RecordHeader::kSize) {
      CELLAR_TRY(replayer.apply_in_order(record));
    }
    return true;
  };
  for (const Piece& piece : pieces) {
    if (!CELLAR_TRY(read_piece(folder, piece, plan.from, 0, replay))) break;
  }
  return replayer.finish();
}

}  // namespace cellar
