#include "persistence/history/piece_files.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"
#include "persistence/files/frame_reader.h"

namespace cellar {

Result<bool> read_piece(const Folder& folder, const Piece& piece, Sequence from, uint64_t hint, RecordVisit visit) {
  if (piece.end <= from) return true;
  FrameReader file = CELLAR_TRY(FrameReader::open(folder.files(), folder.path_of(piece.file_name()), FileKind::kLog));
  file.end_at(piece.size);
  const std::vector<Piece::Mark>& marks = piece.marks;
  auto mark =
      std::partition_point(marks.begin() + 1, marks.end(), [&](const auto& one) { return one.first <= from; }) - 1;
  file.seek(std::max(mark->offset, hint));
  bool is_wanted = true;
  while (is_wanted && file.offset() < piece.size) {
    if (mark + 1 != marks.end() && file.offset() >= mark->offset + Piece::kMarkSpacing) file.seek((++mark)->offset);
    const uint64_t start = file.offset();
    const std::optional<Frame> frame = CELLAR_TRY(file.next());
    if (!frame) return damaged(error("{} is damaged at byte {}", file.name(), start));
    CELLAR_TRY(file.for_each_entry(*frame, [&](Sequence number, EntryKind kind, std::string_view bytes) -> Status {
      ByteReader in(bytes);
      if (kind == EntryKind::kNumbered) number = frame->first + in.varint();
      const bool is_record = kind == EntryKind::kRecord || kind == EntryKind::kNumbered;
      if (is_wanted && is_record && number >= from) is_wanted = CELLAR_TRY(visit(number, in.rest(), start));
      return {};
    }));
  }
  return is_wanted;
}

Result<ExtractWriter> ExtractWriter::open(const Folder& folder, const Identity& store, Piece piece) {
  // The header is the same each time, and so is the seed.
  const FileHeader header{FileKind::kLog, store, piece.number};
  const bool is_new = piece.size == 0;
  auto file = CELLAR_TRY(
      folder.files().open(folder.path_of(piece.file_name()), is_new ? FileSystem::kCreate : FileSystem::kUpdate));
  CELLAR_TRY(is_new ? file->write(0, header.encode()) : file->truncate(piece.size));
  return ExtractWriter(std::move(file), header.seed(), std::move(piece));
}

ExtractWriter::ExtractWriter(std::unique_ptr<File> file, uint64_t seed, Piece piece)
    : file_(std::move(file)),
      seed_(seed),
      piece_(std::move(piece)),
      frame_start_(std::max<uint64_t>(piece_.size, FileHeader::kSize)) {
  Frame::start(bytes_);
}

Status ExtractWriter::add(Sequence number, std::string_view record) {
  constexpr size_t kFrameSize = 128 * limits::kKiB;
  if (frame_.count++ == 0) frame_.first = number;
  const uint64_t distance = number - frame_.first;
  const auto distance_size = static_cast<size_t>(std::bit_width(distance | 1) + 6) / 7;  // as a varint
  char* to = store(bytes_.reserve(1 + 2 * kMaxVarintSize + record.size()), EntryKind::kNumbered);
  to = store_varint(store_varint(to, distance_size + record.size()), distance);
  bytes_.commit(copy_bytes(to, record));
  piece_.note(number, load<Timestamp>(record.data()), frame_start_, frame_start_ + bytes_.size());
  return bytes_.size() >= kFrameSize ? write_frame() : Status();
}

Status ExtractWriter::write_frame() {
  std::exchange(frame_, {}).seal(bytes_, seed_);
  CELLAR_TRY(file_->write(frame_start_, bytes_.view()));
  frame_start_ += bytes_.size();
  Frame::start(bytes_);
  return {};
}

Result<Piece> ExtractWriter::finish() {
  if (frame_.count > 0) CELLAR_TRY(write_frame());
  CELLAR_TRY(file_->sync());
  return std::move(piece_);
}

}  // namespace cellar
