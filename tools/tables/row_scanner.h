#pragma once

#include "base/function_ref.h"
#include "tools/tables/definition.h"

namespace cellar::tools {

struct Cell {
  std::string column;
  int64_t timestamp = 0;
  std::string value;
  // A scan leaves these as they are.
  int64_t deadline = -1;      // in Unix milliseconds; -1 for none
  bool is_temporary = false;  // a CPUT that clears the deadline would remove it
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
  std::optional<Words> keys;  // reads these rows alone, in this order, and `rows` does not apply
  Words rows;                 // the clauses that only CSCAN takes: row bounds, WHERE, REV and BY
  Words columns;              // selectors
  std::optional<int64_t> since;
  std::optional<int64_t> until;
  bool keys_only = false;
  bool all_versions = false;
  bool with_empty = false;   // also gives the rows in which nothing is selected
  bool reads_ahead = false;  // once pages are full, the server makes the next while this one is used
  size_t first_page = 100;   // in rows; later pages grow
};

// Reads a range of rows a page at a time. A row too large for one reply is read in parts, and so not atomically.
// Many scanners may share a client, which may also be used for other calls meanwhile.
class RowScanner {
 public:
  RowScanner(Client& client, ScanRequest request);

  // The next row, valid until the next call; null at the end.
  Result<Row*> next();

 private:
  Status read_page();
  Status get_page();
  Status ask_for_page(bool keys_only);
  Result<bool> take_row();
  Result<bool> has_row();
  void read_cells();
  Status read_in_parts(Row& row);
  Status read_older_versions(Row& row);
  void add_time(Words& command, std::optional<int64_t> until) const;
  void add_selection(Words& command) const;

  Client& client_;
  ScanRequest request_;
  size_t page_rows_;
  std::string cursor_ = "0";
  bool last_page_ = false;
  Buffer page_;
  std::shared_ptr<Buffer> next_page_;  // if it has been asked for
  RawReply unread_;  // of the page. A row is its key alone when its cells are not wanted, or are still to be read
  size_t keys_taken_ = 0;
  Row row_;
};

// Calls `visit` with each row, until it fails.
Status for_each_row(Client& client, ScanRequest request, FunctionRef<Status(Row&)> visit);

}  // namespace cellar::tools
