#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace cellar::tools {

// The keys of a benchmark, numbered in byte order.
class Keyspace {
 public:
  static constexpr uint64_t kMostKeys = 1'000'000'000;
  // This many generated keys in a row share their first field, which is kGroupBytes long with its '|'.
  static constexpr uint64_t kGroupKeys = 1000;
  static constexpr size_t kGroupBytes = 13;

  using Scratch = std::array<char, 40>;

  // Generated keys of 40 bytes, such as bench0000012|0000012345|0a1b2c3d4e5f6a7b.
  explicit Keyspace(uint64_t size) : size_(size) {}
  // The first `most` different lines of a file that are not empty.
  static Result<Keyspace> from_file(const std::string& path, uint64_t most);

  uint64_t size() const { return size_; }

  // The result may point into `scratch`.
  std::string_view key(uint64_t index, Scratch& scratch) const;
  // The same for a Redis string, whose generated key is 16 bytes.
  std::string_view name(uint64_t index, Scratch& scratch) const;

 private:
  uint64_t size_;
  std::vector<std::string> lines_;
};

}  // namespace cellar::tools
