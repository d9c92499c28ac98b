#pragma once

#include <memory>
#include <vector>

#include "base/status.h"

struct sqlite3_stmt;

namespace cellar::tools {

enum class ResultFormat : uint8_t { kTable, kCsv, kJson };

// Takes one statement's rows.
class ResultWriter {
 public:
  // One that writes to standard output. It borrows `names`, which has a heading for each column.
  static std::unique_ptr<ResultWriter> make(ResultFormat format, sqlite3_stmt* statement,
                                            const std::vector<std::string>& names);
  virtual ~ResultWriter() = default;

  // The row that the statement has stepped to.
  virtual Status add_row() = 0;
  virtual Status finish() = 0;
};

}  // namespace cellar::tools
