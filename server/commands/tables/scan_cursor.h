#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace cellar {

// What a cursor belongs to. Clients keep cursors across restarts and releases, so their text is a stored format: in
// hex, the position and then 6 bytes of the XXH3 of it and of these.
struct CursorScope {
  std::string encode(std::string_view position) const;
  // "0" is the start, whose position is empty.
  Result<std::string> decode(std::string_view cursor) const;

  std::string_view table;
  bool reversed;
  std::string_view index;  // the BY column, or empty
};

}  // namespace cellar
