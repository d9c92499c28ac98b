#pragma once

#include <cellar/v1/cells.h>

// What Table::changes() tells of a table that has a history.
namespace cellar::v1 {

// Positions, besides those that a ChangePage gives.
inline constexpr std::string_view kOldestChange = "START";
inline constexpr std::string_view kNow = "NOW";

struct Change {
  enum class Kind {
    kPut,       // `cells` were written
    kAppend,    // `cells` have only the added bytes
    kDelete,    // versions were erased, expired or evicted
    kDeadline,  // deadlines changed
    kReset,     // the table was truncated, dropped, renamed or replaced, or lost data to alter_table(); there is no row
  };

  Kind kind = Kind::kPut;
  std::string row;
  std::vector<Cell> cells = {};

  bool operator==(const Change&) const = default;
};

struct ChangePage {
  std::string position;  // after these changes; it holds when the folder is opened again
  std::vector<Change> changes = {};
};

struct ChangeOptions {
  std::size_t most = 100;               // a page also ends at about 4 MiB
  std::chrono::milliseconds wait = {};  // for the first change
};

}  // namespace cellar::v1
