#pragma once

#include "base/function_ref.h"
#include "tools/tables/definition.h"

namespace cellar::tools {

struct Cell {
  std::string column;
  int64_t timestamp = 0;
  std::string value;
  int64_t deadline = -1;  // in Unix milliseconds; -1 for none, or when it was not asked for
};

// Its cells are in the server's order: by column, then newest first.
struct Row {
  // The newest value of a column; empty if it is not there.
  std::string_view value(std::string_view column) const;

  std::string key;
  std::vector<Cell> cells;
};

// Moves the cells of a reply such as CGET's to the end of the row.
void take_cells(Reply& cells, Row& row);

struct ScanRequest {
  std::string table;
  std::optional<std::string> only_key;  // reads that row alone, and `rows` does not apply
  Words rows;                           // the clauses that only CSCAN takes: row bounds, WHERE, REV and BY
  Words columns;                        // selectors
  std::optional<int64_t> since;
  std::optional<int64_t> until;
  bool keys_only = false;
  bool all_versions = false;
  bool with_expiry = false;
  size_t first_page = 100;  // in rows; later pages grow
};

// Reads a range of rows a page at a time. A row too large for one reply is read in parts, and so not atomically.
// No reply is due between calls, so many scanners may share a client.
class RowScanner {
 public:
  RowScanner(Client& client, ScanRequest request);

  // The next row, valid until the next call; null at the end.
  Result<Row*> next();

 private:
  Status read_page();
  Result<Reply> scan(bool keys_only);
  Status read_in_parts(Row& row);
  Status read_older_versions(Row& row);
  void add_time(Words& command, std::optional<int64_t> until) const;
  void add_selection(Words& command) const;

  Client& client_;
  ScanRequest request_;
  size_t page_rows_;
  std::string cursor_ = "0";
  bool last_page_ = false;
  std::vector<Reply> page_;  // a row is its key alone when its cells are not wanted, or are still to be read
  size_t taken_ = 0;
  Row row_;
};

// Calls `visit` with each row, until it fails.
Status for_each_row(Client& client, ScanRequest request, FunctionRef<Status(Row&)> visit);

}  // namespace cellar::tools
