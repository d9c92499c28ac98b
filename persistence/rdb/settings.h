#pragma once

#include <cstdint>

namespace cellar::rdb {

// Which server the RDB that Cellar writes is for.
enum class Target : uint8_t {
  kAuto,      // the oldest version that holds the data exactly; past those that Valkey shares, Redis's
  kValkey,    // the same, but then Valkey's
  kOldRedis,  // always Redis 7.0's, which lacks consumers' active times and refuses fields' deadlines
};

struct Settings {
  bool rdb_compression = true;
  bool rdb_checksum = true;  // of files; a payload always has one
  Target rdb_target = Target::kAuto;
};

}  // namespace cellar::rdb
