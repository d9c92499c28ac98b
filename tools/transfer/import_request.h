#pragma once

#include "tools/tables/definition.h"
#include "tools/transfer/records.h"

namespace cellar::tools {

// The arguments of `cellar import`. Empty means not given.
struct ImportRequest {
  std::string table;
  std::string file;
  std::string key;
  std::string family;
  std::string time_column;
  std::string time_unit;
  std::string format;
  std::string separator;
  std::string encoding;
  uint64_t skip = 0;
  DesignFlags design;
  bool dry_run = false;
};

// Reports and counts the records that were not imported.
class Refusals {
 public:
  // A dry run lists them all; a real one only the first.
  explicit Refusals(bool list_all) : list_all_(list_all) {}

  void add(uint64_t line, std::string_view why);
  uint64_t count() const { return count_; }
  // A failure unless there were none.
  Status verdict() const;

 private:
  bool list_all_;
  uint64_t count_ = 0;
};

// Creates the table as `wanted` and the design flags say, if it is missing. Returns the table as it then is.
Result<TableDefinition> prepare_table(Client& client, const ImportRequest& request, const TableDefinition& wanted);

Status import_records(const Endpoint& server, const ImportRequest& request, LineReader& lines, RecordSource& source);
Status restore_dump(const Endpoint& server, const ImportRequest& request, LineReader& lines);

}  // namespace cellar::tools
