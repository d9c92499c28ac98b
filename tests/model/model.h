#pragma once

#include "tests/model/clauses.h"

// The table commands, done in the plainest way: ordered maps, with every limit applied the moment it binds.
namespace cellar::model {

struct Column {
  Versions versions;
  int64_t deadline = -1;
  std::optional<int64_t> temporary_since;
};
using Row = std::map<ColumnName, Column>;

struct Family {
  int64_t versions = 3;  // INT64_MAX for ALL
  int64_t min_versions = 0;
  int64_t ttl = 0;
  bool compress = false;
};

struct Table {
  bool strict = false;
  bool cache = false;
  std::map<std::string, Family> families;
  std::map<ColumnName, bool> indexes;  // whether each is numeric
  std::map<std::string, Row> rows;
};

// RESP2 text.
std::string integer(int64_t value);
std::string bulk(const std::string& text);
std::string array(const Words& elements);
inline constexpr std::string_view kError = "-ERR";

// The newest version up to `latest`, or null.
const Versions::value_type* newest(const Row& row, const ColumnName& name, int64_t latest = INT64_MAX);
// Whether a row passes the tests of IF or WHERE.
bool passes(const std::string& key, const Row& row, const Clauses& clauses, int64_t latest = INT64_MAX);
// The versions that the time, VERSIONS, OLDEST and VALUE clauses select, in the order of reading.
std::vector<const Versions::value_type*> selected_versions(const Column& column, const Clauses& clauses);
// The reply to CAGG. A double in it is "~value tolerance", since its last digits depend on the order of adding.
// A MIN or a MAX is "~|a|b|", with every spelling of it.
std::string aggregate(const Table& table, const Clauses& clauses);

class Model {
 public:
  // Chooses the timestamp of a write without TS, given the newest in its columns, or -1.
  using Stamper = std::function<int64_t(int64_t newest)>;

  explicit Model(int64_t now) : now_(now) {}

  // The reply in RESP2, or kError. That of CSCAN is only its rows, all in one page.
  std::string run(const Words& words, const Stamper& stamper = {});
  // Negative when the clock returns.
  void advance(int64_t micros);

  int64_t now() const { return now_; }
  const std::map<std::string, Table>& tables() const { return tables_; }

 private:
  std::string table_command(const Words& words);
  std::string index_command(const Words& words);
  std::string read_command(const Table& table, const Words& words) const;
  std::string range_command(Table& table, const Words& words) const;
  std::string mutate(Table& table, Row& row, Clauses& clauses, const Stamper& stamper) const;
  std::string write_command(Table& table, const Words& words, const Stamper& stamper) const;

  int64_t now_;
  std::map<std::string, Table> tables_;
};

}  // namespace cellar::model
