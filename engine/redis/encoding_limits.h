#pragma once

#include <atomic>
#include <cstdint>

#include "base/limits.h"

namespace cellar {

// Redis's settings for how long a collection stays packed, which clients see in OBJECT ENCODING and in the order of
// replies. A change to a collection means the same in every form, so a log or a replica need not know them.
struct EncodingLimits {
  struct Packing {
    std::atomic<size_t> entries;
    std::atomic<size_t> longest;  // name, value or member
  };

  // Whatever the others say, since a snapshot saves a packed collection in one piece.
  static constexpr size_t kPackedBytes = 96 * limits::kKiB;

  Packing hash = {512, 64};
  Packing set = {128, 64};
  Packing sorted_set = {128, 64};
  std::atomic<size_t> integers = 512;
  std::atomic<int64_t> list = -2;  // elements; or from -1 to -5, 4 KiB to 64 KiB
};

// One for the process, since a collection does not know its engine. Only cellar-server changes it.
inline constinit EncodingLimits encoding_limits;

}  // namespace cellar
