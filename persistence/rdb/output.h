#pragma once

#include <algorithm>
#include <string_view>

#include "base/buffer.h"
#include "persistence/rdb/format.h"
#include "persistence/rdb/settings.h"

namespace cellar::rdb {

// Writes RDB's numbers and strings to memory, and keeps track of the version that a reader will need.
class Output {
 public:
  explicit Output(const Settings& settings) : settings_(settings) {}

  const Settings& settings() const { return settings_; }
  Buffer& bytes() { return bytes_; }
  Version version() const { return version_; }
  void require(Version version) { version_ = std::max(version_, version); }

  // Little-endian; also for a Tag or an Opcode.
  template <typename T>
  void fixed(T value) {
    bytes_.put_fixed(value);
  }
  void length(uint64_t value);
  // In the shortest form that the settings allow.
  void string(std::string_view text);

 private:
  bool try_integer(std::string_view text);
  bool try_compressed(std::string_view text);

  const Settings settings_;
  Buffer bytes_;
  Buffer compressed_;
  Version version_ = kRedis70;
};

}  // namespace cellar::rdb
