#include "persistence/snapshot/snapshot.h"

#include "base/limits.h"

namespace cellar {
namespace {

constexpr size_t kFrameBytes = 128 * limits::kKiB;
// Keeps the disk busy from the start, and keeps the log's syncs from waiting behind a whole snapshot.
constexpr uint64_t kWriteBackEvery = 4 * limits::kMiB;

}  // namespace

SnapshotWriter::SnapshotWriter(File& file, FileHeader header) : file_(file), header_(header) {
  header_.kind = FileKind::kSnapshot;
  seed_ = header_.seed();
  Frame::start(bytes_);
}

Status SnapshotWriter::start(std::string_view record) {
  CELLAR_TRY(file_.write(0, header_.encode()));
  return add(record);
}

Status SnapshotWriter::add_entry(EntryKind kind, std::string_view entry) {
  put_entry(bytes_, kind, entry);
  ++frame_.count;
  if (bytes_.size() < kFrameBytes && kind != EntryKind::kEnd) return {};
  frame_.seal(bytes_, seed_);
  CELLAR_TRY(file_.write(size_, bytes_.view()));
  if (size_ % kWriteBackEvery + bytes_.size() >= kWriteBackEvery) file_.start_sync();
  size_ += bytes_.size();
  frame_ = {frame_.first + frame_.count};
  Frame::start(bytes_);
  return {};
}

Result<uint64_t> SnapshotWriter::finish() {
  CELLAR_TRY(add_entry(EntryKind::kEnd, {}));
  return size_;
}

Result<uint64_t> write_snapshot(SnapshotIterator& snapshot, FileHeader header, File& file,
                                FunctionRef<Status()> go_on) {
  SnapshotWriter writer(file, header);
  CELLAR_TRY(writer.start(snapshot.header()));
  for (Buffer record; snapshot.next(record);) {
    CELLAR_TRY(go_on());
    CELLAR_TRY(writer.add(record.view()));
  }
  return writer.finish();
}

Status read_snapshot(FrameReader& file, Replayer* replayer, SnapshotExtent& good, FunctionRef<Status()> go_on) {
  const auto load_entry = [&](Sequence number, EntryKind kind, std::string_view bytes) -> Status {
    good.has_end = kind == EntryKind::kEnd;
    if (kind != EntryKind::kRecord || replayer == nullptr) return {};
    return applied_from(file, number == 1 ? replayer->apply_in_order(bytes) : replayer->apply_saved_rows(bytes));
  };
  for (;;) {
    good.bytes = file.offset();
    CELLAR_TRY(go_on());
    const auto frame = CELLAR_TRY(file.next());
    if (!frame || good.has_end || frame->first != good.entries + 1) break;
    CELLAR_TRY(file.for_each_entry(*frame, load_entry));
    good.entries += frame->count;
  }
  if (good.has_end && good.bytes == file.size()) return {};
  if (replayer != nullptr) CELLAR_TRY(applied_from(file, replayer->break_off()));
  return damaged(error("{} is damaged or cut short at byte {} of {}", file.name(), good.bytes, file.size()));
}

Status applied_from(const FrameReader& file, const Status& outcome) {
  if (outcome) return {};
  return error("{} has a record that cannot be applied ({}); a newer Cellar may have written it", file.name(),
               outcome.message());
}

}  // namespace cellar
