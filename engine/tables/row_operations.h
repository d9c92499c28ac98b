#pragma once

#include "engine/tables/query.h"
#include "engine/tables/row_count.h"
#include "engine/tables/row_view.h"

// The operations on one row of a table. Each is atomic, and changes nothing if it fails or a test does not hold; the
// latter gives an empty result. The caller holds the global lock. A write that has to create its table or a family
// returns Status::retry_exclusively() unless the global lock is held exclusively.
namespace cellar {

struct RowAddress {
  std::string_view table;
  std::string_view key;
};

// The table that `query` reads or deletes from, or null if it is missing.
Result<Table*> open_table(Context& context, std::string_view name, const Query& query);

Status read_row(Context& context, const RowAddress& row, const Query& query, FunctionRef<Status(const RowView&)> read);
// Reads rows of one table at one moment, in turn, until `read` returns false.
constexpr size_t kMostRowsReadAtOnce = 256;
Status read_rows(Context& context, std::string_view table, std::span<const std::string_view> keys, const Query& query,
                 FunctionRef<bool(const RowView&)> read);

struct PutRequest {
  void clear() {
    names.clear();
    values.clear();
    timestamp.reset();
    expiry = {};
    keep_deadlines = false;
  }
  // `name` comes from Query::use. Of a column given twice, the last value counts.
  void add(std::string_view name, std::string_view value) {
    names.push_back(name);
    values.push_back(value);
  }

  std::vector<std::string_view> names;
  std::vector<std::string_view> values;
  std::optional<Timestamp> timestamp;
  Expiry expiry;
  bool keep_deadlines = false;
};

// Deletes the columns that `query` selects, if it names any, then writes. Returns the timestamp.
Result<std::optional<Timestamp>> put_row(Context& context, const RowAddress& row, const Query& query,
                                         PutRequest& request);

// A new version for one column, which may be made from its newest.
struct CellChange {
  enum Kind : uint8_t { kPut, kIncrement, kIncrementFloat, kAppend };

  // Checks the operand, which it borrows. `name` comes from Query::use.
  static Result<CellChange> make(Kind kind, std::string_view name, std::string_view operand);

  Kind kind;
  std::string_view name;
  std::string_view operand = {};
  int64_t integer = 0;   // the delta of kIncrement
  long double real = 0;  // and of kIncrementFloat

  // What mutate_row() made of it. The value lasts as long as the query.
  std::string_view value = {};
  int64_t sum = 0;  // of kIncrement
  bool sets_deadline = false;
};

// Deletes the columns that `query` selects, if it names any, then makes the changes under one timestamp, which it
// returns. The expiry is for the columns that are put, and for those that the other changes create. An append may make
// a value of up to `longest` bytes.
Result<std::optional<Timestamp>> mutate_row(Context& context, const RowAddress& row, Query& query,
                                            std::span<CellChange> changes, Expiry expiry, size_t longest);

Result<std::optional<RowCount>> erase_cells(Context& context, const RowAddress& row, const Query& query);
// Returns the number of columns selected.
Result<std::optional<RowCount>> expire_columns(Context& context, const RowAddress& row, const Query& query,
                                               Expiry expiry);

}  // namespace cellar
