#pragma once

#include <algorithm>

#include "persistence/files/file_system.h"
#include "persistence/files/format.h"

namespace cellar {

// Reads a file's frames in order. The file may hold any bytes.
class FrameReader {
 public:
  // What lies past the last good frame.
  struct Tail {
    bool blank = true;      // nothing but zeros
    bool has_hole = false;  // a sector before the first later frame reads as if it had never been written
    uint64_t frames = 0;    // the good frames further on
    uint64_t entries = 0;
    Sequence synced = 0;  // the highest Frame::synced among them
  };

  static Result<FrameReader> open(FileSystem& files, const std::string& path, FileKind kind);
  static Result<FrameReader> open(std::shared_ptr<File> file, std::string name, FileKind kind);

  // Safe to print.
  const std::string& name() const { return name_; }
  const FileHeader& header() const { return header_; }
  uint64_t size() const { return size_; }
  // The end of the last frame that next() gave.
  uint64_t offset() const { return offset_; }

  // Goes on from the start of another frame; or takes the file to end earlier than it does.
  void seek(uint64_t offset) { offset_ = std::min(offset, size_); }
  void end_at(uint64_t size) { size_ = std::clamp(size, offset_, size_); }

  // The next frame, which is valid until the next call; nothing at the end, or where no good frame starts.
  Result<std::optional<Frame>> next();
  Result<Tail> examine_tail();

  // Calls `visit` for each of a frame's entries, with its number.
  Status for_each_entry(const Frame& frame, Frame::Visitor visit) const;

 private:
  FrameReader() = default;

  Result<std::string_view> view(uint64_t offset, uint64_t size);
  Result<std::optional<Frame>> frame_at(uint64_t offset);
  Result<bool> is_blank(uint64_t from, uint64_t to);

  std::shared_ptr<File> file_;
  std::string name_;
  FileHeader header_;
  uint64_t seed_ = 0;
  uint64_t size_ = 0;
  uint64_t offset_ = FileHeader::kSize;
  Buffer window_;
  uint64_t window_offset_ = 0;
};

}  // namespace cellar
