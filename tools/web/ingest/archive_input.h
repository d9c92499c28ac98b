#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "tools/compression/inflater.h"

namespace cellar::tools::web {

// The bytes of a file or pipe, which may be a series of gzip members. It holds only what has been peeked at.
class ArchiveInput {
 public:
  static Result<ArchiveInput> open(const std::string& path);

  // The next `size` bytes, valid until the next peek; fewer only at the end, or where there is damage.
  std::string_view peek(size_t size);
  // Says whether there were that many.
  bool skip(uint64_t size);
  // How many bytes have been skipped, after decompression.
  uint64_t position() const { return position_; }

  // What stopped the bytes short, if anything did.
  const Status& damage() const { return damage_; }
  // Drops what is left before the damage, and goes on from the next gzip member.
  void pass_damage();
  // A failure to read the file, which nothing can get past.
  const Status& failure() const { return failure_; }

 private:
  explicit ArchiveInput(std::FILE* file) : file_(file, std::fclose) {}

  bool read_raw();
  bool find_member();
  bool fill();

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  bool gzipped_ = false;
  std::string raw_;
  size_t raw_taken_ = 0;
  std::unique_ptr<Inflater> member_;
  std::string bytes_;
  size_t taken_ = 0;
  uint64_t position_ = 0;
  Status damage_;
  bool after_damage_ = false;  // it has been reported, and the next member is yet to be found
  Status failure_;
};

}  // namespace cellar::tools::web
