#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "engine/tables/table_clauses.h"

namespace cellar {

// What a cursor belongs to. Clients keep cursors across restarts and releases, so their text is a stored format: in
// hex, the position and then 6 bytes of the XXH3 of it and of these.
struct CursorScope {
  static CursorScope of(std::string_view table, const TableClauses& scan) {
    return {table, scan.has(Keyword::kRev), scan.has(Keyword::kBy) ? scan.text(Keyword::kBy) : ""};
  }

  std::string encode(std::string_view position) const;
  // "0" is the start, whose position is empty.
  Result<std::string> decode(std::string_view cursor) const;

  std::string_view table;
  bool reversed;
  std::string_view index;  // the BY column, or empty
};

// The most rows in a page of the scan.
inline size_t page_size_of(const TableClauses& scan) {
  constexpr size_t kUsualCount = 100;
  return scan.has(Keyword::kCount) ? static_cast<size_t>(scan.number(Keyword::kCount)) : kUsualCount;
}

}  // namespace cellar
