#pragma once

#include <optional>
#include <string_view>

#include "base/status.h"

namespace cellar {

// A reply from another server that is not an array.
struct ScalarReply {
  enum Type : char { kSimple = '+', kError = '-', kInteger = ':', kBulk = '$' };

  Type type;
  std::string_view text;  // into the input
  size_t size;            // of the whole reply
};

// Reads the reply at the start of `input`, which may be any bytes; nothing if more must arrive first. However long the
// reply, this looks only at its first line.
Result<std::optional<ScalarReply>> parse_scalar_reply(std::string_view input);

}  // namespace cellar
