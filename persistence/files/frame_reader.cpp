#include "persistence/files/frame_reader.h"

#include <algorithm>
#include <climits>

#include "base/limits.h"
#include "base/text.h"

namespace cellar {
namespace {

constexpr uint64_t kWindow = 256 * limits::kKiB;
constexpr uint64_t kSector = 512;

}  // namespace

Result<FrameReader> FrameReader::open(FileSystem& files, const std::string& path, FileKind kind) {
  std::shared_ptr<File> file = CELLAR_TRY(files.open(path, FileSystem::kRead));
  return open(std::move(file), printable(path, PATH_MAX), kind);
}

Result<FrameReader> FrameReader::open(std::shared_ptr<File> file, std::string name, FileKind kind) {
  FrameReader reader;
  reader.name_ = std::move(name);
  reader.file_ = std::move(file);
  reader.size_ = CELLAR_TRY(reader.file_->size());
  const auto header = FileHeader::decode(CELLAR_TRY(reader.view(0, std::min(reader.size_, FileHeader::kSize))));
  if (!header) return Status(header.status().code(), fmt::format("{} {}", reader.name_, header.status().message()));
  if (header->kind != kind) return error("{} is another kind of Cellar file than its name says", reader.name_);
  reader.header_ = *header;
  reader.seed_ = header->seed();
  return reader;
}

Result<std::string_view> FrameReader::view(uint64_t offset, uint64_t size) {
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    // The header is read alone, since a seek may follow.
    const uint64_t wanted = std::min(std::max(size, offset > 0 ? kWindow : 0), size_ - offset);
    window_.clear();
    window_offset_ = offset;
    CELLAR_TRY(file_->read(offset, window_.reserve(wanted), wanted));
    window_.truncate(wanted);
  }
  return window_.view().substr(offset - window_offset_, size);
}

Result<std::optional<Frame>> FrameReader::frame_at(uint64_t offset) {
  if (size_ - offset < Frame::kHeaderSize) return std::nullopt;
  const auto size = Frame::body_size(CELLAR_TRY(view(offset, Frame::kHeaderSize)).data(), seed_);
  if (!size || *size > size_ - offset - Frame::kHeaderSize) return std::nullopt;
  return Frame::decode(CELLAR_TRY(view(offset, Frame::kHeaderSize + *size)), seed_);
}

Result<std::optional<Frame>> FrameReader::next() {
  const auto frame = CELLAR_TRY(frame_at(offset_));
  if (frame) offset_ += Frame::kHeaderSize + frame->body.size();
  return frame;
}

Result<bool> FrameReader::is_blank(uint64_t from, uint64_t to) {
  for (; from < to; from += kWindow) {
    if (CELLAR_TRY(view(from, std::min(kWindow, to - from))).find_first_not_of('\0') != std::string_view::npos) {
      return false;
    }
  }
  return true;
}

Result<FrameReader::Tail> FrameReader::examine_tail() {
  Tail tail;
  tail.blank = CELLAR_TRY(is_blank(offset_, size_));
  for (uint64_t at = offset_; !tail.blank && size_ - at >= Frame::kHeaderSize;) {
    if (tail.frames == 0 && at > offset_ && at % kSector == 0 && !tail.has_hole) {
      tail.has_hole = CELLAR_TRY(is_blank(std::max(offset_, at - kSector), at));
    }
    const auto frame = CELLAR_TRY(frame_at(at));
    if (!frame) {
      ++at;
      continue;
    }
    at += Frame::kHeaderSize + frame->body.size();
    ++tail.frames;
    tail.entries += frame->count;
    tail.synced = std::max(tail.synced, frame->synced);
  }
  return tail;
}

Status FrameReader::for_each_entry(const Frame& frame, Frame::Visitor visit) const {
  if (CELLAR_TRY(frame.for_each_entry(visit))) return {};
  return error("{} has an entry before byte {} that this Cellar cannot read; a newer one may have written it", name_,
               offset_);
}

}  // namespace cellar
