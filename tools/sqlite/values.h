#pragma once

#include <cstdint>
#include <string_view>

namespace cellar::tools {

// SQLite sorts every number before all text, and all text before every blob. The values are bits, for sets of kinds.
enum ValueKind : uint8_t { kNumberKind = 1, kTextKind = 2, kBlobKind = 4 };

// A stored value as SQL sees it.
struct SqlValue {
  // Numbers are those of NUM tests, but for identifiers that a number would change: digits with leading zeros, and
  // integers too large for 64 bits. Other UTF-8 is text.
  static SqlValue of(std::string_view bytes);

  ValueKind kind = kTextKind;
  bool is_integer = false;
  int64_t integer = 0;
  double real = 0;
};

}  // namespace cellar::tools
