#pragma once

#include <vector>

#include "base/buffer.h"
#include "tools/transfer/input/file.h"

struct archive;

namespace cellar::tools::transfer {

// The contents of a file that may be compressed with gzip or zstd.
class Unpacker {
 public:
  // Fails, and names the way in, for a file that is Parquet, a workbook or the like.
  static Result<std::unique_ptr<Unpacker>> open(File file);

  // Starts again from the first byte.
  Status rewind();
  // Appends some bytes. False at the end.
  Result<bool> read_into(Buffer& buffer);

  const File& file() const { return file_; }
  // How much of the file has been read, before decompression.
  uint64_t position() const { return position_; }

 private:
  explicit Unpacker(File file);

  Status failure() const;

  File file_;
  std::vector<char> block_;
  uint64_t position_ = 0;
  Status unreadable_;  // why libarchive was given no bytes
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool is_empty_ = false;
};

}  // namespace cellar::tools::transfer
