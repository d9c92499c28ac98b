#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace cellar {

// Holds short-lived strings, which stay where they are until clear(). Reused, it stops allocating.
class Arena {
 public:
  // Copies `first` and then `second`, and returns the start of the copy.
  CELLAR_INLINE char* join(std::string_view first, std::string_view second = {}) {
    const size_t size = first.size() + second.size();
    if (current_.room() <= size) start_block(size);
    char* start = current_.reserve(size);
    current_.commit(copy_bytes(copy_bytes(start, first), second));
    return start;
  }
  std::string_view copy(std::string_view first, std::string_view second = {}) {
    return {join(first, second), first.size() + second.size()};
  }

  void clear() {
    if (!full_.empty()) shrink();
    current_.clear();
  }

 private:
  static constexpr size_t kBlock = 4096;

  [[gnu::noinline]] void shrink() {
    full_.clear();
    current_.reset(4 * kBlock);
  }
  [[gnu::noinline]] void start_block(size_t size) {
    full_.push_back(std::move(current_));
    current_ = Buffer();
    current_.reserve(std::max(size + 1, kBlock));
  }

  Buffer current_;
  std::vector<Buffer> full_;
};

}  // namespace cellar
