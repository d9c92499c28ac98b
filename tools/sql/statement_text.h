#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/sqlite/catalog.h"

namespace cellar::tools {

// For each name that SQL knows with a suffix, the name with it.
using Respellings = std::map<std::string, std::string>;

// The name that a token spells, without any quotes; empty for a keyword, a string or a mark.
std::string name_in(std::string_view token);

// One statement as it was typed, cut into words, names and marks. Only SQLite knows what it means.
class StatementText {
 public:
  // The statements in `sql`, which they borrow. Spaces and comments alone make none.
  static std::vector<StatementText> split(std::string_view sql);

  StatementNeeds needs() const;
  // The text, with each name that is spelt exactly like one of `names` replaced.
  std::string respelt(const Respellings& names) const;

 private:
  std::string_view text_;
  std::vector<std::string_view> tokens_;  // into the text, without spaces and comments
};

// The heading of a result's column, without the suffixes that respelt() or a * brought into it.
std::string heading_as_typed(std::string heading, const Respellings& names);

}  // namespace cellar::tools
