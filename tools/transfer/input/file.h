#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>

#include "base/status.h"

namespace cellar::tools::transfer {

// Bytes on disk that can be read any number of times.
class File {
 public:
  // "-" is standard input. What can be read only once, such as a pipe, is first copied to a temporary file.
  static Result<File> open(const std::string& path);
  // An empty file in TMPDIR. It has no name, so no other user can open it, and it goes when the process does.
  static Result<File> temporary();

  Status append(std::string_view bytes);
  // Fills `room` from `offset` on, as far as size() allows, and returns the part that it filled.
  Result<std::string_view> read(uint64_t offset, std::span<char> room) const;

  // What another program appends after open() does not count, so that every pass reads the same bytes.
  uint64_t size() const { return size_; }
  // For messages.
  const std::string& name() const { return name_; }

 private:
  File(std::FILE* stream, std::string name) : stream_(stream, std::fclose), name_(std::move(name)) {}

  Result<File> spool() const;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  std::string name_;
  uint64_t start_ = 0;  // standard input may be a file that has been partly read
  uint64_t size_ = 0;
};

}  // namespace cellar::tools::transfer
