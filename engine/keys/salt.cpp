#include "engine/keys/salt.h"

namespace cellar {

std::optional<std::string_view> Salt::source_of_prefix(std::string_view prefix) const {
  if (kind == Kind::kPrefix && prefix.size() >= count) return prefix.substr(0, count);
  if (kind != Kind::kFields) return std::nullopt;

  uint64_t seen = 0;
  for (size_t i = 0; i < prefix.size(); ++i) {
    // There are few delimiters, so this loop is faster than a call to memchr for each byte.
    bool delimits = false;
    for (const char delimiter : delimiters) delimits |= delimiter == prefix[i];
    if (delimits && ++seen == count) return prefix.substr(0, i);
  }
  return std::nullopt;
}

}  // namespace cellar
