#include "persistence/rdb/output.h"

#include <lzf.h>

#include <utility>

#include "base/number.h"

namespace cellar::rdb {

void Output::length(uint64_t value) {
  if (value < kLength14) {
    fixed(static_cast<uint8_t>(value));
  } else if (value < kLength14 << 8) {
    fixed(__builtin_bswap16(static_cast<uint16_t>(kLength14 << 8 | value)));
  } else if (value <= UINT32_MAX) {
    fixed(kLength32);
    fixed(__builtin_bswap32(static_cast<uint32_t>(value)));
  } else {
    fixed(kLength64);
    fixed(__builtin_bswap64(value));
  }
}

void Output::string(std::string_view text) {
  if (try_integer(text) || try_compressed(text)) return;
  length(text.size());
  bytes_.append(text);
}

bool Output::try_integer(std::string_view text) {
  const std::optional<int64_t> integer = parse_integer(text);
  if (!integer || !std::in_range<int32_t>(*integer)) return false;
  if (std::in_range<int8_t>(*integer)) {
    fixed(kStringInt8);
    fixed(static_cast<int8_t>(*integer));
  } else if (std::in_range<int16_t>(*integer)) {
    fixed(kStringInt16);
    fixed(static_cast<int16_t>(*integer));
  } else {
    fixed(kStringInt32);
    fixed(static_cast<int32_t>(*integer));
  }
  return true;
}

bool Output::try_compressed(std::string_view text) {
  // Redis's thresholds.
  constexpr size_t kLongestUncompressed = 20;
  constexpr size_t kLeastSaving = 4;
  if (!settings_.rdb_compression || text.size() <= kLongestUncompressed) return false;
  const auto room = static_cast<unsigned>(text.size() - kLeastSaving);
  const size_t size = lzf_compress(text.data(), static_cast<unsigned>(text.size()), compressed_.reserve(room), room);
  if (size == 0) return false;
  fixed(kStringLzf);
  length(size);
  length(text.size());
  bytes_.append({compressed_.data(), size});
  return true;
}

}  // namespace cellar::rdb
