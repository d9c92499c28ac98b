#pragma once

#include "tools/tables/row_scanner.h"
#include "tools/transfer/import_request.h"
#include "tools/transfer/key_maker.h"

namespace cellar::tools::transfer {

// Reads a dump any number of times, and gives its rows new keys if there is a template for them.
class DumpReader {
 public:
  // A row, or a part of one that is large.
  struct Part {
    Row row;
    uint64_t line = 0;
    bool starts_row = true;
  };

  // What one pass found.
  struct Tally {
    // Fails unless the dump ends with its trailer, and has as many versions as that says.
    Status check_complete() const;

    uint64_t rows = 0;
    uint64_t bad_lines = 0;
    int64_t versions = 0;
    std::optional<int64_t> promised;
  };

  // `key` may be empty.
  static Result<DumpReader> open(LineReader& lines, uint64_t header_line, const std::string& key);

  const TableDefinition& definition() const { return definition_; }
  // Bad lines are reported if there are `refusals`.
  Result<Tally> read(std::string label, Refusals* refusals, FunctionRef<Status(Part&)> take);

 private:
  DumpReader(LineReader& lines, uint64_t header_line) : lines_(&lines), header_line_(header_line) {}

  Status give_new_key(Row& row, uint64_t number);

  LineReader* lines_;
  uint64_t header_line_;
  TableDefinition definition_;
  std::optional<KeyMaker> keys_;
};

}  // namespace cellar::tools::transfer
