#pragma once

#include <optional>
#include <string_view>

#include "persistence/rdb/output.h"

// What DUMP and FUNCTION DUMP give: a body in RDB's encodings, then the version (2 bytes) and a CRC-64 of all that.
namespace cellar::rdb {

struct Payload {
  // Empty if the version is not one that Cellar reads, or the checksum is wrong.
  static std::optional<Payload> open(std::string_view bytes);
  // Ends the body that `out` holds, and returns the whole payload.
  static std::string_view seal(Output& out);

  std::string_view body;
  Version version;
};

}  // namespace cellar::rdb
