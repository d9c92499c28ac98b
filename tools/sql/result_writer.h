#pragma once

#include <memory>
#include <vector>

#include "base/status.h"

struct sqlite3_stmt;

namespace cellar::tools {

// As printable(), but whole, and with double quotes left as they are: SQL and its results are full of them.
std::string for_terminal(std::string_view bytes);

enum class ResultFormat : uint8_t { kTable, kCsv, kJson };

// Writes one statement's rows to standard output.
class ResultWriter {
 public:
  // It borrows `names`, which has a heading for each column.
  static std::unique_ptr<ResultWriter> make(ResultFormat format, sqlite3_stmt* statement,
                                            const std::vector<std::string>& names);
  virtual ~ResultWriter() = default;

  // The row that the statement has stepped to.
  virtual Status add_row() = 0;
  virtual Status finish() = 0;
};

}  // namespace cellar::tools
