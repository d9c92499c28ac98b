#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cellar {

// Which part of a row key chooses the row's bucket.
struct Salt {
  enum class Kind : uint8_t { kRow, kPrefix, kFields };

  bool operator==(const Salt&) const = default;

  Kind kind = Kind::kRow;
  uint64_t count = 0;      // bytes for kPrefix, fields for kFields
  std::string delimiters;  // for kFields

  // The start of `key` that is hashed.
  std::string_view source(std::string_view key) const {
    return kind == Kind::kRow ? key : source_of_prefix(key).value_or(key);
  }

  // The source of every key that starts with `prefix`, or nothing when their sources can differ.
  std::optional<std::string_view> source_of_prefix(std::string_view prefix) const;
};

// The bucket for a source with this md5_head(). With 16 buckets it is the digest's first hex digit.
constexpr uint32_t bucket_of(uint16_t md5_head, uint32_t buckets) { return (md5_head * buckets) >> 16; }

}  // namespace cellar
